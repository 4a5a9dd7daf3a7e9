"""A site in several files, and berth reload --check."""

import pytest
from harness import SITE, USER

MAIN = 'include = ["projects/*.toml"]\n' + SITE
VISION = f'# The vision group.\n[[accounts]]\nname = "vision"\nallow = ["{USER}"]\n'


@pytest.fixture
def split(user):
    user.write("projects/vision.toml", VISION.replace("\n", "\r\n").encode("utf-8-sig"))
    user.write("projects/vision.toml~", "an editor's backup")
    return user.up(MAIN)


def test_a_project_is_a_file_of_its_own(split):
    split.run("sbatch -H -A vision --wrap true")
    split.run("sbatch -H -A speech --wrap true", code=1)
    split.write("projects/speech.toml", '[[accounts]]\nname = "speech"')
    split.run("berth check --site site.toml -A speech -- true")
    split.run("berth reload")
    split.run("sbatch -H -A speech --wrap true")


def test_the_daemons_need_no_included_file(split):
    split.run("berth down")
    split.run("rm -r projects")
    split.run("berth up")
    split.run("sbatch -H -A vision --wrap true")
    assert "which is not there" in split.run("berth reload", code=1).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('\n[[accounts]]\nname = "a"\nbudgit = 5\n', "wrong.toml:4"),
        ('\nmax_time = "1h"\n', "only tables"),
        ('[[accounts]]\nname = "vision"\n', "wrong.toml:2"),
        ('[[accounts]]\nname = "a\n', "wrong.toml:2"),
    ],
)
def test_a_mistake_is_placed_in_its_own_file(split, text, words):
    split.write("projects/wrong.toml", text.encode())
    assert words in split.run("berth reload --check", code=1).stderr
    assert words in split.run("berth reload", code=1).stderr


def test_a_check_shows_what_would_change_and_changes_nothing(split):
    assert split.out("berth reload --check") == "nothing would change\n"
    split.write("site.toml", MAIN.replace('"1h"', '"2h"').replace('kill_grace = "1s"\n', ""))
    split.write("projects/vision.toml", '[[accounts]]\nname = "v"\nallow = ["no-one", "@no-team"]')

    checked = split.run("berth reload --check")
    assert checked.stdout.splitlines() == [
        "- [[accounts]] vision",
        "- kill_grace = '1s'",
        "+ [[accounts]] v",
        "+ [[accounts]] v: allow = [ 'no-one', '@no-team' ]",
        "~ [[queues]] short: max_time = '2h', was '1h'",
    ]
    assert "no user 'no-one'" in checked.stderr and "no group 'no-team'" in checked.stderr
    assert len(split.json("berth reload --check --json")["findings"]) == 2
    split.run("sbatch -H -A vision --wrap true")
