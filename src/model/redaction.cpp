#include "model/redaction.h"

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

}  // namespace

void redact(Submission& submission) { redact_by<kSubmissionFields>(submission); }
void redact(Job& job) { redact_by<kJobFields>(job); }

}  // namespace berth
