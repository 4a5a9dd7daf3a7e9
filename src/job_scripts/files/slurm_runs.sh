#!/bin/bash
# --retry, --continue, --service and --signal for a job on Slurm. This becomes a part of the job's
# wrapper, which client/remote/job_wrapper.h describes. The wrapper sets:
#
#   berth_retries, berth_retry_codes, berth_continuations, berth_is_service
#   berth_warning, berth_lead    a signal's number, and how many seconds before the limit it is due.
#                                The number is 0 if the script's own --signal has Slurm send one
#   berth_warns_always           the signal is sent even in a run that will not be continued
#   berth_job                    12, or 12_3. By its own id, an array's last task is the whole array
#   berth_records                a file in which each run notes why it went back to the queue
# shellcheck disable=SC2154,SC2034

berth_read_end_time() {
  local end
  end=$(SLURM_TIME_FORMAT=%s berth_squeue --jobs="$SLURM_JOB_ID" \
    --Format=JobID:.20,TimeLimit:.20,EndTime:.20 |
    awk -v job="$SLURM_JOB_ID" '$1 == job && $2 != "UNLIMITED" { print $3 }')
  [[ ! $end =~ ^[0-9]+$ ]] || export BERTH_JOB_END_TIME=$end
}

berth_begin_run() {
  export BERTH_JOB_RUN=$((${SLURM_RESTART_COUNT:-0} + 1))
  export BERTH_JOB_MARK=$SLURM_JOB_ID.$RANDOM$RANDOM
  unset BERTH_JOB_END_TIME
  berth_read_end_time
  if [ -z "$berth_lead" ]; then
    berth_lead=$(((${BERTH_JOB_END_TIME:-2 ** 40} - $(date +%s)) / 5))
    ((berth_lead <= 300)) || berth_lead=300
  fi
  # The last run has requeued itself when it was warned.
  if ((berth_continuations > 0 && $(berth_count continue) > berth_continuations)); then
    berth_say "job $berth_job has been continued $berth_continuations times, and ends here"
    rm -f -- "$berth_records"
    exit 124
  fi
  berth_may_continue='' berth_timer='' berth_notes=$(mktemp -d)
  (($(berth_count continue) >= berth_continuations)) || berth_may_continue=1
}

berth_count() { grep -s "^$1 " "$berth_records" | sort -u | wc -l; }
berth_record() {
  mkdir -p -- "${berth_records%/*}" && echo "$1 $BERTH_JOB_RUN" >>"$berth_records"
}

# berth_requeue KIND WHY. A busy Slurm may not answer for minutes. A run that cannot be counted is
# the last, or the job might never end.
berth_requeue() {
  local pause
  for pause in 1 2 5 10 20 40 60 60 60 0; do
    berth_job_is_running
    case $? in
    0)
      berth_record "$1" 2>&8 || break
      [ -e "$berth_notes/requeued" ] || berth_say "job $berth_job goes back to the queue: $2"
      : >"$berth_notes/requeued"
      scontrol requeue "$berth_job" 2>&8 && return
      ;;
    1)
      berth_ending=terminated
      return
      ;;
    esac
    berth_check_ending
    [ "$berth_ending" = exited ] || return
    sleep "$pause"
  done
  rm -f "$berth_notes/requeued"
  berth_say "error: job $berth_job could not be requeued"
}

# berth_signal_handlers SIGNAL MARK: signals this node's processes of the run that have a handler,
# and prints their ids. Those are the ones with MARK in their environment, and all below them.
# A launcher is left out, or its tasks would get the signal twice. So is an editor's session, and
# Node.js, which answers SIGUSR1 by opening its debugger to every user of the node.
berth_signal_handlers() {
  local marked pid caught
  marked=$(grep -lszxF "BERTH_JOB_MARK=$2" /proc/[0-9]*/environ | cut -d/ -f3 | xargs)
  cat /proc/[0-9]*/status 2>/dev/null | awk -v marked=" $marked " '
    $1 == "Name:" { name = $2 }
    $1 == "Pid:" { pid = $2; is_session[pid] = name ~ /^sshd/ }
    $1 == "PPid:" { parent[pid] = $2 }
    $1 == "SigCgt:" && name !~ /^(srun|mpirun|mpiexec|orte|prte|hydra_|starter)/ { caught[pid] = $2 }
    END {
      for (pid in caught) {
        is_ours = 0
        for (above = pid; above > 1 && !is_session[above]; above = parent[above])
          if (index(marked, " " above " ")) is_ours = 1
        if (is_ours && above <= 1) print pid, caught[pid]
      }
    }' |
    while read -r pid caught; do
      [[ $(kill -l "$1") != USR1 || $(readlink "/proc/$pid/exe") != */node?(js) ]] || continue
      if ((16#$caught >> ($1 - 1) & 1)) && kill "-$1" "$pid" 2>/dev/null; then echo "$pid"; fi
    done
}

berth_warn_handlers() {
  local others=$((${SLURM_JOB_NUM_NODES:-1} - 1))
  berth_signal_handlers "$berth_warning" "$BERTH_JOB_MARK"
  ((others == 0)) ||
    srun --overlap --quiet --exclude="$SLURMD_NODENAME" --nodes="$others" --ntasks="$others" \
      --ntasks-per-node=1 --mem=0 --job-name=berth-warning /bin/bash -c \
      "$(declare -f berth_signal_handlers); berth_signal_handlers $berth_warning $BERTH_JOB_MARK" \
      2>&8 | sed 's/^/elsewhere:/'
}

# Sleeps until so many seconds before the time limit, which may be changed meanwhile.
berth_sleep_until() {
  local left
  while left=$((${BERTH_JOB_END_TIME:-2 ** 40} - $1 - $(date +%s))) && ((left > 0)); do
    sleep "$((left < 600 ? left : 600))"
    berth_read_end_time
  done
}

# Slurm does not requeue a job that reaches its limit, so this does it just before.
berth_keep_time() {
  trap '' HUP INT USR1 USR2
  if ((berth_lead > 0)) && [ -n "$berth_may_continue$berth_warns_always" ]; then
    berth_sleep_until "$berth_lead"
    # A program may leave at once, and the wrapper must then wait to learn that it was warned.
    : >"$berth_notes/warning"
    if ((berth_warning > 0)); then berth_warn_handlers; else echo Slurm; fi >"$berth_notes/warned"
    rm "$berth_notes/warning"
  fi
  [ -n "$berth_may_continue$berth_is_service" ] || return
  berth_sleep_until 2
  berth_requeue continue "it has reached its time limit"
}

berth_start_timer() {
  berth_keep_time </dev/null &>/dev/null &
  berth_timer=$!
}

# A shell with an EXIT trap dies of the warning, while its program is still saving.
berth_wait_for_warned() {
  local pid
  while [ -e "$berth_notes/warning" ] && kill -0 "$berth_timer" 2>/dev/null; do sleep 0.1; done
  [ -s "$berth_notes/warned" ] && ((berth_code == 128 + berth_warning)) || return
  while read -r pid; do
    while [ "$berth_ending" = exited ] && kill -0 "$pid" 2>/dev/null; do sleep 1; done
  done <"$berth_notes/warned"
} 2>/dev/null

berth_end_run() {
  kill "$berth_timer" 2>/dev/null
  local retries
  retries=$(berth_count retry)
  berth_check_ending
  if [ "$berth_ending" != exited ]; then
    # The program may have requeued the job by itself, as Lightning does. That counts too.
    [ ! -s "$berth_notes/warned" ] || berth_record continue
  elif [ -n "$berth_is_service" ]; then
    berth_requeue restart "it exited with code $berth_code"
  elif [ -n "$berth_may_continue" ] && [ -s "$berth_notes/warned" ]; then
    berth_requeue continue "it is near its time limit"
  elif ((berth_code != 0 && retries < berth_retries)) &&
    [[ -z $berth_retry_codes || " $berth_retry_codes " == *" $berth_code "* ]]; then
    berth_requeue retry "it exited with code $berth_code (retry $((retries + 1)) of $berth_retries)"
  fi

  [ ! -e "$berth_notes/requeued" ] || berth_runs_again=1
  [ -n "$berth_runs_again" ] || [ "$berth_ending" != exited ] || rm -f -- "$berth_records"
  rm -rf -- "$berth_notes"
}
