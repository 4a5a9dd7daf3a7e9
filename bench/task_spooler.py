"""schedbench's `latency` and `stream` on task-spooler, a queue that keeps nothing on disk."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from rig import Report, wait_for

LATENCY_SAMPLES = 15
STREAM_JOBS = 500


class Spooler:
    """A private server, which writes each job's output to a file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.env = os.environ | {"TS_SOCKET": f"{folder}/socket", "TMPDIR": str(folder)}
        self.run("-S", "64")

    def run(self, *args: str) -> str:
        # A job's process stays behind with the command's stderr, so that is not a pipe.
        done = subprocess.run(
            ["/usr/bin/tsp", *args],
            env=self.env,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            check=True,
        )
        return done.stdout.strip()

    def submit(self, script: str) -> str:
        return self.run("/bin/sh", "-c", script)

    def latency_ms(self) -> float:
        time.sleep(1)
        submitted = time.time_ns()
        job = self.submit("date +%s%N")
        time.sleep(0.05)  # as schedbench does before it looks
        self.run("-w", job)
        return (int(Path(self.run("-o", job)).read_text()) - submitted) / 1e6

    def jobs_per_second(self) -> float:
        earlier = set(self.outputs())
        start = time.time_ns()
        for i in range(STREAM_JOBS):
            self.submit(f"true && echo {i}")
        wait_for(lambda: len(self.outputs()) == len(earlier) + STREAM_JOBS)
        end = max(path.stat().st_mtime_ns for path in self.outputs())
        return STREAM_JOBS / ((end - start) / 1e9)

    def outputs(self) -> list[Path]:
        return [path for path in self.folder.glob("ts-out.*") if path.stat().st_size > 0]


def measure_task_spooler() -> Report:
    with tempfile.TemporaryDirectory() as folder:
        spooler = Spooler(Path(folder))
        try:
            latency = statistics.median(spooler.latency_ms() for _ in range(LATENCY_SAMPLES))
            return {
                "latency": {"median_ms": latency},
                "stream": {"jobs_per_s": spooler.jobs_per_second()},
            }
        finally:
            spooler.run("-K")
