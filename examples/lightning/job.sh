#!/bin/bash
# Trains for longer than the queue allows, on the code as it was at submission.
#   berth run job.sh STEPS
#SBATCH --job-name=lightning
#SBATCH --ntasks-per-node=1
# berth: snapshot
# berth: continue 30
# berth: retry 2

srun python train.py "${1:-1000}"
