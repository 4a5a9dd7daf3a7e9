"""GPUs that are the stand-in for NVIDIA's library. tests/nvml_stand_in/machine.h has the lines."""

import pytest
from harness import BUILD, ROOT, wait_for


def stand_in_folder(name="nvml"):
    folder = BUILD / "tests" / name
    if not (folder / "libnvidia-ml.so.1").exists():
        pytest.skip("the stand-in for NVML needs nvml.h: install micromamba, and run make test")
    return folder


def recorded(machine):
    return (ROOT / f"tests/e2e/recorded/gpus/{machine}.txt").read_text()


def plug(user, description):
    user.write("cards.new", description)
    (user.work / "cards.new").replace(user.work / "cards")


def with_gpus(user, description):
    """Gives the user a made-up machine with 8 CPUs and 32G. Its site needs `confine = false`."""
    user.env["LD_LIBRARY_PATH"] = str(stand_in_folder())
    user.env["NVML_STAND_IN"] = str(user.work / "cards")
    user.env["HWLOC_SYNTHETIC"] = "numa:1(memory=34359738368) core:4 pu:2"
    plug(user, description)
    return user


def node(user):
    return user.json("berth up --json")["nodes"][0]


def gpu_states(user):
    return [gpu["state"] for gpu in node(user)["gpus"]]


def wait_for_gpus(user, *states):
    wait_for(lambda: gpu_states(user) == list(states), f"GPUs that are {states}")


def visible(user, gpus):
    return user.out(f"berth run --gpus {gpus} -- printenv CUDA_VISIBLE_DEVICES").strip()


def add(user, lines):
    with (user.work / "cards").open("a") as cards:
        cards.write(lines + "\n")


def using(mib, percent=0, gpu="GPU-a"):
    """A line of sh after which the stand-in lists that shell as a process on the GPU."""
    return f"echo client {gpu} $$ {mib} {percent} >>$NVML_STAND_IN"
