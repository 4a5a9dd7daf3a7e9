// Translates a script by reading and writing whole requests. No table maps one scheduler's options
// to another's, so an option that a dialect learns is either translated or reported as lost.
//
//   script --read--> JobSpec --write--> new directives --read back--> JobSpec
//                       |                                                |
//                       +--- aspects that differ are the losses ---------+
//
// To put each new directive where the old one stood, and to give each loss a line, the request is
// read again with one line left out at a time. Whatever changes comes from that line.
//
// A script for another scheduler is *rewritten*: all its directives are replaced, and a prologue
// gives the body the variables, folder and launchers that it expects. A script that is already in
// the goal's dialect is *amended*: only the directives on the topics that berth's own options have
// changed are replaced, so that options which berth does not know reach the scheduler.
#include "dialects/translate/translate.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/encoding.h"
#include "base/format.h"
#include "dialects/common/embedded_text.h"
#include "dialects/dispatch/dispatch.h"
#include "dialects/slurm/slurm.h"
#include "dialects/translate/container_launch.h"
#include "dialects/translate/layout.h"
#include "dialects/translate/losses.h"
#include "dialects/translate/srun_function.h"

namespace berth {
namespace translation {
namespace {

// Past this many, directives are not traced to their lines.
constexpr std::size_t kMostTraced = 300;

// Directives in a here-document stay as they are, since they are for the job that the script
// submits. Some versions of bsub read every #BSUB line of a script, wherever it stands.
Findings child_directives(const Context& context) {
    const auto lines = split(context.body, "\n");
    for (const int number : embedded_lines(context.body)) {
        const std::string_view line = trim(lines.at(static_cast<std::size_t>(number) - 1));
        if (context.goal.dialect != Dialect::lsf || !line.starts_with("#BSUB")) continue;
        return {{.rule = rule_name(RuleId::adapted),
                 .severity = Severity::note,
                 .line = number,
                 .message = "this directive is left for the job that the script submits, but some "
                            "versions of bsub would apply it to this job too",
                 .fix = "keep that job's script in a file of its own"}};
    }
    return {};
}

class Translator {
public:
    Translator(const Script& script, Origin origin, const Draft& draft, const Goal& goal)
        : script_(script),
          origin_(std::move(origin)),
          draft_(draft),
          goal_(goal),
          from_(draft.spec.dialect) {
        origin_.environment = {{kTracerVariable, "1"}};
        Draft wanted = from_ == Dialect::berth ? draft : read(draft.settings);
        wanted.spec = draft.spec;
        if (from_ == Dialect::berth) wanted.payload.environment = origin_.environment;
        portable_ = portable_spec_of(wanted, origin_, goal_);
        portable_.own_exports = draft.own_exports;
        writing_ = write_for(portable_, goal_);

        for (const Setting& setting : draft.settings.all()) {
            if (setting.place.line > 0) lines_.insert(setting.place.line);
        }
    }

    TranslatedScript run() {
        const bool is_same = from_ == goal_.dialect;
        Program program = portable_.spec.program;
        if (is_same) {
            amend(program);
        } else {
            rewrite();
        }

        const std::string text = is_same ? script_.text : without_launcher_functions(script_.text);
        const Context context{.portable = portable_,
                              .writing = writing_,
                              .goal = goal_,
                              .body = text,
                              .is_same_dialect = is_same,
                              .has_functions = takes_prologue(program),
                              .umask = is_same ? std::nullopt : requested_umask()};
        std::string opening = prologue(context);
        if (is_same && from_ == Dialect::slurm && goal_.is_followed && !goal_.has_pyxis &&
            takes_prologue(program))
            opening += srun_with_containers(text, goal_);
        const auto assemble = [&] {
            return assembled(edited(text, from_, goal_.dialect, edits_), program, opening, goal_);
        };

        const Draft result = read_back(assemble());
        report_changes(result.spec);
        if (!is_same) report_the_rest(context);
        std::ranges::stable_sort(findings_, {}, &Finding::line);

        // A directive that has lost something stays as a comment, so the text is assembled again.
        for (const Finding& finding : findings_) {
            if (has_rule(finding, RuleId::not_carried)) edits_.quoted.insert(finding.line);
        }
        return {.text = assemble(),
                .findings = findings_,
                .logs = writing_.redirects ? redirected_logs() : log_patterns(result.spec),
                .array = result.spec.array,
                .outranking = outranking_variables()};
    }

private:
    // Only PBS has a directive for the umask.
    std::optional<unsigned> requested_umask() const {
        if (from_ != Dialect::pbs || !contains(join(draft_.settings.list("W"), ","), "umask="))
            return std::nullopt;
        return portable_.spec.program.umask;
    }

    // The files that the prologue opens. A portable request's patterns are a subset of Slurm's.
    Streams redirected_logs() const {
        JobSpec spec = portable_.spec;
        spec.dialect = Dialect::slurm;
        spec.program.folder = origin_.folder;
        return log_patterns(spec);
    }

    Draft read(const Settings& settings, const std::string& name = {}) const {
        return draft_job(from_, {.path = name.empty() ? script_.path : name, .text = ":\n"},
                         settings, origin_);
    }

    template <class Keep>
    Settings only(const Keep& keep) const {
        Settings kept(draft_.settings.grammar());
        for (const Setting& setting : draft_.settings.all()) {
            if (keep(setting)) kept.add(setting);
        }
        return kept;
    }

    // The request without the settings that `drop` picks. Empty if the other settings need them.
    template <class Drop>
    std::optional<PortableSpec> portable_without(const Drop& drop) const {
        try {
            return portable_spec_of(
                read(only([&](const Setting& setting) { return !drop(setting); })), origin_, goal_);
        } catch (const Failure&) {
            return std::nullopt;
        }
    }

    // The topics of the directives that only one of the two has.
    static std::set<Topic> topics_between(const Writing& one, const Writing& other) {
        std::set<Topic> topics;
        for (const auto& [these, those] : {std::pair(&one, &other), {&other, &one}}) {
            for (const Directive& directive : these->directives) {
                if (std::ranges::count(those->directives, directive) == 0)
                    topics.insert(directive.topic);
            }
        }
        return topics;
    }

    // Returns the first line that each new directive comes from, and notes the same for each
    // aspect.
    std::map<std::string, int> trace() {
        std::map<std::string, int> directive_lines;
        if (from_ == Dialect::berth || lines_.size() > kMostTraced) return directive_lines;

        const JobSpec whole = portable_spec_of(read(draft_.settings), origin_, goal_).spec;
        for (const int line : lines_) {
            const auto rest = portable_without(
                [&](const Setting& setting) { return setting.place.line == line; });
            if (!rest) continue;

            for (const Aspect aspect : differing_aspects(whole, rest->spec))
                aspect_lines_.emplace(aspect, line);
            const Writing written = write_for(*rest, goal_);
            for (const Directive& directive : writing_.directives) {
                if (std::ranges::count(written.directives, directive) == 0)
                    directive_lines.emplace(directive.line(goal_.dialect), line);
            }
        }
        return directive_lines;
    }

    void rewrite() {
        const auto directive_lines = trace();
        edits_ = {.dropped = lines_, .silences_others = true};
        for (const Directive& directive : writing_.directives) {
            const std::string line = directive.line(goal_.dialect);
            if (directive_lines.contains(line)) {
                edits_.inserted[directive_lines.at(line)] += line;
            } else {
                edits_.appended += line;
            }
        }

        // sbatch reads #PBS and #BSUB lines wherever they stand, even in a here-document.
        const std::string body = edited(script_.text, from_, goal_.dialect, edits_).body;
        if (goal_.dialect == Dialect::slurm && (contains(body, "#PBS") || contains(body, "#BSUB")))
            edits_.appended += "#SBATCH --ignore-pbs\n";

        for (const Finding& finding : draft_.findings) {
            if (is_up_to_site(finding)) continue;
            findings_.push_back(is_about_unread_part(finding) ? as_loss(finding) : finding);
        }
    }

    // Drops the settings on the topics that have changed, and appends the directives that are then
    // missing.
    void amend(Program& program) {
        const auto changed = topics_between(written_plainly(read(draft_.settings)), writing_);
        const bool keeps_container =
            scheduler_starts_container(draft_, read(draft_.settings), goal_);
        const Settings kept = only([&](const Setting& setting) {
            const bool is_for_container = contains(setting.option->name, "container");
            return (keeps_container || !is_for_container) && !bears_on(setting, changed);
        });
        respell_lines(kept);

        // berth submits a file of its own, so a job's name cannot come from the script's.
        const Draft left = read(kept, goal_.is_followed ? "sent" : "");
        Writing have = written_plainly(left);
        if (from_ == Dialect::pbs && kept.has("k")) have.add(Topic::live_output, "-k", "oed");
        auto missing = topics_between(have, writing_);
        if (!changed.contains(Topic::streams)) missing.erase(Topic::streams);
        writing_.redirects = writing_.redirects && missing.contains(Topic::streams);
        for (const Directive& directive : writing_.directives) {
            if (missing.contains(directive.topic)) edits_.appended += directive.line(from_);
        }

        // A part that berth does not read is lost only if its setting has been dropped.
        for (const Finding& finding : draft_.findings) {
            const auto is_alike = [&](const Finding& other) {
                return other.rule == finding.rule && other.subject == finding.subject;
            };
            if (is_up_to_site(finding)) continue;
            if (!is_about_unread_part(finding)) {
                findings_.push_back(finding);
            } else if (std::ranges::none_of(left.findings, is_alike)) {
                findings_.push_back(as_loss(finding));
            }
        }

        if (keeps_container) program.container.clear();
    }

    // The draft's directives, with nothing that the goal adds for a script that berth submits.
    Writing written_plainly(const Draft& draft) const {
        const Goal plain{.dialect = goal_.dialect};
        return write_for(portable_spec_of(draft, origin_, plain), plain);
    }

    // Whether leaving the setting out would change a directive on one of the topics.
    bool bears_on(const Setting& setting, const std::set<Topic>& topics) const {
        if (setting.option->support != Support::honoured || topics.empty() ||
            draft_.settings.all().size() > kMostTraced)
            return false;

        const auto rest = portable_without([&](const Setting& other) {
            return other.option == setting.option && other.value == setting.value;
        });
        // Only options for resources need each other.
        if (!rest) return topics.contains(Topic::resources);
        if (topics.contains(Topic::resources) && is_slurm_resource_option(setting)) return true;

        const PortableSpec whole = portable_spec_of(read(draft_.settings), origin_, goal_);
        return std::ranges::any_of(topics_between(write_for(whole, goal_), write_for(*rest, goal_)),
                                   [&](Topic topic) { return topics.contains(topic); });
    }

    // Such an option may only repeat what the others imply, but it would contradict new ones.
    bool is_slurm_resource_option(const Setting& setting) const {
        return from_ == Dialect::slurm &&
               is_among(setting.option->name,
                        {"nodes", "ntasks", "ntasks-per-node", "cpus-per-task", "gpus", "gres",
                         "gpus-per-node", "mem", "mincpus"});
    }

    // A line that has lost a setting, or that has pasted punctuation, is written again.
    void respell_lines(const Settings& kept) {
        const auto lines = split(script_.text, "\n");
        const auto on = [](const Settings& settings, int line) {
            return std::ranges::count(settings.all(), line,
                                      [](const Setting& setting) { return setting.place.line; });
        };
        for (const int line : lines_) {
            const std::string_view text = lines.at(static_cast<std::size_t>(line) - 1);
            if (on(kept, line) == on(draft_.settings, line) && plain_punctuation(text) == text)
                continue;

            edits_.dropped.insert(line);
            for (const Setting& setting : kept.all()) {
                if (setting.place.line != line) continue;
                Directive directive{.option = kept.grammar().spelling(*setting.option),
                                    .value = setting.value};
                if (directive.option.starts_with("--") && !setting.value.empty())
                    directive.option += '=';
                edits_.inserted[line] += directive.line(from_);
            }
        }
    }

    // The SBATCH_ variables that sbatch would prefer to the new directives.
    Strings outranking_variables() const {
        if (goal_.dialect != Dialect::slurm) return {};

        const Strings resource_options{"mem",  "mem-per-cpu",   "mem-per-gpu",   "gres",
                                       "gpus", "gpus-per-node", "gpus-per-task", "cpus-per-gpu"};
        Strings names;
        for (const Directive& directive : writing_.directives) {
            if (from_ == Dialect::slurm && !contains(edits_.appended, directive.line(from_)))
                continue;
            const Strings options = directive.topic == Topic::resources
                                        ? resource_options
                                        : Strings{std::string(trim(directive.option, "-="))};
            for (const auto& option : options) {
                if (const auto name = slurm::input_variable_of(option); !name.empty())
                    names.emplace_back(name);
            }
        }
        return names;
    }

    Draft read_back(const std::string& text) const {
        try {
            return draft_job(goal_.dialect, {.path = script_.path, .text = text}, origin_);
        } catch (const Failure& failure) {
            fail({.code = Code::unsupported,
                  .message = formatted("{} cannot be told '{}': {}", title_of(goal_.dialect),
                                       trim(failure.error().source), failure.what()),
                  .fix = "simplify that part of the request",
                  .file = script_.label()});
        }
    }

    void report_changes(JobSpec result) {
        // A "# berth:" line stays in the script, but is only a comment to that scheduler.
        result.resources.gpu_share.reset();
        if (warns_handlers(result)) result.stopping.warning.reset();
        for (const Aspect aspect : differing_aspects(portable_.spec, result)) {
            Finding finding = changed_aspect(aspect, portable_.spec, result);
            if (aspect_lines_.contains(aspect)) finding.line = aspect_lines_.at(aspect);
            findings_.push_back(std::move(finding));
        }
        std::ranges::move(lost_resources(draft_, result), std::back_inserter(findings_));
        if (goal_.is_followed) return;

        for (const std::string& option : wrapper_options(draft_.spec)) {
            findings_.push_back(
                {.rule = rule_name(RuleId::not_carried),
                 .severity = Severity::warning,
                 .message =
                     formatted("{} is not carried over to {}", option, title_of(goal_.dialect)),
                 .fix = "on Slurm, it works if you submit with: berth submit --site"});
        }
    }

    // Reports what a comparison of the two requests cannot show.
    void report_the_rest(const Context& context) {
        Findings notes = adaptations(context);
        draft_.point_at_causes(notes);
        for (const Findings& more : {notes, unmodelled_parts(draft_.settings, from_, goal_.dialect),
                                     unserved_lines(context.body, context),
                                     lost_srun_options(context), child_directives(context)})
            findings_.insert(findings_.end(), more.begin(), more.end());
    }

    const Script& script_;
    Origin origin_;
    const Draft& draft_;
    const Goal& goal_;
    Dialect from_;
    PortableSpec portable_;
    Writing writing_;
    std::set<int> lines_;  // the script's lines that have directives
    std::map<Aspect, int> aspect_lines_;
    Edits edits_;
    Findings findings_;
};

}  // namespace
}  // namespace translation

Strings wrapper_options(const JobSpec& spec) {
    Strings options;
    if (spec.snapshot) options.emplace_back("--snapshot");
    if (spec.repeats.retries > 0) options.emplace_back("--retry");
    if (spec.repeats.continuations > 0) options.emplace_back("--continue");
    if (spec.repeats.is_service)
        options.emplace_back(spec.health_check ? "--health-check" : "--service");
    if (warns_handlers(spec)) options.emplace_back("--signal");
    return options;
}

TranslatedScript translate(const Script& script, const Origin& origin, const Draft& draft,
                           const Goal& goal) {
    Goal whole = goal;
    whole.container_variables = translation::apptainer_assignments(draft);
    return translation::Translator(script, origin, draft, whole).run();
}

}  // namespace berth
