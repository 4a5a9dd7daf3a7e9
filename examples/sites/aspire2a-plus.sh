#!/bin/bash
# One model on 16 GPUs, with Open MPI: berth run --site aspire2a-plus --emulate aspire2a-plus.sh
#PBS -P demo
#PBS -l select=2:ncpus=112:ngpus=8:mpiprocs=2:mem=1880gb
#PBS -l walltime=420
#PBS -j oe

cd "$PBS_O_WORKDIR" || exit

# The server's own command takes the place of the echo.
# shellcheck disable=SC2016 # each node expands its own rank
/usr/bin/mpirun -hostfile "$PBS_NODEFILE" -map-by ppr:1:node:PE=112 -oversubscribe \
  -use-hwthread-cpus -bind-to none -tag-output -output-filename "logs.$PBS_JOBID" \
  -x TORCH_CUDA_ARCH_LIST \
  bash -c 'echo "rank $OMPI_COMM_WORLD_RANK has GPUs $CUDA_VISIBLE_DEVICES, and meets at $MASTER_ADDR:$MASTER_PORT"'
