"""`berth why`, on jobs that really die."""

import sys

import pytest
from builds import ARM, compile_c, compile_module
from harness import ROOT, SITE
from test_software import LMOD

LOGS = ROOT / "tests/e2e/recorded/pytorch"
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


def test_a_job_is_told_to_ask_for_more_time_unless_its_queue_has_no_more(user):
    user.up(SITE + '[[queues]]\nname = "tiny"\nmax_time = "1s"\n')
    user.submit(user.gate(), "--time 1s --queue tiny")
    # As ranks do when the limit ends them.
    answer = why(user, f"cat {LOGS}/rank-is-killed.txt; {user.gate()}", "--time 1s --queue short")
    assert answer["cause"] == "time" and answer["fix"].startswith("ask for more, up to 1h;")
    user.finished(1)
    assert "--continue N" in user.json("berth why --json 1")["fix"]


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


def test_the_first_cause_is_found_among_the_errors_of_a_training_run(lab):
    """The files are from PyTorch 2.7 on CPUs. NCCL's and CUDA's lines follow PyTorch's source."""
    timeout = (
        "[rank0]:[E101 ProcessGroupNCCL.cpp:632] [Rank 0] Watchdog caught collective operation "
        "timeout: WorkNCCL(SeqNum=3, OpType=ALLREDUCE) ran for 600027 milliseconds"
    )
    nccl = "[rank0]: torch.distributed.DistBackendError: NCCL error in: NCCLUtils.cpp:77"
    ecc = "[rank1]: RuntimeError: CUDA error: uncorrectable ECC error encountered"
    raises = f"cat {LOGS}/rank-raises.txt"
    for line, cause, shown in [
        (raises, "python-exception", "rank 1 raised RuntimeError at rank.py:5"),
        (f"{raises} | sed 's/^/ 3: /'; echo '{timeout}'", "python-exception", "mat1 and mat2"),
        (f"cat {LOGS}/rank-is-killed.txt", "dead-rank", "(exitcode: -11) local_rank: 1"),
        (f"cat {LOGS}/loader-lacks-shm.txt", "shared-memory", "Bus error"),
        (f"echo '{timeout}'; cat {LOGS}/rank-is-killed.txt", "nccl-timeout", "SeqNum=3"),
        (f"echo '{nccl}'", "nccl-error", "NCCL_DEBUG=INFO"),
        (f"echo '{ecc}'; echo '{nccl}'", "gpu-ecc", "operators"),
        ("python3 -c '{}[7]'", "python-exception", "log: KeyError: 7"),
        ("python3 -c '{}[7]' 2>&1; seq 100", "", "ends with:\n      91\n"),
    ]:
        answer = why(lab, f"{line}; false")
        assert answer["cause"] == cause, line
        assert shown in lab.out(f"berth why {answer['job']}")


def test_a_failure_that_tee_hides_is_warned_of_and_found_and_earns_no_advice(lab):
    def rules(body):
        found = lab.json("berth check --json -", stdin=f"#!/bin/bash\n{body}\n")["findings"]
        return [finding["rule"] for finding in found]

    assert rules("A=1 python3 -V 2>&1 | grep -v x |& tee log\necho done") == ["hidden-failure"]
    assert rules("set -eo pipefail\npython3 -V | tee log") == rules("date | tee log") == []

    answer = why(lab, f"sh -c 'cat {LOGS}/rank-raises.txt; exit 1' | tee log", "--cpus 8")
    assert (answer["state"], answer["cause"]) == ("completed", "hidden-failure")
    assert "rank 1 raised RuntimeError" in answer["message"]
    assert "[hidden-failure]" in lab.out("berth show 1")
    caught = "def f():\n try: 1/0\n except Exception: __import__('traceback').print_exc()\nf()"
    assert why(lab, f'python3 -c "{caught}"', "--cpus 8")["cause"] == ""
    assert why(lab, "python3 -c 1/0 | tee log")["cause"] == "hidden-failure"
    for command in ("why 1", "show 1", "why 2", "show 2"):
        assert "would fit" not in lab.out(f"berth {command}")


@pytest.mark.parametrize(
    ("raised", "kind"),
    [
        (r"RuntimeError('in loading state_dict:' + '\n\tsize mismatch' * 60)", "RuntimeError"),
        ("ExceptionGroup('two', [KeyError(1), ValueError(2)])", "ExceptionGroup"),
    ],
)
def test_an_exception_of_many_lines_is_named(lab, raised, kind):
    if kind == "ExceptionGroup" and sys.version_info < (3, 11):
        pytest.skip("Python has exception groups from 3.11 on")
    lab.run(["berth", "run", "--", sys.executable, "-c", f"raise {raised}"], code=1)
    assert lab.json("berth why --json")["message"].startswith(f"Python raised {kind} at")
