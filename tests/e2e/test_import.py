"""berth site import, from a slurm.conf and from a running Slurm."""

import pytest
import tomllib
from harness import USER, dedent
from real_slurm import real_slurm, user_of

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
        "accounts": ["ml"],
        "allow": ["@ml", "@vision"],
    }
    assert site["queues"][0]["default_time"] == "30m"
    assert {"nvme": 1} in [nodes.get("resources") for nodes in site["nodes"]]
    assert site["scheduling"] == {"order": "priority", "half_life": "1209600s"}


@pytest.mark.parametrize("left", ["SLURM_ variables", "v100", "SlurmctldHost"])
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


FOUR_NODES = "NodeName=a[1-2],b[1-2] CPUs=8 RealMemory=64000 Gres=gpu:2\n"


def site_from(user, lines, nodes=FOUR_NODES):
    """Also saves it as site.toml."""
    user.write("slurm.conf", (nodes + lines).encode())
    text = user.out("berth site import slurm.conf")
    user.write("site.toml", text)
    return tomllib.loads(text)


@pytest.mark.parametrize(
    "nodes",
    [
        "a[1-2],\\\nb[1-2]",
        "a[1-2],\\\n    b[1-2]",
        "a[1-2],\\  # the old ones\r\n\tb[1-2]",
        "a[1-\\\n2],b[1-2]",
        '"a[1-2],b[1-2]"',
        " a[1-2], b[1-2]",
    ],
)
def test_a_queue_keeps_all_its_nodes_however_they_are_written(user, nodes):
    site = site_from(user, f"PartitionName=main Nodes={nodes} MaxTime=60\n")
    assert site["queues"] == [{"name": "main", "nodes": "a[1-2],b[1-2]", "max_time": "1h"}]


def test_a_queue_without_nodes_does_not_come_to_have_all(user):
    queues = "PartitionName=main Nodes=ALL\nPartitionName=old Nodes=c1\nPartitionName=bare\n"
    assert [queue["name"] for queue in site_from(user, queues)["queues"]] == ["main"]
    assert "queue old" in user.read("site.toml") and "queue bare" in user.read("site.toml")


@pytest.mark.parametrize(("favour", "points"), [("YES", -500), ("NO", 500)])
def test_the_weight_of_size_keeps_its_direction(user, favour, points):
    site = site_from(user, f"PriorityWeightJobSize=500\nPriorityFavorSmall={favour}\n")
    assert site["scheduling"] == {"fair_share": 0, "age": 0, "size": points}


@pytest.mark.parametrize(
    ("setting", "refused", "admitted"),
    [
        ("AllowAccounts=ml", "-A speech", "-A ml"),
        ("DenyAccounts=speech", "-A speech", "-A ml"),
        ("AllowQos=high", "", "--qos high"),
        ("DenyQos=high", "--qos high", ""),
        ("RootOnly=YES", "", "-p main"),
        ("State=DRAIN", "", "-p main"),
        ("State=INACTIVE", "", "-p main"),
    ],
)
def test_a_closed_partition_arrives_closed(host, setting, refused, admitted):
    queues = f"PartitionName=main Nodes=ALL\nPartitionName=own Nodes=ALL Default=YES {setting}\n"
    site_from(host, queues)
    host.run("berth up --site site.toml --emulate")
    host.alice.run(f"sbatch -H {refused} --wrap true", code=1)
    host.alice.run(f"sbatch -H {admitted} --wrap true")


def test_on_top_of_slurm_what_only_slurm_knows_is_left_to_it(user):
    site_from(user, "PartitionName=own Nodes=ALL State=DRAIN AllowAccounts=ml AllowQos=high\n")
    user.run("berth check --site site.toml -- true")
    assert "allowed-qos" in user.out("berth check --site site.toml --qos normal -- true", code=1)


def test_every_setting_with_a_counterpart_is_carried(user):
    user.write("gres.conf", "NodeName=a[1-2] Name=gpu Type=h100 File=/dev/nvidia[0-1]\n")
    site = site_from(
        user,
        dedent("""
            SelectTypeParameters=CR_Core_Memory
            TmpFS=/local
            Prolog=/etc/slurm/before
            Epilog=/etc/slurm/after
            RebootProgram=/usr/sbin/reboot
            PrologEpilogTimeout=90
            HealthCheckProgram=/usr/sbin/nhc
            HealthCheckInterval=300
            DefCpuPerGPU=4
            PartitionName=DEFAULT TRESBillingWeights="CPU=1,Mem=0.25G,GRES/gpu=8,GRES/gpu:h100=4"
            PartitionName=main Nodes=ALL DefMemPerGPU=16000 State=DOWN
        """),
        nodes="NodeName=a[1-2] Sockets=2 CoresPerSocket=8 ThreadsPerCore=2 Gres=gpu:2\n",
    )
    assert (site["cpu"], site["tmp"]) == ("core", "/local")
    assert site["nodes"] == [{"names": "a[1-2]", "cpus": 16, "gpus": {"model": "h100", "count": 2}}]
    assert site["queues"] == [
        {
            "name": "main",
            "default_cpus_per_gpu": 4,
            "default_memory_per_gpu": "16000M",
            "state": "down",
        }
    ]
    assert site["billing"] == {"cpu": 1, "gigabyte": 0.25, "gpu": 8, "models": {"h100": 12}}
    assert site["hooks"] == {
        "prolog": "/etc/slurm/before",
        "epilog": "/etc/slurm/after",
        "reboot": "/usr/sbin/reboot",
        "health_check": "/usr/sbin/nhc",
        "health_interval": "300s",
        "timeout": "90s",
    }


def test_a_site_with_hooks_that_are_not_here_can_be_rehearsed(user, imported):
    user.up(imported.stdout)
    assert user.finished(user.submit("true"))["state"] == "completed"


DATABASE = [
    "add qos brief MaxWall=30 MaxTRESPerJob=gres/gpu=1 MaxJobsPerUser=2 MaxSubmitJobsPerUser=9",
    "add account vision GrpJobs=3 GrpTRESMins=billing=6000 MaxTRESPerJob=cpu=8",
    f"add user {USER} account=vision",
    f"modify user {USER} set qos+=brief",
]


def test_the_limits_of_a_real_slurms_accounts_and_qos_are_carried(tmp_path):
    with real_slurm("--tuned", "--accounting") as slurm, user_of(slurm, tmp_path) as user:
        for line in DATABASE:
            slurm.run(f"sacctmgr -i {line}")
        imported = user.run("berth site import slurm -o site.toml")
        site = tomllib.loads(user.read("site.toml"))

        rules = {rule["name"]: rule for rule in site["rules"]}
        assert rules["qos-brief-each-user"]["max_running_jobs"] == 2
        assert rules["account-vision-each-account"]["max_running_jobs"] == 3
        assert [one.get("budget") for one in site["accounts"] if one["name"] == "vision"] == [100]
        assert "QOS brief: maxsubmitpu 9" in imported.stderr
        for options in ("--qos brief --time 1h", "--qos brief --gpus 2", "-A vision --cpus 9"):
            refusal = user.out(f"berth check --site site.toml {options} -- true", code=1)
            assert "imported from Slurm" in refusal
        user.run("berth check --site site.toml --qos brief -A vision --gpus 1 -- true")
