"""Sweeps train.py's learning rate, with a job for each value, and reports the best.

    python sweep.py

It needs berth's Python package. With $BERTH_SITE set, the jobs go to that site, which must see
this folder. The last rate is too high on purpose, to show how a failure is reported.
"""

import sys
from pathlib import Path

import berth

HERE = Path(__file__).resolve().parent
RATES = [0.01, 0.1, 0.3, 1.1]


def main() -> None:
    cluster = berth.connect()
    jobs = {
        rate: cluster.submit(
            [sys.executable, "train.py", f"rate={rate}", f"hydra.run.dir=sweep/{rate}"],
            folder=HERE,
            name=f"rate-{rate}",
            cpus=1,
            time="10m",
        )
        for rate in RATES
    }

    losses = {}
    for rate, job in jobs.items():
        try:
            job.wait(check=True)
        except berth.JobFailed as failure:
            print(f"rate {rate}: {failure.message}")
            continue
        losses[rate] = float((HERE / f"sweep/{rate}/loss.txt").read_text())
        print(f"rate {rate}: loss {losses[rate]:.2g}")

    if losses:
        print(f"best rate: {min(losses, key=losses.__getitem__)}")


if __name__ == "__main__":
    main()
