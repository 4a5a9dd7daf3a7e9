"""The options and variables of LSF's commands that change what runs, or which jobs are meant."""

import os
import re
import signal

from harness import parent_of, wait_for


def ids(lab, options=""):
    return lab.out(f"bjobs -noheader -o jobid {options}").split()


def test_commands_run_before_and_after_the_job(lab):
    before, after = "echo before >>order", "echo after $LSB_JOBEXIT_STAT >>order"
    lab.run(["bsub", "-K", "-E", before, "-Ep", after, "echo job >>order; exit 3"], code=3)
    assert lab.read("order") == "before\njob\nafter 768\n"


def test_a_job_waits_while_its_pre_command_fails(lab):
    lab.run("bsub -E false touch ran")
    lab.run("bsub -E 'exit 99' touch ran")
    wait_for(lambda: lab.show(1)["restarts"] > 0)
    assert lab.out("bjobs -noheader -o stat 1") == "PEND\n"
    assert lab.finished(2)["state"] == "failed"
    assert not (lab.work / "ran").exists()


def test_only_the_named_exit_codes_requeue_a_job(lab):
    lab.run(["bsub", "-Q", "7", "echo run >>runs; [ $(wc -l <runs) = 2 ] && exit 8; exit 7"])
    assert lab.finished(1)["exit_code"] == 8
    assert lab.read("runs") == "run\nrun\n"


def test_files_are_copied_and_the_output_folder_is_made(lab):
    lab.write("in", "data\n")
    lab.write("all", "earlier\n")
    options = f"-f 'in > copy' -f '{lab.work}/all << part' -f 'result < part' -outdir out/%J"
    lab.run(f"bsub -K {options} cp copy part")
    assert lab.read("all") == "earlier\ndata\n"
    assert lab.read("out/1/result") == "data\n"


def test_limits_reach_the_job(lab):
    lab.run("bsub -K -o log -c 2 -C 0 -F 1024 -S 4096 'bash -c \"ulimit -t -c -f -s\"'")
    assert re.findall(r"\d+$", lab.read("log"), re.MULTILINE) == ["120", "0", "1024", "4096"]


def test_a_job_with_too_many_processes_is_ended(lab):
    lab.run(["bsub", "-p", "3", f"for n in 1 2 3 4 5; do {lab.gate()} & done; wait"])
    lab.finished(1)
    assert "TERM_PROCESSLIMIT" in lab.out("bjobs -l 1")


def test_groups_and_other_labels_select_jobs(lab):
    lab.run("bsub -H -g /sweep/a true")
    lab.run("bsub -H true", env={"LSB_DEFAULT_JOBGROUP": "/sweep/b", "LSB_DEFAULTPROJECT": "p"})
    lab.run("bsub -H -app big true", env={"LSB_DEFAULTQUEUE": "short"})
    assert ids(lab, "-g /sweep/") == ["1", "2"]
    assert ids(lab, "-P p") == ["2"]
    assert ids(lab, "-q short") == ["3"]
    assert lab.out("bjobs -noheader 3", env={"LSB_BJOBS_FORMAT": "queue stat"}) == "short PSUSP\n"

    lab.run("bkill -g /sweep/a 0")
    assert ids(lab) == ["2", "3"]
    lab.run("bkill -app big 0")
    assert ids(lab) == ["2"]


def test_bkill_can_leave_a_job_done(lab):
    lab.run(["bsub", lab.gate()])
    lab.started(1)
    lab.run("bsub -w 'done(1)' true")
    lab.run("bkill -d 1")
    assert lab.finished(2)["state"] == "completed"
    assert lab.out("bjobs -noheader -o stat 1") == "DONE\n"


def test_bmod_gives_what_a_fresh_bsub_would(lab):
    request = "-H -q short -R 'rusage[mem=1GB] span[ptile=4]' -gpu num=1"
    lab.run(f"bsub {request} -W 5 -n 1 true")
    lab.run("bmod -Wn -n 4 1")
    lab.run(f"bsub {request} -n 4 true")
    changed, fresh = lab.show(1), lab.show(2)
    for key in ("walltime_s", "cpus", "gpus", "memory_per_node_mib", "memory_per_cpu_mib"):
        assert changed[key] == fresh[key], key
    assert (changed["walltime_s"], changed["cpus"]) == (3600, 4)


def test_what_berth_cannot_do_is_refused(lab):
    for options, fix in [
        ("-data /in", "copy the files with -f"),
        ("-k 'saves 10'", "its own state"),
    ]:
        assert fix in lab.run(f"bsub {options} true", code=255).stderr
    assert not lab.jobs()


def test_the_long_listing_has_what_was_typed(lab):
    lab.run("bsub -H true")
    lab.run("bsub", stdin='#BSUB -R "rusage[mem=100]"\n#BSUB -w done(1)\necho hi\n')
    story = lab.out("bjobs -UF 2")
    for part in (
        "echo hi>",
        "Requested Resources <rusage[mem=100]>",
        "Dependency Condition <done(1)>",
    ):
        assert part in story
    assert " RUNLIMIT" in lab.out("bqueues -l short")


def test_bhist_selects_by_the_time_of_submission(lab):
    lab.run("bsub -K -J old true")
    assert " old " in lab.out("bhist -a -S 2020/01/01,")
    assert " old " not in lab.run("bhist -a -S 2020/01/01,2020/02/01", code=None).stdout


def test_half_a_copy_is_not_staged_out_over_the_original(lab):
    lab.write("bin/cp", f'#!/bin/sh\nhead -c 4 "$3" >"$4"; touch half; {lab.gate()}\n')
    (lab.work / "bin/cp").chmod(0o755)
    lab.write("data", "0123456789")
    lab.run(
        ["bsub", "-f", "data <> copy", "true"], env={"PATH": f"{lab.work}/bin:{lab.env['PATH']}"}
    )
    wait_for((lab.work / "half").exists)
    lab.run("bkill 1")
    lab.finished(1)
    assert lab.read("data") == "0123456789"


def test_a_job_does_not_run_again_if_its_supervisor_dies_in_the_post_command(lab):
    lab.run(["bsub", "-r", "-Ep", f"echo $PPID >stage-out; {lab.gate()}", "echo ran >>runs"])
    os.kill(parent_of(int(lab.wait_for_text("stage-out"))), signal.SIGKILL)
    assert lab.finished(1)["restarts"] == 0 and lab.read("runs") == "ran\n"
    lab.open_gate()


def test_shares_of_a_gpu_are_one_gpu(user):
    script = '#!/bin/sh\n#BSUB -R "rusage[ngpus_shared=20]"\ntrue\n'
    assert user.json("berth inspect --json -", stdin=script)["gpus"] == 1
