"""The options and variables of PBS's commands that change what runs, or which jobs are meant."""

import pytest
from harness import HOST, wait_for
from recordings import put_command


def run_job(lab, options, script, code=0):
    """Returns what the job printed on both its streams."""
    lab.run(f"qsub -W block=true -j oe -o job.log {options}", stdin=script, code=code)
    return lab.read("job.log")


def test_files_are_staged_through_a_sandbox_that_is_then_removed(lab):
    lab.write("in.txt", "data\n")
    store = f"{HOST}:{lab.work}"
    options = f"-W sandbox=PRIVATE,stagein=copy@{store}/in.txt -W stageout=result@{store}/out.txt"
    sandbox = run_job(lab, options, "tr a-z A-Z <copy >result; pwd").strip()
    assert sandbox == f"{lab.user_home}/pbs.1.lab.x8z"
    assert (lab.read("in.txt"), lab.read("out.txt")) == ("data\n", "DATA\n")
    assert not list(lab.user_home.glob("pbs.*"))


def test_a_job_does_not_run_without_its_input(lab):
    lab.run(f"qsub -W stagein=copy@{HOST}:{lab.work}/missing", stdin=f"touch {lab.work}/ran")
    assert lab.finished(1)["state"] == "failed"
    assert "cannot stage in" in lab.out("berth show 1")
    assert not (lab.work / "ran").exists()


def test_a_result_that_cannot_be_staged_out_is_kept(lab):
    log = run_job(
        lab, f"-W sandbox=PRIVATE,stageout=result@{HOST}:/no/such/folder", "echo 1 >result"
    )
    assert "cannot stage out" in log and "its files stay in" in log
    assert (lab.user_home / "pbs.1.lab.x8z/result").exists()


def test_another_host_is_reached_with_scp_which_may_fail_or_hang(lab):
    (lab.user_home / ".profile").write_text(f"PATH={lab.work}/bin:$PATH\n")
    submit = "qsub -V -W stagein=copy@store:/data/in"
    put_command(lab, "scp", 'echo "$*: Permission denied" >&2; exit 1')
    lab.run(submit, stdin="true")
    assert lab.finished(1)["state"] == "failed"
    assert "store:/data/in" in lab.out("berth show 1")

    put_command(lab, "scp", f"touch {lab.work}/copying; {lab.gate('never')}")
    lab.run(submit, stdin="true")
    wait_for((lab.work / "copying").exists)
    lab.run("qdel 2")
    assert lab.finished(2)["state"] == "cancelled"


def test_several_results_are_not_staged_out_over_each_other(lab):
    lab.write("job.sh", "#!/bin/sh\necho A >a.out; echo B >b.out\n")
    lab.run(f"qsub -j oe -o log -W sandbox=PRIVATE -W stageout=*.out@{HOST}:{lab.work}/all job.sh")
    lab.finished(1)
    assert "2 files match" in lab.read("log")
    assert sorted(path.name for path in lab.user_home.glob("*/*.out")) == ["a.out", "b.out"]


def test_limits_reach_the_script(lab):
    assert (
        run_job(lab, "-l pcput=100,pvmem=4gb,file=1mb", "ulimit -t; ulimit -v; ulimit -f")
        == "100\n4194304\n1024\n"
    )


def test_logs_may_be_kept_at_home_or_removed(lab):
    lab.run("qsub -W block=true -N kept -k o -R e", stdin="echo out; echo err >&2")
    assert (lab.user_home / "kept.o1").read_text() == "out\n"
    assert not list(lab.work.glob("kept.*"))


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ("-c c=10", "save its own state"),
        ("-W Job_Name=x", "use -N"),
        ("-W stagin=a@b:c", "did you mean 'stagein'"),
        ("-W stagein=nothing", "stagein=input.txt@"),
        ("-u somebody-else", "log in as that user"),
        ("-W group_list=daemon", "one of your own groups"),
    ],
)
def test_what_berth_cannot_do_is_refused(lab, options, fix):
    done = lab.run(f"qsub {options}", stdin="true", code=None)
    assert done.returncode != 0 and fix in done.stderr
    assert not lab.jobs()


def test_an_unknown_resource_is_accepted_with_a_warning(lab):
    done = lab.run("qsub -h -l select=1:foo=1", stdin="true")
    assert done.stdout == "1.lab\n" and "foo" in done.stderr


def test_qselect_compares_resources_and_labels(lab):
    lab.run("qsub -h -l select=1:ncpus=2 -l walltime=60 -P one -p 5", stdin="true")
    lab.run("qsub -l select=1:ncpus=8 -l walltime=600 -r n -a 203001010000", stdin="true")
    for options, job in [
        ("-l ncpus.gt.4", 2),
        ("-l walltime.le.1:00", 1),
        ("-P one", 1),
        ("-p .gt.0", 1),
        ("-r n", 2),
        ("-h u", 1),
        ("-a .gt.202901010000", 2),
    ]:
        assert lab.out(f"qselect {options}") == f"{job}.lab\n", options


def test_another_server_is_not_taken_for_this_one(lab):
    lab.run("qsub -h", stdin="true", env={"PBS_DEFAULT": "lab"})
    for command in ("qsub", "qdel 1", "qstat"):
        done = lab.run(command, stdin="true", env={"PBS_DEFAULT": "elsewhere"}, code=1)
        assert "cannot connect to server elsewhere" in done.stderr
    assert [job["state"] for job in lab.jobs()] == ["pending"]


def test_the_directive_prefix_comes_from_the_environment(lab):
    lab.run("qsub -h", stdin="#Q -N chosen\n#PBS -N other\ntrue\n", env={"PBS_DPREFIX": "#Q"})
    assert lab.show(1)["name"] == "chosen"


def test_sync_is_refused_where_there_is_nowhere_to_copy_to(lab):
    assert "--sync" in lab.run("berth submit --sync -- true", code=2).stderr
    assert not lab.jobs()


def test_qalter_changes_what_is_staged_and_the_limits(lab):
    lab.write("new.txt", "new\n")
    stage = f"-W stagein=copy@{HOST}:{lab.work}"
    lab.run(f"qsub -h -j oe -o job.log -l pcput=50 {stage}/old.txt", stdin="cat copy; ulimit -t")
    lab.run(f"qalter -l pcput=70 {stage}/new.txt 1")
    lab.run("qrls 1")
    assert lab.finished(1)["state"] == "completed"
    assert lab.read("job.log") == "new\n70\n"
    assert not (lab.user_home / "copy").exists()


def test_a_job_over_its_virtual_memory_is_ended(lab):
    script = f"for n in $(seq 40); do ({lab.gate()}) & done; wait"
    lab.run("qsub -l vmem=64mb", stdin=script)
    lab.finished(1)
    assert "Exit_status = -26\n" in lab.out("qstat -xf 1")
