// Shell functions that start a job's tasks in one scheduler's words, by another's means.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "dialects/translate/prologue.h"
#include "dialects/translate/srun_function.h"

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
// pbs_tmrsh passes on neither the variables, the folder nor the input, and PBS sends the output to
// the job's own file. So all of those go through a folder in the shared home. Opening a file again
// makes NFS look for its latest bytes.
constexpr std::string_view kRunByPbs = R"x(run_on() (
  host=$1; shift
  [ "$host" != "$(head -n 1 "$job_hosts")" ] || exec "$@"
  task=$(mktemp -d "$HOME/.task.XXXXXX") || exit
  trap 'rm -rf "$task"' EXIT; trap 'exit 143' HUP INT TERM
  unset CUDA_VISIBLE_DEVICES TMPDIR
  cat >"$task/in"; : >"$task/out"; : >"$task/err"
  bash -c 'printf "exec <%q/in >>%q/out 2>>%q/err\n" "$0" "$0" "$0"
    export -p; printf "cd %q && exec" "$PWD"; printf " %q" "$@"' "$task" "$@" >"$task/run"
  { pbs_tmrsh "$host" /bin/bash "$task/run" && code=0 || code=$?; echo "$code" >"$task/code"; } &
  exec 3<"$task/out" 4<"$task/err"
  pause=0.05 last=''
  until [ -n "$last" ]; do
    if [ -s "$task/code" ]; then last=yes; else sleep "$pause"; fi
    case $pause in 0.05) pause=0.1 ;; 0.1) pause=0.2 ;; *) pause=0.5 ;; esac
    : <"$task/out"; : <"$task/err"; cat <&3; cat <&4 >&2
  done
  exit "$(cat "$task/code")"
)
)x";

constexpr std::string_view kRunOnEach = R"x(run_on_each() (
  hosts=$1 rank=0 node=-1 last='' started='' code=0; shift
  exec 9<&0
  for host in $(echo "$hosts"); do
    [ "$host" = "$last" ] || node=$((node + 1)) here=0 last=$host
    run_on "$host" env <ranks>"$@" <&9 &
    exec 9</dev/null
    if [ -z "${in_turn-}" ]; then started="$started $!"; else wait "$!" || code=$?; fi
    rank=$((rank + 1)) here=$((here + 1))
  done
  for task in $(echo "$started"); do wait "$task" || code=$?; done
  exit "$code"
)
)x";

struct Launcher {
    std::string_view name;
    Dialect dialect;
    std::string_view function;  // srun's is made for each script
    std::string_view ranks;
};

constexpr auto kLaunchers = std::to_array<Launcher>({
    {"srun",
     Dialect::slurm,
     {},
     "SLURM_PROCID=$rank SLURM_LOCALID=$here SLURM_NODEID=$node SLURMD_NODENAME=$host "},
    {"scontrol", Dialect::slurm,
     R"x(scontrol() { case "$1 $2" in "show hostname"*) echo "${3:-$SLURM_JOB_NODELIST}" | tr , '\n' ;; *) return 1 ;; esac; }
)x"},
    {"pbsdsh", Dialect::pbs, R"x(pbsdsh() (
  lines='1,$' pick=cat in_turn=''
  while getopts c:n:osuv option; do
    case $option in c) lines=1,$OPTARG ;; n) lines=$((OPTARG + 1)) ;; u) pick=uniq ;; s) in_turn=yes ;; *) ;; esac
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
  hosts='' shell='sh -c'
  while [ $# -gt 0 ]; do
    case $1 in
    -z) hosts=$2; shift ;;
    -u) hosts=$(cat "$2"); shift ;;
    -n) exec </dev/null ;;
    -no-shell) shell='' ;;
    -use-login-shell) shell='bash -lc' ;;
    *) [ -z "$hosts" ] && grep -qxF -- "$1" "$job_hosts" || break; hosts=$1 ;;
    esac
    shift
  done
  [ -z "$shell" ] || set -- "${shell% *}" "${shell#* }" "$*"
  run_on_each "${hosts:-$(cat "$job_hosts")}" "$@"
)
)x",
     "LSF_PM_TASKID=$((rank + 1)) "},
});

std::string_view run_on_function(const Context& context) {
    if (context.portable.spec.resources.hosts() == 1) return kRunHere;
    if (context.goal.dialect == Dialect::pbs) return kRunByPbs;
    return context.goal.dialect == Dialect::lsf ? kRunByLsf : kRunBySlurm;
}

}  // namespace

std::string launcher_functions(const Context& context) {
    std::string functions;
    std::string ranks;
    for (const Launcher& launcher : kLaunchers) {
        if (launcher.dialect == context.goal.dialect || !mentions(context.body, launcher.name))
            continue;
        functions +=
            launcher.name == "srun" ? srun_function(context) : std::string(launcher.function);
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
