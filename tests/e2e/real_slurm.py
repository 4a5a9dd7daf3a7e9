"""A private Slurm to compare berth with."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, USER, Cluster, wait_for

# The nodes of a sandbox of two, as a site file declares them.
PAIR = """
[[nodes]]
names = "n[1-2]"
cpus = 64
memory = "256000M"
gpus = { model = "fake", count = 2 }
"""


@contextlib.contextmanager
def real_slurm(*options):
    needed = ["slurmctld", *(["slurmdbd", "mariadbd"] if "--accounting" in options else [])]
    if not all(shutil.which(program, path="/usr/sbin") for program in needed):
        pytest.skip(f"{' or '.join(needed)} is not installed: scripts/setup slurm")
    sandbox = ROOT / "scripts/slurm-sandbox"
    # --tuned alone would have Slurm forget a job five seconds after its end.
    options = ("--set", "MinJobAge=3600", *options)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        up = subprocess.run([sandbox, "up", f"{folder}/slurm", *options], capture_output=True)
        if b"must resolve to a 127" in up.stderr:
            pytest.skip("Slurm would listen beyond loopback, given this host's name")
        assert up.returncode == 0, up.stderr
        cluster = Cluster(Path(folder))
        cluster.env |= {"PATH": "/usr/bin:/bin", "SLURM_CONF": f"{folder}/slurm/etc/slurm.conf"}
        try:
            yield cluster
        finally:
            subprocess.run([sandbox, "down", f"{folder}/slurm"], check=True)


@contextlib.contextmanager
def user_of(slurm, folder):
    """Someone on its login node who has berth too, and who leaves the queue empty."""
    user = Cluster(folder)
    user.env |= {"PATH": f"{BUILD}/bin:/usr/bin:/bin", "SLURM_CONF": slurm.env["SLURM_CONF"]}
    try:
        yield user
    finally:
        slurm.run(f"scancel -u {USER}")
        wait_for(lambda: not slurm.out("squeue -h"), "an empty queue")
