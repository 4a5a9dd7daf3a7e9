"""Requeues, suspensions and changes, in each dialect and across them."""

from datetime import datetime

import pytest
from harness import SITE, estimated_by_qstat, wait_for

BUSY = "while :; do sleep 0.02; done"


def is_stopped(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(") ")[2][0] == "T"


@pytest.mark.parametrize("command", ["scontrol requeue", "qrerun", "brequeue", "berth requeue"])
def test_a_job_can_requeue_itself_under_the_same_id(lab, command):
    script = f"""#!/bin/sh
trap : TERM
echo $SLURM_JOB_ID run ${{SLURM_RESTART_COUNT:-0}}
[ -n "$SLURM_RESTART_COUNT" ] || {{ {command} $SLURM_JOB_ID >/dev/null; echo asked $?; exit 255; }}
"""
    lab.run("sbatch --wait -e errors", stdin=script)
    assert lab.read("slurm-1.out") == "1 run 0\nasked 0\n1 run 1\n"
    assert lab.show(1)["restarts"] == 1


def test_one_failed_task_runs_again_and_frees_what_waited_for_the_array(lab):
    line = "echo $SLURM_ARRAY_TASK_ID >> ran; [ $SLURM_ARRAY_TASK_ID != 2 ] || [ -e mended ]"
    lab.run(["sbatch", "--wait", "-a", "1-3%1", "--wrap", line], code=1)
    after = lab.submit("true", "--after 1")
    assert lab.show(after)["reason"] == "dependency_never"
    lab.open_gate("mended")
    lab.run("scontrol requeue 1_2")
    assert lab.finished(after)["state"] == "completed"
    assert lab.read("ran").split() == ["1", "2", "3", "2"]
    assert lab.out("sacct -nXP -j 1 -o JobID,State").split() == [f"1_{i}|COMPLETED" for i in "123"]


def test_one_cancelled_task_of_many_runs_again(lab):
    lab.run("sbatch -H -a 1-9 --wrap true")
    lab.run("scancel 1")
    lab.run("scontrol requeue 1_4")
    lab.drain()
    assert lab.out("sacct -nXP -o JobID,State%9").splitlines()[1] == "1_4|COMPLETED"
    assert lab.out("sacct -nXP -o JobID").split() == ["1_[1-3,5-9]", "1_4"]


def test_requeuehold_waits_and_no_requeue_forbids(lab):
    lab.run(["sbatch", "--wrap", BUSY])
    lab.run(["sbatch", "--no-requeue", "--wrap", BUSY])
    lab.started(1)
    lab.run("scontrol requeuehold 1")
    lab.wait_until(1, lambda job: job["reason"] == "held")
    assert "DUE TO JOB REQUEUE" in lab.wait_for_text("slurm-1.out")
    assert "must not run twice" in lab.run("scontrol requeue 2", code=1).stderr


@pytest.mark.parametrize(
    ("stop", "resume"),
    [
        ("scontrol suspend", "scontrol resume"),
        ("qsig -s suspend", "qsig -s resume"),
        ("bstop", "bresume"),
    ],
)
def test_a_suspended_job_stands_still_and_keeps_its_gpu(lab, stop, resume):
    lab.submit(f"setsid sleep 300 & echo $! > pid; {lab.gate()}", "--gpus 1")
    pid = int(lab.wait_for_text("pid"))
    lab.run(f"{stop} 1")
    wait_for(lambda: is_stopped(pid))
    assert lab.out("squeue -h -o %T") == "SUSPENDED\n"
    assert lab.out("qselect -s S") == "1.lab\n"
    assert lab.out("bjobs -noheader -o stat") == "USUSP\n"
    assert lab.json("berth nodes --json")["nodes"][0]["gpus"][0]["job"] == "1"
    lab.run(f"{resume} 1")
    wait_for(lambda: not is_stopped(pid))
    lab.open_gate()
    assert lab.finished(1)["state"] == "completed"


def test_a_resume_reaches_a_node_that_was_away(lab):
    lab.submit(f"echo $$ > pid; {lab.gate()}")
    pid = int(lab.wait_for_text("pid"))
    lab.run("bstop 1")
    wait_for(lambda: is_stopped(pid))
    lab.kill("node-n1")
    lab.run("bresume 1")
    lab.kill("controller")
    lab.run("berth up")
    wait_for(lambda: not is_stopped(pid))


def test_a_suspended_job_can_be_cancelled(lab):
    lab.started(lab.submit(BUSY))
    lab.run("bstop 1")
    lab.run("bkill 1")
    assert lab.finished(1)["signal"] == 15


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("scontrol update JobId=1 TimeLimit=30 JobName=b", {"walltime_s": 1800, "name": "b"}),
        ("scontrol update job 1 TimeLimit+=10", {"walltime_s": 1800}),
        ("scontrol update job=1 partition=short account=x", {"queue": "short", "account": "x"}),
        ("scontrol update job=1 CPUsPerTask=4", {"cpus": 8, "tasks": 2}),
        ("scontrol update job=1 NumTasks=3", {"cpus": 6, "tasks": 3}),
        (
            "scontrol update job=1 Gres=gpu:2 MinMemoryNode=2048",
            {"gpus": 2, "memory_per_node_mib": 2048},
        ),
        ("scontrol update job=1 Gres=", {"gpus": 0}),
        ("qalter -N b -l walltime=0:30:00 1", {"name": "b", "walltime_s": 1800}),
        ("qalter -l ngpus=2,mem=2gb 1", {"gpus": 2, "memory_per_node_mib": 2048}),
        (
            "qalter -l select=1:ncpus=8 1",
            {"cpus": 8, "tasks": 1, "gpus": 0, "memory_per_node_mib": None},
        ),
        ("qmove short 1.lab", {"queue": "short"}),
        ("bmod -W 30 -J b 1", {"walltime_s": 1800, "name": "b"}),
        ("bmod -Wn 1", {"walltime_s": None}),
        ("bmod -n 6 1", {"cpus": 6, "tasks": 6}),
        (
            "bmod -gpu num=2 -R rusage[mem=1GB] 1",
            {"gpus": 2, "memory_per_cpu_mib": 1024, "memory_per_node_mib": None},
        ),
        ("bswitch short 1", {"queue": "short"}),
    ],
)
def test_a_change_alters_what_it_names_and_nothing_else(lab, command, expected):
    lab.run("sbatch -H -J a -t 20 -N1 -n2 -c2 --gres=gpu:1 --mem=4G --wrap true")
    before = lab.show(1)
    lab.run(command)
    lab.kill("controller")
    lab.run("berth up")
    after = lab.show(1)
    assert after | {"cpus_per_task": 0} == before | expected | {"cpus_per_task": 0}
    lab.run("qrls 1")
    assert lab.finished(1)["state"] == "completed"


@pytest.mark.parametrize(
    ("command", "code", "reply"),
    [
        ("scontrol update job=1 partition=short", 1, "queue 'short' allows 1h"),
        ("scontrol update job=1 gres=gpu:9", 1, "Requested node configuration is not available"),
        ("scontrol update job=1 dependency=afterok:99", 1, "there is no such job"),
        ("scontrol update job=1 dependency=afterok:2", 1, "would wait for itself"),
        ("scontrol update job=1 timelimit=soon", 1, "is not a time limit"),
        ("scontrol update job=3_2 starttime=now+1hour", 1, "change the whole array"),
        ("qmove shrot 1", 170, "did you mean 'short'?"),
        ("qalter -l walltime=1:00 99", 153, "Unknown Job Id 99.lab"),
        ("bswitch nope 1", 255, "nope: No such queue"),
        ("bmod -n 99 1", 255, "CPUs"),
    ],
)
def test_a_change_that_is_refused_changes_nothing(lab, command, code, reply):
    lab.run("sbatch -H -t 120 --wrap true")
    lab.run("sbatch -d afterok:1 --wrap true")
    lab.run("sbatch -H -a 1-3 --wrap true")
    before = lab.jobs()
    assert reply in lab.run(command, code=code).stderr
    assert lab.jobs() == before


def test_a_smaller_request_starts_at_once(lab):
    lab.started(lab.submit(BUSY, "--gpus 1"))
    lab.run("sbatch --gres=gpu:2 -o old --wrap 'echo $CUDA_VISIBLE_DEVICES'")
    lab.run("scontrol update job=2 gres=gpu:1 stdout=new")
    assert lab.wait_for_text("new") == "1\n"


def test_a_running_job_takes_a_new_time_limit_and_its_warning_moves(lab):
    lab.run(
        [
            "sbatch",
            "-t",
            "60",
            "--signal=B:USR1@120",
            "--wrap",
            f"trap 'echo warned' USR1; echo up; {BUSY}",
        ]
    )
    lab.wait_for_text("slurm-1.out", "up")
    assert "no longer pending" in lab.run("scontrol update job=1 partition=short", code=1).stderr
    lab.run("scontrol update job=1 timelimit=2")
    lab.wait_for_text("slurm-1.out", "warned")
    lab.run("qalter -l walltime=1 1")
    assert lab.finished(1)["state"] == "timed_out"


def test_lsf_warns_before_the_time_limit(lab):
    lab.run(
        [
            "bsub",
            "-W",
            "9",
            "-wa",
            "URG",
            "-wt",
            "2",
            "-o",
            "out",
            f"trap 'echo warned' URG; echo up; {BUSY}",
        ]
    )
    lab.wait_for_text("out", "up")
    lab.run("bmod -W 2 1")
    assert lab.wait_for_text("out", "warned") == "up\nwarned\n"


def test_tasks_that_have_started_keep_their_queue_when_the_array_changes(lab):
    lab.run(["sbatch", "-a", "1-3%1", "-t", "10", "--wrap", lab.gate()])
    lab.started("1_1")
    lab.run("scontrol update job=1 timelimit=20 partition=short arraytaskthrottle=2")
    lab.started("1_2")
    lab.open_gate()
    lab.drain()
    assert (
        lab.out("sacct -nXP -o Partition,Timelimit").split()
        == ["main|00:20:00"] + ["short|00:20:00"] * 2
    )


def test_bstop_and_qhold_hold_a_pending_job(lab):
    lab.run("sbatch -b now+1hour --wrap true")
    assert lab.out("bstop 1") == "Job <1> is being stopped\n"
    assert lab.out("bjobs -noheader -o stat") == "PSUSP\n"
    lab.run("qrls 1")
    lab.run("qhold 1")
    assert lab.out("bresume 1") == "Job <1> is being resumed\n"
    assert lab.out("squeue -h -o %r") == "BeginTime\n"
    lab.run("bmod -bn 1")
    assert lab.finished(1)["state"] == "completed"


def test_only_an_operator_gives_a_running_job_more_time_or_touches_anothers(host):
    shared = host.up('operators = ["bob"]\n')
    shared.alice.started(shared.alice.submit(BUSY, "--time 1h"))
    shared.bob.submit("true", "--hold")
    for command in ["update job=1 timelimit=120", "update job=2 name=x", "requeue 2", "suspend 2"]:
        assert shared.alice.run(f"scontrol {command}", code=1).stderr
    shared.bob.run("scontrol update job=1 timelimit=120")
    shared.bob.run("scontrol suspend 1")
    assert "suspended by an operator" in shared.alice.run("scontrol resume 1", code=1).stderr
    assert shared.alice.out("squeue -h -o %l,%j,%t") == "UNLIMITED,sh,PD\n2:00:00,sh,S\n"
    assert "change job 1 of alice" in shared.out(f"cat {shared.home}/log/audit.log")


def test_start_times_are_forecast_from_time_limits(user):
    lab = user.up(SITE)
    for minutes in (60, 30, 10):
        lab.run(["sbatch", "--gres=gpu:2", "-t", str(minutes), "--wrap", BUSY])
    ends = lab.out("squeue -h -S i -o %e").split()
    assert lab.out("squeue -h --start -o %S").split() == ends[:2]
    assert estimated_by_qstat(lab, 3, datetime.fromisoformat(ends[1]))
    trial = lab.run("sbatch --test-only --gres=gpu:1 --wrap true")
    assert (
        trial.stderr
        == f"sbatch: Job 4 to start at {ends[2]} using 1 processors on nodes n1 in partition main\n"
    )
    assert lab.run("sbatch --test-only --wrap true").stderr.split()[6] < ends[0]
    assert len(lab.jobs()) == 3


def test_what_a_job_uses_shows_while_it_runs_and_after(lab):
    program = (
        "import time\nkept = bytearray(b'x') * (200 << 20)\nwhile time.process_time() < 1.1: pass"
    )
    lab.write(
        "eat.py", f"{program}\nimport os\nwhile not os.path.exists('gate'): time.sleep(0.02)\n"
    )
    lab.run("sbatch --mem=1G --wrap 'python3 eat.py'")

    def used(command):
        seconds, memory = lab.out(command).split("|")
        return seconds >= "00:00:01" and 200 <= float(memory.strip("KM\n")) / 1024 < 400

    lab.started(1)
    wait_for(lambda: used("sstat -nP -j 1 -o AveCPU,MaxRSS"))
    assert "resources_used.cput = 00:00:01" in lab.out("qstat -f 1")
    assert lab.out("bstat -M").split()[-3].endswith("M")
    assert 0 < float(lab.out("bstat -C").split()[-1]) <= 100
    lab.open_gate()
    lab.finished(1)
    lab.run("berth down")
    lab.run("berth up")
    step = lab.out("sacct -nP -j 1 -o TotalCPU,MaxRSS --units M").split()[1].split("|")
    assert step[0].startswith("00:01.") and 200 <= int(step[1][:-1]) < 400


def test_a_requeued_job_goes_behind_those_that_were_waiting(lab):
    lab.started(lab.submit(BUSY, "--gpus 2"))
    lab.submit(BUSY, "--gpus 2")
    lab.run("berth requeue 1")
    lab.started(2)
    assert lab.show(1)["state"] == "pending"


@pytest.mark.parametrize(
    ("asked", "commands", "expected"),
    [
        (
            "sbatch -H --gpus=3 -N1",
            ["numnodes=2", "numnodes=4", "cpuspertask=2", "numnodes=2"],
            (3, None),
        ),
        ("qsub -h -l select=2:ncpus=1:mem=1gb", ["mem=4gb,ngpus=2", "place=scatter"], (2, 2048)),
    ],
)
def test_totals_survive_a_change_of_shape(user, asked, commands, expected):
    lab = user.up(SITE.replace('"n1"', '"n[1-4]"').replace("count = 2", "count = 4"))
    lab.run(asked, stdin="#!/bin/sh\ntrue")
    for command in commands:
        lab.run(f"qalter -l {command} 1" if "qsub" in asked else f"scontrol update job=1 {command}")
    assert (lab.show(1)["gpus"], lab.show(1)["memory_per_node_mib"]) == expected


def test_an_owner_cannot_get_round_an_operator_or_a_newer_limit(host):
    shared = host.up('[[queues]]\nname = "main"\nmax_time = "1h"\n')
    shared.alice.started(shared.alice.submit(BUSY))
    shared.run("scontrol update job=1 timelimit=5-0")
    shared.run("scontrol suspend 1")
    for command in ["scancel -f -s CONT 1", "scontrol requeue 1", "srun --jobid 1 true"]:
        assert shared.alice.run(command, code=None).returncode != 0
        assert shared.out("squeue -h -o %t") == "S\n"
    shared.run("scontrol resume 1")
    shared.alice.run("scontrol requeuehold 1")
    wait_for(lambda: shared.out("squeue -h -o %l,%t") == "1:00:00,PD\n")
    shared.alice.run("scancel 1")
    shared.write("site.toml", '[[queues]]\nname = "main"\nmax_time = "5m"\n')
    shared.run("berth reload site.toml")
    assert "could not be submitted today" in shared.alice.run("berth requeue 1", code=1).stderr


def test_an_id_from_another_server_or_a_system_hold_touches_no_job(lab):
    lab.run("qsub -h", stdin="true")
    assert lab.run("qdel 1.elsewhere", code=153).stderr == "qdel: Unknown Job Id 1.elsewhere\n"
    lab.run("qrls -h s 1", code=159)
    assert lab.show(1)["reason"] == "held"
