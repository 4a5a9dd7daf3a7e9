#!/bin/bash
#SBATCH --job-name=notebook
#SBATCH --cpus-per-task=2
#SBATCH --gpus=1
#SBATCH --time=4:00:00
#
# JupyterLab on a GPU:
#
#   berth submit job.sh
#   berth forward notebook 8888
#
# Open the address that the second command prints, and log in with the token in .jupyter-token.
# If someone else on the node has port 8888, give both commands another: berth submit job.sh 8899
set -eo pipefail

# Other users of the node can reach its loopback, so Jupyter needs a token. It stays out of the log.
export JUPYTER_TOKEN_FILE=$PWD/.jupyter-token
if [ ! -s "$JUPYTER_TOKEN_FILE" ]; then
  (umask 077 && python -c 'import secrets; print(secrets.token_hex(24), end="")' >.jupyter-token)
fi

exec jupyter lab --no-browser --ip=127.0.0.1 --port="${1:-8888}" --port-retries=0
