"""No option or variable of Slurm's that changes the outcome is passed over."""

import json
import subprocess
import time

import pytest
from harness import SITE, variables, wait_for

QOS = '\n[[qos]]\nname = "low"\n[[qos]]\nname = "high"\n'


def sbatch(lab, options="", script="true", **more):
    return int(lab.out(f"sbatch --parsable {options}", stdin=f"#!/bin/bash\n{script}\n", **more))


def output_of(lab, options, script, **more):
    job = sbatch(lab, f"-o out {options}", script, **more)
    lab.finished(job)
    return lab.read("out")


def queued(lab, options="", **more):
    return [int(job) for job in lab.out(f"squeue -h -o %i {options}", **more).split()]


def test_scancel_cancels_only_the_jobs_that_its_options_choose(user):
    user.up(SITE + QOS)
    low, high, other = (sbatch(user, f"-H --qos={qos}") for qos in ("low", "high", "high"))
    for empty in ("''", "--qos=", "--name=", "--partition=", "--state="):
        user.run(f"scancel --me {empty}", code=1)
    user.run("scancel --me --reservation=none")
    assert (
        "unset SCANCEL_WCKEY" in user.run("scancel --me", code=1, env={"SCANCEL_WCKEY": "a"}).stderr
    )
    assert "this cluster is 'lab'" in user.run("scancel --me -M other", code=1).stderr
    assert queued(user) == [low, high, other]

    user.run("scancel --me --qos=low")
    user.run("scancel --me", env={"SCANCEL_STATE": "running"})
    assert queued(user) == [high, other]
    asked = user.out("scancel --me -i", stdin="n\nwhat\ny\n")
    assert asked.startswith(f"Cancel job_id={high} name=sbatch partition=main [y/n]? ")
    assert queued(user) == [high]


def test_squeue_goes_by_its_options_and_variables(user):
    user.up(SITE + QOS)
    running = sbatch(user, "--qos=high -J a", user.gate())
    held = sbatch(user, "-H --qos=low -J b -p main,short")
    user.started(running)
    for options, env, expected in [
        ("--qos=low", {}, [held]),
        ("", {"SQUEUE_QOS": "high"}, [running]),
        ("", {"SQUEUE_STATES": "R"}, [running]),
        ("-t PD", {"SQUEUE_STATES": "R"}, [held]),
        ("", {"SQUEUE_NAMES": "b"}, [held]),
        ("", {"SQUEUE_SORT": "j"}, [running, held]),
        ("--notme", {}, []),
        ("--running-under=10", {}, [running]),
        ("--running-over=10", {}, []),
        ("-M lab,other", {}, [held, running]),
    ]:
        assert queued(user, options, env=env) == expected, (options, env)
    assert user.out(f"squeue -h -P -j {held} -o %P") == "main\nshort\n"
    user.run("squeue", code=1, env={"SLURM_CLUSTERS": "other"})

    repeating = user.start("squeue -h -i 1 -t R -o %i", stdout=subprocess.PIPE, text=True)
    assert [repeating.stdout.readline() for _ in range(3)] == [f"{running}\n", "\n", f"{running}\n"]
    repeating.terminate()
    repeating.communicate()


def test_times_are_printed_in_the_format_that_the_variable_names(lab):
    job = sbatch(lab, "--begin=2037-01-30T09:00")
    for chosen, expected in [("%s", "2116918800"), ("relative", "30 Jan 2037")]:
        env = {"SLURM_TIME_FORMAT": chosen}
        assert lab.out(f"squeue -h -j {job} -O eligibletime:0", env=env) == expected + "\n"
        assert lab.out(f"sacct -nP -j {job} -o eligible", env=env) == expected + "\n"
        assert f"EligibleTime={expected}\n" in lab.out(f"scontrol show job {job}", env=env)


def test_sacct_goes_by_its_options(user):
    user.up(SITE + QOS)
    small = sbatch(user, "-H --qos=low -t 10")
    large = sbatch(user, "-H --qos=high -t 60 -c 4 -a 1-2")

    def listed(options):
        return user.out(f"sacct -nXP -o JobID {options}").split()

    assert listed("--qos=low") == listed("-k 10") == listed("--ncpus=1-2") == [str(small)]
    assert listed("-k 20 -K 2:00:00") == listed("-I 4") == [f"{large}_[1-2]"]
    assert listed("--array -q high") == [f"{large}_1", f"{large}_2"]
    assert listed("--nnodes=2") == listed("-g nosuch") == listed("-R Priority") == []
    assert len(listed("--reason=JobHeldUser")) == 2


def test_a_job_that_cannot_end_by_its_deadline_is_cancelled(lab):
    assert "deadline" in lab.run("sbatch -t 60 --deadline=now+10minutes --wrap true", code=1).stderr
    held = sbatch(lab, "-H -t 1 --deadline=now+62")
    lab.finished(held)
    assert lab.out(f"sacct -nXP -j {held} -o State") == "DEADLINE\n"

    shortened = sbatch(lab, "-t 60 --time-min=5 --deadline=now+10minutes", lab.gate())
    assert 5 * 60 <= lab.started(shortened)["walltime_s"] <= 10 * 60

    end = time.strftime("%Y:%m:%d:%H:%M", time.gmtime(time.time() + 600))
    lab.run(["bsub", "-W", "60", "-t", end, lab.gate()])
    assert lab.started(shortened + 1)["walltime_s"] <= 10 * 60


@pytest.mark.parametrize(
    "option", ["--bb=x", "--reboot", "--image=docker:ubuntu", "--uenv=x", "--container-name=c"]
)
def test_what_berth_cannot_do_is_refused(lab, option):
    name = option.partition("=")[0]
    assert name in lab.run(f"sbatch {option} --wrap 'touch ran'", code=1).stderr
    assert name in lab.run(f"srun {option} touch ran", code=1).stderr
    assert name in output_of(lab, "", f"srun {option} touch ran")
    assert not (lab.work / "ran").exists()


def test_the_options_of_pyxis_reach_apptainer(user):
    user.write(
        "apptainer",
        '#!/bin/sh\necho "$(printf "%s\\n" "$@" | grep ^docker:) $APPTAINER_BIND $APPTAINER_PWD"\n',
    )
    (user.work / "apptainer").chmod(0o755)
    user.up(f'container_command = "{user.work}/apptainer"\n' + SITE)
    options = (
        "--container-image=nvcr.io#nvidia/pytorch:24.01-py3 --container-workdir=/w "
        "--container-mounts=/a:/b:ro+rprivate,/c:/d"
    )
    expected = "docker://nvcr.io/nvidia/pytorch:24.01-py3 /a:/b:ro,/c:/d /w\n"
    assert output_of(user, options, "true") == expected
    assert output_of(user, "", f"srun {options} true") == expected
    assert user.out(f"srun {options} true") == expected


def test_get_user_env_keeps_what_the_submitter_had(lab):
    (lab.user_home / ".bash_profile").write_text("export PATH=/usr/bin:/bin LOGIN=1 BOTH=login\n")
    (lab.user_home / ".profile").write_text("export PATH=/usr/bin:/bin LOGIN=1 BOTH=login\n")
    env = {"PATH": "/opt/hub/bin:" + lab.env["PATH"], "BOTH": "submitter"}
    seen = variables(output_of(lab, "--get-user-env=L", "env", env=env))
    assert "/opt/hub/bin" in seen["PATH"].split(":")
    assert (seen["LOGIN"], seen["BOTH"]) == ("1", "submitter")


@pytest.mark.parametrize(("mode", "expected"), [("truncate", "1\n"), ("append", "0\n1\n")])
def test_open_mode_holds_after_a_requeue(lab, mode, expected):
    script = f"echo ${{SLURM_RESTART_COUNT:-0}}; exec 2>/dev/null; {lab.gate()}"
    job = sbatch(lab, f"--open-mode={mode} -o out -e /dev/null", script)
    lab.wait_for_text("out")
    lab.run(f"scontrol requeuehold {job}")
    lab.wait_until(job, lambda shown: shown["state"] == "pending")
    lab.open_gate()
    lab.run(f"scontrol release {job}")
    lab.finished(job)
    assert lab.read("out") == expected


def test_files_can_name_a_jobs_variables_and_nodes(lab):
    lab.write("variables", b"ONE=a,b\nc\0TWO=2\0")
    lab.write("nodes", "# ours\r\nn1\r\nn1*2\r\n")
    seen = output_of(
        lab, "--export-file=variables -F nodes", 'echo "$ONE/$TWO/$NO"', env={"NO": "x"}
    )
    assert seen == "a,b\nc/2/\n"
    assert output_of(lab, "--export-file=variables --export=TWO=9", "echo $TWO") == "9\n"
    assert "names no node" in lab.run("sbatch -F /dev/null --wrap true", code=255).stderr
    assert "nosuch" in lab.run("sbatch -F nosuch --wrap true", code=1).stderr


def test_variables_set_the_mask_the_exit_code_and_sallocs_options(lab):
    assert output_of(lab, "", "umask", env={"SLURM_UMASK": "0027"}) == "0027\n"
    assert output_of(lab, "", "srun echo hi", env={"SLURM_LABELIO": "1"}) == "0: hi\n"
    lab.run("sbatch -p nosuch --wrap true", code=42, env={"SLURM_EXIT_ERROR": "42"})
    lab.run(
        "salloc --immediate --begin=now+1hour true", code=43, env={"SLURM_EXIT_IMMEDIATE": "43"}
    )
    env = {"SALLOC_PARTITION": "short"}
    assert lab.out("salloc printenv SLURM_JOB_PARTITION", env=env) == "short\n"


def test_propagate_chooses_the_limits_that_a_job_gets(lab):
    lab.launcher = ["prlimit", "--nofile=321:", "--cpu=4321:"]
    assert output_of(lab, "", "ulimit -n; ulimit -t") == "321\nunlimited\n"
    open_files, cpu_seconds = output_of(lab, "--propagate=CPU", "ulimit -n; ulimit -t").split()
    assert open_files != "321" and cpu_seconds == "4321"
    assert output_of(lab, "", "ulimit -Sn 222; srun --propagate=NONE sh -c 'ulimit -n'") != "222\n"
    assert "not a limit" in lab.run("sbatch --propagate=NOFLIE --wrap true", code=255).stderr


def test_a_job_knows_when_it_started_and_must_end(lab):
    job = sbatch(lab, "-t 10 -a 27 -o %b-%r.out -e 'plain\\%j'", "env")
    lab.finished(job)
    seen = variables(lab.read("7-0.out"))
    start, end = (int(seen[f"SLURM_JOB_{edge}_TIME"]) for edge in ("START", "END"))
    assert abs(start - time.time()) < 600 and end - start == 600
    assert lab.read("plain%j") == ""


def test_one_waiting_task_of_an_array_can_be_changed(lab):
    job = sbatch(lab, "-H -a 1-4 -t 10 -o %a.out", "echo $SLURM_JOB_PARTITION $SLURM_CPUS_ON_NODE")
    lab.run(f"scontrol update JobId={job}_3 Partition=short CPUsPerTask=2")
    lab.run("berth down")
    lab.run("berth up")
    lines = lab.out("squeue -hr -o '%K %P'").splitlines()
    assert sorted(lines) == ["1 main", "2 main", "3 short", "4 main"]
    lab.run(f"scontrol release {job}")
    lab.drain()
    assert [lab.read(f"{task}.out") for task in (2, 3, 4)] == ["main 1\n", "short 2\n", "main 1\n"]


def test_a_changed_task_keeps_its_request_when_the_others_change(lab):
    job = sbatch(lab, "-H -a 1-3 -t 5", lab.gate())
    lab.run(f"scontrol update job={job}_1 TimeLimit=50 Partition=short")
    lab.run(f"scontrol release {job}_1")
    lab.started(f"{job}_1")
    lab.run(f"scontrol update job={job}_[2-3] comment=x")
    assert lab.out("squeue -h -t R -o '%l %P'") == "50:00 short\n"


def test_changing_one_task_is_no_way_round_a_limit(user):
    user.up(SITE + '[[rules]]\nname = "big"\nmax_time = "1h"\nmax_cpus = 4\naction = "hold"\n')
    awaiting = sbatch(user, "-a 1-3 -t 10 -c 5")
    timed = sbatch(user, "-H -a 1-3 -t 10 --deadline=now+1hour")
    user.write("job.sh", "#!/bin/sh\ntrue\n")
    large = int(
        user.out(["sbatch", "--parsable", "-H", "-a", "1-3", "-t5", "job.sh", "x" * 100_000])
    )
    for job, complaint in [(awaiting, "approval"), (timed, "deadline"), (large, "too long")]:
        assert complaint in user.run(f"scontrol update job={job}_1 TimeLimit=59", code=1).stderr


def test_a_slurm_command_that_berth_lacks_says_so(lab):
    refusal = lab.run("sdiag", code=1).stderr
    assert "berth has no sdiag" in refusal and "berth doctor" in refusal


def test_json_has_the_shape_of_todays_slurm(lab):
    def number(value):
        return {"set": True, "infinite": False, "number": value}

    name = 'a "name"\\ ü'
    script = f"srun sh -c 'exit 2'; touch ran; {lab.gate()}"
    job = sbatch(lab, f"-J '{name}' -t 5 --gres=gpu:1 --mem=2G", script)
    array = sbatch(lab, "-H -a 1-3")
    wait_for((lab.work / "ran").exists)

    queue = lab.json("squeue --json")
    assert queue["meta"]["plugin"]["data_parser"] == "data_parser/v0.0.44" and not queue["errors"]
    waiting, running = queue["jobs"]
    assert (waiting["array_job_id"], waiting["array_task_string"]) == (number(array), "1-3")
    expected = {
        "job_id": job,
        "name": name,
        "job_state": ["RUNNING"],
        "time_limit": number(5),
        "memory_per_node": number(2048),
        "tres_per_node": "gres/gpu:1",
        "gres_detail": ["gpu:a100:1(IDX:0)"],
        "nodes": "n1",
    }
    assert {key: running[key] for key in expected} == expected
    assert lab.json("squeue --json -t PD")["jobs"][0]["job_id"] == array
    assert lab.json(f"scontrol show job {job} --json")["jobs"][0]["name"] == name

    (node,) = lab.json("scontrol --json show nodes")["nodes"]
    assert (node["state"], node["gres_used"]) == (["MIXED"], "gpu:a100:1(IDX:0)")
    assert lab.json("scontrol --json show partition short")["partitions"][0]["maximums"][
        "time"
    ] == number(60)
    main, _ = lab.json("sinfo --json")["sinfo"]
    assert (main["partition"]["name"], main["nodes"]["nodes"], main["cpus"]["idle"]) == (
        "main",
        ["n1"],
        15,
    )

    lab.open_gate()
    lab.finished(job)
    (accounted,) = lab.json(f"sacct --json -j {job}")["jobs"]
    assert accounted["state"]["current"] == ["COMPLETED"]
    assert accounted["derived_exit_code"]["return_code"] == number(2)
    steps = {step["step"]["id"]: step["state"] for step in accounted["steps"]}
    assert steps == {f"{job}.batch": ["COMPLETED"], f"{job}.0": ["FAILED"]}
    assert json.loads(lab.out("sacct --json --name=nosuch"))["jobs"] == []
