#!/bin/bash
# berth run --site kir-gh200 --emulate kir-gh200.sh
#SBATCH --account         gpu_kir.prj
#SBATCH --partition       gpu_kir
#SBATCH --gres            gpu:1       # start with one
#SBATCH --cpus-per-task   8           # or the job gets 72
#SBATCH --mem             32G
#SBATCH --time            01:00:00    # or it gets 5 days

# On the real node, run `module use` on the Arm tree, load CUDA/12.6.0, and then activate one of
# `berth envs -q gpu_kir`.
echo "GPU $CUDA_VISIBLE_DEVICES of $SLURMD_NODENAME, building for $TORCH_CUDA_ARCH_LIST"
