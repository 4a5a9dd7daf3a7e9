#!/bin/bash
#SBATCH --job-name=model
#SBATCH --cpus-per-task=2
#SBATCH --gpus=1
#SBATCH --time=8:00:00
# berth: service
# berth: health-check http://127.0.0.1:8000/health
#
# A model behind HTTP, which is restarted whenever it ends or stops answering:
#
#   berth submit job.sh
#   berth forward model 8000 --local 18000 &
#   curl --data '{"inputs": [1, 2]}' http://127.0.0.1:18000/predict
#   berth cancel --name model
#
# The local address stays the same when the job restarts, even on another node.
exec python serve.py 8000
