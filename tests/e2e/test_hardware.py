"""Detection, with tests/nvml_stand_in in the place of NVIDIA's library."""

import os
import platform
import re
from pathlib import Path

import pytest
from gpus import gpu_states, node, plug, recorded, stand_in_folder, visible, with_gpus
from harness import variables, wait_for

# The driver's order is not the PCI order.
CARDS = "gpu GPU-b 129 81920 NVIDIA H100 80GB HBM3\ngpu GPU-a 1 24576 NVIDIA GeForce RTX 4090\n"


@pytest.fixture
def workstation(user):
    return with_gpus(user, CARDS).remember_site("confine = false\n")


def test_this_machines_cpus_and_memory_are_detected(user):
    found = node(user)
    total = int(re.search(r"MemTotal: +(\d+)", Path("/proc/meminfo").read_text())[1]) // 1024
    assert len(os.sched_getaffinity(0)) <= found["cpus"] <= os.cpu_count()
    assert found["memory_mib"] == pytest.approx(total, rel=0.1)


def test_what_programs_must_be_built_for_is_detected(workstation):
    plug(workstation, "gpu GPU-a 1 81920 NVIDIA A100\ngpu GPU-b 2 81920 NVIDIA H100\n")
    found = node(workstation)
    assert (found["architecture"], found["glibc"]) == (platform.machine(), platform.libc_ver()[1])
    assert found["os"].startswith(platform.freedesktop_os_release()["NAME"])
    assert [gpu["capability"] for gpu in found["gpus"]] == [80, 90]
    if platform.machine() == "x86_64":
        levels = re.findall(r"x86-64-v(\d) \(supported", workstation.out("ld.so --help"))
        assert found["cpu_level"] == int(max(levels, default=1))


def test_a_site_may_count_cores_in_place_of_threads(workstation):
    assert node(workstation)["cpus"] == 8
    workstation.up('cpu = "core"\n', emulate=False)
    assert node(workstation)["cpus"] == 4


def test_gpus_are_numbered_in_pci_order(workstation):
    assert [(gpu["index"], gpu["uuid"]) for gpu in node(workstation)["gpus"]] == [
        (0, "GPU-a"),
        (1, "GPU-b"),
    ]
    found = variables(workstation.out("berth run --gpus h100:1 -- env"))
    assert (found["CUDA_VISIBLE_DEVICES"], found["CUDA_DEVICE_ORDER"]) == ("1", "PCI_BUS_ID")


def test_no_two_jobs_hold_one_gpu(workstation):
    for _ in range(3):
        workstation.submit(workstation.gate(), "--gpus 1")
    held = [[share["gpu_uuids"] for share in job["allocation"]] for job in workstation.jobs()]
    assert held == [[["GPU-a"]], [["GPU-b"]], []]


def test_a_held_gpu_is_known_by_its_uuid_when_the_numbers_shift(workstation):
    workstation.started(workstation.submit(workstation.gate(), "--gpus 1"))
    plug(workstation, CARDS + "gpu GPU-new 0 1024 NVIDIA T4\n")
    wait_for(lambda: gpu_states(workstation) == ["free", "allocated", "free"])
    assert visible(workstation, 2) == "0,2"


def test_a_gpu_in_outside_use_waits_until_it_is_free(workstation):
    plug(workstation, CARDS + "compute GPU-a 4242 8000\n")
    assert gpu_states(workstation) == ["outside_use", "free"]
    assert visible(workstation, 1) == "1"
    job = workstation.submit("true", "--gpus 2")
    assert workstation.show(job)["reason"] == "nodes_unavailable"
    plug(workstation, CARDS)
    assert workstation.finished(job)["state"] == "completed"


def test_a_gpu_taken_a_moment_ago_is_not_handed_out(workstation):
    workstation.run("berth up")
    plug(workstation, CARDS + "compute GPU-a 4242 8000\n")
    assert visible(workstation, 1) == "1"


def test_a_card_that_is_full_of_unlisted_work_is_in_outside_use(workstation):
    plug(workstation, CARDS + "busy GPU-a 0 1500\nbusy GPU-b 0 77000\n")
    assert gpu_states(workstation) == ["free", "outside_use"]


@pytest.mark.parametrize(
    "machine, count, model, mib",
    [
        ("hgx-h100", 8, "NVIDIA H100 80GB HBM3", 81559),
        ("gb200", 4, "NVIDIA GB200", 189471),
        ("t4", 1, "Tesla T4", 15360),
        ("a100-mig", 4, "NVIDIA A100-SXM4-80GB MIG 1g.20gb", 19968),
    ],
)
def test_real_machines_are_found_whole_and_free(workstation, machine, count, model, mib):
    plug(workstation, recorded(machine))
    found = [(gpu["model"], gpu["memory_mib"], gpu["state"]) for gpu in node(workstation)["gpus"]]
    assert found == count * [(model, mib, "free")]


def test_a_driver_that_lacks_the_newer_calls_will_do(workstation):
    workstation.env["LD_LIBRARY_PATH"] = str(stand_in_folder("old-nvml"))
    plug(workstation, recorded("hgx-h100") + "compute GPU-0 4242 8000\n")
    assert gpu_states(workstation) == ["outside_use"] + 7 * ["free"]
    assert visible(workstation, 2) == "1,2"


def test_a_card_with_no_memory_of_its_own_is_usable(workstation):
    calls = "answers GPU-a GetMemoryInfo_v2 3\nanswers GPU-a GetMemoryInfo 3\n"
    plug(workstation, "gpu GPU-a 1 0 NVIDIA GB10\n" + calls)
    assert visible(workstation, 1) == "0"


def test_a_desktop_is_no_obstacle(workstation):
    desktop = "graphics GPU-a 900 1500\ngraphics GPU-a 901 400\ncompute GPU-a 901 400\n"
    plug(workstation, CARDS + desktop + "compute GPU-b 902 10\n")
    assert visible(workstation, 2) == "0,1"


def test_beside_a_lost_card_gpus_are_named_by_uuid(workstation):
    plug(workstation, CARDS + "lost GPU-a\n")
    assert visible(workstation, 1) == "GPU-b"
    assert "cannot read" in node(workstation)["gpu_problem"]


def test_a_broken_driver_is_named_in_the_refusal(workstation):
    plug(workstation, "mismatch\n")
    assert "version mismatch" in workstation.run("berth run --gpus 1 -- true", code=1).stderr
    assert workstation.out("berth run -- echo ran") == "ran\n"


@pytest.mark.parametrize("fault", ["lost", "failed"])
def test_a_bad_gpu_is_fenced_alone_and_returns_by_itself(workstation, fault):
    workstation.run("berth up")
    plug(workstation, CARDS + f"{fault} GPU-a\n")
    job = workstation.submit("true", "--gpus 2")
    workstation.wait_until(job, lambda shown: shown["reason"] == "nodes_unavailable")
    assert "fenced: it" in workstation.out("berth nodes")
    assert workstation.finished(workstation.submit("true", "--gpus 1"))["state"] == "completed"
    plug(workstation, CARDS)
    assert workstation.finished(job)["state"] == "completed"


def test_a_job_gets_the_best_linked_gpus(workstation):
    cards = "".join(f"gpu GPU-{i} {i} 1024 A100\nisland GPU-{i} {i % 2}\n" for i in range(4))
    plug(workstation, cards)
    assert visible(workstation, 2) == "0,2"
