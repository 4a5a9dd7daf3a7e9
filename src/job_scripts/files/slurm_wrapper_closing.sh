#!/bin/bash
# The part of a job's wrapper on Slurm that comes after the user's script has ended.
# shellcheck disable=SC2154,SC2034

# A requeue or a cancellation has Slurm signal every process of the job. The commands that follow
# inherit this, so none of them is cut short before Slurm's KillWait is over.
trap '' TERM "${berth_signals[@]}"
rm -f "$berth_script"

# The script may have died of a SIGTERM that had not yet reached the wrapper.
berth_check_ending() {
  [ "$berth_ending" = exited ] || return 0
  berth_job_is_running
  [ $? != 1 ] || berth_ending=terminated
}
