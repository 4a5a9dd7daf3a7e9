import os
import sys

from dask_jobqueue import LSFCluster, PBSCluster, SLURMCluster
from distributed import Client

KINDS = {
    "slurm": (SLURMCluster, "00:10:00"),
    "pbs": (PBSCluster, "00:10:00"),
    "lsf": (LSFCluster, "00:10"),
}

if __name__ == "__main__":
    kind, walltime = KINDS[sys.argv[1]]
    cluster = kind(
        cores=2,
        processes=1,
        memory="1GB",
        walltime=walltime,
        log_directory=os.path.abspath("logs"),
        scheduler_options={"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
        worker_extra_args=["--host 127.0.0.1", "--dashboard-address 127.0.0.1:0"],
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2)
        total = client.submit(sum, client.map(lambda x: x * x, range(100))).result()
        jobs = sorted(client.run(lambda: os.environ["BERTH_JOB_ID"]).values())
    print(total, "in jobs", *jobs)
