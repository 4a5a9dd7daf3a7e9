"""Which nodes a job gets, and what it is told of them."""

import platform

import pytest

SITE = """
[[nodes]]
names = "a[1-2]"
cpus = 8
gpus = { model = "a100", count = 2 }
features = ["ib"]

[[nodes]]
names = "h1"
cpus = 16
gpus = { model = "h100", count = 4 }
"""


@pytest.fixture
def site(user):
    return user.up(SITE)


@pytest.mark.parametrize(
    ("directive", "line", "expected"),
    [
        ("#SBATCH -N3 -n4", "echo $SLURM_JOB_NODELIST $SLURM_TASKS_PER_NODE", "a[1-2],h1 2,1(x2)"),
        ("#SBATCH -N2 -w h1,a2", "echo $SLURM_JOB_NODELIST", "h1,a2"),
        ("#SBATCH -N2 -x a1", "echo $SLURM_JOB_NODELIST", "a2,h1"),
        ("#SBATCH -N2 -C ib", "echo $SLURM_JOB_NODELIST", "a[1-2]"),
        ("#SBATCH --gres=gpu:h100:1", "echo $SLURM_JOB_NODELIST", "h1"),
        (f"#SBATCH -C '{platform.machine()}&h100'", "echo $SLURM_JOB_NODELIST", "h1"),
        ("#SBATCH -N2 -C ib --exclusive", "echo $SLURM_JOB_CPUS_PER_NODE", "8(x2)"),
        ("#PBS -l select=2:ncpus=2", "echo $(cat $PBS_NODEFILE)", "a1 a1"),
        ("#PBS -l select=2:ncpus=2 -l place=scatter", "echo $(cat $PBS_NODEFILE)", "a1 a2"),
        (
            "#PBS -l select=2:ncpus=8:mpiprocs=2:ngpus=2:gpu_model=a100+1:ngpus=4",
            "echo $(cat $PBS_NODEFILE)",
            "a1 a1 a2 a2 h1",
        ),
        ("#BSUB -n 5 -R span[ptile=2]", "echo $LSB_MCPU_HOSTS", "a1 2 a2 2 h1 1"),
        ("#BSUB -n 12 -R span[hosts=1]", "echo $LSB_MCPU_HOSTS", "h1 12"),
        ("#BSUB -n 10 -m 'a1 a2'", "echo $(uniq -c $LSB_DJOB_HOSTFILE)", "8 a1 2 a2"),
    ],
)
def test_placement_and_node_lists(site, directive, line, expected):
    assert site.out("berth run -", stdin=f"{directive}\n{line}\n") == expected + "\n"


def test_a_jobs_nodes_are_taken_together_and_given_back_together(site):
    site.run(["sbatch", "-w", "a1", "--exclusive", "--wrap", site.gate()])
    site.run("sbatch -N2 -C ib --gres=gpu:2 --wrap true")
    assert site.show(2)["allocation"] == []
    site.open_gate()
    assert site.finished(2)["state"] == "completed"
    assert {node["cpus_used"] for node in site.json("berth nodes --json")["nodes"]} == {0}


def test_an_architecture_that_no_node_has_is_refused(site):
    assert "no node feature 'sparc'" in site.run("sbatch -C sparc --wrap true", code=1).stderr
