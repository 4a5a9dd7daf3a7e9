"""Docker images through real Apptainer, on berth's own cluster and on real Slurm."""

import hashlib
import io
import json
import os
import signal
import subprocess
import tarfile

import pytest
from builds import APPTAINER, sandbox_image
from harness import SITE, wait_for
from real_slurm import real_slurm, user_of
from remote import remote_host

import scripts

# So that Apptainer needs neither privileges nor FUSE. The wrapper notes where each fetch runs.
WRAPPER = """\
#!/bin/sh
case $1 in
pull) echo "${BERTH_JOB_ID-${SLURM_JOB_ID-submission}}" >>"$0.pulls"; exec {apptainer} -s "$@" ;;
*) shift; exec unshare --map-root-user {apptainer} --silent exec --userns --unsquash "$@" ;;
esac
"""

# What Apptainer may do instead of fetching. A SIF file has its magic word after 32 bytes.
STAND_IN = """\
#!/bin/sh
[ "$1" = pull ] || {{ while [ "${{1%.sif}}" = "$1" ]; do shift; done; exec cat "$1"; }}
echo "$4" >>"$0.pulls"
case $4 in
*absent) echo 'FATAL: manifest unknown' >&2; echo half >"$3"; exit 255 ;;
*lying) echo '<html>' >"$3" ;;
*slow) echo half >"$3"; {gate}; printf '%32sSIF_MAGIC slow' '' >"$3" ;;
*) printf '%32sSIF_MAGIC %s' '' "$(wc -l <"$0.pulls")" >"$3" ;;
esac
"""


def docker_archive(path, origin):
    """What `docker save` writes, for an image of BusyBox."""
    root = sandbox_image(path.parent / f"root-{origin}")
    (root / "etc/origin").write_text(f"{origin}\n")
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as tar:
        tar.add(root, ".")
    digest = hashlib.sha256(layer.getvalue()).hexdigest()
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
        "os": "linux",
        "config": {"Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": ["box:1"], "Layers": ["layer.tar"]}]
    with tarfile.open(path, "w") as tar:
        for name, content in [
            ("layer.tar", layer.getvalue()),
            ("config.json", json.dumps(config).encode()),
            ("manifest.json", json.dumps(manifest).encode()),
        ]:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


def install(user, text):
    """Adds an `apptainer`. Returns the site's line for it, and a way to list its fetches."""
    program = user.work / user.write("bin/apptainer", text)
    program.chmod(0o755)
    pulls = program.with_suffix(".pulls")
    pulls.touch()
    return f'container_command = "{program} exec"\n', lambda: pulls.read_text().split()


def install_real(user):
    if not APPTAINER:
        pytest.skip("Apptainer is not installed: scripts/setup containers")
    if user.run("unshare --map-root-user true", code=None).returncode != 0:
        pytest.skip("user namespaces cannot be made here")
    path = f"env PATH={os.path.dirname(APPTAINER)}:/usr/bin:/bin {APPTAINER}"
    docker_archive(user.work / "box.tar", "first")
    user.write("data/file", "mounted\n")
    return install(user, WRAPPER.replace("{apptainer}", path))


def test_an_archive_is_fetched_once_before_the_job_and_again_when_it_changes(user):
    line, pulls = install_real(user)
    user.up(line + SITE)
    script = f"""
        #!/bin/sh
        #PBS -l select=1:ncpus=1 -j oe -o log
        # berth: container docker-archive:box.tar
        # berth: container-mounts {user.work}/data:/var/tmp:ro
        # berth: container-workdir /var/tmp
        cat /etc/origin file
        while true; do busybox sleep 1; done
    """
    job = int(user.out(f"berth submit {user.write('job.pbs', script)}"))
    assert user.wait_for_text("log", "mounted") == "first\nmounted\n"
    assert user.out(f"berth ssh {job} -- cat /etc/origin file") == "first\nmounted\n"
    assert pulls() == ["submission"]

    docker_archive(user.work / "box.tar", "second")
    step = "srun --container-image=docker-archive:box.tar cat /etc/origin"
    user.write("step.sh", f"#!/bin/sh\n#SBATCH -n 2\n{step}\n")
    assert user.out("berth run step.sh") == "second\n" * 2
    assert pulls() == ["submission"] * 2


def test_a_snapshot_is_what_the_container_sees(user):
    line, _ = install_real(user)
    user.up(line + SITE)
    user.write(".gitignore", "root-*\nbox.tar\ndata\n")
    user.write("code", "frozen\n")
    image = "--container docker-archive:box.tar"
    mount = "--container-mounts .:/var/tmp --container-workdir /var/tmp"
    job = user.submit("cat code data/file >result", f"--snapshot --hold {image} {mount}")
    user.write("code", "edited\n")
    user.run(f"berth release {job}")
    user.run(f"berth wait {job}")
    assert user.read("result") == "frozen\nmounted\n"


def test_fetches_that_fail_lie_or_are_killed_leave_nothing_that_is_used(user):
    line, pulls = install(user, STAND_IN.format(gate=user.gate()))
    user.up(line + SITE)
    cache = user.user_home / ".cache/berth-images"

    def run(image, options="", **more):
        return user.run(f"berth run --container docker://{image} {options} -- true", **more)

    assert "'docker://absent': FATAL: manifest unknown" in run("absent", code=1).stderr
    assert "has made no image" in run("lying", code=1).stderr
    assert user.jobs() == []
    in_job = {"BERTH_IMAGE_FETCH": "job"}
    assert "manifest unknown" in run("absent", env=in_job, code=127).stderr
    assert {path.suffix for path in cache.iterdir()} == {".lock"}

    submit = "berth submit --container docker://slow -- true"
    with user.start(submit, start_new_session=True) as killed:
        wait_for(lambda: any(map(os.path.getsize, cache.glob("*.partial"))), "the fetch to begin")
        os.killpg(killed.pid, signal.SIGKILL)
    os.utime(next(cache.glob("*.partial")), (0, 0))
    array = user.start(
        "berth run --array 1-3 --container docker://slow -- true",
        env=in_job,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    assert any(b"waiting for another fetch" in said for said in array.stderr)
    user.open_gate()
    assert array.communicate()[0].count(b"SIF_MAGIC slow") == 3
    assert pulls().count("docker://slow") == 2
    assert not list(cache.glob("*.partial"))

    first = run("tag:latest").stdout
    assert run("tag:latest").stdout == first
    assert run("tag:latest", env={"BERTH_IMAGE_FETCH": "again"}).stdout != first

    assert "is not a mount" in run("x", "--container-mounts a:b", code=1).stderr
    assert "needs an image" in user.run("berth run --container-workdir /a -- true", code=2).stderr


def test_images_run_on_a_slurm_that_has_no_pyxis(tmp_path):
    with real_slurm("--tuned", "--nodes", "2") as slurm, user_of(slurm, tmp_path) as user:
        line, pulls = install_real(user)
        user.env["BERTH_SITE"] = user.write(
            "site.toml", f'{line}{scripts.TWO_NODES}[engine]\nkind = "slurm"\n'
        )
        image = "--container-image=docker-archive:box.tar"
        options = (
            f"{image} --container-mounts {user.work}/data:/var/tmp --container-workdir=/var/tmp"
        )
        body = "cat /etc/origin file; while true; do busybox sleep 1; done"
        user.write("job.sh", f"#!/bin/sh\n#SBATCH -o log {options}\n{body}\n")
        job = int(user.out("berth submit job.sh"))
        assert user.wait_for_text("log", "mounted").endswith("first\nmounted\n")
        assert user.out(f"berth ssh {job} -- cat /etc/origin file") == "first\nmounted\n"

        user.write("steps.sh", f"#!/bin/sh\n#SBATCH -N 2\nsrun -n 2 {options} cat file\n")
        assert user.out("berth run steps.sh") == "mounted\n" * 2
        assert user.out(f"berth shell {image} -- cat /etc/origin") == "first\n"
        assert pulls() == ["submission"]

        # Where Slurm has Pyxis, the directive is left to it. This sbatch keeps what it is sent.
        for name, text in [("srun", "echo --container-image"), ("sbatch", 'cp "$2" sent; exit 1')]:
            (user.work / user.write(f"pyxis/{name}", f"#!/bin/sh\n{text}\n")).chmod(0o755)
        user.write("pyxis.sh", "#!/bin/sh\n#SBATCH --container-image=./box.sqsh\ntrue\n")
        path = {"PATH": f"{user.work}/pyxis:{user.env['PATH']}"}
        user.run("berth submit pyxis.sh", code=1, env=path)
        sent = user.read("sent")
        assert "--container-image=./box.sqsh" in sent and "apptainer" not in sent

        with remote_host() as far:
            far.profile({"SLURM_CONF": slurm.env["SLURM_CONF"]})
            far.introduce(user, f'file = "{user.work}/site.toml"\n')
            command = "berth run --site far --sync --container docker-archive:box.tar"
            assert user.out(f"{command} -- cat /etc/origin") == "first\n"
            assert pulls() == ["submission"] * 2
            assert len(list(far.home.glob(".cache/berth-images/*.sif"))) == 1
