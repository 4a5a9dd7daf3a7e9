"""Jobs that wait for jobs, within a dialect and across them."""

import pytest


def reasons(lab):
    return dict(line.split() for line in lab.out("squeue -h -r -o '%i %r'").splitlines())


def test_a_chain_runs_through_all_three_dialects(lab):
    lab.run("sbatch -H --wrap 'echo slurm >> order'")
    lab.run("qsub -W depend=afterok:1", stdin=f"echo pbs >> {lab.work}/order; exit 2")
    lab.run("bsub -w 'exit(2, == 2)' 'echo lsf >> order'")
    lab.run("sbatch -d afterany:3,afternotok:2 --wrap 'echo last >> order'")
    assert lab.show(2)["status"] == "waiting for job 1 to succeed"
    lab.run("bresume 1")
    lab.drain()
    assert lab.read("order").split() == ["slurm", "pbs", "lsf", "last"]


@pytest.mark.parametrize(
    "follower", ["sbatch -a 1-3 -d aftercorr:1 --wrap true", "bsub -J b[1-3] -w done(a[*]) true"]
)
def test_each_task_waits_only_for_its_partner(lab, follower):
    lab.run("sbatch -J a -H -a 1-3 --wrap '[ $SLURM_ARRAY_TASK_ID != 1 ]'")
    lab.run(follower)
    lab.run("scontrol release 1_[1-2]")
    assert lab.finished("2_2")["state"] == "completed"
    lab.finished("1_1")
    lab.kill("controller")
    lab.run("berth up")
    assert reasons(lab) == {"1_3": "JobHeldUser", "2_1": "Dependency", "2_3": "Dependency"}
    lab.run("scontrol release 1")
    lab.finished("2_3")
    assert reasons(lab) == {"2_1": "DependencyNeverSatisfied"}


def test_one_that_can_never_be_met_is_said_plainly_everywhere(lab):
    lab.run("sbatch --wait --wrap false", code=1)
    lab.run("sbatch -d afterok:1 --wrap true")
    words = "its dependency can never be met: it needed job 1 to succeed"
    job = lab.show(2)
    assert job["status"] == job["findings"][0]["message"] == words
    assert f"comment = Can Never Run: {words}" in lab.out("qstat -f 2")
    assert words in lab.out("bjobs -p")
    lab.run("scontrol update job=2 dependency=")
    assert lab.finished(2)["findings"] == []


def test_a_job_may_ask_to_be_cancelled_then_and_takes_its_followers_along(lab):
    lab.run("sbatch -H --wrap false")
    lab.run("sbatch -d afterok:1 --kill-on-invalid-dep=yes --wrap true")
    lab.run("bsub -ti -w done(2) true")
    lab.run("scontrol release 1")
    assert "its dependency could never be met" in lab.finished(3)["status"]


def test_a_delay_counts_from_the_other_jobs_start(lab):
    lab.run(["sbatch", "-t", "30", "--wrap", lab.gate()])
    lab.run("sbatch -d after:1+30 --wrap true")
    lab.started(1)
    assert lab.out("squeue -h -j 2 -o '%r %S'") == "BeginTime " + lab.out("squeue -h -j 1 -o %e")


def test_pbs_jobs_can_be_put_before_one_that_expects_them(lab):
    note = f">> {lab.work}/order"
    lab.run("qsub -W depend=on:2", stdin=f"echo last {note}")
    lab.run("qsub -W depend=beforeok:1,block=true", stdin=f"echo one {note}")
    lab.kill("controller")
    lab.run("berth up")
    assert "depend = on:1,afterok:2.lab" in lab.out("qstat -f 1")
    assert (
        "wait for itself"
        in lab.run("qsub -W depend=beforeok:1,afterok:1", stdin="true", code=2).stderr
    )
    lab.run("qsub -W depend=beforeany:1", stdin=f"echo two {note}")
    lab.drain()
    assert lab.read("order").split() == ["one", "two", "last"]
    assert "depend=on:" in lab.run("qsub -W depend=before:1", stdin="true", code=2).stderr


def test_an_older_job_can_be_made_to_wait_for_a_newer_ones_start(lab):
    lab.run("sbatch -H --wrap true")
    lab.run(["sbatch", "-H", "--wrap", lab.gate()])
    lab.run("bmod -w started(2) 1")
    lab.run("scontrol release 1")
    lab.kill("controller")
    lab.run("berth up")
    assert reasons(lab)["1"] == "Dependency"
    lab.run("scontrol release 2")
    assert lab.finished(1)["state"] == "completed"


def test_lsf_counts_an_arrays_tasks(lab):
    lab.run(["bsub", "-H", "-J", "a[1-4]%2", lab.gate()])
    for condition in ["numrun(1, == 2)", "numpend(1, < 1) && numhold(1, == 0)", "numexit(1, < 1)"]:
        lab.run(["bsub", "-w", condition, "true"])
    lab.finished(4)
    assert (reasons(lab)["2"], reasons(lab)["3"]) == ("Dependency", "Dependency")
    lab.run("bresume 1")
    lab.finished(2)
    assert reasons(lab)["3"] == "Dependency"
    lab.open_gate()
    assert lab.finished(3)["state"] == "completed"


def test_a_job_may_follow_many_that_are_put_before_it(lab):
    lab.run("qsub -W depend=on:80", stdin="true")
    for _ in range(80):
        lab.run("qsub -h -W depend=beforeok:1", stdin="true")
    assert lab.out("qstat -f 1").count("afterok") == 80


def test_a_requeued_singleton_waits_for_its_running_namesake(lab):
    lab.run("sbatch --wait -J s -d singleton --wrap true")
    lab.run(["sbatch", "-J", "s", "-d", "singleton", "--wrap", lab.gate()])
    lab.started(2)
    lab.run("scontrol requeue 1")
    assert reasons(lab)["1"] == "Dependency"
    lab.open_gate()
    lab.drain()


def test_a_task_waits_again_for_a_partner_that_is_requeued(lab):
    lab.run("sbatch --wait -a 1-2 --wrap true")
    lab.run("sbatch -H -a 1-2 -d aftercorr:1 --wrap true")
    follower = lab.out("squeue -h -o %F").strip()
    lab.run("scontrol requeuehold 1_1")
    lab.run(f"scontrol release {follower}")
    lab.finished(f"{follower}_2")
    assert reasons(lab)[f"{follower}_1"] == "Dependency"
