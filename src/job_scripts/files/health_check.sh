#!/bin/bash
# health_check.sh COMMAND INTERVAL START PROGRAM...
#
# Becomes PROGRAM, and leaves a process that runs COMMAND every INTERVAL seconds. After three
# failures in a row it ends PROGRAM. Until COMMAND has passed once, failures in the first START
# seconds do not count.
check=$1 interval=$2 start=$3
shift 3

wait_while_alive() {
  for ((i = 0; i < $1; i++)); do sleep 1 && kill -0 $$ 2>/dev/null || return; done
}

keep_checking() {
  local failures=0 output
  trap '' HUP INT USR1 USR2
  while ((failures < 3)); do
    wait_while_alive "$interval" || return
    if output=$(timeout -k 1 "$((interval < 10 ? 10 : interval))" sh -c "$check" 2>&1); then
      failures=0 start=0
    elif ((SECONDS >= start)); then
      ((++failures))
    fi
  done

  output=$(tail -n 1 <<<"$output" | cut -c 1-300)
  echo "berth: the health check has failed 3 times, so the job is being restarted${output:+: $output}" >&3
  kill $$ && wait_while_alive 10 && kill -KILL $$
}

# If SIGTERM reaches one of its commands first, bash writes "Terminated" to standard error.
(keep_checking </dev/null 3>&2 &>/dev/null &)
exec "$@"
