"""Lightning, unmodified, trains for longer than its queue allows."""

import itertools
import os
import re
import shutil
from datetime import datetime

import pytest
from harness import ROOT, SITE, Cluster, wait_for

LIMIT = 15


def seconds_of(run):
    began, ended = (datetime.fromisoformat(run[key]) for key in ("started", "ended"))
    return (ended - began).total_seconds()


@pytest.fixture
def cluster(tmp_path):
    made = Cluster(tmp_path)
    yield made
    made.close()


def test_training_goes_on_for_five_times_the_queues_limit(cluster):
    tools = ROOT / ".cache/lightning/bin"
    if not (tools / "python").exists():
        pytest.skip("Lightning is not installed: scripts/setup clients")
    cluster.up(SITE.replace('max_time = "1h"', f'max_time = "{LIMIT}s"'))
    cluster.env["PATH"] += f"{os.pathsep}{tools}"
    for file in (ROOT / "examples/lightning").glob("*.*"):
        shutil.copy(file, cluster.work)
    job = int(cluster.out("berth submit --queue short job.sh 100000"))
    cluster.write("train.py", "raise SystemExit('edited while the job went on')")

    def ended_runs():
        return [run for run in cluster.show(job)["runs"] if run["ended"]]

    def first_steps():
        return list(map(int, re.findall(r"from step (\d+)", cluster.out(f"berth logs {job}"))))

    # Where the machine is busy, a whole run may go on importing PyTorch.
    while sum(map(seconds_of, runs := ended_runs())) < 5 * LIMIT or len(first_steps()) < 3:
        wait_for(lambda: len(ended_runs()) > len(runs), "another run")
    cluster.run(f"berth cancel {job}")
    repeats = cluster.finished(job)["repeats"]

    assert all(earlier < later for earlier, later in itertools.pairwise(first_steps()))
    assert (repeats["continuations_used"], repeats["retries_used"]) == (len(runs), 0)
    checkpoints = cluster.work / "checkpoints"
    assert not checkpoints.is_symlink()
    assert list(checkpoints.glob("hpc_ckpt_*.ckpt"))
