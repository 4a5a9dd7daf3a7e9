"""Fits a line with every rank's share of the data: on GPUs if there are any, and else on CPUs."""

import os

import torch
import torch.distributed as dist


def main() -> None:
    on_gpu = torch.cuda.is_available()
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if on_gpu else "cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    dist.init_process_group("nccl" if on_gpu else "gloo")
    rank, size = dist.get_rank(), dist.get_world_size()

    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1).to(device))
    optimiser = torch.optim.SGD(model.parameters(), lr=0.5)
    x = torch.linspace(-1, 1, 64 * size, device=device)[rank::size, None]
    for _ in range(50):
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(model(x), 3 * x + 1).backward()
        optimiser.step()

    slope = model.module.weight.item()
    print(f"rank {rank} of {size} on {os.environ['BERTH_NODE']}: slope {slope:.2f}\n", end="")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
