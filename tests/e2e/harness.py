"""Drives the real programs, each test against a private cluster in a folder of its own."""

import json
import os
import pwd
import re
import shlex
import signal
import socket
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BERTH_BUILD", ROOT / "build"))
USER = pwd.getpwuid(os.geteuid()).pw_name
HOST = socket.gethostname().split(".")[0]
PATIENCE = int(os.environ.get("BERTH_PATIENCE", 60))
FINISHED = {"completed", "failed", "cancelled", "timed_out", "node_failed", "out_of_memory"}
LSF_REPORT = re.compile(r"\n-+\nSender: LSF.*?job summary\.\n\n(\n\nPS:\n\n.*?\n\n)?", re.DOTALL)
# Open MPI's launcher prints this, and goes on, when its child reaches exec before it calls setpgid.
OPEN_MPI_RACE = re.compile(r"(?m)^[^\n]{0,80}setpgid\(\d+,\d+\) failed in parent with errno=.*\n+")

SITE = """\
name = "lab"
kill_grace = "1s"

[[nodes]]
names = "n1"
cpus = 16
memory = "64G"
gpus = { model = "a100", count = 2, memory = "80G" }

[[queues]]
name = "main"
default = true

[[queues]]
name = "short"
max_time = "1h"
"""


def wait_for(condition, what="the condition", patience=PATIENCE):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


def faketime_preload():
    """The value of LD_PRELOAD with which a daemon's date can be set."""
    libraries = sorted(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    if not libraries:
        pytest.skip("libfaketime is not installed")
    return f"{BUILD}/tests/libreal-timers.so:{libraries[0]}"


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])


def variables(text):
    """The output of `env`, as a dictionary."""
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


class Cluster:
    """A user with a home, a work folder and a cluster, which is down until up()."""

    def __init__(self, folder):
        self.work = folder / "work"
        self.user_home = folder / "home"
        self.work.mkdir(exist_ok=True)
        self.user_home.mkdir(exist_ok=True)
        self.launcher = []  # words that go before every command
        self.env = {
            "PATH": f"{BUILD}/libexec/berth/drop-ins:/usr/bin:/bin",
            "HOME": str(self.user_home),
            "BERTH_HOME": str(folder / "berth"),
            "TZ": "UTC",
            "BERTH_CHECK_INVARIANTS": "1",
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }

    @property
    def home(self):
        return Path(self.env["BERTH_HOME"])

    def words(self, command):
        return self.launcher + (shlex.split(command) if isinstance(command, str) else command)

    def start(self, command, env=None, **options):
        return subprocess.Popen(
            self.words(command), cwd=self.work, env=self.env | (env or {}), **options
        )

    def run(self, command, code=0, stdin="", env=None):
        """Runs a command without a shell, and checks its exit code unless `code` is None."""
        done = subprocess.run(
            self.words(command),
            cwd=self.work,
            env=self.env | (env or {}),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=PATIENCE,
        )
        assert code is None or done.returncode == code, f"{command}:\n{done.stdout}{done.stderr}"
        return done

    def out(self, command, **options):
        return OPEN_MPI_RACE.sub("", self.run(command, **options).stdout)

    def json(self, command, **options):
        return json.loads(self.out(command, **options))

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return name

    def read(self, name):
        """A job's file, less any reports that bsub has added to it."""
        return OPEN_MPI_RACE.sub("", LSF_REPORT.sub("", (self.work / name).read_text()))

    def wait_for_text(self, name, text="\n"):
        path = self.work / name
        wait_for(lambda: path.exists() and text in path.read_text(), f"{text!r} in {name}")
        return self.read(name)

    def up(self, site=SITE, emulate=True):
        self.write("site.toml", site)
        self.run("berth up --site site.toml" + (" --emulate" if emulate else ""))
        return self

    def remember_site(self, site):
        """Has the next plain `berth up` use this site."""
        self.home.mkdir(exist_ok=True)
        (self.home / "site.toml").write_text(site)
        return self

    def submit(self, line, options=""):
        """Queues a line of sh."""
        return int(self.out(["berth", "submit", *shlex.split(options), "--", "sh", "-c", line]))

    def gate(self, name="gate"):
        """A line of sh that waits for open_gate(), or for the test's folder to go."""
        work = shlex.quote(str(self.work))
        return f"while [ -d {work} ] && [ ! -e {work}/{name} ]; do sleep 0.02; done"

    def open_gate(self, name="gate"):
        (self.work / name).touch()

    def show(self, job):
        return self.json(f"berth show --json {job}")

    def jobs(self):
        return self.json("berth queue --all --json")["jobs"]

    def wait_until(self, job, test):
        return wait_for(lambda: test(shown := self.show(job)) and shown, f"job {job}")

    def started(self, job):
        return self.wait_until(job, lambda shown: shown["stdout"])

    def finished(self, job):
        return self.wait_until(job, lambda shown: shown["state"] in FINISHED)

    def drain(self):
        wait_for(lambda: not self.json("berth queue --json")["jobs"], "an empty queue")

    def pid(self, daemon):
        return int(self.out(["cat", f"{self.home}/run/{daemon}.pid"]))  # wherever commands run

    def peak_mib(self):
        """Of the controller."""
        if "sanitize" in BUILD.name:
            pytest.skip("a sanitizer keeps what has been freed")
        status = Path(f"/proc/{self.pid('controller')}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) // 1024

    def kill(self, *daemons):
        pids = [self.pid(daemon) for daemon in daemons]
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, pids)), "the daemons to die")

    def close(self):
        if self.run("berth down --cancel", code=None).returncode != 0:
            self.run("berth down")
        self.check_logs()

    def check_logs(self):
        for log in self.home.glob("log/*.log"):
            text = log.read_text()
            assert "Sanitizer" not in text and "runtime error" not in text, text
            assert "unexpected error" not in text, text  # such as a broken invariant


def dedent(text):
    return textwrap.dedent(text).removeprefix("\n")


def estimated_by_qstat(cluster, job, start):
    """qstat gives a start after midnight as its day and hour."""
    forms = (f"{start:%H:%M}", f"{start:%a}"[:2] + f" {start:%H}")
    return cluster.out(f"qstat -T {job}").rstrip().endswith(forms)
