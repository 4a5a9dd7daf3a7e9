#!/bin/bash
#SBATCH --job-name=train
#SBATCH --gres=gpu:1
#SBATCH --cpus-per-task=2
#SBATCH --mem=2G
#SBATCH --time=00:10:00
#SBATCH --output=logs/%x-%j.out

echo "Slurm job $SLURM_JOB_ID has GPU $CUDA_VISIBLE_DEVICES"
for epoch in 1 2; do
  sleep 1
  echo "epoch $epoch done"
done
