import shutil
import socket
import subprocess

import pytest
from harness import ROOT, Cluster

ARM_GLIBC_2_28 = ROOT / ".cache/aarch64-compiler/aarch64-conda-linux-gnu/sysroot"

# A job, a step in it, and the dashboard.
USE = """
berth run -- sh -c 'srun echo ran as $(id -un)'
berth run -- srun --mpi=pmix sh -c 'echo rank $PMIX_RANK of PMIx'
mkfifo link
berth web --listen 127.0.0.1:0 {web} >link &
busybox wget -qO- "$(head -1 link | cut -d'#' -f1)"
berth down
"""


def test_the_archive_needs_no_root_and_only_glibc_2_28(old_system, built):
    shutil.copy(built("build-portable/berth-*.tar.gz"), old_system.folder / "berth.tar.gz")
    unpack = "cd; tar -xzf /berth.tar.gz; mv berth anywhere; PATH=$PWD/anywhere/bin:$PATH"
    output = old_system.run(unpack + USE.format(web=""), uid=1000)
    assert "ran as ada" in output and "rank 0 of PMIx" in output and "<title>" in output


def test_the_rpm_installs_there_too_and_is_removed_whole(old_system, built):
    package = built("build-portable/berth-*.rpm")
    needs = subprocess.check_output(["rpm", "-qp", "--requires", package], text=True).splitlines()
    assert [need for need in needs if not need.startswith(("rpmlib", "/bin/sh"))] == [
        "glibc >= 2.28"
    ]
    # That system has no database of packages to find its glibc in.
    rpm = ["rpm", "--root", old_system.folder, "--nodeps", "--force-debian"]
    subprocess.run([*rpm, "--install", package], check=True)
    output = old_system.run("cd" + USE.format(web="--user ada"))
    assert "ran as root" in output and "rank 0 of PMIx" in output and "<title>" in output
    subprocess.run([*rpm, "--erase", "berth"], check=True)
    assert not list((old_system.folder / "usr").rglob("*berth*"))
    assert (old_system.folder / "var/lib/berth/state/berth.db").exists()


def test_the_deb_installs_with_what_it_needs_and_upgrades_under_a_job(debian, built):
    shutil.copy(built("build/berth_*.deb"), debian.folder / "berth.deb")
    output = debian.run(
        """
        apt-get install -qq --no-install-recommends /berth.deb busybox
        cd; berth up; eval "$(berth env)"
        sbatch --wrap 'touch started; until [ -e gate ]; do sleep 0.1; done; exit 7' --wait &
        until [ -e started ]; do sleep 0.1; done
        dpkg --install /berth.deb
        berth down; berth up
        touch gate; wait $! || echo "it ended with $?"
    """
        + USE.format(web="")
    )
    assert "it ended with 7" in output and "ran as root" in output and "<title>" in output


@pytest.fixture
def arm_node(tmp_path, built):
    """Each program is started through QEMU by a script, so the kernel's settings are left alone."""
    subprocess.run(
        ["tar", "-xf", built("build-aarch64/berth-*.tar.gz"), "-C", tmp_path], check=True
    )
    prefix = tmp_path / "berth"
    for program in [*prefix.glob("bin/*"), *prefix.glob("libexec/berth/berth-*")]:
        real = program.rename(program.with_suffix(".arm"))
        qemu = f"qemu-aarch64 -L {ARM_GLIBC_2_28}"
        program.write_text(f'#!/bin/sh\nexec {qemu} -0 "$0" {real} "$@"\n')
        program.chmod(0o755)
    (tmp_path / "arm").mkdir()
    node = Cluster(tmp_path / "arm")
    node.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    yield node
    node.run("berth down")


def test_an_arm_agent_runs_a_job_for_an_x86_controller(tmp_path, arm_node):
    (tmp_path / "head").mkdir()
    head = Cluster(tmp_path / "head")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    head.write("site.toml", 'confine = false\n[[nodes]]\nnames = "localhost"\nrole = "login"\n')
    try:
        line = head.json(f"berth init --json --site site.toml --listen 127.0.0.1:{port}")["join"]
        arm_node.run(f"{line} --name gh1")
        nodes = {node["name"]: node for node in head.json("berth nodes --json")["nodes"]}
        assert nodes["gh1"]["architecture"] == "aarch64"
        script = "#!/bin/sh\n#SBATCH -n 1\nsrun sh -c 'echo step on $SLURMD_NODENAME'\nexit 3\n"
        assert head.out("berth run -", stdin=script, code=3) == "step on gh1\n"
        assert head.out("srun --mpi=pmix printenv PMIX_RANK") == "0\n"
    finally:
        head.close()
