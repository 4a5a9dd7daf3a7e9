#!/bin/bash
#SBATCH --job-name=ray
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=2
#SBATCH --gpus-per-node=2
#SBATCH --time=10
#
# Makes a Ray cluster of the job's nodes, and runs tasks.py on it:
#
#   berth run job.sh
#
# Ray ends with the job. Do not call `ray stop`, which would also end your other jobs' Ray.
set -eo pipefail

# berth sets these two. Slurm itself does not.
head=${MASTER_ADDR:-$(hostname --ip-address | cut -d ' ' -f 1)}
port=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
export RAY_ADDRESS=$head:$port RAY_USAGE_STATS_ENABLED=0

# Ray's ports are open to the cluster's network, and run any code that is sent to them. From
# release 2.52 it can demand a token.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN

# Unless it is told the job's size, Ray takes the whole node for its own.
size=(--num-cpus "$SLURM_CPUS_PER_TASK" --num-gpus 2 --object-store-memory 200000000)
ray start --head --node-ip-address "$head" --port "$port" --include-dashboard=false \
  "${size[@]}" >/dev/null
if [ "$SLURM_NNODES" -gt 1 ]; then
  others=$((SLURM_NNODES - 1))
  srun --nodes "$others" --ntasks "$others" --exclude "$SLURMD_NODENAME" \
    ray start --address "$RAY_ADDRESS" --block "${size[@]}" >/dev/null &
fi

python tasks.py $((2 * SLURM_NNODES))
