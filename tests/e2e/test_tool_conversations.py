"""What workflow tools send, read as their source reads it. tests/clients runs three for real."""

import json
import re

import pytest
from harness import SITE, USER

US = "\x1f"


@pytest.fixture
def busy(user):
    """Job 1 runs, 2 has failed, 3 is a held array of two, and 4 was cancelled while it ran."""
    lab = user.up(
        SITE
        + '\n[[accounts]]\nname = "vision"\n[[accounts]]\nname = "theirs"\nallow = ["nobody"]\n'
    )
    lab.run(
        [
            "sbatch",
            "-J",
            "fit model",
            "-t",
            "30",
            "-A",
            "vision",
            "--gres=gpu:1",
            "--mem=2G",
            "--wrap",
            lab.gate(),
        ]
    )
    lab.run("sbatch --wait -J uuid --wrap 'exit 3'", code=3)
    lab.run("sbatch -H -a 0-1 --wrap true")
    lab.run(["sbatch", "--wrap", lab.gate()])
    lab.started(1)
    lab.started(4)
    lab.run("scancel -Q 4 --clusters=all")
    lab.finished(4)
    return lab


def rows(text, separator=None):
    return [line.split(separator) for line in text.splitlines()]


def test_nextflow(busy):
    listed = busy.out(f"squeue --noheader -o '%i %t' -t all -u {USER}")
    assert sorted(rows(listed, " ")) == [["1", "R"], ["2", "F"], ["3_[0-1]", "PD"], ["4", "CA"]]
    assert busy.out("squeue --noheader -o '%i %t' -t all --only-job-state") == listed
    server = re.search(r"^Server: (\S+)", busy.out("qstat -B -f"), re.MULTILINE)[1]
    assert server == rows(busy.out("qstat -B"))[-1][0] == "lab"
    for command in [f"qstat -f @{server}", "qstat -f main", "qstat -f -1"]:
        kept = re.findall(r"^Job Id: (\S+)|job_state = (\w)", busy.out(command), re.MULTILINE)
        assert ["".join(pair) for pair in kept] == ["1.lab", "R", "3[].lab", "H"]
    header, first, *_ = rows(busy.out("bjobs -w -q main"))
    assert (first[header.index("JOBID")], first[header.index("STAT")]) == ("1", "RUN")
    done = busy.run(
        "bsub", stdin='#BSUB -M 1024MB\n#BSUB -R "select[mem>=4096MB] rusage[mem=4096MB]"\ntrue'
    )
    assert (done.stdout + done.stderr).count("\n") == 1
    busy.run("bkill -d 1 3")


@pytest.mark.parametrize(
    ("habits", "expected"),
    [
        ("", {"RESOURCE_RESERVE_PER_TASK": "Y", "LSF_UNIT_FOR_LIMITS": None}),
        (
            '[lsf]\nunit = "GB"\nmemory_per = "host"',
            {"RESOURCE_RESERVE_PER_TASK": "N", "LSF_UNIT_FOR_LIMITS": "GB"},
        ),
    ],
)
def test_lsf_conf_says_what_memory_numbers_mean(user, habits, expected):
    lab = user.up(f"{SITE}\n{habits}\n")
    text = lab.out(["sh", "-c", 'eval "$(berth env)"; cat $LSF_ENVDIR/lsf.conf'])
    found = dict(line.split("=") for line in text.splitlines() if not line.startswith("#"))
    assert {key: found.get(key) for key in expected} == expected
    assert lab.out(["berth", "run", "--", "sh", "-c", "cat $LSF_ENVDIR/lsf.conf"]) == text


def test_snakemake(busy):
    poll = "sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State --name uuid"
    assert busy.out(f"{poll} --starttime 2020-01-30T14:00 --endtime now") == "2|FAILED\n"
    assert busy.out("squeue --format=%i|%T --states=all --noheader --name uuid") == "2|FAILED\n"
    assert busy.out("sacct -j 2.0 --format=Reason --noheader") == ""  # the job ran no srun
    assert busy.out("sacct -j 2 -n -X -o nodelist%-256").split() == ["n1"]
    assert busy.out("sinfo -o %P").split() == ["PARTITION", "main*", "short"]
    config = busy.out("scontrol show config")
    assert re.search(r"MinJobAge\s*= 300 sec", config) and re.search(
        r"MaxArraySize\s*= \d+", config
    )
    assert re.findall(r"PartitionName=(\S+)", busy.out("scontrol show partition")) == [
        "main",
        "short",
    ]
    assert busy.out(f"sacctmgr -n -s list user {USER} format=account%256").split() == ["vision"]
    assert busy.out("sshare -U --format Account%256 --noheader").split() == ["vision"]
    assert busy.out(f"sacct -nu {USER} -o Account%256 | tail -1", code=1) == ""
    fields = "JobID,JobName,Comment,Elapsed,TotalCPU,NNodes,NCPUS,MaxRSS,ReqMem"
    job, batch = rows(busy.out(f"sacct --name=uuid --parsable2 --noheader --format={fields}"), "|")
    assert (job[0], batch[0], len(job), batch[7][-1]) == ("2", "2.batch", 9, "K")


def test_psij(busy):
    _, *lines = rows(busy.out("squeue -O JobArrayID,StateCompact,Reason -t all --me"))
    assert sorted(lines)[:2] == [["1", "R", "None"], ["2", "F", "NonZeroExitCode"]]
    assert {len(line) for line in lines} == {3}
    assert sorted(busy.out("squeue --me -o %i -h -r -t all").split()) == [
        "1",
        "2",
        "3_0",
        "3_1",
        "4",
    ]
    assert busy.out("srun scontrol show hostnames") == "n1\n"
    jobs = json.loads(busy.out("qstat -f -F json -x 1 2 4 99", code=153))["Jobs"]
    assert [(job["job_state"], job.get("Exit_status")) for job in jobs.values()] == [
        ("R", None),
        ("F", 3),
        ("F", 271),
    ]
    assert all(job["comment"] for job in jobs.values())
    fields = "JOBID STAT EXIT_REASON KILL_REASON SUSPEND_REASON"
    failed, unknown = busy.json(["bjobs", "-o", fields, "-json", "-a", "2", "99"])["RECORDS"]
    assert failed == dict(zip(fields.split(), ["2", "EXIT", "", "", ""], strict=True))
    assert unknown == {"JOBID": "99", "ERROR": "Job <99> is not found"}
    assert "already finished" in busy.run("bkill 2", code=255).stderr


def test_open_ondemand_on_slurm(busy):
    fields = (
        "Account JobID BatchHost MinCpus NumCPUs MinTmpDisk NumNodes EndTime Dependency Feature "
        "ArrayJobID GroupName GroupID OverSubscribe Sockets JobArrayID Cores Name Threads "
        "Comment ArrayTaskID TimeLimit TimeLeft MinMemory TimeUsed ReqNodes NodeList Command "
        "Contiguous QOS Partition PriorityLong Reason StartTime StateCompact State UserName "
        "UserID Reservation SubmitTime WCKey Licenses ExcNodes CoreSpec Nice SchedNodes SCT "
        "WorkDir tres-alloc tres-per-node "
    )
    names = fields.split()
    layout = "".join(f"{name}:{US}," for name in names)
    header, line, _ = busy.out(
        ["squeue", "-M", "lab", "--all", "--states=all", "--noconvert", "-O", layout, "-j", "1"]
    ).split("\n")
    job = dict(zip(names, line.split(US)[:-1], strict=True))
    assert header.endswith(US)
    assert (job["Name"], job["MinMemory"], job["tres-per-node"]) == (
        "fit model",
        "2048M",
        "gres:gpu:1",
    )
    assert "Invalid job id specified" in busy.run("scontrol hold 99", code=1).stderr
    assert busy.out("sinfo -aho %F/%C") == "1/0/0/1/1/15/0/16\n"
    assert rows(busy.out("sinfo -ahNO nodehost:100,gres:512,gresused:512,statelong"))[0] == [
        "n1",
        "gpu:a100:2",
        "gpu:a100:1(IDX:0)",
        "mixed",
    ]
    assert busy.out(["sinfo", "-ho", f"\x1e%c{US}%n{US}%f"]) == f"\x1e16{US}n1{US}(null)\n"
    assert all(re.fullmatch(r"\w+=.+", word) for word in busy.out("scontrol show part -o").split())
    assert (
        busy.out(
            f"sacctmgr -nP show users withassoc format=account,qos where user={USER} cluster=lab"
        )
        == "vision|normal\n"
    )
    past = (
        "User,Group,JobId,JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,"
        "TotalCPU,MaxRSS,Partition,Submit,Start,End,ReqTRES"
    )
    values = busy.out(
        [
            "sacct",
            "-P",
            "--delimiter",
            US,
            "-n",
            "--units",
            "G",
            "--allocations",
            "-o",
            past,
            "--state",
            "R",
        ]
    ).split(US)
    assert (len(values), values[2], values[5]) == (17, "1", "2G")
    busy.run(
        "sbatch -H --no-requeue -D /tmp --priority 1 --qos q -d afterok:1:2 --export NONE",
        stdin="#!/bin/sh\n:",
    )


def test_open_ondemand_on_pbs(busy):
    block = busy.out("qstat -f -t 1")
    job = dict(re.findall(r"^    (\S+) = (.*)", block, re.MULTILINE))
    wanted = (
        "job_state Job_Name Job_Owner queue Account_Name exec_host ctime stime "
        "Resource_List.nodect Resource_List.ncpus Resource_List.walltime "
        "resources_used.walltime resources_used.cput "
    )
    assert set(wanted.split()) <= set(job)
    assert busy.out(f"qselect -u {USER}").split() == ["1.lab", "3[].lab"]
    assert busy.out("qselect -T").split() == ["1.lab", "3[].lab", "3[0].lab", "3[1].lab"]
    node = busy.json("pbsnodes -aSj -F json")["nodes"]["n1"]
    assert (node["ncpus f/t"], node["ngpus f/t"], node["jobs"]) == ("15/16", "1/2", ["1.lab"])
    assert "Unknown Job Id" in busy.run("qhold 99", code=153).stderr
    assert "Job has finished" in busy.run("qrls 2", code=35).stderr


def test_open_ondemand_on_lsf(busy):
    reply = busy.out("bsub -m lab -H -rn -b 2099:1:1:0:0 -W 5 -env all,V -sp 1", stdin="true")
    assert re.search(r"Job <(.*)> ", reply)[1] == "5"
    header, *lines = rows(busy.out("bjobs -m lab -u all -a -w -W"))
    assert len(header) == 15
    assert [len(line) for line in lines] == [16, 15, 15, 15, 15, 15]  # the name has a blank
    assert busy.out("bjobs -a -w -W 99") == busy.out("bjobs -u nobody -a -w -W") == ""
    assert busy.out("bkill -m lab 5") == "Job <5> is being terminated\n"


def test_parsl_without_accounting(busy):
    assert busy.out("squeue --noheader --format='%i %t' --job 1,2") == "1 R\n"


def test_batchspawner(busy):
    assert busy.out("squeue -h -j 1 -o '%T %B'", env={"USER": "someone-else"}) == "RUNNING n1\n"
    assert re.search(r"job_state = R.*exec_host = n1/", busy.out("qstat -fx 1"), re.DOTALL)
    assert (
        busy.out("bjobs -a -noheader -o 'STAT EXEC_HOST' 1", env={"USER": "someone-else"})
        == "RUN n1\n"
    )


def test_a_plain_qstat_shows_the_start_of_a_long_id(user):
    lab = user.up(SITE.replace('"lab"', '"a-cluster-with-a-long-name"'))
    job = lab.out("qsub -h", stdin="true").strip()
    words = rows(lab.out(f"qstat {job}"))[-1]
    assert job.startswith(words[0]) and words[4] == "H"
