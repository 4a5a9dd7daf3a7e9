"""A cluster on real NFSv4, inside one guest.

The guest's own kernel serves /srv/shared. Each host is a set of namespaces, and so an NFS client
with a lease of its own. Two networks let a host lose the storage and keep the cluster:

    bridge "cluster", 10.1.0.0/24:   every host
    bridge "storage", 10.2.0.0/24:   the NFS server, and the hosts that mount it at /shared
"""

import itertools
import shlex
from typing import NamedTuple

from machine import CPUS, wait_for

LEASE = 10  # the shortest that nfsd allows
FOLDER = "/shared/berth"
FOLDER_ON_SERVER = "/srv/shared/berth"
NAMES = ["guest", "head", "head2", "login", "gpu1", "spare"]
HOSTS_FILE = "127.0.0.1 localhost\n" + "".join(
    f"10.1.0.{number} {name}\n" for number, name in enumerate(NAMES, 1)
)

SET_UP_SERVER = f"""
tar -xf /dev/vda -C /root
dpkg --install /root/berth.deb
systemctl stop 'systemd-udevd*'  # it would start programs for every link and mount
useradd --no-log-init --create-home alice
mkdir -p /shared /srv/shared /srv/squashed /etc/nfs.conf.d
for bridge in cluster:1 storage:2; do
  ip link add ${{bridge%:*}} up type bridge
  ip address add 10.${{bridge#*:}}.0.1/24 dev ${{bridge%:*}}
done
printf '[nfsd]\\ngrace-time={LEASE}\\nlease-time={LEASE}\\n' >/etc/nfs.conf.d/quick.conf
echo '/srv/shared 10.2.0.0/24(rw,no_root_squash,no_subtree_check)' >/etc/exports
echo '/srv/squashed 10.2.0.0/24(rw,root_squash,no_subtree_check)' >>/etc/exports
systemctl restart nfs-server.service
"""

# A /run of its own hides systemd from the host, so berth starts its daemons itself.
SET_UP_HOST = """
hostname $1; ip link set lo up
mount -t tmpfs -o mode=755 tmpfs /run
mount -t tmpfs -o mode=755 tmpfs /var/lib
echo $$ >/root/$1.holder; exec sleep infinity
"""

# A job that runs throughout, and then one command after another until the file `stop` appears.
WORKLOAD = """
submit() {
  id=$(berth submit --name $load-$1 $2 -- sh -c "echo $load-$1 >>runs; $3" 2>>errors) || exit
}
submit long '' 'until [ -e stop ]; do sleep 2; done'; echo $load-long $id completed >>acknowledged
n=0
until [ -e stop ]; do
  n=$((n + 1)); submit $n; echo $load-$n $id completed >>acknowledged
  n=$((n + 1)); submit $n --hold; berth cancel $id >>errors 2>&1 || exit
  echo $load-$n $id cancelled >>acknowledged
  sleep 2
done
touch finished
"""

INTEGRITY_CHECK = f"""
rm -rf /root/copy; cp -r {FOLDER_ON_SERVER}/state /root/copy
python3 -c 'import sqlite3
print(*sqlite3.connect("/root/copy/berth.db").execute("PRAGMA integrity_check").fetchone())'
"""


class Stamp(NamedTuple):
    """/proc/uptime, in seconds."""

    uptime: float
    idle: float  # of all the CPUs together


class Failover(NamedTuple):
    lease_ended: float  # seconds after the fault; 0 if no lease had to end
    served: float  # seconds after that, when the submission was acknowledged
    busy: float  # the share of the guest's CPUs that was in use meanwhile


class Host:
    def __init__(self, guest, name):
        self.guest = guest
        self.name = name
        self.number = NAMES.index(name) + 1
        guest.run(f"setsid unshare -n -u -m sh -ec {shlex.quote(SET_UP_HOST)} sh {name} >&- 2>&- &")
        guest.wait_until(f"test -s /root/{name}.holder")
        self.holder = int(guest.out(f"cat /root/{name}.holder"))
        self.plug("cluster", f"10.1.0.{self.number}")

    def plug(self, bridge, address):
        peer = f"peer name {bridge} netns {self.holder}"
        self.guest.run(f"ip link add {self.name}-{bridge} master {bridge} up type veth {peer}")
        self.run(f"ip address add {address}/24 dev {bridge}; ip link set {bridge} up")

    def with_storage(self):
        self.plug("storage", f"10.2.0.{self.number}")
        self.mount()
        return self

    def mount(self, options="vers=4.2", export="/srv/shared"):
        self.run(f"umount -q /shared || true; mount -t nfs -o {options} 10.2.0.1:{export} /shared")

    def line(self, line, user="root"):
        """A line of the guest's shell that runs `line` on this host."""
        become = f"setpriv --reuid={user} --regid={user} --init-groups"
        return f"nsenter -t{self.holder} -n -u -m {become} sh -ec {shlex.quote(line)}"

    def run(self, line, code=0, user="root"):
        return self.guest.out(self.line(line, user), code)

    def cutting(self, *bridges):
        """A line after which packets vanish, and neither end is told."""
        return "; ".join(f"ip link set {self.name}-{bridge} nomaster" for bridge in bridges)

    def heal(self):
        for bridge in ("storage", "cluster"):
            self.guest.run(f"ip link set {self.name}-{bridge} master {bridge}")

    def signalling(self, signal):
        """A line that signals every process on this host."""
        processes = f"pgrep --ns {self.holder} --nslist net | grep -vx {self.holder}"
        return f"kill -{signal} $({processes}) || true"

    def dying(self):
        """A line after which this host seems to the others to have lost power."""
        return f"{self.cutting('storage', 'cluster')}; {self.signalling('KILL')}"

    def revive(self):
        # A process that was killed in the middle of a write ends only when the server answers.
        self.heal()
        self.guest.wait_until(f"! pgrep --ns {self.holder} --nslist net berthd")
        self.run("berth up")

    def log(self):
        return self.run("cat /var/lib/berth/log/controller.log")


class Cluster:
    """Two controllers that run no jobs, a login node and a compute node."""

    def __init__(self, guest):
        self.guest = guest
        self.heads = [Host(guest, name).with_storage() for name in ("head", "head2")]
        self.login = Host(guest, "login")

        head, head2 = self.heads
        head.run(f"touch /shared/grace-is-over; berth init --login --shared {FOLDER}")
        head2.run(f"berth standby {FOLDER}")
        self.login.run(head.run("berth invite --login"))
        Host(guest, "gpu1").run(head.run("berth invite"))

    def ask(self, command):
        return self.guest.json(self.login.line(f"{command} --json 2>/dev/null", "alice"))

    def epoch(self):
        return self.ask("berth nodes")["epoch"]

    def roles(self):
        """Waits until all is well, and returns the leader and the standby."""

        def settled_roles():
            state = self.ask("berth nodes")
            by_state = {each["state"]: each["name"] for each in state["controllers"]}
            if set(by_state) != {"leading", "ready"}:
                return None
            return sorted(self.heads, key=lambda host: host.name != by_state["leading"])

        return wait_for(settled_roles, "a leader and a ready standby")

    def time_failover(self, fault, lease_of=None):
        """Runs the line `fault`, and then a submission. `lease_of` is a host that it cuts off."""
        stamp = "read -r now </proc/uptime; echo $now"
        submission = self.login.line("cd /tmp; berth submit -- true >/dev/null 2>&1", "alice")
        client = "/dev/null"
        if lease_of:
            address = f'^address: "10.2.0.{lease_of.number}:'
            client = self.guest.out(f"grep -l '{address}' /proc/fs/nfsd/clients/*/info")
        expiry = f"while grep -qs '^status: confirmed' {client}; do sleep 0.2; done"

        script = f"{fault}; {stamp}; ({submission}; {stamp}) >/root/served & {expiry}; {stamp}"
        output = self.guest.out(f"{script}; wait $!; cat /root/served")
        start, expired, served = (
            Stamp(*map(float, line.split())) for line in output.splitlines()[-3:]
        )
        since = expired if lease_of else start
        seconds = served.uptime - since.uptime
        busy = 1 - (served.idle - since.idle) / (CPUS * seconds)
        return Failover(lease_ended=since.uptime - start.uptime, served=seconds, busy=busy)


class Workload:
    """As in tests/e2e/test_standby.py: every command must succeed, and every job run once."""

    numbers = itertools.count()

    def __init__(self, cluster):
        self.cluster = cluster
        self.guest = cluster.guest
        self.name = f"load{next(self.numbers)}"
        self.folder = f"/home/alice/{self.name}"

    def __enter__(self):
        script = f"mkdir {self.folder}; cd {self.folder}; load={self.name}; {WORKLOAD}"
        self.guest.run(f"setsid {self.cluster.login.line(script, 'alice')} >/dev/null 2>&1 &")
        self.guest.wait_until(f"grep -q long {self.folder}/runs")
        self.wait_for_progress()
        return self

    def __exit__(self, failure, *_):
        if failure is None:
            self.wait_for_progress()
        self.guest.run(f"touch {self.folder}/stop")
        if failure is None:
            self.check()

    def lines(self, name):
        return self.guest.out(f"cat {self.folder}/{name}").splitlines()

    def wait_for_progress(self):
        enough = len(self.lines("acknowledged")) + 2
        self.guest.run(
            f"until [ $(wc -l <{self.folder}/acknowledged) -ge {enough} ]; do sleep 2; done"
        )

    def check(self):
        self.guest.wait_until(f"test -e {self.folder}/finished")
        wait_for(lambda: not self.cluster.ask("berth queue")["jobs"], "an empty queue")

        acknowledged = sorted(line.split() for line in self.lines("acknowledged"))
        jobs = self.cluster.ask("berth queue --all")["jobs"]
        ours = [job for job in jobs if job["name"].startswith(f"{self.name}-")]
        assert sorted([job["name"], str(job["id"]), job["state"]] for job in ours) == acknowledged
        should_have_run = [name for name, _, state in acknowledged if state == "completed"]
        assert sorted(self.lines("runs")) == should_have_run
