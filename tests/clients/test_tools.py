"""Each tool, unmodified, has real work done in berth's jobs."""

import pytest


@pytest.mark.parametrize("dialect", ["slurm", "pbs", "lsf"])
def test_dask_jobqueue(tool, dialect):
    result, cluster = tool("with_dask.py", dialect)
    assert result == "328350 in jobs 1 2"
    cluster.drain()
    for job in cluster.jobs():
        assert (job["dialect"], job["cpus"], job["walltime_s"]) == (dialect, 2, 600)
        assert 950 <= job["allocation"][0]["memory_mib"] <= 1024
        assert job["state"] in ("cancelled", "completed")


@pytest.mark.parametrize("provider", ["slurm", "pbs", "torque", "lsf"])
def test_parsl(tool, provider):
    result, cluster = tool("with_parsl.py", provider)
    assert result == "285 in job 1, which Parsl saw RUNNING"
    assert cluster.finished(1)["dialect"] == provider.replace("torque", "pbs")


def test_submitit_maps_over_an_array(tool):
    result, cluster = tool("with_submitit.py", "array")
    assert result == "1_0=0 1_1=1 1_2=4 1_3=9 COMPLETED, and a failure is FAILED"
    assert {job["gpus"] for job in cluster.jobs()} == {1}


def test_submitit_checkpoints_and_requeues_at_the_time_limit(tool):
    result, cluster = tool("with_submitit.py", "checkpoint")
    assert result == "job 1 resumed from step 7"
    job = cluster.finished(1)
    assert (job["state"], job["restarts"]) == ("completed", 1)
