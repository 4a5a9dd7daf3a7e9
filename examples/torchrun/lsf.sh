#!/bin/bash
#BSUB -J train
#BSUB -n 4
#BSUB -R "span[ptile=2]"
#BSUB -gpu "num=2"
#BSUB -W 10
#BSUB -o train.%J.out

# One torchrun on each node starts a process for each GPU.
# shellcheck disable=SC2016 # each node expands its own rank
blaunch -z "$(uniq "$LSB_DJOB_HOSTFILE" | xargs)" 'torchrun --nnodes "$BERTH_NUM_NODES" \
  --nproc-per-node 2 --node-rank "$BERTH_NODE_RANK" \
  --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT" train.py'
