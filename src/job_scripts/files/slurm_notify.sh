#!/bin/bash
# --notify for a job on Slurm: what the other slurm_notify files share. All become parts of the job's
# wrapper, and client/operations/notify_on_slurm.cpp sets their variables.
#
# The messages have the forms that notify/message.cpp gives them on berth's own cluster.
#
# An array's tasks share a folder. Making a folder inside it succeeds for only one task, which then
# sends that kind of news. Each task that ends leaves a file there, and the task that finds a file
# for every task still in the queue reports the array's end.
# shellcheck disable=SC2154,SC2034

# Prints its argument as a string of JSON, or null if it is empty.
berth_json() {
  local text
  text=$(printf %s "$1" | tr -d '\000-\011\013-\037' |
    { iconv -c -f UTF-8 -t UTF-8 2>/dev/null || cat; } |
    sed -e 's/[\\"]/\\&/g' -e '$!s/$/\\n/' | tr -d '\n')
  if [ -n "$text" ]; then printf '"%s"' "$text"; else printf null; fi
}

# berth_post FILE BODY HEADER... All the tries fit into Slurm's usual KillWait of 30 seconds.
berth_post() {
  local file=$1 body=$2 status pause
  shift 2
  for pause in 0 1 3; do
    sleep "$pause"
    status=$(printf %s "$body" | curl -q --silent --globoff --proto =http,https --max-time 7 \
      --user-agent berth --output /dev/null --write-out '%{http_code}' --config "$file" \
      --data-binary @- "${@/#/-H}" 2>/dev/null)
    case $status in 2??) return ;; 408 | 429) ;; [34]??) break ;; esac
  done

  case $status in
  '') status="this node has no curl, or cannot read $file" ;;
  000) status="this node cannot reach it" ;;
  *) status="it answered with HTTP status $status" ;;
  esac
  berth_say "the webhook was not told: $status"
}

# berth_notify EVENT JOB NEWS [EXIT_CODE [TASKS]]
berth_notify() {
  local text="[$berth_cluster] job $2 (${SLURM_JOB_NAME:0:60}) $3" priority=default
  local type='Content-Type: application/json' json slack target pids=()
  [ "$1" != failed ] || priority=high
  json="{\"event\":\"$1\",\"cluster\":$(berth_json "$berth_cluster"),\"job\":\"$2\""
  json+=",\"name\":$(berth_json "$SLURM_JOB_NAME"),\"user\":$(berth_json "$SLURM_JOB_USER")"
  json+=",\"at\":\"$(date -u +%FT%T.000Z)\",\"exit_code\":${4:-null}"
  json+=",\"cause\":$(berth_json "$berth_cause"),\"evidence\":$(berth_json "$berth_evidence")"
  json+=",\"tasks\":${5:-null},\"text\":$(berth_json "$text")}"
  slack=$(berth_json "$text" | sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g')

  for target in "${berth_webhooks[@]}"; do
    case $target in
    json:*) berth_post "${target#*:}" "$json" "$type" ;;
    slack:*) berth_post "${target#*:}" "{\"text\":$slack,\"mrkdwn\":false}" "$type" ;;
    ntfy:*) berth_post "${target#*:}" "$text" 'Content-Type: text/plain; charset=utf-8' \
      "Title: job ${2%_*}: $1" "Priority: $priority" ;;
    esac &
    pids+=("$!")
  done
  wait "${pids[@]}"
}

# Succeeds for a plain job, and for the first task of an array that asks about this news.
berth_is_first() {
  [ -z "$berth_tasks" ] || { mkdir -p "$berth_tasks" && mkdir "$berth_tasks/$1"; } 2>/dev/null
}

berth_span() {
  if (($1 < 60)); then
    echo "$1s"
  elif (($1 < 3600)); then
    echo "$(($1 / 60))m$(($1 % 60))s"
  else
    echo "$(($1 / 3600))h$(($1 % 3600 / 60))m"
  fi
}

berth_tasks='' berth_cause='' berth_evidence='' berth_idle_pid='' berth_start_pid=''
berth_began=$(date +%s)
if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
  berth_tasks=$berth_notify_folder/$SLURM_ARRAY_JOB_ID-$berth_submitted
fi
