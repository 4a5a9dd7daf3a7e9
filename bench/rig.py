"""What the benchmarks share: a private cluster, and ways to time and weigh it."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
Report = dict[str, Any]


def run(line: str) -> str:
    return subprocess.check_output(line, shell=True, text=True).strip()


@contextmanager
def private_cluster(emulated: str | None = None) -> Iterator[Path]:
    """A folder on a real disk, berth's commands, and the site if one is named. All is ended."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        os.chdir(folder)
        os.environ["BERTH_HOME"] = f"{folder}/berth"
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        os.environ["PATH"] = f"{ROOT}/build/libexec/berth/drop-ins:{os.environ['PATH']}"
        try:
            if emulated:
                run(f"berth up --site {emulated} --emulate")
            yield Path(folder)
        finally:
            run("berth down --cancel")
            os.chdir(ROOT)


def schedbench(*options: str, env: dict[str, str] | None = None) -> Report:
    # No cluster here has a batch delay to sit out.
    command = [str(ROOT / "bench/schedbench"), "--settle", "1", *options]
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"schedbench failed:\n{done.stdout}")
    report: Report = json.loads(done.stdout)
    return report


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_ms(action: Callable[[], object], rounds: int) -> float:
    return statistics.median(seconds_for(action) for _ in range(rounds)) * 1000


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("gave up waiting")
        time.sleep(0.02)


def controller_pid() -> int:
    return int(Path(os.environ["BERTH_HOME"], "run/controller.pid").read_text())


def kill_controller() -> None:
    pid = controller_pid()
    os.kill(pid, signal.SIGKILL)
    # Its descriptors are closed after its memory has gone, and its lock with them.
    wait_for(lambda: not list(Path(f"/proc/{pid}").glob("fd/*")))


def memory_mb(pid: int, figure: str = "VmRSS") -> float:
    """VmHWM is the peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition(f"{figure}:")[2].split()[0]) * 1024 / 1e6
