"""A real sshd on loopback, with a home of its own for whoever logs in."""

import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Remote:
    def __init__(self, folder, port):
        self.folder = folder
        self.port = port
        self.home = folder / "home"
        self.log = folder / "sshd.log"

    def profile(self, variables):
        """Only a login shell reads this, and it is as talkative as a real site's."""
        lines = [f"export {name}='{value}'" for name, value in variables.items()]
        (self.home / ".bash_profile").write_text(
            "\n".join(["echo Welcome; echo Note >&2", *lines, ""])
        )

    def introduce(self, user, settings='engine = "slurm"\n'):
        """Gives the user the site `far`."""
        (self.folder / "ssh_config").write_text(
            f"Host far-login\nHostName 127.0.0.1\nPort {self.port}\n"
            f"IdentityFile {self.folder}/key\n"
            f"UserKnownHostsFile {self.folder}/known\nStrictHostKeyChecking accept-new\n"
        )
        config = user.user_home / ".config/berth/config.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        options = f'ssh_options = ["-F", "{self.folder}/ssh_config"]'
        config.write_text(f'[sites.far]\nssh = "far-login"\n{options}\n{settings}')
        user.env["XDG_RUNTIME_DIR"] = str(self.folder)
        return config

    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def hang_up(self):
        for control in self.folder.glob("berth-ssh/*"):
            subprocess.run(
                ["ssh", "-F", "none", "-S", control, "-O", "exit", "x"], capture_output=True
            )


@contextlib.contextmanager
def remote_host():
    if not Path("/usr/sbin/sshd").exists() or not Path("/usr/bin/rsync").exists():
        pytest.skip("sshd or rsync is not installed: scripts/setup system")
    with contextlib.suppress(PermissionError):
        Path("/run/sshd").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        remote = Remote(Path(name), free_port())
        remote.home.mkdir()
        for key in ("key", "host_key"):
            subprocess.run(
                ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", f"{name}/{key}"], check=True
            )
        (remote.folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{remote.port}\nHostKey {name}/host_key\nPidFile none\n"
            f"AuthorizedKeysFile {name}/key.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            f"PasswordAuthentication no\nSetEnv HOME={remote.home}\nLogLevel VERBOSE\n"
        )
        remote.log.touch()
        server = subprocess.Popen(
            ["/usr/sbin/sshd", "-D", "-f", f"{name}/sshd_config", "-E", remote.log]
        )
        try:
            wait_for(lambda: "listening" in remote.log.read_text(), "sshd")
            yield remote
        finally:
            remote.hang_up()
            server.terminate()
            server.wait()
