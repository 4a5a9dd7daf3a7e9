// The messages have the forms that notify/message.cpp gives them on berth's own cluster.
//
// An array's tasks share a folder. Making a folder inside it succeeds for only one task, which then
// sends that kind of news. Each task that ends leaves a file there, and the task that finds a file
// for every task still in the queue reports the array's end.
#include "client/operations/notify_on_slurm.h"

#include <algorithm>

#include "base/format.h"
#include "client/checks/symptoms.h"
#include "os/clock.h"

namespace berth::operations {
namespace {

constexpr std::string_view kWebhookFunctions = R"x(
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
  echo "berth: the webhook was not told: $status" >&2
}

# berth_notify EVENT JOB NEWS [EXIT_CODE [TASKS]]
berth_notify() {
  local text="[$berth_cluster] job $2 (${SLURM_JOB_NAME:0:60}) $3" priority=default
  local type='Content-Type: application/json' json slack target pids=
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
    pids+=" $!"
  done
  wait $pids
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

berth_job=$SLURM_JOB_ID berth_tasks= berth_cause= berth_evidence= berth_idle_pid= berth_start_pid=
berth_began=$(date +%s)
if [ -n "${SLURM_ARRAY_TASK_ID-}" ]; then
  berth_job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  berth_tasks=$berth_notify_folder/$SLURM_ARRAY_JOB_ID-$berth_submitted
fi
)x";

constexpr std::string_view kStartNews = R"x(
berth_waited=$((berth_began > berth_submitted ? berth_began - berth_submitted : 0))
if [ "${SLURM_RESTART_COUNT:-0}" = 0 ] && berth_is_first started &&
  ((berth_waited >= berth_long_wait)); then
  berth_notify started "$berth_job" "started after waiting for $(berth_span "$berth_waited")" &
  berth_start_pid=$!
fi
)x";

// A GPU that cannot be read counts as in use.
constexpr std::string_view kIdleNews = R"x(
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
) &
berth_idle_pid=$!
)x";

// A program of awk that prints the cause's name, its description and the line that shows it. The
// symptoms come in the order in which they are trusted: NAME, SIGNS and DESCRIPTION, between tabs.
constexpr std::string_view kCauseFinder = R"x(
function shows(line, signs,  sign, part, i, j) {
  for (i = split(signs, sign, "|"); i > 0; i--) {
    j = split(sign[i], part, "*")
    while (j > 0 && index(line, part[j])) j--
    if (j == 0) return 1
  }
  return 0
}
function fits(line, name, signs) {
  if (tolower(line) ~ /warning/) return 0
  if (name != "python-exception") return shows(line, signs)
  if (line !~ /^( *[0-9]+: )?(\[rank[0-9]+\]: )?[A-Za-z_.]*[a-z](Error|Exception)(:|$)/) return 0
  return !shows(line, signs)
}
NF { lines[++count] = $0 }
END {
  known = split(ENVIRON["berth_symptoms"], symptoms, "\n")
  for (s = 1; s <= known; s++) {
    split(symptoms[s], symptom, "\t")
    for (i = count; i > 0; i--) {
      if (!fits(lines[i], symptom[1], symptom[2])) continue
      printf "%s\n%s\n%s\n", symptom[1], symptom[3], substr(lines[i], 1, 240)
      exit
    }
  }
  printf "\n\n%s\n", substr(lines[count], 1, 240)
}
)x";

// Slurm writes why it is ending a job to the job's log, just before it sends SIGTERM.
constexpr std::string_view kEndNews = R"x(
[ -z "$berth_idle_pid" ] || kill "$berth_idle_pid" 2>/dev/null
[ -z "$berth_start_pid" ] || wait "$berth_start_pid"
berth_log=$(for stream in /proc/$$/fd/1 /proc/$$/fd/2; do
  [ ! -f "$stream" ] || tail -c 32768 "$stream"
done 2>/dev/null | tr '\r\000' '\n\n')

berth_event=ended berth_news="exited with code $berth_code" berth_details= berth_exit=$berth_code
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
  tasks=$(squeue --noheader --jobs="$SLURM_ARRAY_JOB_ID" --format=%K 2>/dev/null) || return 1
  for task in $tasks; do
    [ -e "$berth_tasks/bad-$task" ] || [ -e "$berth_tasks/good-$task" ] || return 1
  done
  mv -T "$berth_tasks" "$berth_tasks.$$" 2>/dev/null
}
berth_report_array() {
  local good event=failed all=$SLURM_ARRAY_TASK_COUNT
  good=$(ls "$berth_tasks.$$" | grep -c ^good-)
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
)x";

// Weak symptoms are left out, since they need more of the log's context. The signs of the row for
// Python's exceptions are those to pass over.
std::string symptom_table() {
    using checks::Weight;
    const auto rows = [](std::initializer_list<Weight> weights) {
        std::string text;
        for (const checks::Symptom& one : checks::symptoms()) {
            if (std::ranges::count(weights, one.weight) > 0)
                text += formatted("{}\t{}\t{}\n", one.cause, one.signs, one.message);
        }
        return text;
    };
    return formatted("{}python-exception\t{}\tPython raised an exception\n{}",
                     rows({Weight::strong, Weight::strong_even_if_hung}), checks::kSecondHandSigns,
                     trim_end(rows({Weight::consequence}), "\n"));
}

std::string webhook_word(const NotifyTarget& target) {
    if (target.kind == NotifyTarget::Kind::slack) return "slack:" + target.address;
    return (target.kind == NotifyTarget::Kind::ntfy ? "ntfy:" : "json:") + target.address;
}

}  // namespace

remote::WrapperPart notifying_part(const std::vector<NotifyTarget>& targets, const Site& site,
                                   const std::string& folder, bool has_gpus) {
    Strings webhooks;
    for (const NotifyTarget& target : targets) webhooks.push_back(webhook_word(target));
    const IdleTest& idle = site.rules.idle;
    const auto seconds = [](Millis span) {
        return std::to_string(std::chrono::ceil<Seconds>(span).count());
    };
    const Environment settings{{"berth_cluster", site.name},
                               {"berth_notify_folder", folder},
                               {"berth_submitted", seconds(now().time_since_epoch())},
                               {"berth_long_wait", seconds(site.notify.long_wait)},
                               {"berth_warm_up", seconds(idle.warm_up)},
                               {"berth_idle_window", seconds(idle.window)},
                               {"berth_idle_pause", seconds(idle.cpu_interval())},
                               {"berth_gpu_below", std::to_string(idle.gpu_below)},
                               {"berth_symptoms", symptom_table()},
                               {"berth_cause_finder", std::string(kCauseFinder)}};

    std::string before = formatted("berth_webhooks=({})\n", shell_command(webhooks));
    for (const auto& [name, value] : settings)
        before += formatted("{}={}\n", name, shell_quoted(value));
    return {.before = before + std::string(kWebhookFunctions),
            .beside = formatted("{}{}", kStartNews, has_gpus ? kIdleNews : ""),
            .after = std::string(kEndNews)};
}

}  // namespace berth::operations
