"""The options and variables that only srun has, and sattach and sbcast, on two emulated nodes."""

import os
import signal
import subprocess

import pytest
from builds import compile_c
from harness import SITE, is_alive, wait_for

TWO_NODES = SITE.replace('"n1"', '"n[1-2]"')
WHERE = "sh -c 'echo $SLURM_PROCID:$BERTH_NODE'"
GPUS = "sh -c 'echo $SLURM_PROCID:$CUDA_VISIBLE_DEVICES'"

# A client of PMI-1: it puts its rank, passes the barrier, and prints what the next rank has put.
PMI_CLIENT = r"""
ask() { echo "cmd=$*" >&$PMI_FD; read -r reply <&$PMI_FD; }
ask init pmi_version=1 pmi_subversion=1
ask put kvsname=x key=of$PMI_RANK value=from $PMI_RANK
ask barrier_in
ask get kvsname=x key=of$(((PMI_RANK + 1) % PMI_SIZE))
echo "$PMI_RANK ${reply#*value=}"
"""


@pytest.fixture
def pair(user):
    return user.up(TWO_NODES)


def in_job(user, options, lines, code=0):
    user.write("job.sh", f"#!/bin/bash\n#SBATCH {options}\n{lines}\n")
    done = user.run("berth run job.sh", code=code)
    return done.stdout + done.stderr


def program(user, name, lines):
    (user.work / user.write(name, f"#!/bin/sh\n{lines}\n")).chmod(0o755)
    return f"./{name}"


def lines_of(text):
    return sorted(text.splitlines())


def test_pmi_carries_values_between_nodes(pair):
    pair.write("client.sh", PMI_CLIENT)
    assert lines_of(pair.out("srun -N2 -n3 --mpi=pmi2 bash client.sh")) == [
        "0 from 1",
        "1 from 2",
        "2 from 0",
    ]
    noise = "echo 'not PMI at all' >&$PMI_FD; cat <&$PMI_FD; echo closed"
    assert pair.out(["srun", "--mpi=pmi2", "bash", "-c", noise]) == "closed\n"


def test_the_site_chooses_sruns_default(user):
    size = "sh -c 'echo ${PMI_SIZE:-none}'"
    user.up('mpi = "pmi2"\n' + TWO_NODES)
    assert user.out(f"srun -n2 {size}") == "2\n2\n"
    assert user.out(f"srun -n2 --mpi=none {size}") == "none\nnone\n"
    assert user.out(f"srun {size}", env={"SLURM_MPI_TYPE": "none"}) == "none\n"
    user.write("bad.toml", 'mpi = "pmi3"\n' + TWO_NODES)
    assert "did you mean" in user.run("berth site guide bad.toml", code=1).stderr


def test_multi_prog(pair):
    commands = """
        # The first task serves.
        0    echo server '%t is  text'\r
        1,3  echo worker %t \\
             %o
        *    echo other
    """
    pair.write("tasks.conf", commands)
    assert lines_of(pair.out("srun -N2 -l --multi-prog tasks.conf x")) == [
        "0: server %t is  text x",
        "1: worker 1 0 x",
        "2: other x",
        "3: worker 3 1 x",
    ]


def test_a_mistake_in_the_multi_prog_file_is_named(pair):
    for text, said in [
        ("0 true\n1-x true\n", "tasks.conf:2: error: '1-x' is not a task's number"),
        ("0 true\n", "no line for task 1"),
        ("0-1 true\n1 true\n", "names task 1 twice"),
        ("0-2 true\n", "names task 2, but the step has 2 tasks"),
    ]:
        pair.write("tasks.conf", text)
        assert said in in_job(pair, "-n2", "srun --multi-prog tasks.conf", code=1)


def test_prologs_and_epilogs_run_in_order(pair):
    options = [
        "--prolog=" + program(pair, "prolog", 'echo "prolog $SLURM_STEP_ID $*" >>log'),
        "--epilog=" + program(pair, "epilog", "echo epilog >>log"),
        "--task-prolog="
        + program(pair, "before", "echo export A=a b; echo unset B; echo print hi"),
        "--task-epilog=" + program(pair, "after", 'echo "after $SLURM_PROCID" >>log'),
    ]
    task = program(pair, "task", 'echo "task $A $B" >>log; exit 3')
    assert pair.out(["srun", *options, task, "x"], env={"B": "b"}, code=3) == "hi\n"
    assert pair.read("log") == "prolog 0 ./task x\ntask a b \nafter 0\nepilog\n"


@pytest.mark.parametrize("option", ["--prolog", "--task-prolog"])
def test_no_task_runs_after_a_prolog_that_failed_or_is_missing(pair, option):
    for prolog in (program(pair, "prolog", "exit 4"), "./missing"):
        done = pair.run(["srun", option, prolog, "echo", "ran"], code=1)
        assert done.stdout == "" and "prolog" in done.stderr and "failed" in done.stderr


def test_a_task_may_wait_for_its_children(pair):
    task = "(while kill -0 $$; do sleep 0.01; done; sleep 0.1; touch late) >/dev/null 2>&1 &"
    pair.run(["srun", "--wait-for-children", "sh", "-c", task])
    assert (pair.work / "late").exists()


def test_an_external_launcher_holds_nothing_and_sees_every_gpu(pair):
    lines = f"""
        srun -n1 --gres=gpu:2 sh -c 'touch up; {pair.gate()}' &
        until [ -e up ]; do sleep 0.01; done
        srun -I0 -n1 --mem=60G --external-launcher {GPUS}; touch gate; wait
    """
    assert in_job(pair, "-n1 --gres=gpu:2 --mem=1G", lines) == "0:0,1\n"


def test_tres_bind(pair):
    assert lines_of(pair.out(f"srun -n2 -G2 --tres-bind=gres/gpu:map:1,0 {GPUS}")) == ["0:1", "1:0"]
    output = in_job(pair, "-n2 -G2 --tres-bind=gres/gpu:mask:0x3,0x2", f"srun {GPUS}")
    assert lines_of(output) == ["0:0,1", "1:1"]


def test_cpu_bind_on_real_cpus(user):
    user.run("berth up")
    if user.json("berth nodes --json")["nodes"][0]["cpus"] < 2:
        pytest.skip("this needs two CPUs")
    allowed = ["python3", "-c", "import os; print(*sorted(os.sched_getaffinity(0)))"]
    first, second = map(
        str.split, user.out(["srun", "-n2", "--cpu-bind=cores", *allowed]).splitlines()
    )
    assert not set(first) & set(second)
    mapped = user.out(["srun", "-n2", f"--cpu-bind=map_cpu:{second[0]}", *allowed])
    assert mapped.split() == [second[0]] * 2
    assert "none of the job's CPUs" in user.run("srun --cpu-bind=map_cpu:999 true", code=1).stderr


def test_an_arbitrary_distribution(pair):
    pair.write("hosts", "n2\nn1*2 # the rest\nn2\n")
    output = in_job(pair, "-N2 -n4", f"SLURM_HOSTFILE=hosts srun {WHERE}")
    assert lines_of(output) == ["0:n2", "1:n1", "2:n1", "3:n2"]


def test_quit_on_interrupt_and_ignored_signals(pair):
    task = "trap '' INT; echo $$ >pid; exec sleep 600"
    step = pair.start(["srun", "--quit-on-interrupt", "--ignore-signals=USR1", "sh", "-c", task])
    pid = int(pair.wait_for_text("pid"))
    step.send_signal(signal.SIGUSR1)
    step.send_signal(signal.SIGINT)
    assert step.wait() == 128 + signal.SIGKILL
    assert not is_alive(pid)


def test_an_async_step_goes_on_after_srun_has_returned(pair):
    lines = f"""
        srun --async --parsable sh -c '{pair.gate()}; echo done'
        touch gate; until grep -qs done slurm-1.0.out; do sleep 0.01; done
    """
    assert in_job(pair, "-n1", lines) == "1.0\n"


def test_test_only_queues_nothing(pair):
    assert "to start at" in pair.run("srun --test-only -N2 touch ran").stderr
    assert not pair.jobs()


def test_variables_stand_for_options(pair):
    given = {"SLURM_NTASKS": "2", "SLURM_NNODES": "2", "SLURM_PARTITION": "short"}
    given |= {"SLURM_TIMELIMIT": "5", "SLURM_STDOUTMODE": "out.%t", "SLURM_JOB_NAME": "named"}
    pair.run(f"srun {WHERE}", env=given)
    job = pair.show(1)
    assert (job["queue"], job["walltime_s"], job["name"]) == ("short", 300, "named")
    assert pair.read("out.1") == "1:n2\n"
    assert pair.out(f"srun -n1 -N1 -o all {WHERE}", env=given) == "0:n1\n"

    lines = "export A=1 B=2; SLURM_EXPORT_ENV=A SLURM_WORKING_DIR=/ srun sh -c 'echo $A $B $PWD'"
    assert in_job(pair, "-n1", lines) == "1 /\n"
    pair.run("srun -N9 true", env={"SLURM_EXIT_ERROR": "42"}, code=42)


def test_what_berth_cannot_do_is_refused(pair):
    for option, said in [
        ("--oom-kill-step=0", "cannot go on after one has run out of memory"),
        ("--cpu-bind=corse", "did you mean 'cores'?"),
        ("--cpu-bind=mask_cpu:0", "is not a mask"),
        ("--ignore-signals=KILL", "cannot be ignored"),
        ("--het-group=1", "only one part"),
        ("--async", "only for a step in a running job"),
    ]:
        failed = pair.run(f"srun {option} true", code=None)
        assert failed.returncode != 0 and said in failed.stderr
    assert not pair.jobs()


def test_sbcast_copies_a_file_to_each_node(pair):
    pair.write("it's $(data)", os.urandom(300_000))
    lines = """
        mine="it's \\$(data)"
        chmod 750 "$mine"; touch -d 2020-01-01 "$mine"
        sbcast -p "$mine" "$TMPDIR/$mine"
        srun sh -c 'cmp "$0" "$TMPDIR/$0" && stat -c "%a %Y" "$TMPDIR/$0"' "$mine"
        sbcast job.sh "$TMPDIR/$mine" 2>&1 | grep -o -m1 'File exists'
        sbcast --force job.sh "$TMPDIR/$mine" && srun sh -c 'head -1 "$TMPDIR/$0"' "$mine"
    """
    expected = ["750 1577836800"] * 2 + ["File exists"] + ["#!/bin/bash"] * 2
    assert in_job(pair, "-N2", lines).splitlines() == expected


def test_sbcast_says_what_is_wrong(pair):
    assert "sbcast needs a job" in pair.run("sbcast a b", code=1).stderr
    pair.run(["sbatch", "-N2", "--wrap", pair.gate()])
    pair.started(1)
    for words, said in [
        ("missing /tmp/b", "is not there"),
        ("site.toml /no/such/b", "there is no folder '/no/such'"),
        ("site.toml /proc/b", "the file was not copied to every node"),
        ("-w n9 site.toml b", "'n9' is not a node of job 1"),
    ]:
        assert said in pair.run(f"sbcast --jobid 1 {words}", code=1).stderr


def test_bcast_runs_a_copy_and_sends_its_libraries(pair):
    task = program(pair, "task", 'echo "$0"')
    copies = in_job(pair, "-N2", f"srun --bcast=$TMPDIR/ {task}").split()
    names = sorted(path.rpartition("/")[2] for path in copies)
    assert names == ["slurm_bcast_1.0_n1", "slurm_bcast_1.0_n2"]

    compile_c(pair.work / "linked")
    pair.run(f"srun --bcast={pair.work}/copy --send-libs --bcast-exclude=NONE ./linked")
    assert (pair.work / "copy_libs/libc.so.6").exists()


def test_sattach_shows_a_steps_output_and_passes_input(pair):
    pair.write("task.sh", 'echo "up $SLURM_PROCID"; read -r word; echo "got $word"; exit 3')
    step = pair.start("srun -N2 sh task.sh", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert sorted(step.stdout.readline() for _ in range(2)) == [b"up 0\n", b"up 1\n"]

    assert "Node 1 (n2), 1 task(s): 1" in pair.out("sattach --layout 1.0")
    assert "sattach needs a step" in pair.run("sattach 1", code=1).stderr
    assert "7" in pair.run("sattach 1.7", code=1).stderr
    seen = pair.out("sattach --label --output-filter 1 1.0", stdin="it\n", code=3)
    assert seen == "1: up 1\n1: got it\n"
    assert step.stdout.read() == b"got it\ngot it\n"
    step.communicate()


def test_a_stalled_or_killed_sattach_does_not_hold_up_the_step(pair):
    task = f"echo up; {pair.gate()}; head -c 20M /dev/zero; touch written; {pair.gate('end')}"
    pair.run(["sbatch", "--wrap", f"srun sh -c '{task}' | wc -c"])
    wait_for(lambda: pair.run("sattach --layout 1.0", code=None).returncode == 0, "the step")
    observer = pair.start("sattach 1.0", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert observer.stdout.readline() == b"up\n"
    pair.open_gate()
    pair.wait_for_text("written", "")
    observer.kill()
    observer.communicate()
    pair.open_gate("end")
    assert pair.finished(1)["state"] == "completed"
    assert int(pair.read("slurm-1.out")) == (20 << 20) + 3


def test_another_user_can_neither_attach_nor_copy(host):
    host.up(TWO_NODES, emulate=True)
    host.alice.run(["sbatch", "--wrap", f"srun sh -c 'echo secret; {host.gate()}'"])
    host.alice.wait_for_text("slurm-1.out")
    assert "secret" not in host.bob.out("sattach 1.0", code=1)
    host.bob.run("sbcast --jobid 1 site.toml copy", code=1)
    assert not (host.work / "copy").exists()
