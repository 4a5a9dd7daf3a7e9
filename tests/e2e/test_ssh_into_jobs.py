"""berth ssh, ssh-config and forward with real OpenSSH, on berth's own cluster and on real Slurm."""

import os
import shutil
import signal
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from harness import BUILD, USER, Cluster, wait_for
from real_slurm import user_of
from remote import free_port, remote_host
from terminal import Terminal

pytestmark = pytest.mark.skipif(
    not (Path("/usr/sbin/sshd").exists() and shutil.which("rsync")),
    reason="sshd or rsync is not installed: scripts/setup system",
)

# It ends each answer by closing the connection, so a forward must pass the end of a stream on.
SERVER = """
    import http.server, os, sys
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"process {os.getpid()}".encode())
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def anyones_folder(tmp_path):
    """With an awkward name."""
    folder = tmp_path / "a 100% 'odd' place"
    folder.mkdir()
    return folder


def host_label(user):
    """What the names of the cluster's jobs end with, in the entries for ssh."""
    return "berth" if user.engine == "berth" else "berth-hpc"


def page_at(url):
    try:
        return (
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, None, 5).read()
        )
    except OSError:
        return None


def test_a_session_has_the_jobs_gpus_variables_and_folder(anyone):
    anyone.env["WORD"] = 'two\nlines, "$quoted"'
    job = anyone.submit("sleep 600; exit", "--gpus 1 --name train --hold --env folder=x")
    del anyone.env["WORD"]

    line = 'echo "$CUDA_VISIBLE_DEVICES $PWD $folder $WORD $1"; cat; exit 7'
    streams = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    early = anyone.start(["berth", "ssh", "train", "--", "sh", "-c", line, "sh", "a; b"], **streams)
    assert f"job {job} is pending" in early.stderr.readline().decode()
    anyone.run(f"berth release {job}")
    data = os.urandom(300_000)
    expected = f'0 {anyone.work} x two\nlines, "$quoted" a; b\n'.encode() + data
    output, errors = early.communicate(data)
    assert (output, early.returncode) == (expected, 7)
    # Slurm's own srun may add a notice while the job is starting.
    remarks = [line for line in errors.decode().splitlines() if not line.startswith("srun: ")]
    assert [line for line in remarks if "is pending" not in line] == []

    shell = Terminal(anyone, f"berth ssh {job}")
    assert shell.ask("tty").startswith("/dev/pts/")
    assert "not a node of job" in anyone.run(f"berth ssh {job} --node n9", code=1).stderr
    assert "did you mean 'train'" in anyone.run("berth ssh trian", code=1).stderr
    anyone.run(f"berth cancel {job}")
    assert shell.exit_code() != 0
    anyone.finished(job)
    assert "was cancelled" in anyone.run("berth ssh train", code=1).stderr
    assert not (anyone.user_home / ".ssh").exists()


def test_the_entries_serve_openssh_and_start_one_job(anyone):
    entries = anyone.out("berth ssh-config") + anyone.out(
        "berth ssh-config --start Dev -g 2 -t 10m"
    )
    config = anyone.work / anyone.write("config", entries)

    # As an editor does it: from another folder, without berth's variables, and twice at once.
    editor = Cluster(anyone.work.parent)
    editor.work, editor.env = (
        anyone.user_home,
        {"PATH": "/usr/bin:/bin", "HOME": anyone.env["HOME"]},
    )
    line = ["ssh", "-F", config, f"{host_label(anyone)}-Dev", "echo $CUDA_VISIBLE_DEVICES"]
    both = [editor.start(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) for _ in range(2)]
    assert [one.communicate()[0] for one in both] == [b"0,1\n"] * 2
    (job,) = anyone.json("berth queue --json")["jobs"]
    assert (job["name"], job["walltime_s"]) == ("Dev", 600)

    data = os.urandom(500_000)
    editor.write("sent", data)
    shutil.copy(config, editor.work)
    editor.run(f"sftp -F config -b - Dev.{host_label(anyone)}", stdin="put sent first\n")
    editor.run(f"rsync -e 'ssh -F config' {job['id']}.{host_label(anyone)}:first back")
    editor.run(f"scp -F config back {job['id']}.{host_label(anyone)}:second")
    assert (anyone.work / "second").read_bytes() == data

    near, far = free_port(), free_port()
    server = f"python3 {anyone.write('server.py', SERVER)} {far}"
    with editor.start(
        f"ssh -F config -n -L {near}:localhost:{far} dev.{host_label(anyone)} {server}"
    ):
        wait_for(lambda: page_at(f"http://127.0.0.1:{near}/"), "the forwarded port")
        anyone.run(f"berth cancel {job['id']}")


def test_forward_waits_for_a_job_and_follows_it_through_a_requeue(anyone):
    port = free_port()
    server = f"exec python3 {anyone.write('server.py', SERVER)} {port}"
    job = anyone.submit(
        f"until [ -e gate ]; do sleep 0.05; done; {server}", "--name web --hold --requeue"
    )
    forward = Terminal(anyone, f"berth forward web {port}")
    forward.expect(r"http://127.0.0.1:\d+/")
    url = forward.after
    forward.sees(f"job {job} is pending")
    assert page_at(url) is None

    anyone.run(f"berth release {job}")
    forward.sees("that leads to port")
    assert page_at(url) is None
    forward.sees(f"nothing listens on port {port}")
    anyone.open_gate()
    first = wait_for(lambda: page_at(url), "the server")

    if anyone.engine == "berth":
        anyone.run(f"berth requeue {job}")
    else:
        anyone.run(f"scontrol requeue {job}")
        # Slurm would keep the job waiting for two minutes. Its nodes refuse a job in the same
        # second in which they have ended it.
        wait_for(lambda: anyone.out(f"squeue -h -j {job} -o %T") == "PENDING\n", "the requeue")
        ended = int(time.time())
        wait_for(lambda: time.time() > ended + 1, "the next second")
        anyone.run(f"scontrol update job={job} StartTime=now")
    forward.sees(f"job {job} has restarted")
    assert wait_for(lambda: page_at(url), "the new server") != first

    anyone.run(f"berth cancel {job}")
    assert forward.sees("was cancelled").exit_code() == 0


def test_a_laptop_with_berth_reaches_a_job_on_slurm(quick_slurm, tmp_path):
    with remote_host() as far, user_of(quick_slurm, tmp_path) as laptop:
        far.profile({"SLURM_CONF": quick_slurm.env["SLURM_CONF"]})
        far.introduce(laptop)
        laptop.env |= {"BERTH_SITE": "far", "SLURM_CONF": "/dev/null"}
        port = free_port()
        server = laptop.work / laptop.write("server.py", SERVER)
        laptop.submit(f"exec python3 {server} {port}", "--name web --gpus 2")

        assert laptop.out("berth ssh web -- 'echo $CUDA_VISIBLE_DEVICES'") == "0,1\n"
        near = free_port()
        with laptop.start(f"berth forward web {port} --local {near}") as forward:
            try:
                wait_for(lambda: page_at(f"http://127.0.0.1:{near}/"), "the server")
            finally:
                forward.send_signal(signal.SIGTERM)
        wait_for(
            lambda: "berth-ssh" not in quick_slurm.out("squeue -h -s -o %j"), "the steps to end"
        )
        assert far.logins() == 1


def test_a_laptop_without_berth_goes_by_way_of_the_login_node(lab):
    with remote_host() as login:
        login.profile({"BERTH_HOME": lab.home, "PATH": f"{BUILD}/bin:/usr/bin:/bin"})
        login.introduce(lab)
        lab.env["HOME"] = str(login.home)
        entry = lab.out("berth ssh-config --via far-login")
        job = lab.submit(lab.gate(), "--gpus 2")

        # ssh finds ~ in the user database, so the test names its own files.
        config = login.folder / "ssh_config"
        entry = entry.replace("~", str(login.folder)).replace("ssh -T", f"ssh -F {config} -T")
        config.write_text(f"{config.read_text()}{entry}IdentityFile {login.folder}/key\n")
        line = f"ssh -F {config} {job}.berth 'echo $CUDA_VISIBLE_DEVICES; id -un'"
        assert lab.out(line) == f"0,1\n{USER}\n"

        config.write_text(config.read_text().replace(" --any-key", "") + "BatchMode yes\n")
        assert "Permission denied" in lab.run(line, code=255).stderr


def test_what_cannot_work_is_refused_with_its_cause(lab):
    def refusal(command, code=1, **options):
        return lab.run(command, code=code, **options).stderr

    lab.write("bin/sshd", "#!/bin/sh\necho 'sshd is broken' >&2; exit 1\n")
    lab.write("bin/ssh-keygen", "#!/bin/sh\nexit 0\n")
    for program in (lab.work / "bin").iterdir():
        program.chmod(0o755)
    broken = {"PATH": f"{lab.work}/bin:{lab.env['PATH']}"}
    job = int(lab.out(["berth", "submit", "--", "sh", "-c", lab.gate()], env=broken))
    assert "ssh-keygen could not make a key" in refusal(f"berth ssh {job}", env=broken)
    assert "sshd is broken" in refusal(f"berth ssh {job} -- true", code=255)

    array = lab.submit(lab.gate(), "--array 1-2")
    assert f"name one task, such as {array}_1" in refusal(f"berth ssh {array}", code=2)
    assert lab.out(f"berth ssh {array}_2 -- printenv BERTH_ARRAY_INDEX") == "2\n"
    assert f"give the id of one: {job}, {array}" in refusal("berth forward sh 80", code=2)
    assert "add --start" in refusal(f"berth ssh {job} --gpus 1", code=2)
    assert "has no unit" in refusal("berth ssh-config --start dev --mem 4")
    assert "cannot be part of a host name" in refusal("berth ssh-config --start 'a b'")
    assert "cannot hold" in refusal(["berth", "ssh-config", "--start", "a", "-A", "x\nUser y"])

    lab.write("pbs.toml", '[engine]\nkind = "pbs"\n')
    for command in ("ssh 1", "ssh-config", "forward 1 80"):
        assert "a job that PBS runs" in refusal(f"berth {command} --site pbs.toml")

    (lab.user_home / ".local/state/berth/ssh/host").write_text("")
    assert "remove that folder" in refusal(f"berth ssh {job}")
