"""`berth why`, on jobs that really die."""

import pytest
from builds import ARM, compile_c, compile_module
from test_software import LMOD

BIND_TWICE = "from socket import create_server as f; f((a := f(('127.0.0.1', 0))).getsockname())"


def why(lab, line, options=""):
    job = lab.out(["berth", "submit", *options.split(), "--", "bash", "-c", line]).strip()
    lab.finished(job)
    return lab.json(f"berth why --json {job}")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("python3 -c 'import no_such_package'", "missing-package"),
        ("no-such-command", "missing-command"),
        ("python3 -c 'bytearray(1 << 60)'", "memory"),
        ("kill -KILL $$", "memory"),
        ("kill -ILL $$", "cpu-level"),
        ("echo x >/dev/full", "quota"),
        (f'python3 -c "{BIND_TWICE}"', "port-in-use"),
        ("echo 'torch.OutOfMemoryError: CUDA out of memory.'; false", "gpu-memory"),
        ("echo 'CUDA error: no kernel image is available for execution'; false", "wrong-gpu-code"),
        (
            "echo 'OSError: /h/.cache/flashinfer/90/a.so: undefined symbol: f'; false",
            "stale-kernel-cache",
        ),
        ("echo 'warning: Address already in use'; false", ""),
        ("echo 'Exec format error'", ""),
        ("echo 'nvcc: command not found, skipping'; seq 100; false", ""),
        ("echo 'nvcc: command not found, skipping'; echo 'ValueError: x'; false", ""),
        ("echo 'No module named apex, going without'; seq 100; false", ""),
        ("echo 'ModuleNotFoundError: No module named x'; seq 100; false", "missing-package"),
        ("echo 'nvcc: command not found'; seq 100; exit 127", "missing-command"),
    ],
)
def test_the_cause_is_read_from_the_exit_and_the_log(lab, line, cause):
    assert why(lab, line)["cause"] == cause


def test_a_fix_names_the_jobs_own_queue(lab):
    fix = why(lab, "kill -ILL $$")["fix"]
    assert f"berth run --build --queue {lab.show(1)['queue']} -- " in fix


def test_another_architecture(lab):
    compile_c(lab.work / "tool", compiler=ARM)
    if "format error" not in lab.run("bash -c ./tool", code=None).stderr:
        pytest.skip("this machine may emulate Arm programs")
    answer = why(lab, "$(echo ./tool)")
    assert answer["cause"] == "wrong-architecture" and "Exec format error" in answer["evidence"]


def test_a_missing_library(lab):
    library = compile_module(lab.work / "libgone.so")
    compile_c(lab.work / "tool", "-Wl,--no-as-needed", f"-L{lab.work}", "-lgone")
    library.unlink()
    why(lab, "./tool")
    assert "log: ./tool: error while loading shared libraries: libgone.so" in lab.out("berth why 1")


@pytest.mark.skipif(not LMOD.exists(), reason="Lmod is not installed: scripts/setup system")
def test_a_missing_module(lab):
    assert why(lab, "module load nothing")["cause"] == "missing-module"


def test_time(lab):
    assert why(lab, lab.gate(), "--time 1s")["cause"] == "time"


def test_a_job_that_waits_and_the_failed_task_of_an_array(lab):
    lab.submit(lab.gate(), "--gpus 2")
    assert "held by   job 1 of" in lab.out(f"berth why {lab.submit('true', '--gpus 1')}")
    assert why(lab, "[ $BERTH_ARRAY_INDEX != 2 ] || nothing", "--array 1-3")["job"] == "3_2"
    assert "no job" in lab.run("berth why 99", code=1).stderr


def test_a_held_job_is_told_its_release(lab):
    job = lab.submit("true", "--hold")
    assert f"berth release {job}" in lab.out(f"berth why {job}")


def test_a_running_job_is_told_that_it_cannot_move(lab):
    job = lab.submit(lab.gate())
    lab.started(job)
    assert "has started" in lab.run(f"berth move {job}", code=1).stderr
