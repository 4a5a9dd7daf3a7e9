"""Confinement on a kernel with only version 2 cgroups, under QEMU.

The guest starts the agent as systemd does: in one cgroup, with $BERTH_CGROUP naming another.
"""

import shutil

from gpus import stand_in_folder
from guest import boot, guest_root

SCRIPT = """
mount -t cgroup2 cgroup2 /sys/fs/cgroup
cd /sys/fs/cgroup; mkdir daemons jobs
echo "+memory +cpuset" >cgroup.subtree_control
echo 0 >daemons/cgroup.procs
sleep 600 & echo $! >jobs/cgroup.procs
cd /tmp
berth up; berth nodes | grep "not held"; berth down
export BERTH_CGROUP=/jobs LD_LIBRARY_PATH=/nvml NVML_STAND_IN=/tmp/cards
echo gpu GPU-a 1 81559 NVIDIA H100 >cards
berth up; berth nodes | grep -q "not held" || echo confined
berth run -- sh -c 'echo cpus $(nproc), locked $(ulimit -l), in $(cat /proc/$PPID/cgroup)'
berth run --mem 32M -- sh -c 'head -c 200000000 /dev/zero | sort'
berth run --gpu-share 6G -- sh -c 'grep -q $(cut -d: -f3 /proc/$$/cgroup) *.limits && echo own'
cat cards.limits; berth nodes | grep -o "by the driver"
echo answers GPU-a SetMemoryLimits_v1 4 >>cards
berth run --gpu-share 6G -- echo ran though refused; berth nodes | grep -o "by ending"
echo left: $(cd /sys/fs/cgroup/jobs; ls -d */)
"""


def test_cores_memory_locked_memory_and_gpu_memory(tmp_path):
    root = guest_root(tmp_path)
    shutil.copytree(stand_in_folder(), root / "nvml")
    console = boot(root, SCRIPT)
    for expected in [
        "jobs are not held to their cores or memory: ",
        "\nconfined\n",
        "cpus 1, locked unlimited, in 0::/jobs/supervisors\n",
        "ran out of memory: it reached 3",
        "own\nGPU-a /sys/fs/cgroup/jobs/berth-3-",
        " 6144 6144\nby the driver\n",
        "ran though refused\nby ending\n",
        "left: supervisors/\n",
    ]:
        assert expected in console, console
