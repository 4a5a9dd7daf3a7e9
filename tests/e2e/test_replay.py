"""berth replay, on traces that are small enough to work out by hand."""

import gzip
import random
from datetime import datetime, timedelta

import pytest

# Submit, run, size and limit on 4 processors. The third can go around the second.
JOBS = [(0, 100, 3, 100), (1, 50, 4, 50), (2, 20, 1, 90), (3, 200, 1, 200)]
FCFS_WAITS, EASY_WAITS = [0, 99, 148, 147], [0, 99, 0, 147]

SWF = "; MaxProcs: 4\n" + "".join(
    f"{n} {at} -1 {run} 99 -1 -1 {size} {limit} -1 1 {n} 1 -1 -1 -1 -1 -1\n"
    for n, (at, run, size, limit) in enumerate(JOBS, 1)
)
CSV = "user,submit,duration,cpus,limit\n" + "".join(
    f'"u{at}, ""x""",{at},{run},{size},{limit}\n' for at, run, size, limit in JOBS
)
SACCT = (
    "JobID|User|Submit|Start|Elapsed|Timelimit|AllocTRES\n"
    + "".join(
        f"{at}|u{at}|2026-01-01T00:00:0{at}|2026-01-02T00:00:00|00:{run // 60:02}:{run % 60:02}|"
        f"0-00:{limit // 60:02}:{limit % 60:02}|billing=1,cpu={size},mem=1G,node=1\n"
        f"{at}.batch||2026-01-02T00:00:00|2026-01-02T00:00:00|00:00:01||cpu=1\n"
        for at, run, size, limit in JOBS
    )
    + "9|u|2026-01-01T00:00:09|None|00:00:00|UNLIMITED|\n"
)


def replay(user, content, options):
    user.write("trace", content if isinstance(content, bytes) else content.encode())
    return user.json(f"berth replay --json {options} trace")


@pytest.mark.parametrize(
    "content",
    [
        SWF,
        gzip.compress(SWF.encode(), mtime=0),
        SWF.replace("\n", "\r\n"),
        CSV,
        "\ufeff" + CSV.replace("\n", "\r\n") + "\r\n,,,,\r\n",
        CSV.replace(",", ";").encode("utf-16"),
        SACCT,
    ],
    ids=["swf", "gzip", "crlf", "csv", "spreadsheet", "utf-16", "sacct"],
)
def test_every_form_gives_the_waits_that_the_policy_should(user, content):
    results = replay(user, content, "--nodes 4 --policy fcfs,easy")["policies"]
    for result, waits in zip(results, (FCFS_WAITS, EASY_WAITS), strict=True):
        slowdowns = [(wait + job[1]) / job[1] for wait, job in zip(waits, JOBS, strict=True)]
        assert (result["jobs"], result["max_wait_s"]) == (4, max(waits))
        assert result["mean_wait_s"] == pytest.approx(sum(waits) / 4)
        assert result["mean_bounded_slowdown"] == pytest.approx(sum(slowdowns) / 4)
        assert result["utilisation"] == pytest.approx(720 / (4 * 350))


def test_one_policy_has_its_figures_at_the_top_and_three_are_the_default(user):
    result = replay(user, SWF, "--policy easy")
    assert (result["machine"], result["max_wait_s"]) == ("4 processors", 147)
    assert user.out("berth replay trace").splitlines()[2].split() == [
        "policy",
        "fcfs",
        "easy",
        "site",
    ]


def gpu_trace(seed):
    draw = random.Random(seed)
    rows = [
        f"{draw.choice('12')},{n * 300},{int(draw.lognormvariate(7.5, 1.5)) + 1},"
        f"{draw.choice([1, 1, 1, 2, 8, 16])}"
        for n in range(1500)
    ]
    return "cluster,submission_time,duration,num_gpu\n" + "\n".join(rows)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_default_policy_beats_easy_on_gpus(user, seed):
    report = replay(user, gpu_trace(seed), "--cluster 1 --capacity 1.1")
    fcfs, easy, site = (one["mean_bounded_slowdown"] for one in report["policies"])
    assert site < easy < fcfs
    assert all(one["refused"] == 0 for one in report["policies"])
    assert "no time limit" in report["notes"][0]


def test_a_site_file_is_a_policy_with_its_rules(user):
    user.write("capped.toml", '[[rules]]\nname = "small"\nmax_cpus = 3\n')
    report = replay(user, SWF, "--policy site,capped.toml")
    assert [one["refused"] for one in report["policies"]] == [0, 1]
    assert "[small]" in report["notes"][0]


def test_a_sites_own_nodes_and_preemption_are_used(user):
    site = '[[nodes]]\nnames = "a[1-2]"\ncpus = 2\nmemory = "1G"\n'
    site += '[[qos]]\nname = "high"\npriority = 1\npreempts = ["normal"]\n'
    user.write("site.toml", site)
    trace = "submit,run,cpus,qos\n0,1000,4,\n10,40,1,high\n"
    result = replay(user, trace, "--site site.toml --policy site")
    assert (result["jobs"], result["preemptions"], result["max_wait_s"]) == (2, 1, 110)


def test_zones_days_and_a_size_in_nodes(user):
    rows = "2026-01-01T12:00:00+02:00,7200,1-00,2\n2026-01-01T11:00:00Z,1,1-00,2\n"
    result = replay(user, "submit,run,limit,nodes\n" + rows, "--policy fcfs --capacity 0.1")
    assert (result["machine"], result["max_wait_s"]) == ("2 processors", 3600)


def test_a_clusters_own_history(lab):
    for gpus in (1, 2):
        lab.run(f"berth run --gpus {gpus} -- true")
    result = lab.json("berth replay --history --json --policy site")
    assert (result["jobs"], result["machine"]) == (2, "1 node with 16 CPUs and 2 GPUs")


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("", "", "no job"),
        (SWF + "5 1 x", "", "trace:6"),
        (CSV + "u,soon,1,1,1\n", "", "trace:6: error: the submit is 'soon'"),
        (CSV + '"u,1,1,1,1\nv,2,2,2,2\n', "", "trace:6: error: a quotation mark"),
        ("a,b\n1,2\n", "", "header"),
        (gzip.compress(SWF.encode(), mtime=0)[:-20], "", "cut short"),
        (SWF, "--policy esay", "not a policy"),
        (gpu_trace(1), "--cluster 3", "'3'"),
    ],
    ids=range(8),
)
def test_a_bad_trace_is_refused_with_its_line(user, content, options, words):
    user.write("trace", content if isinstance(content, bytes) else content.encode())
    assert words in user.run(f"berth replay {options} trace", code=1).stderr


def as_rows(header, row):
    """JOBS as a table. The first is submitted just before a midnight."""
    return header + "\n" + "".join(row(*job) + "\n" for job in JOBS)


def written(form):
    def row(at, run, size, limit):
        moment = datetime(2027, 1, 12, 23, 59, 58) + timedelta(seconds=at)
        return f"{moment:{form}};{run};{size};{limit}"

    return as_rows("submit;run;cpus;limit", row)


def in_days(at, run, size, limit):
    return f"{46399.5 + at / 86400:.8f},{run},{size},{limit}"


def with_steps(at, run, size, limit):
    job = f"u|train|2027-01-01T00:00:0{at}|{run}|{limit}|cpu={size}"
    return f"{job}\n|batch|2027-01-01T00:00:0{at}|5||cpu=1\n|python|2027-01-01T00:00:09|5||cpu=1"


FORMS = {
    "month-first": written("%m/%d/%Y %I:%M:%S %p"),
    "day-first": written("%d/%m/%y %H:%M:%S"),
    "dots": written("%d.%m.%Y %H:%M:%S"),
    "month-names": written("%d-%b-%Y %H:%M:%S"),
    "day-counts": as_rows("submit,run,cpus,limit", in_days),
    "steps-without-ids": as_rows("User|JobName|Submit|ElapsedRaw|Timelimit|AllocTRES", with_steps),
    "quoted-cells": "".join(
        '"' + '"|"'.join(line.split("|")) + '"\n' for line in SACCT.splitlines()
    ),
    "quoted-lines": "".join(f'"{line}"\n' for line in SACCT.splitlines()),
    "nan": CSV + "u,4,NaN,1,1\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_what_spreadsheets_and_sacct_write_is_read_rightly(user, form):
    result = replay(user, FORMS[form], "--nodes 4 --policy fcfs")
    assert (result["jobs"], result["mean_wait_s"]) == (4, sum(FCFS_WAITS) / 4)


@pytest.mark.parametrize("gpus", ["gres/gpu:a100=8", "gres/gpu=8,gres/gpu:a100=8"])
def test_gpus_that_are_counted_by_model(user, gpus):
    trace = f"Submit|Elapsed|AllocTRES\n0|100|cpu=1,{gpus}\n0|100|cpu=1,{gpus}\n"
    result = replay(user, trace, "--nodes 1 --policy fcfs")
    assert result["max_wait_s"] == 100 and "8 GPUs" in result["machine"]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ('0,"1,200",1', "its comma may mark thousands or decimals"),
        ("0,60,1.50K", "with sacct, use --noconvert"),
        ("1.8E+09,60,1", "a spreadsheet has rounded its last digits away"),
        ("1800000000000,60,1", "may be in milliseconds"),
        ("1/2/2027 9:00,60,1\n3/2/2027 9:00,60,1", "whether the day or the month comes first"),
    ],
)
def test_an_ambiguous_cell_is_refused_with_the_cause(user, rows, words):
    user.write("trace", f"submit,run,cpus\n{rows}\n")
    said = user.run("berth replay trace", code=1).stderr
    assert said.startswith("trace:2: error") and words in said


def test_the_report_says_how_far_off_each_kind_of_start_was(user):
    # Each job takes the whole machine for 100 s of its 1,000, and every second one must wait.
    rows = "".join(f"u,{pair * 500 + at},100,4,1000\n" for pair in range(5) for at in (0, 1))
    user.write("trace.csv", "user,submit,duration,cpus,limit\n" + rows)
    report = user.json("berth replay --json --policy site --nodes 4 trace.csv")
    assert report["forecasts"] == 5
    assert report["median_estimated_start_error_s"] == 900
    assert report["median_likely_start_error_s"] == 0
