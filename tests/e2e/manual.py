"""Follows a page of the manual as a reader would, and compares the output that the page shows.

    /usr/bin/python3 tests/e2e/manual.py [--write] [PAGE...]

follows every page, or those named. With --write it puts the real output into the page wherever
the two differ. docs/internals/writing-the-manual.md has the conventions that a page follows.

Each host is a set of namespaces from hosts.py, with berth in /usr/local and the same /home and
/mnt as the others. Each command runs at a terminal, since berth prints some things only there.
"""

import argparse
import contextlib
import difflib
import fcntl
import os
import re
import select
import shutil
import struct
import subprocess
import sys
import termios
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness import PATIENCE, ROOT
from hosts import Host, Network

DOCS = ROOT / "docs"
USERS = {"researcher": 61011, "student": 61012}
GROUPS = (
    "researcher:x:61011:\nstudent:x:61012:\nstaff:x:62010:researcher\nstudents:x:62011:student\n"
)
HARDWARE = "numa:1(memory=274877906944) core:16 pu:2"

# What a page gets with <!-- start: NAME -->.
STARTS = {
    "demo": """
        $ berth up --site demo --emulate && eval "$(berth env)"
    """,
    "lab": """
        head# printf 'name = "lab"\\n\\n[[nodes]]\\nnames = "head"\\nrole = "login"\\n' >site.toml
        head# berth init --site site.toml && berth invite >/mnt/join
        gpu1# sh /mnt/join
        gpu2# sh /mnt/join
    """,
}

PROMPT = re.compile(r"(?:(?P<user>\w+)@)?(?P<host>\w*)(?P<sign>[$#]) (?P<command>.*)")
BLOCK = re.compile(r"(?ms)^ *```(?P<kind>\w*)\n(?P<text>.*?)^ *```$|^<!--(?P<hidden>.*?)-->")
FILE = re.compile(r".*\b(?P<verb>[Ss]ave|[Aa]dd) (?:this|these)[^`]* (?:as|to) `(?P<name>\S+)`")
# These change nothing, so they are repeated until the cluster has got as far as the page has.
QUESTION = re.compile(
    r"(berth (queue|why|show|logs|nodes|events|usage|doctor|top)|squeue|sacct|qstat|bjobs|cat|ls"
    r"|curl -s http)\b"
)
JOIN_TOKEN = re.compile(r"(?<=:7464 )[0-9a-f]{64}\.[0-9a-f]+")
API_TOKEN = re.compile(r"berth_[0-9a-f]{8}_[0-9a-f]{64}")
# What differs from run to run.
VARYING = re.compile(
    r"""
    (\d{4}-\d\d-\d\d[ T]|\b) \d+:\d\d(:[\d.]+Z?)?     # times, which have a date unless it is today
    | \d{4}-\d\d-\d\d | \d{8}T\d{6}Z                  # dates
    | \(in[ ][^)]*\) | \b(\d+[hm])*[\d.]+m?s\b        # durations, unless they are whole minutes
    | \b[\d.]+[ ]of[ ]\d+[ ]CPUs?,[ ][\d.]+[KMG]\b    # what a job used
    | \b\d+\.\d\d\b                                   # bills
    | "inode":[ ]"\d+"
    """,
    re.VERBOSE,
)
BUSY_NOTICE = re.compile(r"(?m)^berth: waiting: .*\n")


@dataclass
class File:
    name: str
    text: str
    is_addition: bool


@dataclass
class Command:
    user: str
    host: str
    line: str
    files: list[File] = field(default_factory=list)  # the reader writes these first
    shown: str | None = None  # None if the page hides the command
    span: tuple[int, int] = (0, 0)  # of `shown` in the page


def prompted(line: str) -> Command | None:
    if not (match := PROMPT.fullmatch(line)) or (match["sign"] == "#" and not match["host"]):
        return None
    user = match["user"] or ("root" if match["sign"] == "#" else "researcher")
    return Command(user, match["host"] or "laptop", match["command"])


def hidden_commands(text: str) -> list[Command]:
    if text.strip().startswith("start: "):
        text = STARTS[text.split()[1]]
    return [command for line in text.splitlines() if (command := prompted(line.strip()))]


def shown_commands(text: str, offset: int) -> list[Command]:
    commands: list[Command] = []
    for line in text.splitlines(keepends=True):
        offset += len(line)
        if commands and commands[-1].line.endswith("\\"):
            commands[-1].line += "\n" + line.rstrip()
            commands[-1].span = (offset, offset)
        elif command := prompted(line.rstrip()):
            command.shown, command.span = "", (offset, offset)
            commands.append(command)
        else:
            commands[-1].shown = f"{commands[-1].shown}{line}"
            commands[-1].span = (commands[-1].span[0], offset)
    return commands


def commands_in(page: str) -> list[Command]:
    commands: list[Command] = []
    files: list[File] = []
    for block in BLOCK.finditer(page):
        paragraph = page[: block.start()].rstrip().rpartition("\n\n")[2]
        found = []
        if block["hidden"]:
            found = hidden_commands(block["hidden"])
        elif block["kind"] == "console":
            found = shown_commands(block["text"], block.start("text"))
        elif named := FILE.match(" ".join(paragraph.split())):
            is_addition = named["verb"].lower() == "add"
            files.append(File(named["name"], textwrap.dedent(block["text"]), is_addition))

        if found:
            found[0].files, files = files, []
        commands += found
    return commands


def as_on_screen(written: bytes) -> str:
    """Takes away the lines that were drawn over, and the terminal's control sequences."""
    lines = written.decode(errors="replace").split("\n")
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return re.sub(r"(?m)[ \t]+$", "", re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text))


def without_tokens(text: str) -> str:
    return API_TOKEN.sub("berth_TOKEN", JOIN_TOKEN.sub("TOKEN", text))


def matches(shown: str, printed: str) -> bool:
    """Columns may differ in width, and a line of `...` stands for any lines."""

    def lines(text: str) -> list[str]:
        masked = VARYING.sub("_", without_tokens(BUSY_NOTICE.sub("", text)))
        return [" ".join(line.split()) for line in masked.strip().splitlines()]

    pattern = "".join(
        r"(.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in lines(shown)
    )
    return re.fullmatch(pattern, "".join(line + "\n" for line in lines(printed))) is not None


class Reader:
    """Types commands on any host as any user. Each keeps its folder, variables and functions."""

    def __init__(self, network: Network, patience: float) -> None:
        self.network = network
        self.patience = patience
        self.hosts: dict[str, Host] = {}
        self.terminals: list[int] = []
        self.token = ""  # the last that was printed for `berth join`

        folder = network.folder
        for name in ("home", "mnt", "shells"):
            (folder / name).mkdir()
        (folder / "shells").chmod(0o1777)
        for user, uid in USERS.items():
            (folder / "home" / user).mkdir()
            os.chown(folder / "home" / user, uid, uid)
        shutil.copytree(ROOT / "examples", folder / "share/doc/berth/examples")
        shutil.copytree(ROOT / "python", folder / "share/berth/python")

    def close(self) -> None:
        if "laptop" in self.hosts:  # hosts.py stops only the clusters that root runs
            self.type(Command("researcher", "laptop", "berth down --cancel"))
        for terminal in self.terminals:
            os.close(terminal)

    def host(self, name: str) -> Host:
        if name in self.hosts:
            return self.hosts[name]

        host = self.hosts[name] = self.network.add(name)
        with (host.folder / "passwd").open("a") as passwd:
            for user, uid in USERS.items():
                passwd.write(f"{user}:*:{uid}:{uid}::/home/{user}:/bin/bash\n")
        with (host.folder / "group").open("a") as group:
            group.write(GROUPS)

        (host.folder / "root").mkdir()
        mounts = """mount --bind "$1" /usr/local; mount --bind "$1/home" /home
                    mount --bind "$1/mnt" /mnt; mount --bind "$2/root" /root"""
        host.run(["sh", "-ec", mounts, "sh", self.network.folder, host.folder])
        return host

    def start(self, command: Command, line: str, **streams: int) -> "subprocess.Popen[bytes]":
        host = self.host(command.host)
        is_root = command.user == "root"
        shell = host if is_root else host.acting_as(command.user, USERS[command.user])
        variables = {
            "HOME": "/root" if is_root else f"/home/{command.user}",
            "USER": command.user,
            "PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            "NO_COLOR": "1",
            "HWLOC_SYNTHETIC": HARDWARE,
        }
        memory = self.network.folder / "shells" / f"{command.user}@{command.host}"
        script = f"""
            cd; [ ! -e {memory} ] || . {memory}
            trap '{{ export -p; declare -f; printf "cd %q\\n" "$PWD"; }} >{memory}' EXIT
            {line}
        """
        return shell.start(["bash", "-c", script], variables, start_new_session=True, **streams)

    def write(self, command: Command, file: File) -> None:
        line = f"{{ echo; cat; }} >>{file.name}" if file.is_addition else f"cat >{file.name}"
        writer = self.start(command, line, stdin=subprocess.PIPE)
        writer.communicate(file.text.encode())
        assert writer.returncode == 0, f"cannot write {file.name}"

    def type(self, command: Command) -> tuple[int, str]:
        """Returns the exit code and the output. A command that ends in `&` is left running."""
        line = re.sub(r"(?<=:7464 )TOKEN\b", self.token, command.line)
        screen, terminal = os.openpty()
        self.terminals += [screen, terminal]
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        process = self.start(command, line, stdin=terminal, stdout=terminal, stderr=terminal)

        written = b""
        started = time.monotonic()
        while True:
            has_exited = process.poll() is not None
            waited = time.monotonic() - started
            assert has_exited or waited < PATIENCE, f"{line} does not end:\n{as_on_screen(written)}"
            if select.select([screen], [], [], 0 if has_exited else 0.005)[0]:
                written += os.read(screen, 65536)
            elif has_exited and self.has_said_all(command, as_on_screen(written), waited):
                return process.returncode, as_on_screen(written)

    def has_said_all(self, command: Command, printed: str, waited: float) -> bool:
        if not command.line.endswith("&") or not command.shown or waited > self.patience:
            return True
        time.sleep(0.01)
        return matches(command.shown, printed)

    def follow(self, command: Command) -> str:
        """Returns what the command printed. A hidden one is repeated until it succeeds."""
        for file in command.files:
            self.write(command, file)

        deadline = time.monotonic() + (PATIENCE if command.shown is None else self.patience)
        while True:
            code, printed = self.type(command)
            if command.shown is None:
                is_done = code == 0
                assert is_done or time.monotonic() < deadline, f"{command.line}:\n{printed}"
            else:
                is_done = matches(command.shown, printed) or not QUESTION.match(command.line)
            if is_done or time.monotonic() > deadline:
                break
            time.sleep(0.02)

        if token := JOIN_TOKEN.search(printed):
            self.token = token[0]
        return without_tokens(printed)


def differences(page: Path, patience: float = PATIENCE) -> Iterator[tuple[Command, str]]:
    """Each command that prints something else than the page shows, and what it prints."""
    commands = commands_in(page.read_text())
    assert commands, f"{page} has no example to run"
    with Network() as network, contextlib.closing(Reader(network, patience)) as reader:
        for command in commands:
            printed = reader.follow(command)
            if command.shown is not None and not matches(command.shown, printed):
                yield command, printed


def describe(command: Command, printed: str) -> str:
    lines = difflib.ndiff((command.shown or "").splitlines(), printed.splitlines())
    return "\n".join([f"$ {command.line}", *(line for line in lines if line[0] != "?")])


def pages_with_examples() -> list[Path]:
    pages = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
    return [page for page in pages if "\n```console\n" in page.read_text()]


def main() -> int:
    parser = argparse.ArgumentParser(description="Run the examples of the manual.")
    parser.add_argument("--write", action="store_true", help="put the real output in the page")
    parser.add_argument("pages", nargs="*", type=Path)
    arguments = parser.parse_args()

    is_current = True
    for page in arguments.pages or pages_with_examples():
        print(f"== {page}", flush=True)
        found = list(differences(page, patience=1.5 if arguments.write else PATIENCE))
        for command, printed in found:
            print(describe(command, printed))
        if arguments.write:
            text = page.read_text()
            for command, printed in reversed(found):
                start, end = command.span
                text = text[:start] + printed.rstrip("\n") + "\n" * bool(printed) + text[end:]
            page.write_text(text)
        elif found:
            is_current = False
    return 0 if is_current else 1


if __name__ == "__main__":
    sys.exit(main())
