"""berth on top of a Slurm whose commands fail. test_on_slurm.py has the real one."""

import pytest
from recordings import put_command


@pytest.fixture
def ana(user):
    """A user whose Slurm takes every job as 7, and then lists none."""
    put_command(user, "sbatch", "echo 7")
    put_command(user, "squeue", "true")
    user.write("far.toml", '[engine]\nkind = "slurm"\n')
    return user


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("squeue", "echo 'squeue: error: Invalid user' >&2; exit 1", "Invalid user"),
        ("squeue", "echo 'Down for maintenance'", "cannot read what squeue printed"),
        ("sacct", "echo 'sacct: error: Protocol version' >&2; exit 1", "Protocol version"),
    ],
)
def test_a_failure_is_reported_with_the_job_that_is_left(ana, command, code, said):
    put_command(ana, command, code)
    errors = ana.run("berth run --site far.toml -- true", code=1).stderr
    assert said in errors and "job 7 was queued, and has not been cancelled" in errors


def test_a_site_without_accounting_is_no_failure(ana):
    put_command(ana, "sacct", "echo 'Slurm accounting storage is disabled' >&2; exit 1")
    ana.run("berth submit --site far.toml -- true")
    assert ana.json("berth show --site far.toml --json 7")["state"] == "ended"
