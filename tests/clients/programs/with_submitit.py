import subprocess
import sys
import time
from pathlib import Path

import submitit


class Training(submitit.helpers.Checkpointable):
    step = 0

    def __call__(self):
        if self.step > 0:
            return f"resumed from step {self.step}"
        self.step = 7
        Path("training").touch()
        while True:
            time.sleep(1)


def final_state(job):
    while job.watcher.get_state(job.job_id, mode="force") in ("RUNNING", "PENDING"):
        time.sleep(0.05)
    return job.state


def array(executor):
    executor.update_parameters(slurm_array_parallelism=2, gpus_per_node=1)
    jobs = executor.map_array(lambda x: x * x, range(4))
    results = " ".join(f"{job.job_id}={job.result()}" for job in jobs)
    failing = executor.submit(lambda: 1 / 0)
    assert "ZeroDivisionError" in str(failing.exception())
    print(f"{results} {final_state(jobs[3])}, and a failure is {final_state(failing)}")


def checkpoint(executor):
    executor.update_parameters(slurm_signal_delay_s=120)
    job = executor.submit(Training())
    while not Path("training").exists():
        time.sleep(0.05)
    # Brings the warning forward to now, and puts it back before the job runs again.
    subprocess.run(["scontrol", "hold", job.job_id], check=True)
    subprocess.run(["scontrol", "update", f"job={job.job_id}", "timelimit=2"], check=True)
    while job.watcher.get_state(job.job_id, mode="force") != "PENDING":
        time.sleep(0.05)
    subprocess.run(["scontrol", "update", f"job={job.job_id}", "timelimit=10"], check=True)
    subprocess.run(["scontrol", "release", job.job_id], check=True)
    print("job", job.job_id, job.result())
    assert "timed-out" in job.stdout()


if __name__ == "__main__":
    executor = submitit.AutoExecutor(folder="logs")
    assert executor.cluster == "slurm"
    executor.update_parameters(timeout_min=10, mem_gb=1)
    {"array": array, "checkpoint": checkpoint}[sys.argv[1]](executor)
