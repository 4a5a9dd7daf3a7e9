#include "dialects/translate/srun_function.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "dialects/common/containers.h"
#include "dialects/slurm/slurm.h"
#include "model/rule_id.h"

namespace berth::translation {
namespace {

// srun_task runs on the task's node, as a script for sh. It has no single quote.
constexpr std::string_view kSrunFunction = R"x(srun_task='
  name() { printf "%s\n" "$1" | sed "s/%%/\x01/g; s/%[jA]/$SLURM_JOB_ID/g; s/%J/$SLURM_JOB_ID.0/g; s/%s/0/g
    s/%a/${SLURM_ARRAY_TASK_ID-}/g; s/%t/$SLURM_PROCID/g; s/%n/$SLURM_NODEID/g; s/%N/$SLURMD_NODENAME/g
    s/%u/$(id -un)/g; s/\x01/%/g; s,^none$,/dev/null,"; }
  input=$1 output=$2 error=$3 label=$4; shift 4
  [ -z "$input" ] || exec <"$(name "$input")"
  [ -z "$output" ] || exec >>"$(name "$output")" 2>&1
  [ -z "$error" ] || exec 2>>"$(name "$error")"
  [ -n "$label" ] || exec "$@"
  mark() { sed -u "s/^/$SLURM_PROCID: /"; }
  exec 3>&1 4>&2
  code=$({ { { "$@" 3>&- 4>&- 5>&-; echo $? >&5; } | mark >&3; } 2>&1 | mark >&4; } 5>&1)
  exit "$code"'
srun() (
  count='' nodes='' each='' wanted='' unwanted='' input='' output='' error='' label='' image='' limit='' mode=''
  while [ $# -gt 0 ]; do
    option=$1 value=''
    case $1 in
    --) shift; break ;;
    --*=*) option=${1%%=*} value=${1#*=} ;;
    -[<letters>]?*) value=${1#-?}; option=${1%"$value"} ;;
    -[<letters>]<names>) value=$2; shift ;;
    -[IK]?*) option=${1%"${1#-?}"} ;;
    -[!-]?*) value=${1#-?}; option=${1%"$value"}; shift; set -- - "-$value" "$@" ;;
    -*) ;;
    *) break ;;
    esac
    shift
    case $option in
    -n | --ntasks) count=$value ;;
    -N | --nodes) nodes=${value%-*} ;;
    -w | --nodelist) wanted=$value ;;
    -x | --exclude) unwanted=$value ;;
    --ntasks-per-node | --tasks-per-node) each=$value ;;
    -c | --cpus-per-task) export SLURM_CPUS_PER_TASK="$value" ;;
    -J | --job-name) export SLURM_JOB_NAME="$value" ;;
    -D | --chdir) cd -- "$value" || exit ;;
    -i | --input) input=${value#all} ;;
    -o | --output) output=${value#all} ;;
    -e | --error) error=${value#all} ;;
    --open-mode) mode=$value ;;
    -l | --label) label=yes ;;
    -t | --time) limit=$(echo "$value" | awk -F '[-:]' '{ print (/-/ ? $1 * 86400 + $2 * 3600 + $3 * 60 + $4 : NF == 3 ? $1 * 3600 + $2 * 60 + $3 : $1 * 60 + $2) }') ;;
    --container) image=$value ;;
    --export) while [ -n "$value" ]; do
      item=${value%%,*}; value=${value#"$item"}; value=${value#,}
      case $item in *=*) export "${item?}" ;; esac
    done ;;
    <refused>) echo "srun: $option is not carried over to <scheduler>, so the step is not run" >&2; exit 1 ;;
    <silent>) ;;
    *) echo "srun: $option is not carried over to <scheduler>" >&2 ;;
    esac
  done
  hosts=$(awk -v n="$count" -v nodes="$nodes" -v each="$each" -v wanted="$wanted" -v unwanted="$unwanted" '
    function among(list, name) { name = $0; sub(/[.].*/, "", name); return index("," list ",", "," $0 ",") || index("," list ",", "," name ",") }
    (wanted == "" || among(wanted)) && !among(unwanted) { if (!slots[$0]++) host[++known] = $0 }
    END { if (nodes && nodes < known) known = nodes
      for (i = 1; i <= known; i++)
        for (k = n ? int((n + known - i) / known) : each ? each : slots[host[i]]; k > 0; k--) print host[i] }' "$job_hosts")
  case $wanted$unwanted in *[[/]*) echo "srun: under <scheduler>, list hosts one by one, with commas" >&2; exit 1 ;; esac
  [ -n "$hosts" ] || { echo "srun: the job has no host $wanted" >&2; exit 1; }
  export SLURM_NTASKS="$(echo "$hosts" | wc -l)"
  [ -z "$image" ] || set -- <container> --nv "$image" "$@"
  [ "${limit:-0}" = 0 ] || set -- timeout "$limit" "$@"
  for file in "$output" "$error"; do
    case $mode:$file in append:* | *: | *:none | *%*) ;; *) : >"$file" ;; esac
  done
  [ -z "$input$output$error$label" ] || set -- sh -c "$srun_task" srun "$input" "$output" "$error" "$label" "$@"
  run_on_each "$hosts" "$@"
)
)x";

// The function has a case for each of these.
constexpr std::string_view kCarriedOptions =
    " ntasks nodes nodelist exclude ntasks-per-node cpus-per-task job-name chdir input output "
    "error "
    "open-mode label time container export ";
// The function behaves as these ask, whether or not they are given.
constexpr std::string_view kImpliedOptions =
    " overlap overcommit oversubscribe quiet unbuffered verbose disable-status ";
// Without one of these, the tasks would run another program, or in another image or job.
constexpr std::string_view kVitalPatterns =
    "--contain* | --*image* | --uenv* | --environment | --multi-prog | --bcast | --*prolog | "
    "--jobid | --*-group | --test-only | --async";

bool is_in_list(std::string_view name, std::string_view list) {
    return contains(list, formatted(" {} ", name));
}

bool is_vital(std::string_view spelling) {
    if (spelling == "--container") return false;
    return std::ranges::any_of(items(kVitalPatterns, "|"), [&](const std::string& pattern) {
        const auto parts = split(pattern, "*");
        if (parts.size() == 1) return spelling == pattern;
        return spelling.starts_with(parts.front()) && spelling.ends_with(parts.back()) &&
               contains(spelling, parts[1]);
    });
}

struct SrunOption {
    std::string spelling;            // "-n" or "--ntasks"
    const Option* option = nullptr;  // null if berth does not know it
    std::string value;
    int line = 0;
};

// The words up to the end of the command that `text` starts in, without their quotes.
Strings words_of_call(std::string_view text) {
    constexpr std::size_t kLongestCall = 4000;
    text = text.substr(0, kLongestCall);
    Strings words(1);
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (text.substr(at).starts_with("\\\n")) {
            ++at;
        } else if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
            quote = quote == 0 ? c : '\0';
        } else if (quote == 0 && contains("\n;|&", {&c, 1})) {
            break;
        } else if (quote == 0 && (c == ' ' || c == '\t')) {
            words.emplace_back();
        } else {
            words.back() += c;
        }
    }
    std::erase(words, "");
    return words;
}

const Option* option_with_letter(char letter) {
    const Option* found = nullptr;
    slurm::kSrun.each_option([&](const Option& option) {
        if (option.letter == letter) found = &option;
    });
    return found;
}

// The options in one word: one long option, or a run of letters.
std::vector<SrunOption> options_in_word(std::string_view word) {
    if (word.starts_with("--")) {
        const Cut parts = cut(word, '=');
        return {{std::string(parts.before), slurm::kSrun.find(parts.before.substr(2)),
                 std::string(parts.after)}};
    }

    std::vector<SrunOption> options;
    for (std::size_t at = 1; at < word.size(); ++at) {
        const Option* option = option_with_letter(word[at]);
        options.push_back({formatted("-{}", word[at]), option});
        if (option == nullptr || !option->takes_value()) continue;
        options.back().value = word.substr(at + 1);
        break;
    }
    return options;
}

// Returns the first word after the options, which may be a variable that holds more of them.
std::string read_call(const Strings& words, int line, std::vector<SrunOption>& options) {
    for (std::size_t at = 0; at < words.size(); ++at) {
        if (!words[at].starts_with('-') || words[at] == "--") return words[at];
        const bool has_equals_sign = contains(words[at], "=");
        for (SrunOption& one : options_in_word(words[at])) {
            const bool takes_next = one.option != nullptr && one.option->needs_value() &&
                                    one.value.empty() && !has_equals_sign && at + 1 < words.size();
            if (takes_next) {
                ++at;
                one.value = words[at];
            }
            one.line = line;
            options.push_back(std::move(one));
        }
    }
    return {};
}

// Follows a variable to the options that the script assigns to it, as in: ARGS="--mpi=pmix".
void read_variable(std::string_view body, std::string_view word, int line,
                   std::vector<SrunOption>& options) {
    constexpr int kMostAssignments = 10;
    const std::string_view text = trim(word, "${");
    const std::string_view name = text.substr(0, text.find_first_of("}[/:"));
    if (!word.starts_with('$') || name.empty()) return;

    for (const char* sign : {"=", "+="}) {
        const std::string start = formatted("{}{}", name, sign);
        std::size_t at = body.find(start);
        for (int count = 0; count < kMostAssignments && at != std::string_view::npos; ++count) {
            const std::string_view value = body.substr(at + start.size(), 4000);
            const Strings assigned =
                value.starts_with('(')
                    ? words_of_call(replaced(cut(value.substr(1), ')').before, "\n", " "))
                    : items(join(words_of_call(value), " "), " \t\n");
            const auto first = std::ranges::find_if(
                assigned, [](const std::string& one) { return !one.starts_with('$'); });
            read_call({first, assigned.end()}, line, options);
            at = body.find(start, at + 1);
        }
    }
}

std::vector<SrunOption> options_of_srun_calls(std::string_view body) {
    constexpr int kMostCalls = 200;
    std::vector<SrunOption> options;
    int number = 0;
    int calls = 0;
    std::size_t offset = 0;
    for (const auto line : split(body, "\n")) {
        ++number;
        for (std::size_t at = line.find("srun"); at != std::string_view::npos && calls < kMostCalls;
             at = line.find("srun", at + 1)) {
            const std::string_view rest = body.substr(offset + at + 4);
            const bool is_call = (at == 0 || contains(" \t;&|(`\"'=", line.substr(at - 1, 1))) &&
                                 (rest.starts_with(' ') || rest.starts_with('\t'));
            if (!is_call || trim(line).starts_with('#')) continue;
            ++calls;
            read_variable(body, read_call(words_of_call(rest), number, options), number, options);
        }
        offset += line.size() + 1;
    }
    return options;
}

// What the function does not do of this option; empty if it does all of it.
std::string lost_part_of(const SrunOption& one) {
    if (one.option == nullptr) return one.spelling;
    const std::string_view name = one.option->name;
    const std::string value = lower(one.value);
    if (name == "mpi" && value == "none") return {};
    if (name == "export" && !is_among("all", items(value)))
        return "--export, as far as it keeps variables out,";
    if (is_among(name, {"nodelist", "exclude"}) && value.find_first_of("[/") != std::string::npos)
        return one.spelling + " with a range or a file";

    const auto has_other_code = [](const std::string& part) {
        return !contains("%jAJsatnNu", part.substr(0, 1));
    };
    if (is_among(name, {"input", "output", "error"})) {
        const Strings codes = items(cut(one.value, '%').after, "%");
        if (all_digits(value) || std::ranges::any_of(codes, has_other_code))
            return formatted("{} {}", one.spelling, in_quotes(one.value));
    }
    return is_in_list(name, kCarriedOptions) || is_in_list(name, kImpliedOptions) ? ""
                                                                                  : one.spelling;
}

Finding srun_loss(const SrunOption& one, const std::string& part, Dialect to) {
    Finding finding{
        .rule = rule_name(RuleId::not_carried),
        .severity = Severity::warning,
        .line = one.line,
        .message = formatted("srun's {} is not carried over to {}", part, title_of(to))};
    if (is_vital(one.spelling)) {
        finding.message += ", so that call will fail, and not run without it";
        finding.fix =
            contains(one.spelling, "contain") || contains(one.spelling, "image")
                ? "have srun start the container itself, as in: srun apptainer exec IMAGE COMMAND"
                : "rewrite this line";
    }
    if (one.spelling == "--mpi") finding.fix = "start an MPI program with mpirun";
    return finding;
}

// A shell pattern for the options that the function need say nothing of: those that it implies, and
// those that the translation has reported. MPI ranks that run alone are worth a line in the log.
std::string silent_options(std::string_view body) {
    std::set<std::string> spellings;
    for (const auto& name : items(kImpliedOptions, " ")) {
        spellings.insert("--" + name);
        const Option* option = slurm::kSrun.find(name);
        if (option != nullptr && option->letter != 0)
            spellings.insert(formatted("-{}", option->letter));
    }
    for (const SrunOption& one : options_of_srun_calls(body)) {
        const bool is_mpi = one.spelling == "--mpi" && one.value != "none";
        if (!is_mpi && (one.option == nullptr || !is_in_list(one.option->name, kCarriedOptions)))
            spellings.insert(shell_quoted(one.spelling));
    }
    return join({spellings.begin(), spellings.end()}, " | ");
}

}  // namespace

// Of the long options, only those that the script has are listed.
std::string srun_options_with_value(std::string_view body) {
    std::string letters;
    std::string names;
    slurm::kSrun.each_option([&](const Option& option) {
        if (!slurm::kSrun.find(option.name)->needs_value()) return;
        if (option.letter != 0) letters += option.letter;
        if (contains(body, formatted("--{}", option.name)))
            names += formatted(" | --{}", option.name);
    });
    return formatted("-[{}]{}", letters, names);
}

Strings images_in_srun_calls(std::string_view body, const std::string& folder) {
    Strings images;
    if (!contains(body, "--container")) return images;

    for (const SrunOption& one : options_of_srun_calls(body)) {
        const bool is_pyxis = one.spelling == "--container-image";
        const bool is_literal = one.value.find_first_of("$`~{") == std::string::npos;
        if ((!is_pyxis && one.spelling != "--container") || !is_literal) continue;

        const std::string image =
            is_pyxis ? pyxis_image(one.value, folder) : container_image(one.value, folder);
        if (!is_among(image, images)) images.push_back(image);
    }
    return images;
}

std::string srun_function(const Context& context) {
    const std::string with_value = srun_options_with_value(context.body);
    const Strings& container = context.goal.container_command;
    std::string text(kSrunFunction);
    for (const auto& [mark, value] :
         {std::pair("-[<letters>]<names>", with_value),
          {"-[<letters>]", std::string(cut(with_value, ' ').before)},
          {"<refused>", std::string(kVitalPatterns)},
          {"<scheduler>", std::string(title_of(context.goal.dialect))},
          {"<container>", container.empty() ? "apptainer exec" : shell_command(container)},
          {"<silent>", silent_options(context.body)}})
        text = replaced(text, mark, value);
    return text;
}

Findings lost_srun_options(const Context& context) {
    Findings findings;
    if (context.goal.dialect == Dialect::slurm || !context.has_functions) return findings;

    constexpr std::size_t kMostLosses = 100;
    std::set<std::pair<int, std::string>> reported;
    for (const SrunOption& one : options_of_srun_calls(context.body)) {
        const std::string part = lost_part_of(one);
        if (part.empty() || findings.size() == kMostLosses) continue;
        const bool is_new = reported.emplace(one.line, part).second;
        if (is_new) findings.push_back(srun_loss(one, part, context.goal.dialect));
    }
    return findings;
}

}  // namespace berth::translation
