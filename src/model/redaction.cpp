#include "model/redaction.h"

#include <algorithm>

#include "base/paths.h"
#include "model/job_fields.h"

namespace berth {
namespace {

// There is an overload for the type of each field that everyone sees in part.
void redact_part(JobSpec& spec);
void redact_part(Attempt& attempt);

void redact_part(std::optional<Session>& session) {
    if (session) session->words.clear();
}

void redact_part(std::optional<Outcome>& outcome) {
    if (outcome) outcome->detail.clear();
}

void redact_part(std::vector<Run>& runs) {
    for (Run& run : runs) {
        run.outcome.detail.clear();
        run.logs.reset();
    }
}

template <const auto& Table, class Record>
void redact_by(Record& record) {
    each_field<Table>([&]<class At>(At /*field*/) {
        constexpr auto kField = At::kField;
        if constexpr (kField.seen_by == SeenBy::owner) {
            record.*kField.member = {};
        } else if constexpr (kField.seen_by == SeenBy::everyone_in_part) {
            redact_part(record.*kField.member);
        }
    });
}

void redact_part(JobSpec& spec) { redact_by<kSpecFields>(spec); }
void redact_part(Attempt& attempt) { redact_by<kAttemptFields>(attempt); }

// A first word such as TOKEN=x names no program.
std::string program_in(std::string_view command) {
    const std::string_view word = command.substr(0, command.find_first_of(" \t\n;|&<>"));
    const auto is_plain = [](char c) {
        return is_letter(c) || is_digit(c) || contains("._+-/", {&c, 1});
    };
    return !word.empty() && std::ranges::all_of(word, is_plain) ? base_name(word) : "command";
}

bool starts_a_line(std::string_view text, std::string_view script) {
    for (std::string_view rest = script; !rest.empty();) {
        const auto [line, after, has_more] = cut(rest, '\n');
        if (trim(line).starts_with(text)) return true;
        rest = after;
    }
    return false;
}

}  // namespace

void note_if_name_is_private(JobSpec& spec, std::string_view script) {
    const std::string& name = spec.name;
    if (name.empty() || program_in(name) == name) return;

    // srun and `berth run` name a job after its first word, which may be TOKEN=x or a quoted line.
    const Strings& words = spec.program.arguments;
    const bool is_first_word = (spec.dialect == Dialect::berth || spec.session) && !words.empty() &&
                               words.front().ends_with(name) &&
                               name.find_first_of(" \t=") != std::string::npos;
    const bool is_lsf_default =
        spec.dialect == Dialect::lsf &&
        (spec.program.command.starts_with(name) || starts_a_line(name, script));
    if (is_first_word || is_lsf_default) spec.defaulted.emplace_back(name_of(DefaultedField::name));
}

bool has_private_name(const Submission& submission) {
    const JobSpec& spec = submission.spec;
    if (spec.is_defaulted(DefaultedField::name)) return true;
    // An older release kept no note of where a name came from.
    return !submission.asked && spec.dialect == Dialect::lsf &&
           program_in(spec.name) != spec.name &&
           (spec.program.command.empty() || spec.program.command.starts_with(spec.name));
}

void keep_name_private(Submission& submission) {
    JobSpec& spec = submission.spec;
    if (has_private_name(submission) && !spec.is_defaulted(DefaultedField::name))
        spec.defaulted.emplace_back(name_of(DefaultedField::name));
}

std::string public_name(std::string_view name) { return program_in(name); }

void redact(Submission& submission) {
    keep_name_private(submission);
    if (has_private_name(submission)) submission.spec.name = public_name(submission.spec.name);
    redact_by<kSubmissionFields>(submission);
}

void redact(Job& job) { redact_by<kJobFields>(job); }

}  // namespace berth
