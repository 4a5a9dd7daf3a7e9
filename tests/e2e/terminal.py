"""A person at a real pseudo-terminal."""

import os
import re
import signal
import termios

import pexpect
from harness import PATIENCE, is_alive, wait_for


class Terminal(pexpect.spawn):
    def __init__(self, user, command, env=None):
        super().__init__(
            "/usr/bin/env",  # so that the user's PATH is searched
            [str(word) for word in user.words(command)],
            cwd=user.work,
            env=user.env | {"TERM": "xterm", "SHELL": "/bin/bash"} | (env or {}),
            timeout=PATIENCE,
            encoding="utf-8",
            codec_errors="replace",
            dimensions=(24, 80),
        )
        self.delaybeforesend = None

    def sees(self, text):
        self.expect_exact(text)
        return self

    def ask(self, line):
        """Types a line of sh, and returns what it printed. The echo cannot pass for that."""
        self.sendline(f"echo '<'$({line})'>''!'")
        self.expect(re.compile(r"<([^<\r\n]*)>!"))
        return self.match[1]

    def run_until_ready(self, line):
        """Types a line of sh that goes on in the foreground, and waits until it has begun."""
        self.sendline(f"sh -c 'echo be\"\"gun; exec {line}'")
        return self.sees("begun")

    def is_raw(self):
        return not termios.tcgetattr(self.child_fd)[3] & termios.ICANON

    def exit_code(self):
        self.expect(pexpect.EOF)
        self.wait()
        return self.exitstatus

    def leave(self, code=0):
        self.sendline(f"exit {code}")
        return self.exit_code()

    def die(self, number=signal.SIGKILL):
        os.kill(self.pid, number)
        wait_for(lambda: not is_alive(self.pid), "the client to die")
