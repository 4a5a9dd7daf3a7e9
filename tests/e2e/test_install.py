"""An installation, outside the checkout: its programs, packages, manual pages and completions."""

import shutil
import subprocess

import pytest
from harness import BUILD
from terminal import Terminal


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", folder / "a"], check=True, capture_output=True
    )
    return (folder / "a").rename(folder / "moved")


def test_it_runs_wherever_it_is_moved(user, prefix):
    user.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    assert user.out("berth run --site demo --emulate -- echo hi") == "hi\n"

    # The Python package finds the program that it was installed with.
    code = "import berth; print(*berth.connect().job(1).logs(), end='')"
    env = {"PATH": "/usr/bin:/bin", "PYTHONPATH": f"{prefix}/lib/python3/dist-packages"}
    assert user.out(["python3", "-c", code], env=env) == "hi\n"


@pytest.mark.parametrize(
    ("kind", "tool", "unpack"),
    [
        ("DEB", "dpkg-shlibdeps", "dpkg-deb -x *.deb . && dpkg-deb -f *.deb Depends"),
        ("RPM", "rpmbuild", "rpm2cpio *.rpm | cpio -id --quiet && rpm -qp --requires *.rpm"),
    ],
)
def test_a_package_names_its_libraries_and_what_it_holds_runs(user, tmp_path, kind, tool, unpack):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed: scripts/setup {kind.lower()}")
    folder = tmp_path / "package"
    words = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", kind, "-B", folder]
    subprocess.run(words, check=True, capture_output=True)
    assert "libssl" in subprocess.check_output(unpack, shell=True, cwd=folder, text=True)
    unit = folder / "usr/lib/systemd/system/berth-agent.service"
    assert "ExecStart=/usr/bin/berthd" in unit.read_text()
    user.env["PATH"] = f"{folder}/usr/bin:/usr/bin:/bin"
    line = "sbatch --version >/dev/null && echo hi"
    assert (
        user.out(["berth", "run", "--site", "demo", "--emulate", "--", "sh", "-c", line]) == "hi\n"
    )


def test_every_command_has_a_sound_manual_page(user, prefix):
    pages = {page.stem: page for page in (prefix / "share/man/man1").iterdir()}
    assert {"berth", "berth-run", "berth-top", "berth-sbatch", "berth-join"} <= set(pages)
    assert "sbatch" not in pages
    if not shutil.which("groff"):
        pytest.skip("groff is not installed: scripts/setup system")
    assert user.run(["groff", "-man", "-ww", "-z", "-Tutf8", *pages.values()]).stderr == ""
    assert "--gpus [MODEL:]N" in user.out(
        ["groff", "-man", "-Tascii", "-P-cbou", pages["berth-run"]]
    )


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion(lab, prefix, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed: scripts/setup system")
    job = lab.submit("true", "--hold")
    lab.write("training.sh", "true\n")
    terminal = Terminal(lab, {"bash": "bash --norc", "zsh": "zsh -f"}[shell])
    terminal.sendline(
        {
            "bash": f". {prefix}/share/bash-completion/completions/berth",
            "zsh": f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -u -D",
        }[shell]
    )
    terminal.sendline("berth canc\t--js\t\t")
    terminal.sees(f'"job": "{job}"')
    terminal.sendline("berth insp\t--que\tsh\ttrain\t--js\t")
    terminal.sees('"queue": "short"')
    terminal.close(force=True)
