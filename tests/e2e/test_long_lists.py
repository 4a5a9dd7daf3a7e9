"""Queues and histories too long to hold at once, which the controller sends a page at a time."""

import subprocess

from harness import BUILD, wait_for


def add_copies(lab, job, count):
    """Their owners are uids 70000 to 70499, in turn, and their names sweep-ID."""
    lab.run("berth down")
    database = lab.home / "state/berth.db"
    subprocess.run([BUILD / "tests/fill-state", database, job.strip(), str(count)], check=True)
    lab.run("berth up")


def test_a_long_queue_is_listed_whole_and_runs_as_a_short_one_does(lab):
    model = lab.out("sbatch --parsable --hold -J first -N1 -t5 --wrap 'echo $SLURM_JOB_NAME'")
    add_copies(lab, model, 21000)
    lab.run("sbatch --hold --array 1-3 --wrap true")
    last = lab.out("sbatch --parsable --hold -J last -o last --wrap 'echo $SLURM_JOB_NAME'").strip()

    # The account is among the columns that need whole jobs.
    columns = "%i|%A|%F|%K|%j|%P|%u|%U|%t|%T|%r|%R|%N|%B|%D|%M|%l|%L"
    brief = lab.out(["squeue", "-h", "-o", columns])
    assert brief == lab.out(["squeue", "-h", "-o", columns + "%a"]).replace("(null)\n", "\n")
    assert brief.count("\n") == 21003
    assert lab.out("squeue -h --me -n last,sweep-9 -o %i") == f"{last}\n"

    lab.run(f"scontrol update job={last} name=renamed")
    lab.run(f"scontrol release {last}")
    assert lab.wait_for_text("last") == "renamed\n"


def test_every_page_has_its_forecasts(lab):
    lab.run("sbatch --exclusive -t 60 --wrap 'sleep 3600'")
    add_copies(lab, lab.out("sbatch --parsable --exclusive -t 5 --wrap true"), 700)
    starts = lab.out("squeue -h --start -o %S").split()
    assert len(starts) == 701
    assert "N/A" not in starts


def test_sacct_lists_the_steps_of_every_page(lab):
    add_copies(lab, lab.out("sbatch --parsable --wait --wrap 'srun -J inner true'"), 700)
    # With --duplicates the steps are asked for job by job, while the listing goes on.
    for options in ("", "--duplicates"):
        names = lab.out(f"sacct -a -nP -o jobname {options}").split()
        assert names.count("inner") == 701


def test_a_long_queue_is_forecast_whole_right_after_a_reservation(lab):
    lab.run("sbatch --exclusive -t 60 --wrap 'sleep 3600'")
    add_copies(lab, lab.out("sbatch --parsable --exclusive -t 5 --wrap true"), 12_000)
    lab.run("berth reserve later --maintenance --from 2100-01-01T00:00 --for 1h")
    assert "N/A" not in lab.out("squeue -h --start -j 12002 -o %S")
    assert "to start at" in lab.run("sbatch --test-only --exclusive -t 5 --wrap true").stderr
    assert lab.out("squeue -h -t PD -o %r").split().count("Resources") == 1


def test_a_long_history_is_cut_short_only_when_everyone_is_asked_for(lab):
    add_copies(lab, lab.out("sbatch --parsable --wait -J first --wrap true"), 101_000)
    assert lab.out("sacct -a -nX -o jobid").count("\n") == 100_000
    assert lab.out("sacct -u 70002 -nX -o jobid").count("\n") == 202
    assert lab.out("sacct -a --name first,sweep-2 -nXP -o jobid").split() == ["1", "2"]
    assert lab.peak_mib() < 60


def test_a_long_cancellation_goes_on_after_its_command_has_been_killed(lab):
    add_copies(lab, lab.out("sbatch --parsable --hold --wrap true"), 20_000)

    def has_job(number):
        return lab.out(f"squeue -h -t PD -j {number} -o %i") != ""

    command = lab.start(["scancel", *map(str, range(1, 20_002))])
    wait_for(lambda: not has_job(20_001), "the newest job to be cancelled")
    command.kill()
    command.wait()
    wait_for(lambda: not has_job(1), "the oldest job to be cancelled")
    assert lab.out("squeue -h") == ""
