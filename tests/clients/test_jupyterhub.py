"""JupyterHub with batchspawner, from the environment that `scripts/setup clients` makes."""

from pathlib import Path

import pytest
from harness import ROOT, SITE, Cluster

TOOLS = ROOT / ".cache/jupyterhub/bin"


@pytest.mark.skipif(
    not (TOOLS / "batchspawner-singleuser").exists(),
    reason="batchspawner is not installed: scripts/setup clients, which needs PyPI for it",
)
def test_batchspawner_starts_and_stops_a_server_in_each_dialect(tmp_path):
    cluster = Cluster(tmp_path).up(SITE)
    cluster.env["PATH"] += f":{TOOLS}"
    try:
        program = Path(__file__).parent / "programs/with_batchspawner.py"
        assert cluster.out([TOOLS / "python", program]).splitlines()[-1] == ", ".join(
            f"{dialect} on n1 with 0 kernels" for dialect in ("slurm", "pbs", "lsf")
        )
        cluster.drain()
        assert {(job["dialect"], job["state"]) for job in cluster.jobs()} == {
            (dialect, "cancelled") for dialect in ("slurm", "pbs", "lsf")
        }
    finally:
        cluster.close()
