"""Puts an actor on each of the job's GPUs, and has them share a sum."""

import os
import sys

import ray


class Worker:
    def place(self) -> str:
        return f"{os.environ['SLURMD_NODENAME']} GPU {os.environ['CUDA_VISIBLE_DEVICES']}"

    def sum_of_squares(self, numbers: range) -> int:
        return sum(number * number for number in numbers)


gpus = int(sys.argv[1])
# Where the nodes share their temporary folder, Ray would take another node's address for its own.
ray.init(_node_ip_address=os.environ["RAY_ADDRESS"].rpartition(":")[0])

# Each call waits until its actor has a GPU, so nothing else need wait for the nodes to join.
workers = [ray.remote(num_gpus=1)(Worker).remote() for _ in range(gpus)]
print("workers on", ", ".join(sorted(ray.get([worker.place.remote() for worker in workers]))))

parts = [worker.sum_of_squares.remote(range(at, 100, gpus)) for at, worker in enumerate(workers)]
print("sum of squares:", sum(ray.get(parts)))
