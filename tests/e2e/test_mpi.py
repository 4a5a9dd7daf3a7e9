"""Open MPI and PMIx, on separate hosts and on emulated nodes. No host has an sshd."""

import shutil
import subprocess

import pytest
from harness import ROOT, is_alive, variables, wait_for
from hosts import address_of

EMULATED = """
kill_grace = "1s"

[[nodes]]
names = "gpu[1-2]"
cpus = 4
"""

# Three ranks: two on the first node and one on the second.
DIRECTIVES = {
    "slurm": "#SBATCH -N2 -n3",
    "pbs": "#PBS -l select=1:ncpus=2:mpiprocs=2+1:ncpus=1 -l place=scatter -j oe",
    "lsf": "#BSUB -n 3 -R span[ptile=2]",
}
SUMS = [f"rank {rank} of 3 on gpu{node}: sum 3" for rank, node in enumerate([1, 1, 2])]

ABORT = """
#include <mpi.h>
int main() {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 2) MPI_Abort(MPI_COMM_WORLD, 7);
    return MPI_Barrier(MPI_COMM_WORLD);
}
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    if not shutil.which("mpicc"):
        pytest.skip("Open MPI is not installed: scripts/setup system")
    folder = tmp_path_factory.mktemp("mpi")
    subprocess.run(["mpicc", ROOT / "examples/allreduce.c", "-o", folder / "allreduce"], check=True)
    subprocess.run(["mpicc", "-xc", "-", "-o", folder / "abort"], input=ABORT.encode(), check=True)
    return folder


@pytest.fixture(params=["hosts", "emulated"])
def alice(request, network, programs):
    """Emulation too has a host of its own here, since Open MPI listens on every interface."""
    for program in programs.iterdir():
        shutil.copy(program, network.folder / "work")
    if request.param == "emulated":
        return network.add("login").alice.up(EMULATED, emulate=True)
    head, *nodes = network.cluster('kill_grace = "1s"\n', nodes=2)
    if nodes[0].node("gpu1")["cpus"] < 2:
        pytest.skip("this needs two CPUs")
    return head.alice


def script(user, dialect, lines):
    return user.write("job.sh", f"#!/bin/bash\n{DIRECTIVES[dialect]}\ncd {user.work}\n{lines}\n")


def process_names(user):
    return [host.name_of(pid) for host in user.network.hosts for pid in host.processes()]


def output_of(user, dialect, lines, code=0):
    printed = user.out(f"berth run {script(user, dialect, lines)}", code=code).splitlines()
    # mpirun races with its own child, and says so when it loses.
    return sorted(line for line in printed if "plm:rsh: Warning: setpgid" not in line)


@pytest.mark.parametrize("dialect", DIRECTIVES)
def test_mpirun_puts_the_right_ranks_on_the_right_nodes(alice, dialect):
    assert output_of(alice, dialect, "mpirun ./allreduce") == SUMS
    hosts = {"slurm": "BERTH_HOSTFILE", "pbs": "PBS_NODEFILE", "lsf": "LSB_DJOB_HOSTFILE"}[dialect]
    line = f"VAR='a  $b' mpirun -hostfile ${hosts} -map-by ppr:1:node -x VAR "
    line += """sh -c 'echo $OMPI_COMM_WORLD_RANK $BERTH_NODE $(id -un) "$VAR"; test -d $TMPDIR'"""
    assert output_of(alice, dialect, line) == ["0 gpu1 alice a  $b", "1 gpu2 alice a  $b"]


@pytest.mark.parametrize("dialect", DIRECTIVES)
def test_ranks_are_inside_the_job_and_a_cancellation_leaves_none(alice, dialect):
    rank = "trap '' INT TERM; cat /proc/self/cgroup >cgroup.$$; echo $$ >>pids; exec sleep 600"
    alice.run(f"berth submit {script(alice, dialect, 'mpirun sh ' + alice.write('rank.sh', rank))}")
    pids = wait_for(lambda: len(found := alice.wait_for_text("pids").split()) == 3 and found)
    if alice.node("gpu1")["confines"]["memory"]:
        assert all("/berth-1-" in alice.read(f"cgroup.{pid}") for pid in pids)
    alice.run("berth cancel 1")
    assert alice.finished(1)["state"] == "cancelled"
    assert not any(map(is_alive, pids))
    assert not set(process_names(alice)) & {"mpirun", "orted", "sleep"}


def test_srun_through_pmix(alice):
    assert output_of(alice, "slurm", "srun --mpi=pmix ./allreduce") == SUMS
    on_demand = "OMPI_MCA_pmix_base_collect_data=0 srun --mpi=pmix_v4 ./allreduce"
    assert output_of(alice, "slurm", on_demand) == SUMS
    output_of(alice, "slurm", "srun --mpi=pmix ./abort", code=7)
    loaded = "srun sh -c 'cat /proc/$PPID/comm; env | grep -c ^PMIX_; true' | sort -u"
    assert output_of(alice, "slurm", loaded) == ["0", "berth-step"]


def test_pmix_goes_on_after_its_client_was_away(alice):
    program = f"echo >>up; {alice.gate()}; exec ./allreduce"
    first = alice.start(["srun", "-N2", "-n3", "--mpi=pmix", "sh", "-c", program])
    alice.wait_for_text("up", "\n\n\n")
    first.kill()
    first.wait()
    alice.open_gate()
    wait_for(lambda: process_names(alice).count("allreduce") == 3)
    assert sorted(alice.out("berth attach").splitlines()) == SUMS


def test_mpirun_under_salloc(alice):
    assert sorted(alice.out("salloc -N2 -n3 mpirun ./allreduce").splitlines()) == SUMS


def test_every_task_is_told_one_reachable_address_and_port(alice):
    line = "srun sh -c 'echo $BERTH_HEAD_ADDR:$BERTH_HEAD_PORT $MASTER_ADDR:$MASTER_PORT' | sort -u"
    ((head, master),) = map(str.split, output_of(alice, "slurm", line))
    assert head == master
    assert head.split(":")[0] == ("127.0.0.1" if alice.name == "login" else address_of("gpu1"))


def test_the_head_port_was_free_and_is_no_other_jobs(host):
    user = host.alice.up(EMULATED, emulate=True)
    squat = "import socket; s = socket.create_server(('', 20001)); print(flush=True); input()"
    squatter = user.start(["python3", "-c", squat], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    squatter.stdout.readline()
    user.submit(f"echo $BERTH_HEAD_PORT >port.$BERTH_ARRAY_INDEX; {user.gate()}", "--array 1-4")
    other = host.bob.up(EMULATED, emulate=True)  # a second cluster, with the same job ids
    other.submit(f"echo $BERTH_HEAD_PORT >port.$BERTH_ARRAY_INDEX; {user.gate()}", "--array 5-8")
    ports = {int(user.wait_for_text(f"port.{index}")) for index in range(1, 9)}
    squatter.communicate(b"\n")
    assert len(ports) == 8 and 20001 not in ports


def test_the_users_own_master_port_stays_and_a_parent_jobs_does_not(lab):
    own = variables(lab.out("berth run -- env", env={"MASTER_PORT": "1234"}))
    assert (own["MASTER_ADDR"], own["MASTER_PORT"]) == ("127.0.0.1", "1234")
    child = variables(lab.out("berth run -", stdin="#BSUB -n 1\nberth run -- env\n"))
    assert child["MASTER_PORT"] == child["BERTH_HEAD_PORT"]
    assert "OMPI_MCA_plm_rsh_agent" not in child
