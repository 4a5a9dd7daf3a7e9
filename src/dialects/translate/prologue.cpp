#include "dialects/translate/prologue.h"

#include <algorithm>

#include "base/format.h"

namespace berth::translation {
namespace {

std::string index_variable(Dialect dialect) {
    if (dialect == Dialect::pbs) return "${PBS_ARRAY_INDEX}";
    return dialect == Dialect::lsf ? "${LSB_JOBINDEX}" : "${SLURM_ARRAY_TASK_ID}";
}

// A command that prints each task's host, under Slurm or LSF.
std::string task_hosts(const Context& context) {
    const Resources& resources = context.portable.spec.resources;
    const int tasks = std::max(resources.tasks(), 1);
    if (context.goal.dialect == Dialect::lsf) {
        // The tasks are shared out by the hosts' slots, with no remainder lost.
        return formatted(
            R"(echo "$LSB_MCPU_HOSTS" | awk '{{ for (i = 1; i < NF; i += 2) for (slots += $(i + 1); n * {} < slots * {} && n < {}; n++) print $i }}')",
            resources.cpus(), tasks, tasks);
    }
    if (resources.hosts() == 1)
        return formatted(R"(for _ in $(seq {}); do echo "$SLURMD_NODENAME"; done)", tasks);
    return R"(scontrol show hostnames "$SLURM_JOB_NODELIST" | awk -v counts="$SLURM_TASKS_PER_NODE" '
  BEGIN { split(counts, runs, ",") }
  left < 1 { left = split(runs[++run], part, /[(]x/) > 1 ? part[2] + 0 : 1 }
  { left--; for (n = part[1] + 0; n > 0; n--) print }')";
}

// Sets $job_hosts to the path of a file with each task's host.
std::string host_list(const Context& context) {
    if (context.goal.dialect == Dialect::pbs) return "job_hosts=$PBS_NODEFILE\n";
    return formatted(
        "job_hosts=$(mktemp)\n{} >\"$job_hosts\"\n{}", task_hosts(context),
        unlinked("job_hosts", free_descriptor(context.body), context.portable.spec.program));
}

// One word of sh, in which the job's number and index are filled in.
std::string path_word(std::string_view pattern, const Context& context) {
    std::string word;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const char c = pattern[at];
        const bool is_code = c == '%' && at + 1 < pattern.size();
        if (is_code) ++at;
        const char code = is_code ? pattern[at] : '%';
        if (code == 'A') word += job_number(context.goal.dialect, !context.writing.array.empty());
        if (code == 'a')
            word += context.writing.array.empty() ? own_index(context)
                                                  : index_variable(context.goal.dialect);
        if (code == 'u') word += "$(id -un)";
        if (code == 'N') word += "$(hostname -s)";
        if (code == '%') word += formatted("{}{}", contains("\"$`\\", {&c, 1}) ? "\\" : "", c);
    }
    return "\"" + word + "\"";
}

// berth makes a log's folder, but a shell does not.
std::string folders_for_streams(const Context& context) {
    if (!context.writing.redirects) return {};
    const Streams& streams = context.portable.spec.streams;
    Strings folders;
    for (const std::string& path : {streams.output, streams.error}) {
        const std::size_t slash = path.rfind('/');
        if (slash == std::string::npos || slash == 0 || path.starts_with("/dev/")) continue;
        const std::string word = path_word(path.substr(0, slash), context);
        if (!is_among(word, folders)) folders.push_back(word);
    }
    return folders.empty() ? "" : formatted("mkdir -p -- {}\n", join(folders, " "));
}

std::string redirections(const Context& context) {
    const Streams& streams = context.portable.spec.streams;
    std::string words;
    if (context.writing.redirects) {
        words += formatted(" {}{}", streams.append_output ? ">>" : ">",
                           path_word(streams.output, context));
        words += streams.error.empty() ? " 2>&1"
                                       : formatted(" 2{}{}", streams.append_error ? ">>" : ">",
                                                   path_word(streams.error, context));
    }
    if (!streams.input.empty() && !context.is_same_dialect)
        words += " <" + path_word(streams.input, context);
    return words.empty() ? "" : folders_for_streams(context) + "exec" + words + "\n";
}

// Streams are relative to the submitting folder, so they come between two changes of folder.
std::string folder_and_streams(const Context& context) {
    const Program& program = context.portable.spec.program;
    std::string streams = redirections(context);
    const bool on_pbs = context.goal.dialect == Dialect::pbs;
    if (context.is_same_dialect)
        return on_pbs && !streams.empty()
                   ? "cd \"$PBS_O_WORKDIR\" || exit\n" + streams + "cd - >/dev/null\n"
                   : streams;

    const std::string folder = path_word(folder_pattern(context.portable.spec), context);
    std::string text = on_pbs ? "cd \"$PBS_O_WORKDIR\" || exit\n" : "";
    if (program.make_folder) text += formatted("mkdir -p -- {}\n", folder);
    if (context.portable.starts_at_home) return text + streams + "cd || exit\n";
    return text + streams + (program.folder.empty() ? "" : formatted("cd -- {} || exit\n", folder));
}

std::string given_variables(const Context& context) {
    std::string text;
    Strings names;
    Strings exports = context.is_same_dialect ? Strings{} : context.portable.exports;
    std::ranges::copy(context.portable.own_exports, std::back_inserter(exports));
    for (const auto& item : exports) {
        const auto [name, value, found] = cut(item, '=');
        if (!is_variable_name(name)) continue;
        text += formatted("export {}={}\n", name, shell_quoted(value));
        names.emplace_back(name);
    }
    for (const auto& [name, value] : context.goal.defaults) {
        if (!is_variable_name(name)) continue;
        text += formatted("[ -n \"${{{0}-}}\" ] || export {0}={1}\n", name, shell_quoted(value));
        names.push_back(name);
    }

    // `berth ssh` takes these variables from the script's children.
    if (context.goal.is_followed && context.goal.dialect == Dialect::slurm && !names.empty())
        text += formatted("export BERTH_JOB_EXPORTS={}\n", shell_quoted(join(names, " ")));
    return text;
}

}  // namespace

std::string job_number(Dialect dialect, bool is_array) {
    if (dialect == Dialect::pbs) return "${PBS_JOBID%%[!0-9]*}";
    if (dialect == Dialect::lsf) return "${LSB_JOBID}";
    return is_array ? "${SLURM_ARRAY_JOB_ID}" : "${SLURM_JOB_ID}";
}

std::string own_index(const Context& context) {
    const IndexSet& wanted = context.portable.spec.array;
    std::string given = index_variable(context.goal.dialect);
    if (context.writing.array.empty()) return std::to_string(wanted.empty() ? 0 : wanted.first());
    if (context.writing.array == wanted) return given;
    if (context.goal.dialect == Dialect::lsf) return "$((LSB_JOBINDEX - 1))";
    std::string lists;
    for (const auto& [first, last, step] : wanted.ranges)
        lists += first == last ? formatted("echo {}; ", first)
                               : formatted("seq {} {} {}; ", first, step, last);
    return formatted(R"($({{ {}}} | sed -n "{}p"))", lists, given);
}

std::string prologue(const Context& context) {
    const JobSpec& spec = context.portable.spec;
    const std::string variables = context.is_same_dialect ? "" : old_variables(context);
    const std::string functions =
        context.is_same_dialect || !context.has_functions ? "" : launcher_functions(context);

    std::string text;
    if (contains(variables + functions, "$job_hosts")) text += host_list(context);
    if (contains(variables, "$job_tmp"))
        text += formatted("job_tmp=$(mktemp -d)\n{}trap 'exit 143' TERM\n", kRemoveTmp);
    text += variables + given_variables(context) + folder_and_streams(context);
    if (context.umask) text += formatted("umask {:03o}\n", *context.umask);
    if (!spec.program.arguments.empty())
        text += formatted("set -- {}\n", shell_command(spec.program.arguments));

    if ((text + functions).empty()) return {};
    return formatted("# From berth translate: what the script expects of {}.\n{}{}",
                     title_of(spec.dialect), text, functions);
}

int free_descriptor(std::string_view script) {
    int number = 8;  // the launchers use 9
    while (number > 3 && (contains(script, formatted(" {}<", number)) ||
                          contains(script, formatted(" {}>", number))))
        --number;
    return number;
}

// A process in a container may not look into the descriptors of one outside it.
std::string unlinked(std::string_view variable, int descriptor, const Program& program) {
    return formatted("exec {1}<\"${0}\"; rm -f \"${0}\"; {0}=/{2}/fd/{1}\n", variable, descriptor,
                     program.container.empty() ? "proc/$$" : "dev");
}

bool mentions(std::string_view script, std::string_view word) {
    const auto is_part = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
    for (std::size_t at = script.find(word); at != std::string_view::npos;
         at = script.find(word, at + 1)) {
        const std::size_t end = at + word.size();
        if ((at > 0 && is_part(script[at - 1])) || (end < script.size() && is_part(script[end])))
            continue;
        const std::size_t line = script.rfind('\n', at) + 1;
        if (!trim(script.substr(line, at - line)).starts_with('#')) return true;
        at = std::min(script.find('\n', at), script.size());
    }
    return false;
}

}  // namespace berth::translation
