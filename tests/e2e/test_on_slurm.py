"""berth's commands on top of a real Slurm of two nodes, with and without accounting."""

import signal
import subprocess

import pytest
from harness import Cluster, wait_for
from real_slurm import real_slurm, user_of
from terminal import Terminal

import scripts

ENGINE = '[engine]\nkind = "slurm"\n'


@pytest.fixture(scope="module", params=[(), ("--accounting",)], ids=["plain", "accounting"])
def slurm(request):
    with real_slurm("--tuned", "--nodes", "2", *request.param) as cluster:
        yield cluster


@pytest.fixture
def ana(slurm, tmp_path):
    with user_of(slurm, tmp_path) as user:
        user.env["BERTH_SITE"] = user.write("site.toml", scripts.TWO_NODES + ENGINE)
        yield user
        assert not user.home.exists(), "no daemon is needed"


def wrap(user: Cluster, command, script):
    """Puts a script before one of Slurm's commands, which it reaches as $real."""
    user.write(f"bin/{command}", f"#!/bin/sh\nreal=/usr/bin/{command}\n{script}\n")
    (user.work / "bin" / command).chmod(0o755)
    user.env["PATH"] = f"{user.work}/bin:{user.env['PATH']}"


def queued(user):
    return user.out("squeue -h -o %i").split()


def test_a_two_node_pbs_script_has_its_gpus_and_node_file(ana):
    assert ana.out(f"berth run {ana.write('job', scripts.PBS_GPU_JOB)}") == scripts.PBS_GPU_OUTPUT


def test_an_lsf_array_has_its_indices(ana):
    shown = ana.out(f"berth run {ana.write('job', scripts.LSF_ARRAY)}")
    assert sorted(shown.splitlines(keepends=True)) == sorted(scripts.LSF_OUTPUTS.values())
    assert {name: ana.read(name) for name in scripts.LSF_OUTPUTS} == scripts.LSF_OUTPUTS


def test_a_translated_script_needs_no_berth(ana):
    ana.write("new", ana.out(f"berth translate --to slurm {ana.write('job', scripts.PBS_GPU_JOB)}"))
    ana.run("sbatch new", env={"PATH": "/usr/bin:/bin"})
    assert ana.wait_for_text("pair.log", "END") == scripts.PBS_GPU_OUTPUT


def test_a_command_keeps_its_words_streams_and_exit_code(ana):
    line = 'printf "%s\\n" "$1"; echo oops >&2; exit 3'
    done = ana.run(["berth", "run", "--", "sh", "-c", line, "-", "a 'b' $(c) \\n"], code=3)
    assert (done.stdout, done.stderr) == ("a 'b' $(c) \\n\n", "oops\n")


def test_a_slurm_script_keeps_what_berth_does_not_know(ana):
    script = "#SBATCH --wckey=x --mem-per-cpu=1G -t 9\n#SBATCH --contiguous\n#SBATCH -H\ntrue\n"
    job = int(ana.out(f"berth submit --mem 3G --gpus 1 {ana.write('fit.sh', script)}"))
    assert ana.out(f"squeue -h -j {job} -o '%j %m %l %O %b'") == "fit.sh 3G 9:00 1 gres:gpu:1\n"


def test_a_job_from_its_start_to_its_cancelling(ana):
    job = ana.submit(f"echo begun; {ana.gate()}", "--gpus 2 --name 'a|b' --time 1h")
    shown = ana.started(job)
    assert (shown["name"], shown["gpus"], shown["walltime_s"]) == ("a|b", 2, 3600)
    assert "on n1 (2 GPUs)" in ana.out("berth queue")
    assert "2 / 2 fake" in ana.out("berth nodes")
    wait_for(lambda: ana.out(f"berth logs {job}") == "begun\n")

    waiting = int(ana.out("berth submit " + ana.write("two", "#SBATCH -N2 --gres=gpu:1\ntrue\n")))
    why = wait_for(lambda: "Resources" in (text := ana.out(f"berth why {waiting}")) and text)
    assert f"job {job} of" in why
    ana.run(f"berth hold {waiting}")
    assert ana.show(waiting)["reason"] == "held"
    ana.run(f"berth cancel {job}")
    assert ana.finished(job)["state"] == "cancelled"
    ana.run(f"berth release {waiting}")
    assert ana.finished(waiting)["exit_code"] == 0
    assert "has finished" in ana.run(f"berth cancel {job}", code=1).stderr
    assert "no job 99999" in ana.run("berth cancel 99999", code=1).stderr
    assert {job, waiting} <= {one["id"] for one in ana.jobs()}


def test_a_job_that_berth_did_not_submit_is_followed_and_explained(ana):
    line = "echo CUDA out of memory; exit 1"
    job = int(ana.out(["sbatch", "--parsable", "-o", "%x.%j", "--wrap", line]))
    assert ana.out(f"berth logs -f {job}") == "CUDA out of memory\n"
    assert ana.json(f"berth why --json {job}")["evidence"] == "CUDA out of memory"


def test_a_job_that_slurm_has_forgotten(ana):
    job = ana.submit("echo said; exit 4")
    ana.finished(job)
    wrap(ana, "squeue", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1")
    has_accounts = ana.run("sacct", code=None).returncode == 0
    wanted = ("failed", 4) if has_accounts else ("ended", None)
    ana.wait_until(job, lambda shown: (shown["state"], shown["exit_code"]) == wanted)
    assert ana.out(f"berth logs {job}") == "said\n"


def test_ctrl_c_cancels(ana):
    client = ana.start(
        ["berth", "run", "--", "sh", "-c", f"echo up; {ana.gate()}"], stdout=subprocess.PIPE
    )
    assert client.stdout.readline() == b"up\n"
    client.send_signal(signal.SIGINT)
    assert client.wait() == 130
    assert not queued(ana)


def test_the_sites_rules_and_checks_come_first(ana):
    rule = '[[rules]]\nname = "one"\nmax_gpus = 1\nreason = "Start small."\n'
    ana.write("site.toml", scripts.TWO_NODES + ENGINE + rule)
    assert "[one]" in ana.run("berth submit --gpus 2 -- true", code=1).stderr
    assert "did you mean 'main'" in ana.run("berth submit -q mian -- true", code=1).stderr
    assert not queued(ana)
    first = ana.submit("true", "--hold")
    ana.write("job", f"#BSUB -w 'exit({first}, 3)'\ntrue\n")
    assert "job:1: error: the dependency" in ana.run("berth submit job", code=1).stderr
    assert len(queued(ana)) == 1
    ana.write("site.toml", scripts.TWO_NODES + ENGINE + rule + 'action = "hold"\n')
    job = ana.submit("true", "--gpus 2")
    assert ana.show(job)["reason"] == "held"
    assert "one" in [finding["rule"] for finding in ana.show(job)["findings"]]


def test_slurms_own_refusal_is_shown(ana):
    ana.write("site.toml", ENGINE)
    assert (
        "invalid partition specified: nope"
        in ana.run("berth submit -q nope -- true", code=1).stderr
    )
    assert ana.out("berth run --gpus 1 -- echo fine") == "fine\n"


TIMED_OUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        (f'$real "$@" >/dev/null; {TIMED_OUT}', 1),
        ('$real "$@" >/dev/null; exec sleep 600', 1),
        (f'[ $(wc -l <calls) = 2 ] && exec $real "$@"; {TIMED_OUT}', 2),
    ],
    ids=["reply-lost", "hangs", "request-lost"],
)
def test_a_submission_that_times_out_is_queued_once(ana, script, calls):
    ana.write("site.toml", scripts.TWO_NODES + ENGINE + 'timeout = "3s"\n')
    wrap(ana, "sbatch", f"echo >>calls; {script}")
    job = ana.submit("true", "--hold")
    assert queued(ana) == [str(job)]
    assert ana.read("calls") == "\n" * calls


def test_polling_is_batched_and_backs_off(ana):
    job = ana.submit("true", "--array 1-50 --hold")
    wrap(ana, "squeue", f'date +%s.%N >>{ana.work}/polls; exec $real "$@"')
    follower = ana.start(f"berth logs -f {job}")
    polls = ana.work / "polls"
    wait_for(lambda: polls.exists() and len(polls.read_text().split()) >= 11)
    follower.kill()
    follower.wait()
    times = [float(time) for time in polls.read_text().split()]
    assert times[10] - times[9] > (times[9] - times[1]) / 3.5 > 0.5


def test_a_shell(ana):
    shell = Terminal(ana, "berth shell --gpus 1")
    assert shell.ask("echo $CUDA_VISIBLE_DEVICES $PWD") == f"0 {ana.work}"
    job = shell.ask("echo $SLURM_JOB_ID")
    assert ana.out(f"berth shell {job} -- printenv SLURM_JOB_ID") == f"{job}\n"
    assert shell.leave(5) == 5


def test_an_imported_site_checks_jobs_and_can_be_rehearsed(ana):
    del ana.env["BERTH_SITE"]
    assert "not carried over" in ana.run("berth site import -o new.toml").stderr
    assert 'gpus = { model = "fake", count = 2 }' in ana.read("new.toml")
    assert "too-large" in ana.out("berth check --site new.toml --gpus 3 -- true", code=1)
    assert ana.out("berth run --site new.toml -- printenv SLURM_CLUSTER_NAME") == "sandbox\n"
    assert "nothing for berth to start" in ana.run("berth up --site new.toml", code=1).stderr
    rehearsal = {"BERTH_HOME": str(ana.work / "rehearsal")}
    assert "2 nodes, 128 CPUs" in ana.out("berth up --site new.toml --emulate", env=rehearsal)
    ana.run("berth down", env=rehearsal)


def test_a_dependency_that_slurm_would_overlook_refuses_the_job(ana):
    assert "no job 99999" in ana.run("berth submit --after 99999 -- true", code=1).stderr
    job = ana.finished(ana.submit("false"))["id"]
    assert "ended otherwise" in ana.run(f"berth submit --after {job} -- true", code=1).stderr


def test_logs_in_folders(ana):
    (ana.work / "logs").mkdir()
    assert ana.out("berth run -", stdin="#PBS -o logs -j oe\necho one\n") == "one\n"
    assert [path.suffix for path in (ana.work / "logs").iterdir()] == [".OU"]
    assert ana.out("berth run -o new/folder/log -- echo two") == "two\n"


def test_an_option_beats_sbatchs_variables(ana):
    variables = {"SBATCH_TIMELIMIT": "100", "SBATCH_JOB_NAME": "kept"}
    job = ana.out("berth submit --hold -t 5m -", stdin="#SBATCH -t 9\ntrue\n", env=variables)
    assert ana.out(f"squeue -h -j {job} -o '%l %j'") == "5:00 kept\n"
