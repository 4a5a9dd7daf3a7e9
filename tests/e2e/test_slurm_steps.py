"""What Slurm's listings say of a job's steps, and of what jobs used."""

import datetime

from harness import USER, wait_for


def sbatch(lab, script, options=""):
    return int(lab.out(f"sbatch --parsable {options}", stdin=f"#!/bin/bash\n{script}\n"))


def rows(lab, options):
    return [line.split("|") for line in lab.out(f"sacct -nP {options}").splitlines()]


def test_each_step_has_its_own_line_and_outlasts_the_controller(lab):
    job = sbatch(lab, "srun -n2 true; srun -n1 -J second sh -c 'exit 3'; true", "-n2")
    lab.finished(job)
    lab.run("berth down")
    lab.run("berth up")
    assert rows(lab, f"-j {job} -o JobID,JobName,State,ExitCode,DerivedExitCode,NTasks") == [
        [f"{job}", "sbatch", "COMPLETED", "0:0", "3:0", ""],
        [f"{job}.batch", "batch", "COMPLETED", "0:0", "", "1"],
        [f"{job}.0", "true", "COMPLETED", "0:0", "", "2"],
        [f"{job}.1", "second", "FAILED", "3:0", "", "1"],
    ]
    assert rows(lab, f"-j {job}.1 -o JobID,State,SubmitLine") == [
        [f"{job}.1", "FAILED", "srun -n1 -J second sh -c exit 3"]
    ]
    assert rows(lab, f"-j {job}.batch -o JobID") == [[f"{job}.batch"]]
    assert rows(lab, f"-X -j {job} -o SubmitLine") == [["sbatch --parsable -n2"]]
    assert "DerivedExitCode=3:0" in lab.out(f"scontrol -d show job {job}")


def test_a_steps_memory_and_cpu_time_are_its_own(lab):
    work = "x = bytearray(200 << 20)\nimport time\nwhile time.process_time() < 0.5: pass"
    job = sbatch(lab, f"srun true; srun python3 -c '{work}'", "--mem=1G")
    lab.finished(job)
    (small, idle), (large, busy) = rows(lab, f"-j {job}.0,{job}.1 -o MaxRSS,TotalCPU")
    assert int(small[:-1]) < 100 << 10 < 200 << 10 < int(large[:-1])
    assert idle.replace("00:00:00", "00:00.000") < "00:00.400" < busy
    report = lab.out(f"seff {job}")
    assert "State: COMPLETED (exit code 0)\nCores: 1\n" in report
    assert "of 1.00 GB (1.00 GB/node)" in report
    assert lab.run("seff 999", code=2).stderr == "Job not found.\n"


def test_running_steps_are_listed_and_end_with_their_job(lab):
    job = sbatch(lab, f"srun true; srun -J long sh -c '{lab.gate()}'")
    expected = f"{job}.1 long\n{job}.batch batch\n"
    wait_for(lambda: lab.out("squeue -hs -o '%i %j'") == expected, "the step to be listed")
    assert lab.out(f"squeue -h -s {job}.1 -o %N") == "n1\n"
    assert f"StepId={job}.1 " in lab.out(f"scontrol show step {job}.1")
    assert lab.out(f"sstat -anP -j {job} -o JobID") == f"{job}.batch\n{job}.1\n"
    assert lab.out(f"sstat -nP -j {job}.1 -o JobID") == f"{job}.1\n"
    assert "not found running" in lab.run(f"sstat -j {job}.0").stderr
    lab.run(f"scancel --name=other {job}.1")
    lab.run(f"scancel -i {job}.1", stdin="n\n")
    assert rows(lab, f"-j {job}.1 -o State,End") == [["RUNNING", "Unknown"]]

    lab.run(f"scancel {job}")
    lab.finished(job)
    assert rows(lab, f"-j {job}.0,{job}.1 -o State") == [["COMPLETED"], ["CANCELLED"]]
    assert lab.out("squeue -hs") == ""


def test_truncate_counts_only_the_period(lab):
    job = sbatch(lab, "srun true; sleep 4")
    lab.finished(job)
    ((start,),) = rows(lab, f"-j {job}.0 -o End")
    first, last = (
        datetime.datetime.fromisoformat(start) + datetime.timedelta(0, n) for n in (2, 3)
    )
    period = f"-T -j {job} -S {first:%FT%T} -E {last:%FT%T}"
    assert rows(lab, f"{period} -o JobID,ElapsedRaw") == [[f"{job}", "1"], [f"{job}.batch", "1"]]
    assert lab.json(f"sacct --json {period}")["jobs"][0]["time"]["elapsed"] == 1


def test_a_job_that_srun_makes_has_one_step(lab):
    lab.run("srun -n2 sh -c 'exit 5'", code=5)
    lab.drain()
    assert rows(lab, "-o JobID,State,ExitCode,NTasks") == [
        ["1", "FAILED", "5:0", ""],
        ["1.0", "FAILED", "5:0", "2"],
    ]


def test_steps_that_end_while_the_controller_is_down_are_kept(lab):
    steps = "for i in $(seq 300); do srun true; done"
    job = sbatch(lab, f"{lab.gate()}; {steps}; touch done")
    lab.started(job)
    lab.run("berth down")
    lab.open_gate()
    wait_for((lab.work / "done").exists)
    lab.run("berth up")
    lab.finished(job)
    expected = [[f"{job}.{step}", "COMPLETED"] for step in range(300)]
    assert rows(lab, f"-j {job} -o JobID,State")[2:] == expected


def test_each_run_of_a_requeued_job_has_its_own_steps(lab):
    script = f"srun -J run${{SLURM_RESTART_COUNT:-0}} true; touch ran; {lab.gate()}"
    job = sbatch(lab, script, "--requeue")
    wait_for((lab.work / "ran").exists)
    lab.run(f"scontrol requeuehold {job}")
    lab.wait_until(job, lambda shown: shown["state"] == "pending")
    lab.open_gate()
    lab.run(f"scontrol release {job}")
    lab.finished(job)
    assert rows(lab, f"-D -j {job}.0 -o JobName") == [["run0"], ["run1"]]


def test_a_script_can_be_read_back_but_only_by_its_owner(host):
    host.up()
    script = "#!/bin/bash\nsrun echo hunter2\n"
    job = int(host.alice.out("sbatch --parsable --export=ALL,KEY=hunter2", stdin=script))
    host.finished(job)
    assert host.alice.out(f"scontrol write batch_script {job} -") == script
    written = host.alice.out(f"scontrol write batch_script {job}")
    assert written == f"batch script for job {job} written to slurm-{job}.sh\n"
    assert host.read(f"slurm-{job}.sh") == script
    assert host.alice.out(f"sacct -B -j {job}") == f"Batch Script for {job}\n{'-' * 80}\n{script}\n"
    assert "KEY=hunter2\n" in host.alice.out(f"sacct --env-vars -j {job}")

    for command in ("scontrol write batch_script {} -", "sacct -B -j {}", "sacct --env-vars -j {}"):
        assert "hunter2" not in host.bob.run(command.format(job), code=1).stdout
    for command in ("sacct -P -o ALL -j {}", "sacct --json -j {}", "scontrol --json show job {}"):
        assert "hunter2" in host.alice.out(command.format(job))
        assert "hunter2" not in host.bob.out(command.format(job))


def test_sreport_sums_what_the_ledger_has(user):
    accounts = '[[accounts]]\nname = "physics"\n[[accounts]]\nname = "optics"\nparent = "physics"\n'
    user.up('[[nodes]]\nnames = "n1"\ncpus = 1000\nmemory = "64G"\ngpus = 2\n' + accounts)
    job = sbatch(user, "sleep 1", "-A optics -c 1000 --mem=1G --gres=gpu:2")
    user.finished(job)
    today = datetime.datetime.now(datetime.UTC).date()
    period = f"start={today - datetime.timedelta(1)} end={today + datetime.timedelta(2)}"

    def report(words):
        return [line.split("|") for line in user.out(f"sreport -nP {words} {period}").splitlines()]

    (charged,) = user.json("berth usage --json")["usage"]
    seconds = str(round(charged["cpu_hours"] * 3600))
    listed = report("-t seconds cluster AccountUtilizationByUser format=Account,Login,Used")
    assert listed == [
        ["root", "", seconds],
        ["physics", "", seconds],
        ["optics", "", seconds],
        ["optics", USER, seconds],
    ]
    ((login, resource, used),) = report("-t sec -T gres/gpu user top format=Login,TRESName,Used")
    assert (login, resource, int(used)) == (USER, "gres/gpu", round(charged["gpu_hours"] * 3600))
    assert report("cluster UserUtilizationByAccount users=nobody") == []
    assert "Usage reported in CPU Minutes" in user.out("sreport cluster utilization")
    assert "no report" in user.run("sreport job sizesbyaccount", code=1).stderr
