"""berth's own commands."""

import json
import os
import pty
import signal
import subprocess

import pytest
from harness import BUILD, HOST, PATIENCE, SITE, variables, wait_for

COMMANDS = ["run", "submit", "queue", "show", "logs", "cancel", "hold", "release", "nodes"]
COMMANDS += ["inspect", "up", "down", "env", "init", "invite", "join", "reload", "drain", "resume"]
COMMANDS += ["declare-dead", "remove", "doctor", "backup", "restore"]


def on_terminal(cluster, command, env=None):
    master, terminal = pty.openpty()
    env = {"TERM": "xterm"} | (env or {})
    process = cluster.start(command, env, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    try:
        while chunk := os.read(master, 4096):
            shown += chunk
    except OSError:  # how a terminal says that its other end has closed
        pass
    process.wait()
    os.close(master)
    return shown.decode()


def test_run_needs_no_cluster_and_exits_with_the_jobs_code(user):
    user.write("job.sh", "echo out; echo err >&2; exit 3")
    done = user.run("berth run job.sh", code=3)
    assert (done.stdout, done.stderr) == ("out\n", "err\n")
    assert [node["name"] for node in user.json("berth nodes --json")["nodes"]] == [HOST]


def test_run_passes_words_untouched(lab):
    words = ["a b", "$HOME", "'", '"', "", "; echo x", "--gpus", "\u00e9"]
    assert lab.out(["berth", "run", "--", "printf", "<%s>", *words]) == "".join(
        f"<{word}>" for word in words
    )


def test_run_reports_a_signal_and_a_missing_program(lab):
    assert "SIGKILL" in lab.run("berth run -- sh -c 'kill -9 $$'", code=137).stderr
    assert "no-such-program" in lab.run("berth run -- no-such-program", code=127).stderr


def test_run_shows_output_while_the_job_runs(lab):
    line = f"echo early; {lab.gate()}; echo late"
    with lab.start(["berth", "run", "--", "sh", "-c", line], stdout=subprocess.PIPE) as run:
        assert run.stdout.readline() == b"early\n"
        lab.open_gate()
        assert run.stdout.read() == b"late\n"
    assert run.returncode == 0


@pytest.mark.parametrize("options", ["", "--hold"])
def test_ctrl_c_cancels_the_job(lab, options):
    run = lab.start(f"berth run {options} -- sh -c '{lab.gate()}'")
    wait_for(lab.jobs)
    run.send_signal(signal.SIGINT)
    assert run.wait(PATIENCE) == 130
    assert lab.show(1)["state"] == "cancelled"


def test_ctrl_c_cancels_the_job_though_the_reader_has_stalled(lab):
    line = f"seq 200000; echo >printed; {lab.gate()}"
    with lab.start(["berth", "run", "--", "sh", "-c", line], stdout=subprocess.PIPE) as run:
        lab.wait_for_text("printed")
        run.send_signal(signal.SIGINT)
        assert lab.finished(1)["state"] == "cancelled"


def test_a_reader_that_leaves_cancels_the_job(lab):
    line = "berth run -- sh -c 'while sleep 0.01; do echo y; done' | head -1"
    assert lab.out(["sh", "-c", line]) == "y\n"
    assert lab.finished(1)["state"] == "cancelled"


def test_writing_to_dev_stdout_erases_nothing(lab):
    done = lab.run("berth run -- sh -c 'echo 1; echo 2 >&2; echo 3 | tee /dev/stderr >/dev/stdout'")
    assert (done.stdout, done.stderr) == ("1\n3\n", "2\n3\n")


def test_run_does_not_feed_on_its_own_output(lab):
    lab.write("job.sh", "#SBATCH -o job.log\necho once\n")
    lab.run("sh -c 'berth run job.sh >>job.log'")
    assert lab.read("job.log") == "once\n"


def test_a_job_has_its_submitters_limits_and_not_those_of_the_clusters_starter(user):
    user.run("sh -c 'ulimit -S -t 1000; ulimit -S -s 4096; taskset -c 0 berth up'")
    allowed = len(os.sched_getaffinity(0))
    line = f"ulimit -S -s 6000; berth run -c {allowed} -- sh -c 'ulimit -t; ulimit -s; nproc'"
    limit, stack, cpus = user.out(["sh", "-c", line]).split()
    assert (limit != "1000", stack) == (True, "6000")
    assert int(cpus) >= allowed


def test_options_override_a_script_written_for_a_bigger_machine(lab):
    lab.write(
        "big.sh",
        "#SBATCH -N2 --gpus-per-node=8 -c 128 --mem=1T --exclusive\n"
        "echo $CUDA_VISIBLE_DEVICES $SLURM_GPUS_PER_NODE\n",
    )
    lab.run("berth run big.sh", code=1)
    assert lab.out("berth run --gpus 1 --cpus 2 --mem 1G big.sh") == "0 1\n"


def test_a_workstation_runs_scripts_that_name_another_clusters_queue(user):
    user.write("job.sh", "#SBATCH -p gpu_kir -C a100 -A lab\necho ran\n")
    assert user.out("berth run job.sh") == "ran\n"
    assert "gpu_kir" in json.dumps(user.show(1)["findings"])


def test_hold_release_and_cancel(lab):
    blocker = lab.submit(lab.gate(), "--gpus 2")
    job = lab.submit("echo ran", "--gpus 1")
    assert lab.show(job)["reason"] == "resources"
    lab.run(f"berth hold {job}")
    assert "already started" in lab.run(f"berth hold {blocker}", code=1).stderr
    assert lab.json(f"berth cancel --json {blocker}")["results"] == [{"job": "1", "error": None}]
    assert lab.finished(blocker)["state"] == "cancelled"
    assert lab.show(job)["reason"] == "held"
    lab.run(f"berth release {job}")
    assert lab.finished(job)["exit_code"] == 0
    assert lab.out(f"berth logs {job}") == "ran\n"
    assert "already finished" in lab.run(f"berth cancel {job}", code=1).stderr
    assert "no job 99" in lab.run("berth cancel 99", code=1).stderr


def test_logs_follows_a_job_from_before_its_start(lab):
    job = lab.submit("echo one; echo two", "--hold")
    with lab.start(f"berth logs -f {job}", stdout=subprocess.PIPE) as logs:
        lab.run(f"berth release {job}")
        assert logs.stdout.read() == b"one\ntwo\n"


def test_an_array_keeps_to_its_limit_and_a_dependent_waits_for_it(lab):
    array = lab.submit(f"{lab.gate()}; echo $BERTH_ARRAY_INDEX >>tasks", "--array 1-5%2")
    after = lab.submit("sort tasks", f"--after {array}")
    assert [(job["array_tasks"], job["state"], job["reason"]) for job in lab.jobs()] == [
        ("1", "running", None),
        ("2", "running", None),
        ("3-5", "pending", "array_limit"),
        (None, "pending", "dependency"),
    ]
    lab.run(f"berth cancel {array}_4")
    assert lab.show(after)["reason"] == "dependency_never"
    lab.open_gate()
    lab.finished(array)
    assert sorted(lab.read("tasks").split()) == ["1", "2", "3", "5"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--gpus 3", ["3 GPUs", "2"]),
        ("--gpus h100:1", ["h100", "a100"]),
        ("--cpus 17", ["17 CPUs", "16"]),
        ("--mem 65G", ["65G", "64G"]),
        ("--queue shrot", ["did you mean 'short'?"]),
        ("--queue short --time 2h", ["2h", "1h"]),
    ],
)
def test_an_impossible_request_is_refused_saying_what_is_short(lab, options, complaint):
    refusal = lab.run(f"berth submit {options} -- true", code=1).stderr
    assert all(part in refusal for part in [*complaint, "fix: "]), refusal
    assert lab.jobs() == []


def test_a_refusal_points_at_the_scripts_line(lab):
    lab.write("job.sh", "#!/bin/sh\n#PBS -N a\n#PBS -l select=1:ngpus=4\ntrue\n")
    refusal = lab.json("berth submit --json job.sh", code=1)
    assert (refusal["file"], refusal["line"]) == ("job.sh", 3)


def test_down_keeps_the_queue_and_running_jobs(lab):
    running = lab.submit(f"{lab.gate()}; echo >done; exit 7", "--gpus 2")
    waiting = lab.submit("true", "--gpus 1")
    lab.started(running)
    assert "1 job will run on" in lab.out("berth down")
    assert "berth up" in lab.run("berth queue", code=1).stderr
    lab.open_gate()
    lab.wait_for_text("done")
    lab.run("berth up")
    assert lab.finished(running)["exit_code"] == 7
    assert lab.finished(waiting)["exit_code"] == 0


def test_down_cancel_ends_every_job(lab):
    lab.started(lab.submit(lab.gate()))
    lab.submit("true", "--hold")
    assert lab.json("berth down --cancel --json")["running"] is False
    lab.run("berth up")
    assert [job["state"] for job in lab.jobs()] == ["cancelled", "cancelled"]


def test_simultaneous_first_runs_share_one_cluster(user):
    runs = [user.start("berth run -- true") for _ in range(6)]
    assert [run.wait(PATIENCE) for run in runs] == [0] * 6
    assert [job["id"] for job in user.jobs()] == [1, 2, 3, 4, 5, 6]


def test_env_puts_the_drop_ins_first(user):
    line = f'PATH=/usr/bin:/bin; eval "$({BUILD}/bin/berth env)"; command -v sbatch'
    assert user.out(["sh", "-c", line]) == f"{BUILD}/libexec/berth/drop-ins/sbatch\n"


def test_the_home_may_be_longer_than_a_socket_address(user):
    user.env["BERTH_HOME"] += "/" + "long folder " * 15
    assert user.out("berth run -- echo ran") == "ran\n"


def test_hosts_that_share_a_home_folder_keep_their_state_apart(user):
    user.env["BERTH_HOME"] = f"{user.user_home}/.local/state/berth/{HOST}"
    assert user.json("env -u BERTH_HOME berth up --json")["home"] == user.env["BERTH_HOME"]


def test_a_job_inherits_nothing_from_the_job_that_submitted_it(lab):
    stale = {"SLURM_JOB_ID": "7", "PBS_JOBID": "7", "LSB_JOBID": "7", "CUDA_VISIBLE_DEVICES": "1"}
    found = variables(lab.out("berth run -- env", env=stale | {"MINE": "kept"}))
    assert (found["MINE"], found["CUDA_VISIBLE_DEVICES"]) == ("kept", "")
    assert not [name for name in found if name.startswith(("SLURM", "PBS_", "LSB_"))]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(user, command):
    assert command in user.out("berth --help")
    assert f"berth {command}" in user.out(f"berth {command} --help").partition("Examples:")[2]


def test_misuse_gets_a_suggestion(user):
    assert "did you mean 'queue'?" in user.run("berth qeue", code=2).stderr
    assert "did you mean '--gpus'?" in user.run("berth run --gups 1 -- true", code=2).stderr


def test_colour_is_only_for_terminals(lab):
    lab.started(lab.submit(lab.gate()))
    assert "\x1b[" in on_terminal(lab, "berth queue")
    assert "\x1b" not in on_terminal(lab, "berth queue", {"NO_COLOR": "1"})
    assert "\x1b" not in lab.out("berth queue", env={"TERM": "xterm"})


def test_findings_reach_stderr_only_on_a_terminal_and_stay_on_the_job(lab):
    lab.write("job.sh", "#PBS -l jobfs=1GB\ntrue\n")
    assert lab.run("qsub job.sh").stderr == ""
    assert "jobfs" in on_terminal(lab, "qsub job.sh")
    assert "jobfs" in lab.out("berth show 1")


def test_a_jobs_name_stays_text_in_every_listing(lab):
    name = "a\x1b[2J\nb'\"%s"
    lab.run(["berth", "submit", "--hold", "--name", name, "--", "true"])
    assert lab.show(1)["name"] == name
    for command in ["berth queue", "berth show 1", "squeue", "qstat", "qstat -a", "bjobs -w"]:
        listing = lab.out(command)
        assert "\x1b" not in listing and "\nb'" not in listing, command


def test_the_nodes_of_a_wide_job_are_named_as_a_range(user):
    user.up(SITE.replace('"n1"', '"n[1-6]"'))
    wide = user.out("sbatch --parsable --wait -N6 --gres gpu:1 --wrap true").strip()
    narrow = user.out("sbatch --parsable --wait -N2 --gres gpu:1 --wrap true").strip()
    assert "n[1-6] (GPU 0)" in user.out(f"berth show {wide}")
    assert "n1 (GPU 0), n2 (GPU 0)" in user.out(f"berth show {narrow}")
