"""A cluster with something of every kind in its state, and the questions to ask about it."""

import re
import shutil

from harness import wait_for
from web import Server, load

SITE = """\
name = "lab"
kill_grace = "1s"

[[nodes]]
names = "n[1-3]"
cpus = 16
memory = "64G"
features = ["nvlink"]
gpus = { model = "a100", count = 2, memory = "80G" }

[[queues]]
name = "main"
default = true

[[queues]]
name = "short"
max_time = "1h"

[[accounts]]
name = "past"
budget = 5000

[[accounts]]
name = "present"

[[qos]]
name = "low"
priority = -100

[billing]
gpu = 3600
cpu = 360

[[rules]]
name = "long-job"
max_time = "2d"
action = "hold"

[[storage]]
name = "scratch"
path = "{home}/scratch"
quota = "1G"
"""

USAGE = "berth usage --json --by user,account,queue,model"

# Each job that is left pending adds its id, and a variable from its submission, to the file `runs`.
RECORD = 'echo "$BERTH_JOB_ID $KEPT" >>"$RUNS"'


class Workload:
    """Fills a cluster. `finished`, `running` and `pending` map a job's name to its id."""

    def __init__(self, lab):
        self.lab = lab.up(SITE)
        self.finished, self.running, self.pending = {}, {}, {}
        self.sacct_fields = ",".join(lab.out("sacct --helpformat").split())  # the release's
        lab.run("berth drain n3 --reason 'new driver'")
        lab.run("berth reserve course --nodes n3 --accounts present --from +9h --for 1h -r exam")
        self.token = lab.out("berth token --for 30d --label grafana").strip()
        self.revoked_token = lab.out("berth token").strip()
        lab.run(f"berth token --revoke {self.revoked_token}")

        self._add_history()
        self._add_running_jobs()
        self._add_pending_jobs()

    def _submit(self, name, dialect, options, line):
        words = {"slurm": "sbatch -J", "pbs": "qsub -V -N", "lsf": "bsub -J"}[dialect]
        env = {"KEPT": "kept", "RUNS": str(self.lab.work / "runs")}
        reply = self.lab.out(f"{words} {name} {options}", stdin=f"#!/bin/sh\n{line}\n", env=env)
        return int(re.search(r"\d+", reply)[0])

    def _add_history(self):
        lab = self.lab
        work = f"{load(80, 2048)}; echo result; {lab.gate('sampled')}"
        for name, dialect, options, line in [
            ("completed", "slurm", "-A past -t10 -G1 --mem=1G --comment=why", work),
            ("failed", "pbs", "-A past -l walltime=600 -l select=1:ncpus=2:ngpus=1", "exit 3"),
            ("killed", "lsf", "-P past -W 10 -q short -n 2", "kill -9 $$"),
            ("timed_out", "pbs", "-A past -l walltime=1", lab.gate()),
            ("cancelled", "slurm", "-A past -t10 -H", "true"),
            ("array", "slurm", "-A past -t10 -a 1-3", "exit $SLURM_ARRAY_TASK_ID"),
        ]:
            self.finished[name] = self._submit(name, dialect, options, line)
        lab.run(f"scancel {self.finished['cancelled']}")

        # A job's samples are stored only if there are several.
        with Server(lab, "--no-link") as web:
            route = f"jobs/{self.finished['completed']}/history"
            wait_for(lambda: len(web.api(route, token=self.token)["samples"]) > 1, "two samples")
        lab.wait_until(self.finished["completed"], lambda shown: shown["gpu_busy_percent"])
        lab.open_gate("sampled")
        lab.drain()
        shutil.rmtree(lab.home / "load")

    def _add_running_jobs(self):
        lab = self.lab
        line = f"echo started; {lab.gate()}"
        self.running = {
            "wide": self._submit("wide", "slurm", "-A present -t60 -N2 --gpus-per-node=2", line),
            # One task runs and two wait for it.
            "throttled": self._submit(
                "throttled", "slurm", "-A present -t60 -a 1-3%1", f"{line}; {RECORD}"
            ),
        }
        for job in (self.running["wide"], f"{self.running['throttled']}_1"):
            lab.wait_until(job, lambda shown: shown["peak_memory_mib"] is not None)
            wait_for(lambda job=job: lab.out(f"berth logs {job}") == "started\n", "the output")

    def _add_pending_jobs(self):
        wide = self.running["wide"]
        for name, dialect, options in [
            ("waiting", "slurm", "-A present -t30 -G2 -c4 --mem=8G -q low -C nvlink"),
            ("held", "pbs", "-h -A present -l walltime=600 -l select=2:ncpus=2"),
            ("dependent", "lsf", f"-P present -W 10 -w done({wide})"),
            ("sweep", "slurm", "-A present -t10 -G1 -a 2-6:2"),
            ("unapproved", "slurm", "-A present -t 3-0"),
            ("deferred", "slurm", "-A present -t10 --begin=now+5hours"),
        ]:
            self.pending[name] = self._submit(name, dialect, options, RECORD)

    def json_questions(self):
        jobs = [*self.finished.values(), *self.running.values(), *self.pending.values()]
        return [
            *(f"berth {command} --json {job}" for command in ("show", "why") for job in jobs),
            "berth queue --json --all",
            "berth nodes --json",
            "berth reservations --json",
            "berth token --json --list",
            USAGE,
            "berth approve --json",
        ]

    def history_questions(self):
        """Drop-in commands whose output is the same whenever they are run."""
        jobs = list(map(str, self.finished.values()))
        return [
            f"sacct -j {','.join(jobs)}",
            f"sacct -j {','.join(jobs)} -P -o {self.sacct_fields}",
            *(f"scontrol show job {job}" for job in jobs),
            f"qstat -x -f {' '.join(jobs[:-1])}",
            f"bjobs -l {' '.join(jobs)}",
            f"berth logs {self.finished['completed']}",
            "squeue -r -o '%i %j %T %r %P %a %q %l %D %C %m %b %E %f %N %V %Z'",
            "sinfo",
            "sinfo -R",
            "scontrol show node",
            "scontrol show partition",
            "scontrol show reservation",
            "sacctmgr -P show assoc",
            "sacctmgr -P show qos",
            "pbsnodes -a",
            "qstat -Q",
            "qselect",
            "bjobs -a -w",
            "bqueues",
            "bhosts",
            "lsid",
        ]

    def queue_questions(self):
        """Drop-in commands whose output has clocks or CPU loads, which change by themselves."""
        return [
            "squeue",
            "sacct -X",
            "scontrol show job",
            "nodestat",
            "qstat -t",
            "qstat -a -n",
            f"qstat -f {self.pending['held']}",
            f"bjobs -l {self.pending['dependent']}",
        ]
