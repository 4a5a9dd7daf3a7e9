#!/bin/bash
# The part of a job's wrapper on Slurm that waits for the user's script.
# shellcheck disable=SC2154,SC2034

# A signal makes `wait` return early, so it is called until the script has really gone. If the
# signal comes just as the script ends, bash may lose the status, and the last `wait` gives -1.
berth_code=1
while kill -0 "$berth_pid" 2>/dev/null; do wait "$berth_pid" 2>/dev/null; berth_code=$?; done
wait "$berth_pid" 2>/dev/null
berth_code=$(($? < 0 ? berth_code : $?)) berth_pid=''
