"""One story, told to a Slurm with accounting and to berth, and then the same questions to both."""

import difflib
import re

from harness import HOST, USER, variables, wait_for
from real_slurm import PAIR, real_slurm

SITE = f"""
name = "sandbox"
kill_grace = "5s"
{PAIR}
[[queues]]
name = "main"
default_memory_per_cpu = "1000M"
"""

STORY = [
    "sbatch -J run -t 90 -c4 --mem=8G --gres=gpu:1 --comment=hi --wrap 'env; sleep 300'",
    "sbatch -J fails --wrap 'exit 3'",
    "sbatch -J killed --wrap 'kill -9 $$'",
    # Without exec, Slurm's signal may reach sleep first, and the shell then exits with a code.
    "sbatch -J cancelled --wrap 'echo; exec sleep 300'",
    "sbatch -J sweep -H -a 1-9%2 -d afterok:1 --mail-type=END,FAIL --wrap true",
    "sbatch -J never -d afterok:2 -t 1-2 -x n2 --wrap true",
    "sbatch -J later -b 2099-01-01 -N2 --ntasks-per-node=2 --mem=1G --wrap true",
]

SQUEUE_FIELDS = (
    "Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes Dependency Feature ArrayJobID"
    " GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads Comment ArrayTaskID"
    " TimeLimit MinMemory ReqNodes NodeList Command Contiguous QOS Partition Reason StateCompact"
    " State UserName UserID Reservation WCKey Licenses CoreSpec Nice SCT WorkDir tres-alloc"
    " tres-per-node NumTasks exit_code RestartCnt Cluster"
)
SACCT_FIELDS = (
    "JobID,JobIDRaw,JobName,User,Group,UID,ReqMem,AllocCPUS,ReqCPUS,NCPUS,NNodes,NTasks,Timelimit,"
    "TimelimitRaw,State,ExitCode,Submit,Start,End,ReqTRES,AllocTRES,NodeList,QOS,Cluster,WorkDir,"
    "DerivedExitCode,Partition,Account,AllocNodes,ReqNodes"
)

SAME = [
    "squeue -S i",
    "squeue -S i -l",
    "squeue -S-i -t all -o '%i %j %t %T %r %E %l %m %x'",
    "squeue -S i -t all --noconvert -O " + ",".join(f"{name}:;" for name in SQUEUE_FIELDS.split()),
    "squeue -h -r -j 5 -o %i",
    "squeue -h -w n1 -o %i",
    "squeue -h -n run,later -S j -o %j",
    "squeue --start -j 7",
    "squeue -h -j 1 -o '%T %B'",
    "sinfo",
    "sinfo -s",
    "sinfo -l",
    "sinfo -N",
    "sinfo -R",
    "sinfo -t idle -p main",
    "sinfo -aho %F/%C",
    "sinfo -o '%P %a %l %D %T %N %c %m %G %f %E %A %R %L'",
    "sinfo -ahNO nodelist:10,gres:20,gresused:30,statelong,allocmem,cpusstate",
    "sacct -j 1,2,3,4",
    "sacct -b -j 2 -j 4",
    f"sacct -j 1,2,3,4 -o {SACCT_FIELDS}",
    f"sacct -P -j 1,2,3,4 -o {SACCT_FIELDS}",
    "sacct -p -n --delimiter ; --units G -j 1 -X -o ReqMem,ReqTRES",
    "sacct -X --noheader --format=jobid,state%20,jobname%-3 --job 2,4",
    "sacct -X -s R -o jobid",
    "sacct -X -s F -S now-1hour -E now -o jobid",
    "sacct -X --name fails --clusters all -P -o JobIdRaw,State",
    "sacct -j 999",
    "sacct -o bogus",
    "sstat -j 1.batch -o JobID",
    "sstat -j 2 -o JobID",
    "sacctmgr show qos format=name,priority,maxwall",
    "sacctmgr -nP show cluster format=cluster",
    "scontrol show job 1",
    "scontrol show job 2",
    "scontrol show job 5",
    "scontrol -o show job 6",
    "scontrol show job 999",
    "scontrol show node x",
    "scontrol show partition x",
    "scontrol show hostnames a[01-03,7],b",
    "scontrol show hostnames",
    "scontrol show hostlist a1,a2,a3,b",
    "scontrol show bogus",
    "scontrol bogus",
    "scontrol hold 999",
    "scontrol hold 2",
    "scontrol requeue 6",
    "scontrol suspend 6",
    "scontrol resume 1",
    "scontrol update jobid=999 timelimit=5",
    "scontrol update jobid=1 partition=main",
    "scontrol update jobid=6 bogus=1",
    "sbatch --test-only -n2 --wrap true",
    "sbatch --test-only --gres=gpu:3 --wrap true",
    "scontrol update jobid=6 JobName=renamed TimeLimit=30 Comment=why Dependency=afterany:1",
    "scontrol update jobid=5 ArrayTaskThrottle=3",
    "scontrol hold 7",
    "scancel 5_[4-5]",
    "scontrol update jobid=1 TimeLimit-=30",
    "squeue -S i -o '%i %j %T %l %k %E'",
    "scontrol update nodename=n2 state=drain reason=fan",
    "sinfo -S t -o '%t %N %E' -n n2",
    "scontrol suspend 1",
    "squeue -j 1 -o '%T %t %N'",
    "scontrol resume 1",
    "squeue -j 1 -o '%T %t %N'",
]

# docs/reference/compatibility.md lists these too.
DIFFERENT = {
    "scontrol show node n1": "berth knows no load, sockets, boot time or power of a node",
    "scontrol show partition": "the default memory is the queue's, and not the cluster's",
    "scontrol show config": "only the keys that mean something here",
    "sacct -X -P -o JobID,State": "Slurm leaves out jobs that are not yet eligible",
    "sacct -j 2 -P -o JobID,MaxVMSize,UserCPU,SystemCPU": "not measured, and so left blank",
    "sacct -P --delimiter , -j 1 -o ReqTRES": "a delimiter inside a value is escaped",
    "sstat -j 1 -o JobID": "a job is measured as a whole, so its line is always shown",
    "sacctmgr show account": "the accounts are the site file's, which has no root account",
    "sbatch -H -d afterok:999 --wrap true": "Slurm would run a job that waits for an unknown one",
}

MASKS = [
    (r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", "YYYY-MM-DDTHH:MM:SS"),
    (r"(?m)^\w{3} \w{3} \d\d \d\d:\d\d:\d\d \d{4}$", "DATE"),
    (r" [01]:\d\d ", " M:SS "),
    (r"RunTime=\S+|AllocNode:Sid=\S+|Priority=[1-9]\d*|Scheduler=\w+", "VARIES"),
    (r"slurm-5_\d+", "slurm-5_INDEX"),  # of waiting tasks: the first's, or Slurm's 4294967294
    (rf"\b{HOST}\b", "HOST"),
]


def tell(cluster):
    for line in STORY:
        cluster.run(line.replace("sbatch", f"sbatch -A {USER}"))
    cluster.wait_for_text("slurm-4.out")
    cluster.run("scancel 4")
    states = "1 RUNNING 2 FAILED 3 FAILED 4 CANCELLED+"
    wait_for(lambda: cluster.out("sacct -nX -j 1,2,3,4 -o jobid,state").split() == states.split())
    wait_for(lambda: "RUNNING" not in cluster.out("sacct -j 2,3,4"))
    wait_for(lambda: "Never" in cluster.out("squeue -j 6") and not cluster.out("squeue -h -t CG"))


def answer(cluster, command):
    done = cluster.run(command, code=None)
    # berth's own diagnosis follows Slurm's words.
    errors = re.sub(r"(?s)\w+: error: [^\n]*\n    fix: .*", "", done.stderr)
    text = f"{done.stdout}-- stderr\n{errors}-- exit {done.returncode}\n"
    text = re.sub(rf"{cluster.work} *| *{str(cluster.work)[:19]}\S*", "DIR", text)
    for pattern, mask in MASKS:
        text = re.sub(pattern, mask, text)
    return text.splitlines()


def environment(cluster):
    found = variables(cluster.wait_for_text("slurm-1.out", "SLURM_JOB_ID"))
    by_nature = ("SLURM_CONF", "SLURM_WORKING_CLUSTER", "SLURM_TASK_PID", "SLURM_SUBMIT_")
    since_23_02 = ("SLURM_JOB_START_TIME", "SLURM_JOB_END_TIME")
    return {
        name: value
        for name, value in found.items()
        if name.startswith("SLURM") and not name.startswith(by_nature + since_23_02)
    }


def test_berth_answers_as_slurm_does(user):
    berth = user.up(SITE)
    with real_slurm("--tuned", "--accounting", "--nodes", "2") as slurm:
        tell(slurm)
        tell(berth)
        assert environment(berth) == environment(slurm)
        differences = []
        for command in SAME:
            theirs, ours = answer(slurm, command), answer(berth, command)
            differences += difflib.unified_diff(theirs, ours, command, "berth", n=0, lineterm="")
        assert not differences, "\n".join(differences)
        same = [line for line in DIFFERENT if answer(slurm, line) == answer(berth, line)]
        assert not same, "these no longer differ"
