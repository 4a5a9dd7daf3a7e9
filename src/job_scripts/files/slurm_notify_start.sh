#!/bin/bash
# Tells the webhooks that a job has started after a long wait.
# shellcheck disable=SC2154,SC2034

berth_waited=$((berth_began > berth_submitted ? berth_began - berth_submitted : 0))
if [ "${SLURM_RESTART_COUNT:-0}" = 0 ] && berth_is_first started &&
  ((berth_waited >= berth_long_wait)); then
  berth_notify started "$berth_job" "started after waiting for $(berth_span "$berth_waited")" \
    2>/dev/null &
  berth_start_pid=$!
fi
