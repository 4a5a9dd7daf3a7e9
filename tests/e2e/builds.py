"""Real programs, environments and images, built for this machine and for others."""

import json
import os
import platform
import shutil
import subprocess

import pytest
from harness import ROOT

ARM = "aarch64-linux-gnu-gcc"
NVCC = shutil.which("nvcc", path=f"{os.environ['PATH']}:/usr/local/cuda/bin")
APPTAINER = shutil.which("apptainer", path=f"{ROOT}/.cache/apptainer/bin:{os.environ['PATH']}")
# reallocarray came with glibc 2.26, and arc4random with 2.36.
NEEDS_OLD_GLIBC = "#include <stdlib.h>\nvoid *f(void) { return reallocarray(0, 1, 1); }\n"
NEEDS_NEW_GLIBC = "#include <stdlib.h>\nunsigned f(void) { return arc4random(); }\n"


def compile_c(path, *options, compiler="gcc", source="int main(void) { return 0; }\n"):
    if platform.machine() != "x86_64" or not shutil.which(compiler):
        pytest.skip(f"this needs x86_64 and {compiler}: scripts/setup system")
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        [compiler, "-xc", "-", "-o", path, *options], input=source, text=True, check=True
    )
    return path


def compile_module(path, compiler="gcc", source=NEEDS_OLD_GLIBC):
    return compile_c(path, "-shared", "-fPIC", compiler=compiler, source=source)


def compile_cuda(path, *options):
    if not NVCC:
        pytest.skip("nvcc is not installed")
    source = path.with_suffix(".cu")
    source.write_text("__global__ void k(int *p) { *p = 1; }\nint main() { k<<<1, 1>>>(0); }\n")
    subprocess.run([NVCC, "--cudart=shared", source, "-o", path, *options], check=True)


def conda_environment(folder, compiler="gcc"):
    (folder / "conda-meta").mkdir(parents=True)
    (folder / "lib/python3.12/site-packages").mkdir(parents=True)
    compile_c(folder / "bin/python3.12", compiler=compiler)
    (folder / "bin/python").symlink_to("python3.12")
    return folder / "lib/python3.12/site-packages"


def virtual_environment(folder):
    """It uses the system's Python, which every node has its own copy of."""
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", folder], check=True)
    return next(folder.glob("lib/python3*/site-packages"))


def sandbox_image(folder, compiler=None):
    """A working one of BusyBox, or with `compiler` only its outline."""
    for part in ("bin", "etc", "proc", "sys", "dev", "tmp", "var/tmp"):
        (folder / part).mkdir(parents=True)
    if compiler:
        compile_c(folder / "bin/busybox", "-static", compiler=compiler)
    elif not shutil.which("busybox"):
        pytest.skip("BusyBox is not installed: scripts/setup system")
    else:
        shutil.copy(shutil.which("busybox"), folder / "bin")
    for name in ("sh", "cat", "env"):
        (folder / "bin" / name).symlink_to("busybox")
    for name in ("passwd", "group"):
        (folder / "etc" / name).touch()
    (folder / "etc/origin").write_text("the image\n")
    return folder


def sif_image(path, compiler=None):
    if not APPTAINER:
        pytest.skip("Apptainer is not installed: scripts/setup containers")
    sandbox = sandbox_image(path.with_suffix(".sandbox"), compiler)
    environment = {"PATH": f"{os.path.dirname(APPTAINER)}:/usr/bin:/bin", "HOME": str(path.parent)}
    subprocess.run([APPTAINER, "--quiet", "build", path, sandbox], env=environment, check=True)
    return path


def findings(user, arguments, env=None):
    """What `berth check` finds, as {rule: finding}."""
    done = user.run(f"berth check --json {arguments}", code=None, env=env)
    assert done.stdout.startswith('{\n  "findings"'), done.stdout + done.stderr
    found = json.loads(done.stdout)["findings"]
    assert done.returncode == any(finding["severity"] == "error" for finding in found)
    return {finding["rule"]: finding for finding in found}


def verdicts(user, arguments, env=None):
    return {rule: finding["severity"] for rule, finding in findings(user, arguments, env).items()}
