#!/bin/bash
# Tells the webhooks that a job leaves its GPUs idle.
# shellcheck disable=SC2154,SC2034

# A GPU that cannot be read counts as in use.
(
  sleep "$berth_warm_up"
  quiet=0
  while ((quiet < berth_idle_window)); do
    sleep "$berth_idle_pause"
    busiest=$(timeout 20 nvidia-smi --query-gpu=utilization.gpu --format=csv,noheader,nounits \
      ${CUDA_VISIBLE_DEVICES:+--id="$CUDA_VISIBLE_DEVICES"} 2>/dev/null |
      awk '$1 !~ /^[0-9]+$/ { $1 = 100 } $1 > most { most = $1 } END { print NR ? most + 0 : 100 }')
    quiet=$((busiest < berth_gpu_below ? quiet + berth_idle_pause : 0))
  done
  berth_is_first idle && berth_notify idle "$berth_job" "is leaving its GPUs idle
it has not used those on its first node for $(berth_span "$quiet")"
) 2>/dev/null &
berth_idle_pid=$!
