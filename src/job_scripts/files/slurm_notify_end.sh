#!/bin/bash
# Tells the webhooks how a job or an array has ended.
# shellcheck disable=SC2154,SC2034

[ -z "$berth_idle_pid" ] || kill "$berth_idle_pid" 2>/dev/null
[ -z "$berth_start_pid" ] || wait "$berth_start_pid"
berth_check_ending
# Slurm writes why it is ending a job to the job's log, just before it sends SIGTERM.
berth_log=$(for stream in /proc/$$/fd/1 /proc/$$/fd/2; do
  [ ! -f "$stream" ] || tail -c 32768 "$stream"
done 2>/dev/null | tr '\r\000' '[\n*]')

berth_event=ended berth_news="exited with code $berth_code" berth_details='' berth_exit=$berth_code
if [ -n "$berth_runs_again" ]; then
  berth_event=
elif [ "$berth_ending" != exited ]; then
  berth_exit=null
  case $(grep -a "\*\*\* JOB $SLURM_JOB_ID ON " <<<"$berth_log" | tail -n 1) in
  *REQUEUE*) berth_event= ;;
  *'TIME LIMIT'*) berth_event=failed berth_news="reached its time limit" berth_cause=time ;;
  *'NODE FAILURE'*) berth_event=failed berth_news="was lost with a node" ;;
  *PREEMPTION*) berth_news="was preempted" ;;
  *CANCELLED*) berth_news="was cancelled" ;;
  *) berth_news="was ended by Slurm" ;;
  esac
elif [ "$berth_code" != 0 ]; then
  berth_event=failed
  { read -r berth_cause; read -r berth_message; read -r berth_evidence; } < <(
    berth_symptoms=$berth_symptoms awk "$berth_cause_finder" <<<"$berth_log")
  [ -z "$berth_message" ] || berth_details+=$'\n'"cause: $berth_message"
  [ -z "$berth_evidence" ] || berth_details+=$'\n'"log: $berth_evidence"
  [ -n "$berth_cause" ] || berth_evidence=
fi

# Of the tasks that find all the others done, only one can rename the folder.
berth_is_last_task() {
  local task tasks
  tasks=$(berth_squeue --jobs="$SLURM_ARRAY_JOB_ID" --format=%K) || return 1
  for task in $tasks; do
    [ -e "$berth_tasks/bad-$task" ] || [ -e "$berth_tasks/good-$task" ] || return 1
  done
  mv -T "$berth_tasks" "$berth_tasks.$$" 2>/dev/null
}
berth_report_array() {
  local good event=failed all=$SLURM_ARRAY_TASK_COUNT
  good=$(find "$berth_tasks.$$" -name 'good-*' | grep -c /good-)
  rm -r "$berth_tasks.$$"
  [ "$good" != "$all" ] || event=ended
  berth_notify "$event" "$SLURM_ARRAY_JOB_ID" "ended: $good of $all tasks succeeded$berth_details" \
    null "{\"total\":$all,\"succeeded\":$good}"
}
if [ -n "$berth_event" ] && [ -n "$berth_tasks" ]; then
  berth_mark=bad
  [ "$berth_code $berth_ending" != "0 exited" ] || berth_mark=good
  [ "$berth_event" = failed ] && berth_is_first failed || berth_event=
  mkdir -p "$berth_tasks" && : >"$berth_tasks/$berth_mark-$SLURM_ARRAY_TASK_ID"
  if berth_is_last_task; then
    berth_report_array
    berth_event=
  fi
fi
[ -z "$berth_event" ] || berth_notify "$berth_event" "$berth_job" \
  "$berth_news after $(berth_span $(($(date +%s) - berth_began)))$berth_details" "$berth_exit"
