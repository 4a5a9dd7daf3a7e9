#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --gpus-per-node=2
#SBATCH --time=10

# One torchrun on each node starts a process for each GPU.
# shellcheck disable=SC2016 # each node expands its own rank
srun --kill-on-bad-exit bash -c 'exec torchrun --nnodes "$SLURM_NNODES" --nproc-per-node 2 \
  --node-rank "$SLURM_NODEID" --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT" train.py'
