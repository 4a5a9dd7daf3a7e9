"""srun's steps, and their kin in the other dialects, on two emulated nodes."""

import hashlib
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import SITE, is_alive, variables, wait_for
from terminal import Terminal

WHERE = "sh -c 'echo $SLURM_PROCID:$BERTH_NODE'"
GPUS = "sh -c 'echo $SLURM_PROCID:$CUDA_VISIBLE_DEVICES'"


@pytest.fixture
def pair(user):
    return user.up(SITE.replace('"n1"', '"n[1-2]"'))


def in_job(user, directives, lines, code=0):
    user.write("job.sh", f"#!/bin/bash\n{directives}\ncd {user.work}\n{lines}\n")
    done = user.run("berth run job.sh", code=code)
    return done.stdout + done.stderr


def words(text):
    return " ".join(sorted(text.split()))


@pytest.mark.parametrize(
    ("job", "step", "expected"),
    [
        ("-N2", "", "0:n1 1:n2"),
        ("-N2 -n3", "", "0:n1 1:n1 2:n2"),
        ("-N2 -n4", "-m cyclic", "0:n1 1:n2 2:n1 3:n2"),
        ("-N2 -n4", "-n1", "0:n1"),
        ("-N2 -n4", "-n2", "0:n1 1:n2"),
        ("-N2 -n4", "-N1", "0:n1 1:n1"),
        ("-N2 -n4", "-w n2 -n1", "0:n2"),
        ("-N2 -n4", "-x n1", "0:n2 1:n2"),
        ("-N2 -n4", "-r1 -N1 -n1", "0:n2"),
        ("-N2 -n4", "--ntasks-per-node=1", "0:n1 1:n2"),
        ("-N2 -n2 -c2", "-n4", "0:n1 1:n1 2:n2 3:n2"),
        ("-N2 -n3", "-w n1", "0:n1 1:n1"),
        ("-N2 -n3", "-w n2", "0:n2"),
        ("-N2 -n4 -m cyclic", "", "0:n1 1:n2 2:n1 3:n2"),
        ("-n1 -O", "-n2", "0:n1 1:n1"),
        ("-N1-2 -n2 --ntasks-per-node=1", "", "0:n1 1:n2"),
        ("-n1", "-O -n3", "0:n1 1:n1 2:n1"),
    ],
)
def test_layout(pair, job, step, expected):
    assert words(in_job(pair, f"#SBATCH {job}", f"srun {step} {WHERE}")) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-N2 -n4 --gpus-per-task=1", "0:0 1:1 2:0 3:1"),
        ("-n2 --gres=gpu:2", "0:0,1 1:0,1"),
        ("-n2 --gpus-per-task=1 --gpu-bind=none", "0:0,1 1:0,1"),
        ("-n2 --gpus=2 --gpu-bind=per_task:1", "0:0 1:1"),
        ("-n3 --gpus=2 --gpu-bind=verbose,map_gpu:1*2,0", "0:1 1:1 2:0"),
        ("--gpus=3", "0:0,1 1:0"),
        ("--gpus=2 --ntasks-per-gpu=2", "0:0 1:0 2:1 3:1"),
    ],
)
def test_gpus_of_each_task_outside_a_job(pair, options, expected):
    assert words(pair.out(f"srun {options} {GPUS}")) == expected


def test_a_step_may_take_some_of_the_gpus_or_none(pair):
    lines = f"srun --gres=none {GPUS}; srun --gres=gpu:1 {GPUS}; srun --gpus-per-task=2 {GPUS}"
    assert in_job(pair, "#SBATCH --gres=gpu:2", lines) == "0:\n0:0\n0:0,1\n"


def test_a_jobs_binding_holds_for_its_steps(pair):
    directives = "#SBATCH -n2 --gpus-per-task=1 --gpu-bind=none"
    assert words(in_job(pair, directives, f"srun {GPUS}")) == "0:0,1 1:0,1"


@pytest.mark.parametrize(
    ("job", "step", "holding"),
    [("--gpus=1", "", "1 CPU and 1 GPU"), ("--mem=4G", "--mem=3G", "1 CPU and 3G")],
)
def test_steps_also_wait_for_the_jobs_gpus_and_for_memory(pair, job, step, holding):
    lines = f"""
        srun -n1 --exact {step} sh -c 'touch up; {pair.gate()}' &
        until [ -e up ]; do sleep 0.01; done
        srun -n1 --gres=none echo beside; srun -n1 --exact -I0 {step} true; touch gate; wait
    """
    output = in_job(pair, f"#SBATCH -N1 -n2 {job}", lines)
    assert output.startswith("beside\n") and f"step 0 (sh) holds {holding} on n1" in output


def test_nodes_are_listed_in_the_sites_order(pair):
    pair.run(["sbatch", "-w", "n2", "--wrap", pair.gate()])
    assert pair.out("salloc -N2 printenv SLURM_JOB_NODELIST") == "n[1-2]\n"


def test_no_task_sees_a_gpu_that_its_step_does_not_hold(pair):
    lines = f"srun --gpus=1 {GPUS}; srun -N1 --gpus=1 --ntasks-per-gpu=2 {GPUS} | sort"
    output = in_job(pair, "#SBATCH -N2 -c2 --gres=gpu:2", f"{lines}; srun -N2 --gpus=1 true", 1)
    assert output.startswith("0:0\n0:0\n1:0\n") and "1 GPU for 2 nodes" in output


def test_a_tasks_environment_describes_its_own_node(pair):
    lines = "export MINE=kept CACHE=$TMPDIR/cache; srun true; srun -o env.%t env"
    in_job(pair, "#SBATCH -N2 --ntasks-per-node=2 -c4 --gres=gpu:2", lines)
    first, last = variables(pair.read("env.0")), variables(pair.read("env.3"))
    expected = "PROCID=3 LOCALID=1 NODEID=1 GTIDS=2,3 STEP_ID=1 STEP_NODELIST=n[1-2] "
    expected += "STEP_NUM_NODES=2 STEP_NUM_TASKS=4 STEP_TASKS_PER_NODE=2(x2) STEP_GPUS=0,1 "
    expected += "DISTRIBUTION=block UMASK=0022 CPUS_ON_NODE=8"
    for name, value in (item.split("=") for item in expected.split()):
        assert last[f"SLURM_{name}"] == value
    assert (last["SLURMD_NODENAME"], last["HOSTNAME"], last["MINE"]) == ("n2", "n1", "kept")
    assert last["CACHE"] == last["TMPDIR"] + "/cache" == first["CACHE"]


def test_export_limits_a_steps_environment(pair):
    lines = "export A=1 B=2; srun --export=A,C=3 sh -c 'echo $A $B $C $SLURM_PROCID'"
    assert in_job(pair, "#SBATCH -n1", lines) == "1 3 0\n"


def test_labels_and_whole_lines(pair):
    program = "printf '%s' a; printf 'b\\nc'; echo e >&2"
    done = pair.run(["srun", "-N2", "-n11", "-l", "sh", "-c", program])
    assert sorted(done.stdout.splitlines()) == [
        f"{n:2}: {t}" for n in range(11) for t in ("ab", "c")
    ]
    assert sorted(done.stderr.splitlines()) == [f"{n:2}: e" for n in range(11)]
    lines = pair.out("srun -N2 -n4 sh -c 'yes $SLURM_PROCID-abcdefgh | head -50000'").splitlines()
    assert (len(lines), len(set(lines))) == (200000, 4)


def test_files_for_each_task_each_node_or_all(pair):
    both = "sh -c 'echo out $SLURM_PROCID; echo err >&2'"
    pair.write("one", "old\n")
    pair.run(f"srun -N2 -n4 -o logs/%j.%s-%2t -e %N.err {both}")
    pair.run(f"srun -N2 -n4 -o one -e none {both}")
    pair.run(f"srun -o one --open-mode=append {both}")
    assert (pair.read("logs/1.0-03"), pair.read("n2.err")) == ("out 3\n", "err\nerr\n")
    assert sorted(pair.read("one").splitlines()) == [
        "err",
        "out 0",
        *(f"out {n}" for n in range(4)),
    ]
    assert pair.out(f"srun -N2 -n4 -o 2 -e none {both}") == "out 2\n"


def test_standard_input(pair):
    count = "-N2 -l wc -c"
    text = "x" * 3_000_000
    assert sorted(pair.out(f"srun {count}", stdin=text).splitlines()) == [
        "0: 3000000",
        "1: 3000000",
    ]
    assert sorted(pair.out(f"srun -i1 {count}", stdin="ab").splitlines()) == ["0: 0", "1: 2"]
    assert pair.out("srun -i none wc -c", stdin="ab") == "0\n"
    pair.write("in.0", "a")
    pair.write("in.1", "abc")
    assert sorted(pair.out(f"srun -i in.%t {count}").splitlines()) == ["0: 1", "1: 3"]
    assert sorted(pair.out(f"srun -i in.1 {count}").splitlines()) == ["0: 3", "1: 3"]


def test_binary_data_passes_through_whole(pair):
    data = hashlib.shake_128(b"seed").digest(5_000_000)
    step = pair.start("srun cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert step.communicate(data)[0] == data


def test_exit_codes(pair):
    failed = pair.run("srun -N2 -n3 sh -c 'exit $((SLURM_PROCID * 2))'", code=4)
    assert sorted(failed.stderr.splitlines()) == [
        "srun: error: n1: task 1: Exited with exit code 2",
        "srun: error: n2: task 2: Exited with exit code 4",
    ]
    assert "task 0: Killed" in pair.run("srun sh -c 'kill -9 $$'", code=137).stderr
    assert "execve(): nope: No such file" in pair.run("srun nope", code=2).stderr
    assert "start in the folder '/nope'" in pair.run("srun -D /nope true", code=1).stderr
    assert "Not a directory" in pair.run("srun -o /dev/null/x/%t true", code=1).stderr
    assert "No space left" in pair.run("srun -o /dev/full echo lost", code=1).stderr
    assert [job["state"] for job in map(pair.finished, range(1, 7))] == ["failed"] * 6


@pytest.mark.parametrize("option", ["--kill-on-bad-exit", "--wait=1"])
def test_one_tasks_end_can_end_the_others(pair, option):
    program = "[ $SLURM_PROCID = 0 ] && exit 3; exec sleep 600"
    failed = pair.run(["srun", "-N2", option, "sh", "-c", program], code=143)
    assert "n2: task 1: Terminated" in failed.stderr


def trapping(user, name="USR1"):
    return f"trap 'echo got $SLURM_PROCID; exit' {name}; touch up.$SLURM_PROCID; {user.gate()}"


def wait_for_tasks(user):
    for rank in (0, 1):
        user.wait_for_text(f"up.{rank}", "")


@pytest.mark.parametrize("name", ["INT", "TERM", "USR1", "USR2"])
def test_a_signal_to_srun_reaches_every_task(pair, name):
    step = pair.start(["srun", "-N2", "sh", "-c", trapping(pair, name)], stdout=subprocess.PIPE)
    wait_for_tasks(pair)
    step.send_signal(signal.Signals[f"SIG{name}"])
    assert sorted(step.communicate()[0].splitlines()) == [b"got 0", b"got 1"]


@pytest.mark.parametrize("command", ["scancel -s USR1 1", "scancel -s USR1 1.0", "scancel 1"])
def test_scancel_reaches_every_task_once(pair, command):
    pair.write("task.sh", trapping(pair, "USR1 TERM"))
    pair.run("sbatch -N2 --wrap 'srun sh task.sh; true'")
    wait_for_tasks(pair)
    pair.run(command)
    pair.finished(1)
    assert sorted(line for line in pair.read("slurm-1.out").splitlines() if "got" in line) == [
        "got 0",
        "got 1",
    ]


@pytest.mark.parametrize(("name", "directive"), [("TERM", "-N2"), ("USR2", "-N2 --signal=USR2@1")])
def test_the_time_limit_and_its_warning_reach_the_other_nodes(pair, name, directive):
    pair.write("task.sh", trapping(pair, name))
    pair.write("job.sh", f"#SBATCH {directive}\nsrun sh task.sh\n")
    output = pair.run("berth run --time 3s job.sh", code=None).stdout
    assert "got 0\n" in output and "got 1\n" in output


def test_a_step_ends_whole_when_it_is_over_or_its_srun_is_killed(pair):
    lines = "srun -w n2 sh -c 'setsid sleep 600 & echo $! >left'\n"
    lines += "srun -w n2 sh -c 'echo $$ >task; exec sleep 600' &\n"
    lines += f"until [ -s task ]; do sleep 0.01; done; kill -9 $!; {pair.gate()}"
    pair.run(["sbatch", "-N2", "--wrap", lines])
    for name in ("left", "task"):
        pid = int(pair.wait_for_text(name))
        wait_for(lambda pid=pid: not is_alive(pid), name)
    assert pair.show(1)["state"] == "running"


def test_a_step_waits_for_its_share_and_names_what_holds_it(pair):
    lines = f"""
        srun -n2 --exact -J hog sh -c 'touch up; {pair.gate()}' &
        until [ -e up ]; do sleep 0.01; done
        srun -n1 --exclusive echo beside
        srun -n3 --overlap true && echo overlapped
        srun -n2 --exact -I0 true 2>/dev/null || echo gave up
        srun -n2 --exact echo late
    """
    pair.run(["sbatch", "-N1", "-n3", "--wrap", lines])
    waiting = pair.wait_for_text("slurm-1.out", "--overlap would share them\n")
    assert waiting.startswith("beside\noverlapped\ngave up\nsrun: Job 1 step creation temporarily")
    assert "step 0 (hog) holds 2 CPUs on n1" in waiting
    pair.open_gate()
    pair.finished(1)
    assert pair.read("slurm-1.out").endswith("srun: Step created for job 1\nlate\nlate\n")


def test_parallel_steps_take_turns_on_the_jobs_gpus(pair):
    # Four steps must run together to get past the first line, and more would meet at a lock.
    step = "touch $$.in; until [ $(ls *.in | wc -l) -ge 4 ]; do sleep 0.01; done; "
    step += "gpu=$BERTH_NODE:$CUDA_VISIBLE_DEVICES; flock -n $gpu sleep 0.05 && echo $gpu"
    loop = f"for i in $(seq 12); do srun -Q --exclusive -n1 --gpus=1 sh -c '{step}' & done; wait"
    used = in_job(pair, "#SBATCH -N2 -n12 --gres=gpu:2", loop).split()
    assert (len(used), set(used)) == (12, {"n1:0", "n1:1", "n2:0", "n2:1"})


def test_srun_inside_srun(pair):
    shell = Terminal(pair, "srun -N2 --gres=gpu:2 --pty bash")
    assert shell.ask(f"srun {WHERE} | sort") == "0:n1 1:n2"
    shell.sendline("srun -n1 -w n2 --pty bash")
    assert shell.ask("echo $BERTH_NODE; srun -n2 --gres=gpu:2 echo deep") == "n2 deep deep"
    assert pair.out("srun srun srun echo nested") == "nested\n"


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("-n3", "More processors requested than permitted"),
        ("-N3", "Requested node configuration is not available"),
        ("-w n9", "'n9' is not one of the job's nodes"),
        ("--gres=gpu:1", "more GPUs than the job has"),
        ("--mpi=pmox", "did you mean 'pmix'?"),
        ("-m plane=2", "is not a supported distribution"),
        ("echo a : -n1", "joined by ':', are not supported"),
    ],
)
def test_a_step_that_could_never_run_is_refused(pair, step, reply):
    output = in_job(pair, "#SBATCH -N2", f"srun {step} true || echo refused")
    assert reply in output and "fix: " in output and output.endswith("refused\n")


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4


def test_a_stalled_reader_holds_up_only_its_own_stream(pair):
    program = f"head -c 10G /dev/zero & echo $! $PPID >pids; {pair.gate()}; echo alive >&2; wait"
    step = pair.start(["srun", "sh", "-c", program], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    writer, shepherd = pair.wait_for_text("pids").split()
    wait_for(lambda: "pipe_w" in Path(f"/proc/{writer}/wchan").read_text(), "a full pipe")
    assert len(pair.out("srun head -c 20M /dev/zero")) == 20 << 20
    pair.open_gate()
    assert step.stderr.readline() == b"alive\n"
    assert int(Path(f"/proc/{writer}/io").read_text().split()[3]) < 4 << 20
    assert max(resident_kib(step.pid), resident_kib(shepherd)) < 100_000
    step.send_signal(signal.SIGTERM)
    assert step.wait() == 143


def test_a_slow_reader_gets_all_that_a_task_and_its_helpers_wrote(pair):
    # The task outlives a Ctrl-C, and ends while its helper is still waiting for the reader.
    program = f"trap '' INT; exec > >(cat); touch up; {pair.gate()}; head -c 1180000 /dev/zero"
    step = pair.start(["srun", "-W1", "bash", "-c", program], stdout=subprocess.PIPE)
    pair.wait_for_text("up", "")
    step.send_signal(signal.SIGINT)
    let_pass(pair, "2s")
    pair.open_gate()
    let_pass(pair, "3s")
    assert (len(step.communicate()[0]), step.returncode) == (1180000, 0)


def test_a_helper_has_its_full_time_once_a_slow_reader_has_caught_up(pair):
    # The shepherd is stopped until the helper's time has run out, and the reader has caught up.
    program = "exec > >(cat); echo $PPID >shepherd; head -c 1180000 /dev/zero; touch written"
    step = pair.start(["srun", "bash", "-c", program], stdout=subprocess.PIPE)
    wait_for((pair.work / "written").exists)
    let_pass(pair, "1s")
    shepherd = int(pair.read("shepherd"))
    os.kill(shepherd, signal.SIGSTOP)
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(step.communicate)
        let_pass(pair, "1s")
        os.kill(shepherd, signal.SIGCONT)
        assert (len(reading.result()[0]), step.returncode) == (1180000, 0)


def let_pass(user, duration):
    """For what must not happen: the condition is that a timer of berth's own has run out."""
    user.run(f"berth run --time {duration} -- sleep 600", code=143)


def test_a_reader_that_leaves_ends_the_writer(pair):
    assert pair.run("sh -c 'srun -N2 yes | head -1'").stdout == "y\n"


def test_a_jobs_cpu_time_includes_its_other_nodes(pair):
    burn = "import time\nwhile time.process_time() < 1: pass"
    pair.run(["salloc", "-N2", "srun", "-w", "n2", "python3", "-c", burn])
    assert pair.finished(1)["cpu_time_ms"] >= 1000


PBS = "#PBS -l select=2:ncpus=2:mpiprocs=2 -l place=scatter -j oe"
LSF = "#BSUB -n 3 -R span[ptile=2]"
NODE = "printenv BERTH_NODE"


@pytest.mark.parametrize(
    ("directives", "line", "expected"),
    [
        (PBS, f"pbsdsh -- {NODE}", "n1 n1 n2 n2"),
        (PBS, "pbsdsh -- sh -c 'echo $PBS_NODENUM.$PBS_VNODENUM'", "0.0 0.1 1.2 1.3"),
        (PBS, f"pbsdsh -n 2 -- {NODE}", "n2"),
        (PBS, f"pbsdsh -s -c 5 -- {NODE}", "n1 n1 n1 n2 n2"),
        (PBS, f"pbsdsh -u {NODE}", "n1 n2"),
        (PBS, "pbsdsh -n1 -- false; echo $?", "0 0x00000000 1 exit pbsdsh: status task"),
        (PBS, "pbs_tmrsh n2 -n 'cat $PBS_NODEFILE; exit 3'; echo $?", "3 n1 n1 n2 n2"),
        (PBS, f"pbs_tmrsh n2 pbs_tmrsh n1.example.org {NODE}", "n1"),
        (PBS, "pbs_tmrsh x true 2>/dev/null; echo $?", "255"),
        (PBS, f"srun {NODE}", "n1 n2"),
        (LSF, f"blaunch {NODE}", "n1 n1 n2"),
        (LSF, "echo hi | blaunch n2 'cat; echo $BERTH_NODE $LSF_PM_TASKID'", "1 hi n2"),
        (LSF, f"blaunch -z 'n2 n2' -no-shell {NODE}", "n2 n2"),
        (LSF, f"printf 'n1\\r\\nn2' >hosts; blaunch -u hosts {NODE}", "n1 n2"),
        (LSF, "blaunch n2 exit 4; echo $?", "4"),
    ],
)
def test_the_other_dialects_launchers(pair, directives, line, expected):
    assert words(in_job(pair, directives, line)) == expected


def test_a_launcher_refuses_other_hosts_and_needs_a_job(pair):
    assert 'host "n2" is not a node in job <1.lab>' in in_job(
        pair, "#PBS -j oe", "pbs_tmrsh n2 id", 255
    )
    assert "'n2' is not a node of job 2" in in_job(pair, "#BSUB -n 1", "blaunch n2 id", 255)
    assert pair.run("pbsdsh true", code=1).stderr.startswith("pbsdsh: not executing under PBS\n")
    assert "only inside a job" in pair.run("blaunch true", code=255).stderr
