"""An ordinary user needs nothing from root, and nobody else can use that user's cluster."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Cluster

UID = 61234  # one with no entry in the user database, as in many containers


def acting_as(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


@pytest.fixture
def ordinary():
    if os.geteuid() != 0:
        pytest.skip("only root can act as other users; every other test ran without root")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # A copy, since the build may be in a folder that only root can enter.
        for part in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / part, folder / part, symlinks=True)
        cluster = Cluster(folder)
        for path in (folder, cluster.work, cluster.user_home):
            os.chown(path, UID, UID)
        folder.chmod(0o755)
        cluster.env["PATH"] = f"{folder}/libexec/berth/drop-ins:/usr/bin:/bin"
        cluster.launcher = acting_as(UID)
        yield cluster
        cluster.launcher = acting_as(UID)
        cluster.close()


@pytest.mark.parametrize("directive", ["#SBATCH -J a", "#PBS -N a", "#BSUB -J a"])
def test_a_job_runs_as_its_user(ordinary, directive):
    ordinary.write("job.sh", f"{directive}\nid -u\n")
    assert ordinary.out("berth run job.sh") == f"{UID}\n"


@pytest.mark.parametrize("stranger", [UID + 1, 0])
def test_the_cluster_serves_only_its_owner(ordinary, stranger):
    ordinary.run("berth up")
    ordinary.launcher = acting_as(stranger)
    assert "BERTH_HOME" in ordinary.run("sbatch --wrap true", code=1).stderr
    ordinary.launcher = acting_as(UID)
    assert ordinary.jobs() == []
