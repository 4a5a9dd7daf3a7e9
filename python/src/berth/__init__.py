"""Submit, follow and cancel berth's jobs.

cluster = berth.connect()
job = cluster.submit(["python", "train.py"], gpus=1, time="2h")
for line in job.logs(follow=True):
    print(line, end="")
print(job.wait().exit_code)
"""

from berth._cluster import Cluster, Job, connect
from berth._types import Error, JobFailed, Option, Status, Unreachable

__all__ = ["Cluster", "Error", "Job", "JobFailed", "Option", "Status", "Unreachable", "connect"]
