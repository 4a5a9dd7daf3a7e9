#!/bin/bash
# One model on two 8-GPU nodes, started by mpirun. To try it anywhere:
#   berth run --site sixteen-gpus.toml --emulate sixteen-gpus.sh
#PBS -N sixteen
#PBS -P demo
#PBS -l select=2:ncpus=112:ngpus=8:mpiprocs=2:mem=1880gb
#PBS -l walltime=420
#PBS -j oe

cd "$PBS_O_WORKDIR" || exit
export PATH=$PATH:$PBS_O_PATH # or activate the environment that has PyTorch
export TORCH_CUDA_ARCH_LIST=9.0

# A fixed port, such as 5000, hangs the job if it is taken. berth's was free.
# shellcheck disable=SC2016 # each node expands its own rank
/usr/bin/mpirun -hostfile "$PBS_NODEFILE" -map-by ppr:1:node:PE=112 -oversubscribe \
  -use-hwthread-cpus -bind-to none -tag-output -output-filename "sixteen.$PBS_JOBID" \
  -x PATH -x TORCH_CUDA_ARCH_LIST -x MASTER_ADDR -x MASTER_PORT \
  bash -c 'exec torchrun --nnodes 2 --nproc-per-node 8 --node-rank "$OMPI_COMM_WORLD_RANK" \
    --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT" train.py'
