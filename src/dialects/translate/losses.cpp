#include "dialects/translate/losses.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"

namespace berth::translation {
namespace {

constexpr std::size_t kMostUnserved = 100;
constexpr const char* kLostShare =
    "a share of a GPU is not carried over, so the job asks for a whole one";

// An option that berth honours without a field of JobSpec, or does not honour in full.
struct Unmodelled {
    Dialect dialect;
    std::string_view option;
    std::string_view part;  // of its value; empty for any
    std::string_view what;  // empty for the option itself
};

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {Dialect::slurm, "distribution"},
    {Dialect::slurm, "gpu-bind"},
    {Dialect::slurm, "tres-bind"},
    {Dialect::slurm, "oom-kill-step"},
    {Dialect::slurm, "overcommit"},
    {Dialect::slurm, "wait"},
    {Dialect::slurm, "parsable"},
    {Dialect::slurm, "quiet"},
    {Dialect::slurm, "test-only"},
    {Dialect::slurm, "wrap"},
    {Dialect::slurm, "get-user-env"},
    {Dialect::slurm, "gpus-per-socket", "", "that the GPUs are for each socket"},
    {Dialect::slurm, "gpus-per-task", "", "which of the GPUs each task sees"},
    {Dialect::slurm, "nodes", "-", "a range of nodes"},
    {Dialect::slurm, "constraint", "*", "a count of nodes for a feature"},
    {Dialect::slurm, "constraint", "[", "that all nodes match in a feature"},
    {Dialect::slurm, "exclusive", "user", "sharing nodes with the same user"},
    {Dialect::slurm, "exclusive", "mcs", "sharing nodes with the same group"},
    {Dialect::slurm, "export", "none", "keeping the submitter's variables out"},
    {Dialect::slurm, "export", "nil", "keeping the submitter's variables out"},
    {Dialect::slurm, "mail-type", "time_limit", "mail at the time limit alone"},
    {Dialect::slurm, "mail-type", "invalid_depend", "mail about a dependency alone"},
    {Dialect::slurm, "begin", "now", "a start that is counted from each submission"},
    {Dialect::slurm, "signal", "r:", "a signal before a reservation"},
    {Dialect::pbs, "l", "group=", "grouping the chunks"},
    {Dialect::pbs, "l", "vscatter", "scattering by vnode, and not by host,"},
    {Dialect::pbs, "q", "@", "the server's name"},
    {Dialect::pbs, "o", ":", "the output's host"},
    {Dialect::pbs, "e", ":", "the error file's host"},
    {Dialect::pbs, "W", "block", "waiting for the job's end"},
    {Dialect::pbs, "W", "group_list", "running as another group"},
    {Dialect::pbs, "k"},
    {Dialect::pbs, "R"},
    {Dialect::pbs, "u"},
    {Dialect::pbs, "z"},
    {Dialect::pbs, "I"},
    {Dialect::pbs, "X"},
    {Dialect::lsf, "gpu", "exclusive_process", "the GPUs' compute mode"},
    {Dialect::lsf, "gpu", "j_exclusive=no", "sharing the GPUs with other jobs"},
    {Dialect::lsf, "n", ",", "a range of slots"},
    {Dialect::lsf, "m", "+", "an order among the hosts"},
    {Dialect::lsf, "W", "/", "scaling the time by a host's speed"},
    {Dialect::lsf, "env", "~", "leaving a variable out"},
    {Dialect::lsf, "env", "none", "keeping the submitter's variables out"},
    {Dialect::lsf, "L", "", "starting from a login's variables"},
    {Dialect::lsf, "K"},
    {Dialect::lsf, "I"},
    {Dialect::lsf, "Ip"},
    {Dialect::lsf, "XF"},
});

Finding loss(int line, std::string message, std::string fix = {}) {
    return {rule_name(RuleId::not_carried), Severity::warning, line, std::move(message),
            std::move(fix)};
}

Finding adaptation(Code about, std::string message, std::string fix = {}) {
    return {rule_name(RuleId::adapted), Severity::note, 0,
            std::move(message),         std::move(fix), about};
}

bool is_name_part(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

// The words of a line that could be variables or commands.
Strings names_in_line(std::string_view line) {
    Strings names;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (!is_name_part(line[at])) continue;
        const bool starts = at == 0 || !is_name_part(line[at - 1]);
        (starts ? names.emplace_back() : names.back()) += line[at];
    }
    return names;
}

// The prefix of the scheduler's variables, and then its commands.
Strings own_words_of(Dialect dialect) {
    if (dialect == Dialect::pbs)
        return items("PBS_ qsub qstat qdel qalter qhold qrls pbsnodes", " ");
    if (dialect == Dialect::lsf)
        return items("LSB_ bsub bjobs bkill bmod bhist bpeek brequeue jsrun", " ");
    return items(dialect == Dialect::slurm
                     ? "SLURM_ sbatch salloc squeue scancel sacct sstat sinfo sbcast"
                     : "BERTH_JOB_",
                 " ");
}

// Another program, such as timeout, cannot start a function.
bool is_run_by_shell(const std::string& name, std::string_view line) {
    const std::string_view before = line.substr(0, line.find(name));
    const Strings words = items(before.substr(before.find_last_of(";&|(`{") + 1), " \t");
    return std::ranges::all_of(words, [](const std::string& word) {
        return contains(word, "=") ||
               is_among(word, {"if", "then", "else", "elif", "do", "while", "until", "time", "!"});
    });
}

// The finding for one word of the script's body, if the word is a variable or a command of the old
// scheduler's that will not work as it did.
std::optional<Finding> unserved_word(const std::string& name, std::string_view line,
                                     const Context& context) {
    const Dialect from = context.portable.spec.dialect;
    const std::string_view to = title_of(context.goal.dialect);
    static const std::array kOwnWords{own_words_of(Dialect::berth), own_words_of(Dialect::slurm),
                                      own_words_of(Dialect::pbs), own_words_of(Dialect::lsf)};
    const Strings& own = kOwnWords.at(static_cast<std::size_t>(from));

    if (name.starts_with(own[0])) {
        if (is_supplied(from, name) || contains(line, name + "=")) return std::nullopt;
        return loss(0, formatted("${} is not set under {}", name, to),
                    "set it yourself, above this line");
    }

    const bool is_launcher = is_among(name, foreign_launchers(context.goal.dialect));
    const bool is_served = is_launcher && context.has_functions && is_run_by_shell(name, line) &&
                           (name != "scontrol" || contains(line, "hostname"));
    if (is_served && name == "scontrol") return std::nullopt;
    if (is_served) {
        return adaptation(
            Code::internal,
            formatted("{} is now a shell function that keeps no account of what is in use, so "
                      "each call starts from the first node unless it names a host",
                      name),
            "start an MPI program with mpirun");
    }
    if (is_launcher && context.has_functions && name != "scontrol")
        return loss(
            0, formatted("{} is now a shell function, which only the shell itself can start", name),
            "put it first on its line");
    if (!is_launcher && !is_among(name, own)) return std::nullopt;
    return loss(0, formatted("{} is not a command under {}", name, to), "rewrite this line");
}

}  // namespace

Finding changed_aspect(Aspect aspect, const JobSpec& wanted, const JobSpec& got) {
    const std::string_view to = title_of(got.dialect);
    const std::string before = value_of(aspect, wanted);
    const std::string after = value_of(aspect, got);

    if (aspect == Aspect::nodes && !wanted.resources.hosts())
        return adaptation(
            Code::internal,
            formatted("{} cannot leave the number of nodes open for this request, so it is {}", to,
                      after));
    if (aspect == Aspect::tasks && got.dialect == Dialect::lsf)
        return adaptation(
            Code::internal,
            formatted("LSF has slots and no tasks, so each of the {} CPUs is a slot", after),
            wanted.resources.tasks() > 1 ? formatted("give mpirun -np {}", before) : "");
    if (aspect == Aspect::whole_nodes && !wanted.resources.exclusive)
        return adaptation(Code::internal,
                          "the job has whole nodes, so as to have all their memory");

    if (aspect == Aspect::gpu_share && after.empty()) return loss(0, kLostShare);

    const std::string_view what = description_of(aspect);
    Finding finding = loss(0, after.empty() ? formatted("{} is not carried over to {}{}", what, to,
                                                        before == kYes ? "" : ": " + before)
                                            : formatted("in {}, {} is {} and not {}", to, what,
                                                        after, before.empty() ? "unset" : before));
    if (aspect == Aspect::dependency || aspect == Aspect::dependants)
        finding.cause = Code::bad_dependency;
    return finding;
}

bool is_about_unread_part(const Finding& finding) {
    return has_any_rule(finding, {RuleId::no_effect, RuleId::site_resource, RuleId::whole_gpu});
}

Finding as_loss(const Finding& finding) {
    if (has_rule(finding, RuleId::whole_gpu)) return loss(finding.line, kLostShare);
    if (has_rule(finding, RuleId::site_resource))
        return loss(finding.line, finding.subject + " is one site's own, and is not carried over");
    return loss(finding.line, finding.subject + " is not carried over");
}

Findings lost_resources(const Draft& wanted, const JobSpec& got) {
    std::set<std::string> seen;
    for (const NamedResource& carried : all_named(got.resources)) seen.insert(lower(carried.name));

    Findings findings;
    for (const NamedResource& named : all_named(wanted.spec.resources)) {
        const bool is_lost = seen.insert(lower(named.name)).second;
        if (!is_lost || findings.size() >= kMostUnserved) continue;
        const int line = wanted.place_of(Code::bad_resource, named.name).value_or(Place{}).line;
        findings.push_back(loss(
            line, formatted("the {} {} is one site's own, and is not carried over",
                            is_license(named) ? "licence" : "resource", in_quotes(named.name))));
    }
    if (wanted.spec.if_hung == HangAction::restart)
        findings.push_back(loss(0, formatted("restarting a hung job is not carried over to {}",
                                             title_of(got.dialect))));
    return findings;
}

Findings unmodelled_parts(const Settings& settings, Dialect from, Dialect to) {
    Findings findings;
    const auto add = [&](const Setting& setting, std::string_view what) {
        findings.push_back(loss(setting.place.line,
                                formatted("{} is not carried over to {}", what, title_of(to))));
    };
    for (const Setting& setting : settings.all()) {
        for (const auto& [dialect, option, part, what] : kUnmodelled) {
            if (dialect == from && option == setting.option->name &&
                contains(lower(setting.value), part))
                add(setting, what.empty() ? settings.grammar().spelling(*setting.option) : what);
        }
    }

    for (const char* option : {"output", "error"}) {
        const Strings parts = from == Dialect::slurm
                                  ? items("-" + settings.text(option).value_or(""), "%")
                                  : Strings{};
        if (std::ranges::any_of(parts, [](const std::string& part) { return is_digit(part[0]); }))
            add(*settings.last(option), "padding a number in a file's name with zeros");
    }

    if (from == Dialect::pbs && settings.has("P") && settings.has("A") &&
        settings.text("P") != settings.text("A"))
        add(*settings.last("P"), "a project beside the account");
    if (from == Dialect::lsf && settings.has("M") &&
        contains(join(settings.list("R", " "), " "), "mem="))
        add(*settings.last("M"), "a limit on memory beside the amount reserved");
    return findings;
}

Findings adaptations(const Context& context) {
    const JobSpec& spec = context.portable.spec;
    const std::string_view to = title_of(context.goal.dialect);
    Findings findings;
    if (!context.writing.array.empty() && context.writing.array != spec.array) {
        findings.push_back(adaptation(
            Code::too_large,
            formatted(
                "{} numbers the tasks {} in its listings and file names; the script still sees {}",
                to, context.writing.array.text(), spec.array.text())));
    }
    if (context.goal.dialect == Dialect::pbs && !gpu_kind_of(spec.resources).model.empty())
        findings.push_back(adaptation(Code::short_of_gpus,
                                      "each PBS site has its own resource for the GPU model",
                                      "check that gpu_model is this site's"));
    return findings;
}

Findings unserved_lines(std::string_view script, const Context& context) {
    Findings findings;
    int number = 0;
    for (const auto line : split(script, "\n")) {
        ++number;
        if (trim(line).starts_with('#')) continue;
        const Strings names = names_in_line(line);
        for (const auto& name : std::set(names.begin(), names.end())) {
            auto finding = unserved_word(name, line, context);
            if (!finding) continue;
            finding->line = number;
            findings.push_back(std::move(*finding));
        }
        if (findings.size() >= kMostUnserved) break;
    }
    return findings;
}

}  // namespace berth::translation
