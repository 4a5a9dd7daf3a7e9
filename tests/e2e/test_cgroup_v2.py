"""Confinement on a kernel with only version 2 cgroups, under QEMU.

The guest starts the agent as systemd does: in one cgroup, with $BERTH_CGROUP naming another.
"""

from guest import boot, guest_root

SCRIPT = """
mount -t cgroup2 cgroup2 /sys/fs/cgroup
cd /sys/fs/cgroup; mkdir daemons jobs
echo "+memory +cpuset" >cgroup.subtree_control
echo 0 >daemons/cgroup.procs
sleep 600 & echo $! >jobs/cgroup.procs
cd /tmp
berth up; berth nodes | grep "not held"; berth down
export BERTH_CGROUP=/jobs
berth up; berth nodes | grep -q "not held" || echo confined
berth run -- sh -c 'echo cpus $(nproc), locked $(ulimit -l), in $(cat /proc/$PPID/cgroup)'
berth run --mem 32M -- sh -c 'head -c 200000000 /dev/zero | sort'
echo left: $(cd /sys/fs/cgroup/jobs; ls -d */)
"""


def test_cores_memory_and_locked_memory(tmp_path):
    console = boot(guest_root(tmp_path), SCRIPT)
    for expected in [
        "jobs are not held to their cores or memory: ",
        "\nconfined\n",
        "cpus 1, locked unlimited, in 0::/jobs/supervisors\n",
        "ran out of memory: it reached 3",
        "left: supervisors/\n",
    ]:
        assert expected in console, console
