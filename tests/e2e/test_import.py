"""berth site import, from a slurm.conf."""

import pytest
import tomllib
from harness import dedent

CONF = """
    ClusterName=Lab
    SlurmctldHost=head   # the controller
    DefMemPerCPU=4000
    PriorityType=priority/multifactor
    PriorityDecayHalfLife=14-0
    Prolog=/etc/slurm/prolog.sh
    Include nodes.conf
    NodeSet=big Feature=hbm
    PartitionName=DEFAULT MaxTime=2-00:00:00 State=UP
    PartitionName=cpu Nodes=c[01-03] Default=YES DefaultTime=30
    partitionname=gpu Nodes=big,g3 MaxNodes=2 \\
        AllowGroups=ml,vision AllowAccounts=ml
"""
NODES = """
    NodeName=DEFAULT Sockets=2 CoresPerSocket=16 ThreadsPerCore=2 RealMemory=256000
    NodeName=c[01-03]
    NodeName=g[1-2] Gres=gpu:h100:8,nvme:1 Feature="hbm,ib" CPUs=112
    NodeName=g3 Gres=gpu:a100:2,gpu:v100:2
"""


@pytest.fixture
def imported(user):
    user.write("etc/nodes.conf", NODES)
    return user.run(f"berth site import {user.write('etc/slurm.conf', CONF)}")


def test_nodes_and_partitions_are_carried(imported):
    site = tomllib.loads(imported.stdout)
    assert [(nodes["names"], nodes["cpus"]) for nodes in site["nodes"]] == [
        ("c[01-03]", 64),
        ("g[1-2]", 112),
        ("g3", 64),
    ]
    assert site["nodes"][1]["gpus"] == {"model": "h100", "count": 8}
    assert site["queues"][1] == {
        "name": "gpu",
        "nodes": "g[1-3]",
        "max_time": "48h",
        "default_memory_per_cpu": "4000M",
        "allow": ["@ml", "@vision"],
    }
    assert site["queues"][0]["default_time"] == "30m"
    assert site["scheduling"] == {"order": "priority", "half_life": "1209600s"}


@pytest.mark.parametrize(
    "left", ["Prolog=/etc", "AllowAccounts=ml", "nvme", "v100", "SlurmctldHost"]
)
def test_the_rest_is_listed(imported, left):
    assert left in imported.stderr and left in imported.stdout


def test_the_result_checks_jobs(user, imported):
    user.write("site.toml", imported.stdout)
    user.run("berth check --site site.toml -q gpu --gpus v100:1 -- true")
    user.write("job", "#PBS -q gpu -l select=3:ngpus=2 -l place=scatter\nmpirun true\n")
    assert "max-nodes-gpu" in user.out("berth check --site site.toml job", code=1)


def test_a_file_from_windows_gives_the_same(user, imported):
    user.write("etc/slurm.conf", dedent(CONF).replace("\n", "\r\n").encode("utf-8-sig"))
    assert user.out("berth site import etc/slurm.conf") == imported.stdout


def test_mistakes(user):
    assert (
        "declares no node"
        in user.run(f"berth site import {user.write('x', 'hello')}", code=1).stderr
    )
    user.write("loop", "Include loop\n")
    assert "includes itself" in user.run("berth site import loop", code=1).stderr
    assert "there already" in user.run("berth site import loop -o x", code=1).stderr
