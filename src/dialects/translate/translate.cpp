// No table says which option means what. To learn what a directive is for, the request is read
// again without it; and to learn what is lost, the result is read back.
#include "dialects/translate/translate.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/format.h"
#include "dialects/common/dialect.h"
#include "dialects/slurm/slurm.h"
#include "dialects/translate/layout.h"
#include "dialects/translate/losses.h"

namespace berth {
namespace translation {
namespace {

// Past this many, directives are not traced to their lines.
constexpr std::size_t kMostTraced = 300;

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
        writing_ = write_for(portable_, goal_);
        for (const Setting& setting : draft.settings.all()) {
            if (setting.place.line > 0) lines_.insert(setting.place.line);
        }
    }

    TranslatedScript run() {
        const bool is_same = from_ == goal_.dialect;
        const std::string text = is_same ? script_.text : without_launcher_functions(script_.text);
        Program program = portable_.spec.program;
        is_same ? amend(program) : rewrite();
        Stage stage{portable_, writing_, goal_, text, is_same, takes_prologue(program)};
        if (from_ == Dialect::pbs && !is_same &&
            contains(join(draft_.settings.list("W"), ","), "umask="))
            stage.umask = program.umask;
        const std::string opening = prologue(stage);
        const auto assemble = [&] {
            return assembled(edited(text, from_, goal_.dialect, edits_), program, opening, goal_);
        };
        const Draft result = read_back(assemble());
        report_changes(result);
        if (!is_same) report_the_rest(stage);
        for (const Finding& finding : findings_) {
            if (has_rule(finding, RuleId::not_carried)) edits_.quoted.insert(finding.line);
        }
        std::ranges::stable_sort(findings_, {}, &Finding::line);
        JobSpec redirected = portable_.spec;
        redirected.dialect = Dialect::slurm;
        redirected.program.folder = origin_.folder;
        return {assemble(), findings_, log_patterns(writing_.redirects ? redirected : result.spec),
                result.spec.array, outranking_variables()};
    }

private:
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

    // Empty if the rest cannot stand without it.
    template <class Drop>
    std::optional<PortableSpec> portable_without(const Drop& drop) const {
        try {
            return portable_spec_of(
                read(only([&](const Setting& setting) { return !drop(setting); })), origin_, goal_);
        } catch (const Failure&) {
            return std::nullopt;
        }
    }

    static std::set<std::string> topics_between(const Writing& one, const Writing& other) {
        std::set<std::string> topics;
        for (const auto& [these, those] : {std::pair(&one, &other), {&other, &one}}) {
            for (const Directive& directive : these->directives) {
                if (std::ranges::count(those->directives, directive) == 0)
                    topics.insert(directive.topic);
            }
        }
        return topics;
    }

    // Notes the first line that each aspect, and each new directive, comes from.
    std::map<std::string, int> trace() {
        std::map<std::string, int> directive_lines;
        if (from_ == Dialect::berth || lines_.size() > kMostTraced) return directive_lines;
        const Aspects whole = aspects_of(portable_spec_of(read(draft_.settings), origin_, goal_));
        for (const int line : lines_) {
            const auto rest = portable_without(
                [&](const Setting& setting) { return setting.place.line == line; });
            if (!rest) continue;
            for (const auto& [name, value] : aspects_of(*rest)) {
                if (whole.at(name) != value) aspect_lines_.emplace(name, line);
            }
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
            (directive_lines.contains(line) ? edits_.inserted[directive_lines.at(line)]
                                            : edits_.appended) += line;
        }
        // sbatch would read them wherever they stand, even in a here-document.
        const std::string body = edited(script_.text, from_, goal_.dialect, edits_).body;
        if (goal_.dialect == Dialect::slurm && (contains(body, "#PBS") || contains(body, "#BSUB")))
            edits_.appended += "#SBATCH --ignore-pbs\n";
        for (const Finding& finding : draft_.findings)
            findings_.push_back(is_about_unread_part(finding) ? as_loss(finding) : finding);
    }

    // Drops the settings that bear on what has changed, and says afresh what is then missing.
    void amend(Program& program) {
        const Writing original = write_for(
            portable_spec_of(read(draft_.settings), origin_, {goal_.dialect}), {goal_.dialect});
        const auto changed = topics_between(original, writing_);
        const Settings kept = only([&](const Setting& setting) {
            if (setting.option->support != Support::honoured || changed.empty() ||
                draft_.settings.all().size() > kMostTraced)
                return true;
            const auto rest = portable_without([&](const Setting& other) {
                return other.option == setting.option && other.value == setting.value;
            });
            if (!rest) return !changed.contains("resources");

            const auto topics = topics_between(
                write_for(portable_spec_of(read(draft_.settings), origin_, goal_), goal_),
                write_for(*rest, goal_));
            const bool bears = std::ranges::any_of(
                topics, [&](const auto& topic) { return changed.contains(topic); });
            return !bears && !(changed.contains("resources") && only_shapes_resources(setting));
        });
        respell_lines(kept);
        // Under another name, since the file that is submitted has one.
        const Draft left = read(kept, goal_.is_followed ? "sent" : "");
        Writing have = write_for(portable_spec_of(left, origin_, {goal_.dialect}), {goal_.dialect});
        if (from_ == Dialect::pbs && kept.has("k")) have.add("live", "-k", "oed");
        auto missing = topics_between(have, writing_);
        if (!changed.contains("streams")) missing.erase("streams");
        writing_.redirects = writing_.redirects && missing.contains("streams");
        for (const Directive& directive : writing_.directives) {
            if (missing.contains(directive.topic)) edits_.appended += directive.line(from_);
        }
        for (const Finding& finding : draft_.findings) {
            const bool stays =
                std::ranges::count(left.findings, finding.message, &Finding::message) > 0;
            if (!is_about_unread_part(finding) || !stays)
                findings_.push_back(is_about_unread_part(finding) ? as_loss(finding) : finding);
        }
        // What its own directives say, the scheduler sees to.
        if (draft_.spec.program.container == left.spec.program.container) program.container.clear();
    }

    // Alone, it asks for some resource, even if among the others it changes nothing.
    bool only_shapes_resources(const Setting& setting) const {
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
                const std::string option = kept.grammar().spelling(*setting.option);
                if (setting.place.line == line)
                    edits_.inserted[line] +=
                        Directive{{},
                                  option.starts_with("--") && !setting.value.empty() ? option + "="
                                                                                     : option,
                                  setting.value}
                            .line(from_);
            }
        }
    }

    Strings outranking_variables() const {
        Strings names;
        for (const Directive& directive :
             goal_.dialect == Dialect::slurm ? writing_.directives : std::vector<Directive>{}) {
            if (from_ == Dialect::slurm && !contains(edits_.appended, directive.line(from_)))
                continue;
            const Strings options = directive.topic == "resources"
                                        ? items(
                                              "mem,mem-per-cpu,mem-per-gpu,gres,gpus,gpus-per-node,"
                                              "gpus-per-task,cpus-per-gpu")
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

    void report_changes(const Draft& result) {
        const Aspects got = aspects_of(portable_spec_of(result, origin_, goal_));
        for (const auto& [name, wanted] : aspects_of(portable_)) {
            if (got.at(name) == wanted) continue;
            Finding& finding =
                findings_.emplace_back(changed_aspect(name, wanted, got.at(name), goal_.dialect));
            finding.line = aspect_lines_.contains(name) ? aspect_lines_.at(name) : 0;
        }
    }

    void report_the_rest(const Stage& stage) {
        Findings notes = adaptations(stage);
        draft_.point_at_causes(notes);
        for (const Findings& more : {notes, unmodelled_parts(draft_.settings, from_, goal_.dialect),
                                     unserved_lines(stage.body, stage)})
            findings_.insert(findings_.end(), more.begin(), more.end());
    }

    const Script& script_;
    Origin origin_;
    const Draft& draft_;
    const Goal& goal_;
    Dialect from_;
    PortableSpec portable_;
    Writing writing_;
    std::set<int> lines_;  // that have directives
    std::map<std::string, int> aspect_lines_;
    Edits edits_;
    Findings findings_;
};

}  // namespace
}  // namespace translation

TranslatedScript translate(const Script& script, const Origin& origin, const Draft& draft,
                           const Goal& goal) {
    return translation::Translator(script, origin, draft, goal).run();
}

}  // namespace berth
