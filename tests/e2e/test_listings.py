"""The PBS and LSF listings, as their manuals lay them out, and users' text in every listing."""

import re

import pytest
from harness import BUILD, HOST, SITE, USER

TWO_NODES = SITE.replace('"n1"', '"n[1-2]"')


@pytest.fixture
def busy(user):
    """n1 runs job 1, which has written to both streams; 2 is a held array; n2 is drained."""
    lab = user.up(TWO_NODES)
    lab.run("pbsnodes -o -C fan n2")
    lab.run(
        [
            "bsub",
            "-J",
            "train",
            "-n",
            "4",
            "-gpu",
            "num=1",
            "-W",
            "60",
            "-R",
            "rusage[mem=1GB]",
            "-o",
            "out",
            "-e",
            "err",
            f"echo said; echo moaned >&2; {lab.gate()}",
        ]
    )
    lab.run("qsub -h -N sweep -J 1-3 -q short -l select=1:ncpus=2:mem=1gb", stdin="true")
    lab.wait_for_text("err")
    lab.started(1)
    return lab


def test_pbs_queues_and_server(busy):
    assert busy.out("qstat -Q") == (
        "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
        "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----\n"
        "main                 0     1 yes yes     0     1     0     0     0     0 Exec\n"
        "short                0     1 yes yes     0     0     1     0     0     0 Exec\n"
    )
    assert busy.out("qstat -B").endswith(
        "lab                  0     2     0     1     1     0     0     0 Active\n"
    )
    assert busy.json("qstat -Qf -F json short")["Queue"]["short"]["resources_max"] == {
        "walltime": "01:00:00"
    }
    assert "short              --      --    01:00:00  --      0     1   --   E R" in busy.out(
        "qstat -q"
    )
    assert busy.run("qstat -Q nope", code=170).stderr == "qstat: Unknown queue nope\n"


def test_pbs_attributes_as_json_and_dsv(busy):
    listed = busy.json("qstat -f -F json")
    assert (listed["pbs_server"], list(listed["Jobs"])) == ("lab", ["1.lab", "2[].lab"])
    array = listed["Jobs"]["2[].lab"]
    assert array["Resource_List"] == {
        "mem": "1gb",
        "ncpus": 2,
        "nodect": 1,
        "place": "free",
        "select": "1:ncpus=2:mem=1gb",
        "walltime": "01:00:00",
    }
    assert (array["array_indices_remaining"], array["Hold_Types"]) == ("1-3", "u")
    assert array["Variable_List"]["PBS_O_WORKDIR"] == str(busy.work)
    assert busy.out("qstat -f -F dsv 1").startswith("Job Id: 1.lab|Job_Name=train|")
    assert "Jobs" not in busy.json("qstat -f -F json -u nobody")
    assert busy.out("qselect -q short -s H") == "2[].lab\n"
    assert busy.out("qselect -u ''") == ""


def test_pbsnodes(busy):
    assert busy.out("pbsnodes -aSj").splitlines()[3:] == [
        "n1              free                 1     1      0    60gb/64gb"
        "   12/16     0/0     1/2 1",
        "n2              offline              0     0      0    64gb/64gb"
        "   16/16     0/0     2/2 --",
    ]
    assert busy.out("pbsnodes -l") == "n2                   offline fan\n"
    assert busy.out("pbsnodes n1").startswith("n1\n     Mom = n1\n")
    assert busy.json("pbsnodes -a -F json")["nodes"]["n1"]["resources_assigned"]["ngpus"] == 1
    busy.run("pbsnodes -r n2")
    assert busy.out("pbsnodes -l") == ""
    assert "Unknown node" in busy.run("pbsnodes n9", code=1).stderr


def test_qsig_reaches_the_job(busy):
    assert busy.run("qsig 2", code=168).stderr == "qsig: Request invalid for state of job 2.lab\n"
    busy.run("qsig -s USR1 1")
    assert busy.finished(1)["signal"] == 10


def test_bqueues_bhosts_and_nodestat_count_slots(busy):
    assert busy.out("bqueues") == (
        "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP\n"
        "main             30  Open:Active       -    -    -    -     4     0     4     0\n"
        "short            30  Open:Active       -    -    -    -     6     6     0     0\n"
    )
    assert busy.out("bhosts -w") == (
        "HOST_NAME          STATUS          JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV\n"
        "n1                 ok                 -     16      4      4      0      0      0\n"
        "n2                 closed_Adm         -     16      0      0      0      0      0\n"
    )
    assert busy.json("bhosts -json -o 'host_name run' n1")["RECORDS"] == [
        {"HOST_NAME": "n1", "RUN": "4"}
    ]
    assert [line.split()[-1] for line in busy.out("bhosts -gpu n1").splitlines()] == [
        "NJOBS",
        "1",
        "0",
    ]
    assert "60.0 min" in busy.out("bqueues -l short")
    assert busy.run("bqueues nope", code=255).stderr == "nope: No such queue\n"
    nodes = [line.split() for line in busy.out("nodestat -g main").splitlines()]
    assert [node[:3] + node[4:] for node in nodes[1:]] == [
        ["n1", "Running", "12:16", "1:2", "a100"],
        ["n2", "Drained", "16:16", "2:2", "a100"],
    ]
    assert "My cluster name is lab" in busy.out("lsid")


def test_bjobs_bstat_and_bpeek(busy):
    full = busy.out("bjobs -l 1")
    assert f"Job <1>, Job Name <train>, User <{USER}>, Project <default>, Status <RUN>" in full
    assert "Started on <4*n1>" in full and " RUNLIMIT\n 60.0 min" in full
    assert busy.out("bjobs -aw") == busy.out("bjobs -a -w")
    assert busy.out("bjobs -A").split()[11:] == f"2 sweep[1-3] {USER} 3 0 0 0 0 0 0 3".split()
    assert busy.out("bjobs -noheader -J 'tr*' -o 'id name nalloc'") == "1 train 4\n"
    assert (
        busy.out("bjobs -noheader -m n1", env={"LSB_BJOBS_FORMAT": "jobid first_host"}) == "1 n1\n"
    )
    header, running, *_ = busy.out("bstat").splitlines()
    assert header == "JOBID      USER    QUEUE      JOB_NAME   NALLOC STAT  START_TIME      ELAPSED"
    assert re.fullmatch(rf"1 +{USER} +main +train +4 RUN   \w+ +\d+ \d\d:\d\d +0:0\d:\d\d", running)
    assert (
        busy.out("bpeek 1") == "<< output from stdout >>\nsaid\n<< output from stderr >>\nmoaned\n"
    )
    assert busy.run("bpeek 2", code=255).stderr == "Job <2> : Not yet started.\n"


def test_bhist_and_the_report_tell_how_a_job_ended(busy):
    busy.run("bkill 1")
    busy.finished(1)
    assert "Completed <exit>; TERM_OWNER: job killed by owner." in busy.out("bhist -l 1")
    assert busy.out("bhist 1").splitlines()[2].split()[:3] == ["1", USER, "train"]
    lines = (busy.work / "out").read_text().splitlines()
    assert lines[0] == "said"
    assert "Subject: Job 1: <train> in cluster <lab> Exited" in lines
    assert f"Job <train> was submitted from host <{HOST}>" in (busy.work / "out").read_text()
    assert lines[lines.index("Resource usage summary:") - 2] == "Exited with exit code 130."
    busy.run("bsub -K -o fine", stdin="#!/bin/sh\n\ttrue\n")
    assert "# LSBATCH: User input\n#!/bin/sh\n\ttrue\n" in (busy.work / "fine").read_text()
    assert (
        "\nSuccessfully completed.\n\nResource usage summary:\n" in (busy.work / "fine").read_text()
    )


HOSTILE = 'a\x1b[2J\n9|RUNNING,"x\x1f'


def test_users_text_adds_no_line_no_column_and_no_escape_to_any_listing(lab):
    (lab.work / HOSTILE).mkdir()
    for name in ("plain", HOSTILE):
        lab.run(
            [
                "sbatch",
                "-H",
                "-J",
                name,
                "--comment",
                name,
                "-A",
                name,
                "-D",
                name,
                "-o",
                name,
                "--wrap",
                name,
            ]
        )
    for command in [
        "squeue -o '%j %k %a %Z %o' -j",
        "scontrol show job",
        "sacct -P -o ALL -j",
        "sacct -j",
        "qstat -f",
        "qstat -s",
        "qstat",
        "qstat -f -F dsv",
        "bjobs -l",
        "bjobs -W",
        "bhist -l",
        "bhist -w",
        "bstat",
        "bjobs -o \"job_name proj_name delimiter='|'\"",
    ]:
        plain, hostile = lab.out(f"{command} 1"), lab.out(f"{command} 2")
        assert hostile.count("\n") == plain.count("\n") and not re.search("[\x1b\x1f]", hostile), (
            command
        )
        assert "|" not in plain or hostile.count("|") == plain.count("|"), command
    assert lab.json("qstat -f -F json 2")["Jobs"]["2.lab"]["Job_Name"] == HOSTILE
    assert lab.json("bjobs -json -o job_name 2")["RECORDS"] == [{"JOB_NAME": HOSTILE}]


def test_a_name_that_looks_like_a_number_is_text_in_json(lab):
    lab.run("qsub -h -N 007", stdin="true")
    assert lab.json("qstat -f -F json")["Jobs"]["1.lab"]["Job_Name"] == "007"


def test_the_compatibility_table_names_every_drop_in(user):
    table = user.out("berth help compatibility")
    links = {path.name for path in (BUILD / "libexec/berth/drop-ins").iterdir()} - {"berth"}
    listed = set(re.findall(r"^\| `(\S+)`", table, re.MULTILINE))
    assert listed <= links
    for name in links - listed:
        assert f"berth has no {name}" in user.run(name, code=1).stderr
