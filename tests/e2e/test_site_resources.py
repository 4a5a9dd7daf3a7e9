"""Shares, slices and countable resources, from each dialect's commands to a running job."""

import re

import pytest
from harness import variables, wait_for
from real_slurm import real_slurm


@pytest.fixture
def shared(user):
    user.run("berth up --site demo-shared --emulate")
    return user


def test_jobs_of_every_dialect_share_one_card(shared):
    body = f"env >{shared.work}/$BERTH_JOB_ID.env; {shared.gate()}"
    shared.submit(body, "--gpu-share 6G")
    shared.run("sbatch --gres=shard:2", stdin=f"#!/bin/sh\n{body}\n")
    shared.run("qsub -l select=1:gpu_share=0.125", stdin=f"{body}\n")
    shared.run("bsub -gpu mode=shared:gmem=8G", stdin=f"{body}\n")

    found = [variables(shared.wait_for_text(f"{job}.env", "LIMIT_MB")) for job in range(1, 5)]
    assert [one["BERTH_GPU_MEMORY_LIMIT_MB"] for one in found] == ["6144", "20480", "10240", "8192"]
    assert len({one["CUDA_VISIBLE_DEVICES"] for one in found}) == 1
    assert ",shard:5," in shared.out("sinfo -h -O GresUsed:200")
    shared.open_gate()


def test_steps_use_their_jobs_share_or_slice(shared):
    show = "printenv SLURM_SHARDS_ON_NODE BERTH_GPU_MEMORY_LIMIT_MB"
    done = shared.run(f"salloc -Q --gres=shard:2 sh -c 'srun {show}; srun --gres=shard:1 {show}'")
    assert done.stdout.split() == ["2", "20480", "1", "20480"]
    refused = shared.run("salloc -Q --gres=shard:2 srun --gres=shard:3 true", code=1)
    assert "the job has only shard:2" in refused.stderr

    seen = shared.out("srun -n2 --gpus-per-task=2g.20gb:1 printenv CUDA_VISIBLE_DEVICES")
    assert sorted(seen.split()) == ["MIG-emulated-n1-2-1", "MIG-emulated-n1-2-2"]


def test_the_listings_show_what_is_counted(shared):
    holder = shared.submit(shared.gate(), "--license matlab:2 --tmp 2G --resource fpga:1")
    shared.started(holder)
    waiting = shared.out("sbatch --parsable -L matlab --wrap true").strip()

    assert shared.out("squeue -h -L matlab -o %t|%W|%d|%b").split() == [
        "PD|matlab:1|0|N/A",
        "R|matlab:2|2G|gres:fpga:1",
    ]
    assert shared.out(f"squeue -h -j {waiting} -o %r") == "Licenses\n"
    assert "Total=2 Used=2 Free=0" in shared.out("scontrol show lic")
    assert "gres/fpga=1,license/matlab=2" in shared.out(f"sacct -nPX -j {holder} -o AllocTRES")
    assert "Resource_List.tmp = 2gb" in shared.out(f"qstat -f {holder}")
    assert "resources_assigned.fpga = 1\n" in shared.out("pbsnodes n1")
    assert "TmpDisk=2097152" in shared.out("scontrol show node n1")

    shared.run(f"scontrol update job={waiting} Licenses=")
    assert shared.finished(waiting)["state"] == "completed"
    shared.open_gate()


def test_a_check_points_at_the_line_of_a_resource_that_can_never_be_had(user):
    user.write("job.sh", "#!/bin/sh\n#SBATCH -L matlab\n#SBATCH --tmp=50T\ntrue\n")
    done = user.run("berth check --site demo-shared job.sh", code=1)
    assert re.search("job.sh:3: .*50T of scratch space .* is 2T", done.stdout + done.stderr)
    assert "matlab" not in done.stdout + done.stderr


def test_licences_are_refused_and_listed_as_by_slurm(shared):
    def answers(cluster):
        refusals = [
            cluster.run(f"sbatch {options} --wrap true", code=1).stderr.splitlines()[0]
            for options in ("-L comsol", "-L matlab:3", "--tmp=50T", "--gres=asic:1")
        ]
        job = cluster.out("sbatch --parsable -H -L matlab:2 --wrap true").strip()
        listed = cluster.out("squeue -L matlab -o %W|%d") + cluster.out("scontrol show lic")
        cluster.run(f"scancel {job}")
        wait_for(lambda: not cluster.out("squeue -h"))
        return refusals, listed

    with real_slurm("--tuned", "--set", "Licenses=matlab:2") as slurm:
        assert answers(shared) == answers(slurm)
