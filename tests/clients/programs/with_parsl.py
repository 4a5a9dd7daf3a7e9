import os
import sys

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import LSFProvider, PBSProProvider, SlurmProvider, TorqueProvider

COMMON = {
    "walltime": "00:10:00",
    "worker_init": f"export PATH=$PATH:{os.path.dirname(sys.executable)}",
}
PROVIDERS = {
    "slurm": lambda: SlurmProvider(launcher=SrunLauncher(), **COMMON),
    "pbs": lambda: PBSProProvider(cpus_per_node=2, **COMMON),
    "torque": lambda: TorqueProvider(launcher=parsl.launchers.SingleNodeLauncher(), **COMMON),
    "lsf": lambda: LSFProvider(**COMMON),
}


@parsl.python_app
def square(x):
    import os

    return x * x, os.environ["BERTH_JOB_ID"]


if __name__ == "__main__":
    provider = PROVIDERS[sys.argv[1]]()
    executor = HighThroughputExecutor(
        address="127.0.0.1", max_workers_per_node=1, provider=provider
    )
    with parsl.load(parsl.Config(executors=[executor], strategy_period=0.5)):
        squares, jobs = zip(
            *(future.result() for future in [square(x) for x in range(10)]), strict=True
        )
        (status,) = provider.status(list(provider.resources))
    print(f"{sum(squares)} in job {' '.join(set(jobs))}, which Parsl saw {status.state.name}")
