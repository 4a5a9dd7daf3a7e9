"""A laptop that has no scheduler, and a real Slurm behind a real sshd."""

import socket
import subprocess

import pytest
from builds import ARM, compile_c
from harness import BUILD, wait_for
from real_slurm import real_slurm, user_of
from remote import remote_host
from terminal import Terminal

import scripts


@pytest.fixture(scope="module")
def slurm():
    with real_slurm("--tuned", "--nodes", "2") as cluster:
        yield cluster


@pytest.fixture
def far(slurm):
    with remote_host() as remote:
        remote.profile({"SLURM_CONF": slurm.env["SLURM_CONF"]})
        yield remote


@pytest.fixture
def laptop(slurm, far, tmp_path):
    with user_of(slurm, tmp_path) as user:
        user.work = user.user_home / "my project"
        user.work.mkdir()
        # Slurm's commands fail here, and reach nothing.
        user.env |= {"BERTH_SITE": "far", "SLURM_CONF": "/dev/null"}
        far.introduce(user)
        yield user
        user.run("berth down --cancel")


def test_a_pbs_script_and_an_lsf_array_run_over_one_connection(laptop, far):
    done = laptop.run(f"berth run --sync {laptop.write('pair', scripts.PBS_GPU_JOB)}")
    assert done.stdout == scripts.PBS_GPU_OUTPUT
    assert "were skipped, since berth is not installed on far" in done.stderr
    job = int(laptop.out(f"berth submit {laptop.write('sweep', scripts.LSF_ARRAY)}"))
    laptop.run(f"berth logs -f {job}")
    del laptop.env["BERTH_SITE"]
    laptop.run(f"berth fetch {job}")
    assert {name: laptop.read(name) for name in scripts.LSF_OUTPUTS} == scripts.LSF_OUTPUTS
    assert far.logins() == 1


def test_what_the_user_types_stays_text(laptop, far):
    nasty = "a'b\"c $(touch PWNED) `touch PWNED`; *\\ !x"
    laptop.work = laptop.work / nasty
    laptop.write(nasty, "content\n")
    job = int(laptop.out(["berth", "submit", "--sync", "--", "cp", nasty, nasty + ".copy"]))
    assert laptop.finished(job)["exit_code"] == 0
    laptop.run(["berth", "fetch", str(job), nasty + ".copy"])
    assert laptop.read(nasty + ".copy") == "content\n"
    laptop.run(f"berth fetch {job} --to all")
    assert laptop.read(f"all/{nasty}") == "content\n"
    assert laptop.out(["berth", "shell", "--", "echo", nasty]) == nasty + "\n"
    laptop.run(["berth", "queue", "--user", nasty], code=None)
    assert not list(far.folder.rglob("PWNED"))
    assert "touch" not in far.log.read_text()


def test_sync_and_fetch_lose_nothing(laptop, far):
    for name in ("input", "result", ".git/HEAD", "data/big"):
        laptop.write(name, "mine\n")
    laptop.write(".berthignore", "data/\n")
    job = laptop.submit("ls; echo theirs, and longer >result; rm input", "--sync")
    assert laptop.out(f"berth logs -f {job}") == "input\nresult\n"
    assert not (far.home / "berth/my project/.git").exists()
    laptop.run(f"berth fetch {job}")
    assert (laptop.read("result"), laptop.read("result~")) == ("theirs, and longer\n", "mine\n")
    assert (laptop.read("input"), laptop.read(f"berth-{job}.out")) == ("mine\n", "input\nresult\n")
    assert "not inside" in laptop.run(f"berth fetch {job} ../x", code=2).stderr
    laptop.work = laptop.user_home
    assert "whole home" in laptop.run("berth submit --sync -- true", code=2).stderr


def test_sync_carries_an_image_and_shows_progress(laptop, far):
    laptop.write("../images/my.sif", "image\n")
    stand_in = far.home / "apptainer"
    stand_in.write_text('#!/bin/sh\nshift 2; cat "$1"; shift; exec "$@"\n')
    stand_in.chmod(0o755)
    with (far.home / ".bash_profile").open("a") as profile:
        profile.write("PATH=$PATH:$HOME\n")
    shown = Terminal(laptop, "berth run --sync --container ../images/my.sif -- echo inside")
    assert shown.sees("100%").sees("image\r\ninside").exit_code() == 0
    assert (far.home / "berth/images/my.sif").exists()


def test_the_checks_run_there_if_berth_is_there(laptop, far, slurm):
    far.profile({"SLURM_CONF": slurm.env["SLURM_CONF"], "PATH": f"{BUILD}/bin:/usr/bin:/bin"})
    there = far.home / "berth/my project"
    there.mkdir(parents=True)
    compile_c(there / "tool", compiler=ARM)
    laptop.write("job", "#SBATCH -t 5\n./tool\n")
    done = laptop.run("berth submit job", code=1)
    assert "job:2: error" in done.stderr and "wrong-architecture" in done.stderr
    findings = laptop.json("berth check --json job", code=1)["findings"]
    assert [finding["rule"] for finding in findings] == ["wrong-architecture"]


def test_following_goes_on_after_the_connection_drops(laptop, far):
    job = laptop.submit(f"echo one; {laptop.gate('../gate')}; echo two")
    follower = laptop.start(f"berth logs -f {job}", stdout=subprocess.PIPE)
    assert follower.stdout.readline() == b"one\n"
    far.hang_up()
    laptop.open_gate("../gate")
    assert follower.communicate()[0] == b"two\n"
    assert far.logins() == 2


def test_a_connection_that_drops_during_sbatch_does_not_double_the_job(laptop, far, slurm):
    far.profile({"SLURM_CONF": slurm.env["SLURM_CONF"], "PATH": f"{far.home}:/usr/bin:/bin"})
    slow = 'touch ~/begun; until [ -e ~/go ]; do sleep 0.02; done; exec /usr/bin/sbatch "$@"'
    (far.home / "sbatch").write_text(f"#!/bin/sh\n{slow}\n")
    (far.home / "sbatch").chmod(0o755)
    client = laptop.start("berth submit --hold -- true", stdout=subprocess.PIPE, text=True)
    wait_for((far.home / "begun").exists)
    far.hang_up()
    wait_for(lambda: far.logins() == 2)
    (far.home / "go").touch()
    assert client.communicate()[0] == slurm.out("squeue -h -o %i")


def test_a_shell_on_a_terminal(laptop, far):
    shell = Terminal(laptop, "berth shell --sync --gpus 2")
    assert shell.ask("echo $CUDA_VISIBLE_DEVICES $PWD") == f"0,1 {far.home}/berth/my project"
    assert shell.leave(4) == 4
    assert not list(far.home.glob(".berth-*"))


def test_a_passphrase_is_asked_for_once(laptop, far):
    subprocess.run(["ssh-keygen", "-qp", "-N", "sesame", "-f", far.folder / "key"], check=True)
    first = Terminal(laptop, "berth nodes").sees("passphrase")
    first.sendline("sesame")
    assert first.sees("n2").exit_code() == 0
    assert "n2" in laptop.out("berth nodes")


def test_all_sites_are_listed_though_one_is_silent(laptop, far):
    there = laptop.submit("true", "--hold --name abroad")
    del laptop.env["BERTH_SITE"]
    laptop.up().submit("true", "--hold --name here")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        options = f'["-F", "none", "-p", "{silent.getsockname()[1]}"]'
        far.introduce(
            laptop,
            'engine = "slurm"\n[sites.dead]\nssh = "127.0.0.1"\n'
            f'ssh_options = {options}\nengine = "pbs"\n',
        )
        listing = laptop.start(
            "berth queue --all-sites --wait 10m", stdout=subprocess.PIPE, text=True
        )
        wanted = {("far", str(there), "abroad"), ("lab", "1", "here")}
        while wanted:
            wanted.discard(tuple(next(listing.stdout).split()[:3]))
        assert listing.poll() is None
    assert listing.wait() == 0
    sites = laptop.json("berth queue --all-sites --json")["sites"]
    assert [site["name"] for site in sites if site["error"]] == ["dead"]


def test_mistakes_in_the_settings_name_their_line(laptop, far):
    config = far.introduce(laptop)
    config.write_text('[sites.far]\nssh = "-oProxyCommand=x"\n')
    assert f"{config}:2: error" in laptop.run("berth queue", code=1).stderr
    far.introduce(laptop, "")
    assert "has no site file" in laptop.run("berth queue", code=1).stderr
    far.introduce(laptop, 'engine = "lsf"\n')
    assert "there is no bjobs on far-login" in laptop.run("berth queue", code=1).stderr


def test_a_site_is_imported_over_ssh(laptop):
    laptop.run(f"berth site import -o {laptop.user_home}/.config/berth/sites/far.toml")
    assert "too-large" in laptop.out("berth check --gpus 3 -- true", code=1)


def test_only_variables_that_are_named_travel(laptop):
    script = '#PBS -v NAMED\necho "$NAMED,$OTHER"\n'
    assert (
        laptop.out("berth run -", stdin=script, env={"NAMED": "a 'b'", "OTHER": "c"}) == "a 'b',\n"
    )


def test_a_snapshot_outlasts_the_next_sync(laptop, far):
    laptop.write("code", "first\n")
    laptop.run(
        ["sh", "-c", "git init -q; git add -A; git -c user.name=a -c user.email=a commit -qm 1"]
    )
    job = laptop.submit("cat code >result", "--sync --snapshot --hold")
    laptop.write("code", "the second\n")
    laptop.run("berth run --sync -- true")

    laptop.run(f"berth release {job}")
    laptop.run(f"berth wait {job}")
    assert (far.home / "berth/my project/result").read_text() == "first\n"
    assert laptop.show(job)["snapshot"]["commit"] == laptop.out("git rev-parse HEAD").strip()
