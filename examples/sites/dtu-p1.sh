#!/bin/bash
# berth run --site dtu-p1 --emulate dtu-p1.sh
#BSUB -q p1
#BSUB -J train
#BSUB -n 8
#BSUB -R "span[hosts=1]"
#BSUB -R "rusage[mem=4GB]"
#BSUB -gpu "num=2:mode=exclusive_process"
#BSUB -W 24:00
#BSUB -o train_%J.out

echo "GPUs $CUDA_VISIBLE_DEVICES and $LSB_DJOB_NUMPROC slots, caching models in $HF_HOME"
