// Shell functions that start a job's tasks in one scheduler's words, by another's means.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/slurm/slurm.h"
#include "dialects/translate/prologue.h"

namespace berth::translation {
namespace {

constexpr std::string_view kFirstLine =
    "# From berth translate: stand-ins for the old launchers.\n";
constexpr std::string_view kLastLine = "# End of the stand-ins.\n";

constexpr std::string_view kRunHere = R"(run_on() ( shift; exec "$@" )
)";
constexpr std::string_view kRunBySlurm =
    R"(run_on() ( host=$1; shift; exec srun --overlap --nodes=1 --ntasks=1 --nodelist="$host" "$@" )
)";
constexpr std::string_view kRunByLsf =
    R"(run_on() ( host=$1; shift; exec blaunch -no-shell "$host" "$@" )
)";
// pbs_tmrsh passes on neither the variables nor the folder, so they go through the shared home.
constexpr std::string_view kRunByPbs = R"x(run_on() (
  host=$1 task=$(mktemp "$HOME/.task.XXXXXX"); shift; unset CUDA_VISIBLE_DEVICES TMPDIR
  bash -c 'export -p; printf "cd %q && exec" "$PWD"; printf " %q" "$@"' - "$@" >"$task"
  pbs_tmrsh "$host" /bin/bash "$task" && code=0 || code=$?
  rm -f "$task"; exit "$code"
)
)x";

constexpr std::string_view kRunOnEach = R"x(run_on_each() (
  hosts=$1 rank=0 node=-1 last='' started='' code=0; shift
  exec 9<&0
  for host in $(echo "$hosts"); do
    [ "$host" = "$last" ] || node=$((node + 1)) here=0 last=$host
    run_on "$host" env <ranks>"$@" <&9 &
    exec 9</dev/null
    started="$started $!" rank=$((rank + 1)) here=$((here + 1))
  done
  for task in $(echo "$started"); do wait "$task" || code=$?; done
  exit "$code"
)
)x";

struct Launcher {
    std::string_view name;
    Dialect dialect;
    std::string_view function;
    std::string_view ranks;
};

constexpr auto kLaunchers = std::to_array<Launcher>({
    {"srun", Dialect::slurm, R"x(srun() (
  count='' nodes='' each='' wanted=''
  while [ $# -gt 0 ]; do
    option=$1
    case $1 in
    --*=*) option=${1%%=*} value=${1#*=} ;;
    -[nNw]?*) value=${1#-?}; option=${1%"$value"} ;;
    <valued>) value=$2; shift ;;
    -*) ;;
    *) break ;;
    esac
    shift
    case $option in
    -n | --ntasks) count=$value ;;
    -N | --nodes) nodes=${value%-*} ;;
    -w | --nodelist) wanted=$value ;;
    --ntasks-per-node | --tasks-per-node) each=$value ;;
    esac
  done
  hosts=$(awk -v n="$count" -v nodes="$nodes" -v each="$each" -v wanted="$wanted" '
    wanted == "" || index("," wanted ",", "," $0 ",") { if (!slots[$0]++) host[++known] = $0 }
    END { if (nodes && nodes < known) known = nodes
      for (i = 1; i <= known; i++)
        for (k = n ? int((n + known - i) / known) : each ? each : slots[host[i]]; k > 0; k--) print host[i] }' "$job_hosts")
  [ -n "$hosts" ] || { echo "srun: the job has no host $wanted" >&2; exit 1; }
  export SLURM_NTASKS="$(echo "$hosts" | wc -l)"
  run_on_each "$hosts" "$@"
)
)x",
     "SLURM_PROCID=$rank SLURM_LOCALID=$here SLURM_NODEID=$node SLURMD_NODENAME=$host "},
    {"scontrol", Dialect::slurm,
     R"x(scontrol() { case "$1 $2" in "show hostname"*) echo "${3:-$SLURM_JOB_NODELIST}" | tr , '\n' ;; *) return 1 ;; esac; }
)x"},
    {"pbsdsh", Dialect::pbs, R"x(pbsdsh() (
  lines='1,$' pick=cat
  while getopts c:n:osuv option; do
    case $option in c) lines=1,$OPTARG ;; n) lines=$((OPTARG + 1)) ;; u) pick=uniq ;; *) ;; esac
  done
  shift $((OPTIND - 1))
  run_on_each "$("$pick" "$job_hosts" | sed -n "${lines}p")" "$@" </dev/null
)
)x",
     "PBS_VNODENUM=$rank PBS_NODENUM=$node "},
    {"pbs_tmrsh", Dialect::pbs,
     R"x(pbs_tmrsh() ( host=$1; shift; run_on "$host" sh -c "$*" </dev/null )
)x"},
    {"blaunch", Dialect::lsf, R"x(blaunch() (
  hosts=$(cat "$job_hosts")
  case $1 in
  -z) hosts=$2; shift 2 ;;
  -u) hosts=$(cat "$2"); shift 2 ;;
  *) if grep -qxF -- "$1" "$job_hosts"; then hosts=$1; shift; fi ;;
  esac
  run_on_each "$hosts" sh -c "$*"
)
)x",
     "LSF_PM_TASKID=$((rank + 1)) "},
});

std::string_view run_on_function(const Context& context) {
    if (context.portable.spec.resources.hosts() == 1) return kRunHere;
    if (context.goal.dialect == Dialect::pbs) return kRunByPbs;
    return context.goal.dialect == Dialect::lsf ? kRunByLsf : kRunBySlurm;
}

// A shell pattern for srun's options that take the next word as their value: all the short ones,
// and the long ones that the script has.
std::string valued_options(std::string_view body) {
    std::string letters;
    std::string names;
    slurm::kSrun.each_option([&](const Option& option) {
        const Option& meant = *slurm::kSrun.find(option.name);
        if (!meant.needs_value()) return;
        if (option.letter != 0) letters += option.letter;
        if (contains(body, formatted("--{} ", option.name)))
            names += formatted(" | --{}", option.name);
    });
    return formatted("-[{}]{}", letters, names);
}

}  // namespace

std::string launcher_functions(const Context& context) {
    std::string functions;
    std::string ranks;
    for (const Launcher& launcher : kLaunchers) {
        if (launcher.dialect == context.goal.dialect || !mentions(context.body, launcher.name))
            continue;
        functions += replaced(launcher.function, "<valued>", valued_options(context.body));
        ranks += launcher.ranks;
    }
    if (functions.empty()) return {};
    return formatted(
        "{}{}{}{}{}", kFirstLine, contains(functions, "run_on") ? run_on_function(context) : "",
        contains(functions, "run_on_each") ? replaced(kRunOnEach, "<ranks>", ranks) : "", functions,
        kLastLine);
}

Strings foreign_launchers(Dialect to) {
    Strings names;
    for (const Launcher& launcher : kLaunchers) {
        if (launcher.dialect != to) names.emplace_back(launcher.name);
    }
    return names;
}

std::string without_launcher_functions(std::string_view script) {
    const std::size_t first = script.find(kFirstLine);
    const std::size_t last = script.find(kLastLine, first);
    if (last == std::string_view::npos) return std::string(script);
    const std::string_view block = script.substr(first, last + kLastLine.size() - first);
    return replaced(script, block,
                    std::string(static_cast<std::size_t>(std::ranges::count(block, '\n')), '\n'));
}

}  // namespace berth::translation
