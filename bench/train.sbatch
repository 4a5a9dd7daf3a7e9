#!/bin/bash
#SBATCH --job-name=train
#SBATCH --nodes=1
#SBATCH --ntasks=1
#SBATCH --cpus-per-task=8
#SBATCH --gres=gpu:1
#SBATCH --mem=32G
#SBATCH --time=02:00:00
#SBATCH --output=logs/%x-%j.out
#SBATCH --error=logs/%x-%j.err
#SBATCH --signal=B:USR1@120

set -euo pipefail
# shellcheck source=/dev/null
source venv/bin/activate
export HF_HOME=$PWD/cache
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
RESULTS=results/$SLURM_JOB_ID
mkdir -p "$RESULTS"

save_and_requeue() {
  touch "$RESULTS/stop"
  wait
  scontrol requeue "$SLURM_JOB_ID"
}
trap save_and_requeue USR1

echo "on $(hostname) at $(date)"
RESUME=()
if [ -e "$RESULTS/checkpoint.pt" ]; then
  RESUME=(--resume "$RESULTS/checkpoint.pt")
fi
for seed in 1 2 3; do
  python prepare.py --seed "$seed" --out "$TMPDIR/data"
done
srun python train.py --data "$TMPDIR/data" --epochs 10 --batch-size 64 \
  --out "$RESULTS" "${RESUME[@]}" &
wait
python evaluate.py "$RESULTS" | tee "$RESULTS/scores.txt"
tar -czf "$RESULTS.tar.gz" "$RESULTS"
