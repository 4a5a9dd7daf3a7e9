#!/bin/bash
# From berth: runs the script with the features that the job has asked for.
# shellcheck disable=SC2154,SC2034

berth_ending=exited berth_runs_again='' berth_pid=''
berth_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

# Slurm's SIGTERM reaches the job's processes one by one, and a shell whose child gets it first
# prints "Terminated". So the wrapper's background shells discard their standard error, and write to
# the job's log with berth_say.
exec 8>&2
berth_say() { echo "berth: $1" >&8; }

# The user's own variables, such as SQUEUE_PARTITION, could hide the job.
berth_squeue() (
  unset "${!SQUEUE_@}"
  exec squeue --noheader "$@" 2>/dev/null
)

berth_job_is_running() {
  local jobs
  jobs=$(berth_squeue --jobs="$SLURM_JOB_ID" --Format=JobID:.20,State:.20) || return 2
  [ "$(awk -v job="$SLURM_JOB_ID" '$1 == job { print $2 }' <<<"$jobs")" = RUNNING ]
}

# When Slurm ends a job, it sends SIGTERM to the script as well, so only a SIGTERM that leaves the
# job running is passed on.
berth_pass_on() { [ -z "$berth_pid" ] || kill -s "$1" "$berth_pid" 2>/dev/null; }
berth_signals=(HUP INT QUIT USR1 USR2 ALRM URG XCPU)
for berth_signal in "${berth_signals[@]}"; do
  # shellcheck disable=SC2064 # each trap gets its own signal
  trap "berth_pass_on $berth_signal" "$berth_signal"
done
trap 'if berth_job_is_running; then berth_pass_on TERM; else berth_ending=terminated; fi' TERM

# Once the script has ended, the wrapper ignores SIGTERM. This process still dies of it.
sleep infinity &>/dev/null 8>&- &
berth_sentinel=$!
disown
trap 'kill "$berth_sentinel" 2>/dev/null' EXIT

# Brings $berth_ending up to date.
berth_check_ending() {
  [ "$berth_ending" = exited ] || return
  if ! kill -0 "$berth_sentinel" 2>/dev/null; then
    berth_job_is_running || berth_ending=terminated
  elif [ "${berth_code-}" = 143 ]; then
    # Slurm's SIGTERM may have reached the script before the sentinel.
    berth_job_is_running
    [ $? != 1 ] || berth_ending=terminated
  fi
}
