"""Real workflow tools, from the environment that `scripts/setup clients` makes."""

import os
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
from harness import ROOT, SITE, Cluster


@pytest.fixture
def tool(tmp_path):
    """Runs one of the programs here as a user would, and gives its output and the cluster."""
    tools = ROOT / ".cache/clients/bin"
    if not (tools / "python").exists():
        pytest.skip("the tools are not installed: scripts/setup clients")
    cluster = Cluster(tmp_path).up(SITE)
    cluster.env["PATH"] += f"{os.pathsep}{tools}"
    cluster.env |= {"LSF_ENVDIR": cluster.json("berth env --json")["LSF_ENVDIR"]}

    def run(program, *arguments):
        path = Path(__file__).parent / "programs" / program
        return cluster.out([tools / "python", path, *arguments]).splitlines()[-1], cluster

    yield run
    cluster.close()
