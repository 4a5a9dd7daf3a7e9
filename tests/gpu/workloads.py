"""Real CUDA work for test_real_gpu.py. It needs PyTorch and CuPy.

usage: workloads.py NAME:NUMBER...    which are run in turn
"""

import sys
import time

import cupy
import torch

# What a rank does in a collective while its peer has not arrived, but with an end.
SPIN = r"""
extern "C" __global__ void spin(volatile int* flags, unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %globaltimer;" : "=l"(now));
    while (!flags[blockIdx.x * 32] && now - start < nanoseconds);
}
"""
WILD_WRITE = 'extern "C" __global__ void write(int* cells) { cells[1ull << 36] = 1; }'

held = []


def train(seconds):
    layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimiser = torch.optim.AdamW(model.parameters())
    batch = torch.randn(16, 512, 1024, device="cuda")
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(batch).square().mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        loss.item()


def spin(seconds):
    flags = cupy.zeros(4096, cupy.int32)
    cupy.RawKernel(SPIN, "spin")((16,), (512,), (flags, cupy.uint64(seconds * 10**9)))
    cupy.cuda.Device().synchronize()


def take(gigabytes):
    held.append(torch.ones(gigabytes << 30, dtype=torch.uint8, device="cuda"))
    torch.cuda.synchronize()


def crash(_):
    cupy.RawKernel(WILD_WRITE, "write")((1,), (1,), (cupy.zeros(1, cupy.int32),))
    cupy.cuda.Device().synchronize()


WORKLOADS = {"train": train, "spin": spin, "take": take, "crash": crash, "sleep": time.sleep}

for word in sys.argv[1:]:
    name, number = word.split(":")
    print(name, flush=True)
    WORKLOADS[name](int(number))
