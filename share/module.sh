# shellcheck shell=sh
# Gives a job's shell `module` and `ml`. The module system is slow to start, so it is read on first use.

berth_load_modules() {
  unset -f module ml
  berth_trees=${MODULEPATH-} berth_flags=$-
  set +eu
  # OpenHPC's lmod.sh does nothing if either of these has a value.
  berth_slurm_nodes=$SLURM_NODELIST berth_pbs_nodes=$PBS_NODEFILE
  if [ -n "$berth_slurm_nodes" ]; then SLURM_NODELIST=''; fi
  if [ -n "$berth_pbs_nodes" ]; then PBS_NODEFILE=''; fi
  # shellcheck source=/dev/null
  . "$BERTH_MODULE_INIT"
  if [ -n "$berth_slurm_nodes" ]; then SLURM_NODELIST=$berth_slurm_nodes; fi
  if [ -n "$berth_pbs_nodes" ]; then PBS_NODEFILE=$berth_pbs_nodes; fi
  case $berth_flags in *e*) set -e ;; esac
  case $berth_flags in *u*) set -u ;; esac
  # The node's own trees stand in place of whatever that added.
  if [ -n "$berth_trees" ]; then export MODULEPATH="$berth_trees"; fi
}

module() {
  berth_load_modules
  module "$@"
}

ml() {
  berth_load_modules
  ml "$@"
}
