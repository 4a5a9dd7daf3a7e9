#!/bin/bash
#BSUB -J evaluate
#BSUB -n 2
#BSUB -R "span[hosts=1] rusage[mem=1GB]"
#BSUB -gpu "num=1:mode=exclusive_process"
#BSUB -W 0:10
#BSUB -o logs/evaluate-%J.out

echo "LSF job $LSB_JOBID has GPU $CUDA_VISIBLE_DEVICES"
sleep 1
echo "evaluation done"
