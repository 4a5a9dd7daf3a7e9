#!/bin/bash
# The part of a job's wrapper on Slurm that comes after the user's script has ended.
# shellcheck disable=SC2154

# A requeue or a cancellation has Slurm signal every process of the job. The commands that follow
# inherit this, so none of them is cut short before Slurm's KillWait is over.
trap '' TERM "${berth_signals[@]}"
rm -f "$berth_script"
