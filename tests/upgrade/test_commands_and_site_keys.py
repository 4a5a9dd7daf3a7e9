"""Every command, option and site key of the release is still there.

The lists come from the release: its manual pages, its help and its site parser.
"""

import re

import pytest
from comparisons import assert_all_kept
from harness import BUILD
from installations import manual_pages, with_commands_of

OPTION = re.compile(r"(?<![\w-])--?[A-Za-z0-9][\w-]*")


@pytest.fixture
def old(user):
    return user


@pytest.fixture
def new(user):
    return with_commands_of(user, BUILD)


def command_names(build):
    folders = ("bin", "libexec/berth/drop-ins")
    return {f"{folder}/{file.name}" for folder in folders for file in (build / folder).iterdir()}


def compatibility_rows(user):
    """Each drop-in command, and its options: the honoured, those without effect, the refused."""
    rows = [line.split("|")[1:5] for line in user.out("berth help compatibility").splitlines()[2:]]
    return {name.strip(" `"): [OPTION.findall(cell) for cell in cells] for name, *cells in rows}


def documented_options(user):
    """Pairs of a command and an option. Only the table of compatibility has the aliases."""
    found = {("berthd", option) for option in OPTION.findall(user.out("berthd --help"))}
    for command, page in manual_pages(user).items():
        for spellings in re.findall(r"\.TP\n\\fB(.*?)\\fR", page):
            found |= {(command, option) for option in OPTION.findall(spellings)}
    for command, (honoured, without_effect, _) in compatibility_rows(user).items():
        found |= {(command, option) for option in honoured + without_effect}
    return found


def accepted_options(user, options):
    """Asks the real parser about each option, without letting the command run.

    Two unknown options follow the one in question. The command refuses the first of them if the
    option is a flag, and the second if the option took the first as its value.
    """
    found = set()
    for command, option in options:
        refusal = user.run(f"{command} {option} -@ -%", code=None).stderr
        if refused := re.search(r"'-?([@%])'", refusal):
            found.add(f"{command} {option}" + (" VALUE" if refused[1] == "%" else ""))
    return found


def test_every_command_is_installed(release, old, new):
    assert_all_kept(command_names(release.installed), command_names(BUILD), at_least=40)
    assert_all_kept(manual_pages(old), manual_pages(new), at_least=85)


def test_every_option_is_accepted_and_takes_a_value_if_it_did(old, new):
    options = documented_options(old)
    accepted = accepted_options(old, options)
    assert {"sbatch -t VALUE", "qstat -x", "bsub -Is", "berth run --gpus VALUE"} <= accepted
    assert_all_kept(accepted, accepted_options(new, options), at_least=1200)


def test_every_option_that_was_honoured_still_is(old, new):
    def honoured(user):
        rows = compatibility_rows(user).items()
        return {f"{command} {option}" for command, cells in rows for option in cells[0]}

    assert_all_kept(honoured(old), honoured(new), at_least=500)


@pytest.mark.parametrize("command", ["berthd", "berth site"])
def test_every_mode_is_still_offered(old, new, command):
    def modes(user):
        usage = user.out(f"{command} --help").splitlines()[0]
        return re.findall(r"[a-z][a-z-]+", usage.partition("[OPTIONS]")[2])

    assert_all_kept(modes(old), modes(new), at_least=3)


def test_the_releases_pam_line_still_guards_a_node(lab):
    """test_mixed_versions.py starts berthd's other modes, `controller` and `agent`."""
    lab.upgrade()
    hook = f"berthd --home {lab.home} admit-login"
    lab.run(hook, env={"PAM_TYPE": "account", "PAM_USER": "root"})
    refusal = lab.run(hook, code=1, env={"PAM_TYPE": "account", "PAM_USER": "nobody"})
    assert "nobody" in refusal.stderr


def read_site(user, text):
    return user.run(f"berth site guide --site {user.write('probe.toml', text)}", code=None)


def knows_keys(user, table, keys):
    """The parser looks for unknown keys in a table before it reads any of the values."""
    text = table + "".join(f"\n{key} = 1" for key in keys)
    return "has no key" not in read_site(user, text).stderr


def site_keys(release, old):
    """Pairs of a table's header and a key.

    The parser's source has a list of keys for each table, either as {"a", "b"} or as
    items("a b", " "). The released program says which list belongs to which table.
    """
    source = "".join(path.read_text() for path in release.source.glob("src/**/site/*.cpp"))
    source = re.sub(r'"\s+"(?=[a-z])', "", source)  # joins a string that spans lines
    lists = re.findall(r'\{((?:"\w+",\s*)+"\w+")\}', source)
    lists += re.findall(r'items\(\s*"([\w ]+)",\s*" "\)', source)
    tables = {"", '[[nodes]]\nnames = "n1"\n[nodes.gpus]', *re.findall(r'"(\[+\w+\]+)"', source)}

    found = set()
    for table in tables:
        if not knows_keys(old, table, []):
            continue  # not of the site file, but of the user's own settings
        if knows_keys(old, table, ["no_such_key"]):
            continue  # the site chooses this table's keys, as in [environment]
        key_lists = [re.findall(r"\w+", text) for text in lists]
        own = [key for keys in key_lists if knows_keys(old, table, keys) for key in keys]
        assert own, f"found no keys for {table!r}"
        found |= {(table, key) for key in own}
    return found


def test_every_site_key_is_known(release, old, new):
    keys = site_keys(release, old)
    for table in {table for table, _ in keys}:
        assert not knows_keys(new, table, ["no_such_key"]), "the refusal's wording has changed"
    kept = {(table, key) for table, key in keys if knows_keys(new, table, [key])}
    assert_all_kept(keys, kept, at_least=150)


def test_every_site_file_of_the_release_is_read(release, old, new):
    """Those that it ships, those in its manual, and the one that `berth site init` writes."""
    old.run("berth site init own.toml")
    sites = [old.read("own.toml")]
    sites += [path.read_text() for path in release.installed.glob("share/berth/sites/*.toml")]
    for page in release.source.glob("docs/**/*.md"):
        sites += re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)

    def readable(user):
        return [text for text in sites if read_site(user, text).returncode == 0]

    assert_all_kept(readable(old), readable(new), at_least=12)


def test_every_shipped_site_is_still_shipped(release):
    def names(build):
        return [path.name for path in build.glob("share/berth/sites/*.toml")]

    assert_all_kept(names(release.installed), names(BUILD), at_least=4)
