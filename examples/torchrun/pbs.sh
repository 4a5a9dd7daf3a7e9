#!/bin/bash
#PBS -N train
#PBS -l select=2:ncpus=2:ngpus=2
#PBS -l place=scatter
#PBS -l walltime=00:10:00
#PBS -j oe

cd "$PBS_O_WORKDIR" || exit
export PATH=$PATH:$PBS_O_PATH # or activate the environment that has PyTorch

# One torchrun on each node starts a process for each GPU. pbsdsh would hide a failure.
launchers=()
while read -r node; do
  pbs_tmrsh -n "$node" torchrun --nnodes "$PBS_NUM_NODES" --nproc-per-node 2 \
    --node-rank "${#launchers[@]}" --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT" train.py &
  launchers+=($!)
done <"$PBS_NODEFILE"
for _ in "${launchers[@]}"; do wait -n || exit; done
