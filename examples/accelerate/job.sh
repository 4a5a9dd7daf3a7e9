#!/bin/bash
#SBATCH --job-name=accelerate
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --gpus-per-node=2
#SBATCH --time=10
#
# Trains on two nodes, with a process for each GPU:
#
#   berth run job.sh
#
# Where PyTorch finds no GPU, as on an emulated cluster, the same processes train on CPUs.
set -eo pipefail

# berth sets these two. Slurm itself does not.
export MASTER_ADDR=${MASTER_ADDR:-$(scontrol show hostnames | head -n 1)}
export MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
python -c 'import sys, torch; sys.exit(not torch.cuda.is_available())' ||
  export ACCELERATE_USE_CPU=true

# shellcheck disable=SC2016 # each node expands its own rank
srun --kill-on-bad-exit bash -c 'exec accelerate launch --multi_gpu \
  --num_machines "$SLURM_NNODES" --num_processes $((2 * SLURM_NNODES)) \
  --machine_rank "$SLURM_NODEID" --main_process_ip "$MASTER_ADDR" \
  --main_process_port "$MASTER_PORT" --mixed_precision no --dynamo_backend no train.py'
