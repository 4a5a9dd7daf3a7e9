#!/bin/bash
#PBS -N simulate
#PBS -l select=1:ncpus=2:ngpus=1:mem=2gb
#PBS -l walltime=00:10:00
#PBS -j oe
#PBS -o logs/

cd "$PBS_O_WORKDIR" || exit
echo "PBS job $PBS_JOBID has GPU $CUDA_VISIBLE_DEVICES"
for step in 1 2 3 4; do
  sleep 1
  echo "step $step done"
done
