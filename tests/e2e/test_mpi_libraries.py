"""Each MPI library's mpirun in each dialect, and its programs under srun, on separate hosts."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import ROOT
from hosts import Network

# Three ranks: two on the first node and one on the second.
DIRECTIVES = {
    "slurm": "#SBATCH -N2 -n3",
    "pbs": "#PBS -l select=1:ncpus=2:mpiprocs=2+1:ncpus=1 -l place=scatter -j oe",
    "lsf": "#BSUB -n 3 -R span[ptile=2]",
}
SUMS = ["0 of 3 on gpu1: 3", "1 of 3 on gpu1: 3", "2 of 3 on gpu2: 3"]
PMI2_LIBRARY = Path(f"/usr/lib/{os.uname().machine}-linux-gnu/libpmi2.so.0")

# With an argument, the last rank aborts.
PROGRAM = r"""
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>
int main(int argc, char** argv) {
    int rank, size, sum;
    char host[64];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc > 1 && rank == size - 1) return MPI_Abort(MPI_COMM_WORLD, 7);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    gethostname(host, sizeof host);
    printf("%d of %d on %s: %d\n", rank, size, host, sum);
    return MPI_Finalize();
}
"""


def installed(name):
    prefix = (ROOT / ".cache" / name).resolve()
    if not (prefix / "complete").exists():
        pytest.skip(f"{name} is not installed: scripts/setup mpi")
    if not all(folder.stat().st_mode & 1 for folder in prefix.parents):
        pytest.skip(f"other users cannot enter {prefix}")
    return prefix


class Library:
    """One MPI library, and the program as it is built for it."""

    def __init__(self, name, user):
        self.user = user
        self.program = user.work / name
        self.setup = ""
        if name == "openmpi4":
            if not shutil.which("mpicc"):
                pytest.skip("Open MPI is not installed: scripts/setup mpi")
            compiler = ["mpicc", "-xc", "-"]
        else:
            prefix = installed(name)
            # Intel's package has no headers, and its library has MPICH's binary interface.
            headers = installed("mpich") if name == "intel-mpi" else prefix
            compiler = ["gcc", "-xc", "-", f"-I{headers}/include", f"-L{prefix}/lib", "-lmpi"]
            compiler.append(f"-Wl,-rpath,{prefix}/lib")
            self.setup = f"export PATH={prefix}/bin:$PATH"
        if name == "intel-mpi":
            self.setup += f" I_MPI_ROOT={prefix} FI_PROVIDER_PATH={prefix}/lib"
            self.setup += f" LD_LIBRARY_PATH={prefix}/lib"
        if not self.program.exists():
            subprocess.run([*compiler, "-o", self.program], input=PROGRAM.encode(), check=True)

    def run(self, dialect, line, code=0):
        """Ranks spin while they wait, so the job has a short time limit."""
        text = f"#!/bin/bash\n{DIRECTIVES[dialect]}\n{self.setup}\n{line}\n"
        script = self.user.write("job.sh", text)
        printed = self.user.out(f"berth run --time 40s {script}", code=code)
        # Open MPI 5 sometimes complains that rank 0 has gone before its input could be closed.
        return sorted(line for line in printed.splitlines() if "iof_hnp.c" not in line)


@pytest.fixture(scope="module")
def alice():
    with Network() as network:
        head, *nodes = network.cluster('kill_grace = "1s"\n', nodes=2)
        if nodes[0].node("gpu1")["cpus"] < 2:
            pytest.skip("this needs two CPUs")
        yield head.alice


@pytest.mark.parametrize("dialect", DIRECTIVES)
@pytest.mark.parametrize("name", ["openmpi5", "mpich", "intel-mpi"])
def test_mpirun_fills_the_job(alice, name, dialect):
    """test_mpi.py does this for Open MPI 4."""
    library = Library(name, alice)
    assert library.run(dialect, f"mpirun {library.program}") == SUMS
    placed = library.run(dialect, "mpiexec sh -c 'test -d $TMPDIR && hostname'")
    assert placed == ["gpu1", "gpu1", "gpu2"]


@pytest.mark.parametrize("name", ["openmpi5", "mpich", "intel-mpi"])
def test_mpiexec_fills_a_job_without_directives(alice, name):
    job = alice.submit(f"{Library(name, alice).setup}; mpiexec hostname", f"--hold -o {name}.out")
    alice.run(f"berth change --nodes 2 {job}")
    alice.run(f"berth release {job}")
    alice.finished(job)
    assert sorted(alice.read(f"{name}.out").split()) == ["gpu1", "gpu2"]


def test_each_of_mpichs_ranks_keeps_its_own_nodes_variables(alice):
    nodes = Library("mpich", alice).run("pbs", "mpiexec printenv BERTH_NODE")
    assert nodes == ["gpu1", "gpu1", "gpu2"]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("openmpi4", ""),
        ("openmpi5", ""),
        ("openmpi5", "--mpi=pmi2"),
        *((name, option) for name in ("mpich", "intel-mpi") for option in ("", "--mpi=pmi2")),
        ("intel-mpi", "--mpi=pmix"),
    ],
)
def test_srun_joins_the_ranks(alice, name, option):
    library = Library(name, alice)
    assert library.run("slurm", f"srun {option} {library.program}") == SUMS


def test_srun_finds_the_program_behind_a_script(alice):
    library = Library("mpich", alice)
    wrapper = alice.write("wrapper.sh", f'app={library.program}\nexec "$app"\n')
    line = f"srun -m cyclic env A=1 bash {alice.work / wrapper}"
    cyclic = ["0 of 3 on gpu1: 3", "1 of 3 on gpu2: 3", "2 of 3 on gpu1: 3"]
    assert library.run("slurm", line) == cyclic


def test_slurms_own_pmi2_library_is_served(alice):
    if not PMI2_LIBRARY.exists():
        pytest.skip("libpmi2 is not installed: scripts/setup mpi")
    library = Library("intel-mpi", alice)
    line = f"I_MPI_PMI_LIBRARY={PMI2_LIBRARY} srun --mpi=pmi2 {library.program}"
    assert library.run("slurm", line) == SUMS


def test_one_ranks_abort_ends_the_step_with_its_code(alice):
    library = Library("mpich", alice)
    assert library.run("slurm", f"srun {library.program} abort 2>/dev/null", code=7) == []


def test_a_rank_that_never_starts_fails_the_others(alice):
    library = Library("mpich", alice)
    task = f"[ $SLURM_PROCID = 2 ] || exec {library.program}"
    said = library.run("slurm", f"srun --mpi=pmi2 sh -c '{task}' 2>&1", code=1)
    assert any("the others wait for it to join them in MPI" in line for line in said)


@pytest.mark.parametrize("name", ["openmpi5", "mpich", "intel-mpi"])
def test_a_user_can_rehearse_it_on_emulated_nodes(network, name):
    """Emulation too has a host of its own here, since MPI listens on every interface."""
    user = network.add("login").alice
    if user.run("unshare --map-current-user --uts true", code=None).returncode != 0:
        pytest.skip("this kernel gives users no namespaces")
    user.up('kill_grace = "1s"\n[[nodes]]\nnames = "gpu[1-2]"\ncpus = 4\n', emulate=True)
    library = Library(name, user)
    assert library.run("pbs", f"mpirun {library.program}") == SUMS
