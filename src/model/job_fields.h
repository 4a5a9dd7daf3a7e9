// What holds for each field of a job: who may see it, what changing it takes, and whether a
// translation to another scheduler carries it. A field that is missing here does not compile, so a
// new one can neither leak to other users nor be lost in silence.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/members.h"
#include "model/job.h"

namespace berth {

// Operators see whatever owners do. A name that repeats the job's command line is the one exception
// to these tables: model/redaction.h cuts it short.
enum class SeenBy : std::uint8_t {
    everyone,
    owner,
    everyone_in_part,  // model/redaction.cpp must say which part
};

enum class OnChange : std::uint8_t {
    fixed,       // no request changes it
    applied,     // it can change at any time, even while the job runs
    readmitted,  // it can change only while the job waits, and the job is then admitted again
};

// dialects/translate/aspects.cpp must compare each field that is `carried` or `lost`.
enum class Translation : std::uint8_t {
    carried,      // written as directives, read back and compared
    by_prologue,  // written as lines of sh wherever a directive cannot say it
    lost,         // no writer says it, so it is reported whenever it is set
    not_written,  // it does not come from a script's directives
};

template <class T>
struct SpecField {
    using Type = T;

    constexpr SpecField(std::string_view label, T JobSpec::* which, SeenBy who, OnChange change,
                        Translation how)
        : name(label), member(which), seen_by(who), on_change(change), translation(how) {}

    std::string_view name;
    T JobSpec::* member;
    SeenBy seen_by;
    OnChange on_change;
    Translation translation;
};

// A field that berth fills in itself, so that it is neither changed on request nor translated.
template <class Record, class T>
struct RecordField {
    using Type = T;

    constexpr RecordField(T Record::* which, SeenBy who) : member(which), seen_by(who) {}

    T Record::* member;
    SeenBy seen_by;
};

template <class Record, class... Fields>
constexpr std::tuple<Fields...> every_field_of(Fields... fields) {
    static_assert(ListsEveryMember<Record, typename Fields::Type...>,
                  "declare every field here, in the order of the struct");
    return {fields...};
}

// clang-format off
inline constexpr auto kSpecFields = every_field_of<JobSpec>(
    SpecField{"dialect", &JobSpec::dialect, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"name", &JobSpec::name, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"queue", &JobSpec::queue, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"account", &JobSpec::account, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"comment", &JobSpec::comment, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"resources", &JobSpec::resources, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"time_limit", &JobSpec::time_limit, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"array", &JobSpec::array, SeenBy::everyone, OnChange::fixed, Translation::carried},
    SpecField{"array_limit", &JobSpec::array_limit, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"dependency", &JobSpec::dependency, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"not_before", &JobSpec::not_before, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"deadline", &JobSpec::deadline, SeenBy::everyone, OnChange::fixed, Translation::lost},
    SpecField{"hold", &JobSpec::hold, SeenBy::everyone, OnChange::fixed, Translation::carried},
    SpecField{"program", &JobSpec::program, SeenBy::owner, OnChange::fixed, Translation::by_prologue},
    SpecField{"streams", &JobSpec::streams, SeenBy::owner, OnChange::readmitted, Translation::by_prologue},
    SpecField{"stopping", &JobSpec::stopping, SeenBy::everyone, OnChange::fixed, Translation::carried},
    SpecField{"submit_host", &JobSpec::submit_host, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"submit_folder", &JobSpec::submit_folder, SeenBy::owner, OnChange::fixed, Translation::not_written},
    SpecField{"submit_line", &JobSpec::submit_line, SeenBy::owner, OnChange::fixed, Translation::not_written},
    SpecField{"requeue", &JobSpec::requeue, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"session", &JobSpec::session, SeenBy::everyone_in_part, OnChange::fixed, Translation::not_written},
    SpecField{"mail", &JobSpec::mail, SeenBy::owner, OnChange::applied, Translation::carried},
    SpecField{"cancel_if_hopeless", &JobSpec::cancel_if_hopeless, SeenBy::everyone, OnChange::fixed, Translation::carried},
    SpecField{"precedes", &JobSpec::precedes, SeenBy::everyone, OnChange::fixed, Translation::lost},
    SpecField{"purpose", &JobSpec::purpose, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"silenced", &JobSpec::silenced, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"defaulted", &JobSpec::defaulted, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"submit_platform", &JobSpec::submit_platform, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"qos", &JobSpec::qos, SeenBy::everyone, OnChange::readmitted, Translation::carried},
    SpecField{"reservation", &JobSpec::reservation, SeenBy::everyone, OnChange::fixed, Translation::carried},
    SpecField{"nice", &JobSpec::nice, SeenBy::everyone, OnChange::applied, Translation::carried},
    SpecField{"any_architecture", &JobSpec::any_architecture, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"guest_in", &JobSpec::guest_in, SeenBy::everyone, OnChange::readmitted, Translation::not_written},
    SpecField{"limits", &JobSpec::limits, SeenBy::everyone, OnChange::readmitted, Translation::lost},
    SpecField{"staging", &JobSpec::staging, SeenBy::owner, OnChange::readmitted, Translation::lost},
    SpecField{"requeue_codes", &JobSpec::requeue_codes, SeenBy::everyone, OnChange::readmitted, Translation::lost},
    SpecField{"labels", &JobSpec::labels, SeenBy::everyone, OnChange::applied, Translation::lost},
    SpecField{"if_hung", &JobSpec::if_hung, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"notifies", &JobSpec::notifies, SeenBy::owner, OnChange::fixed, Translation::not_written},
    SpecField{"repeats", &JobSpec::repeats, SeenBy::everyone, OnChange::fixed, Translation::not_written},
    SpecField{"health_check", &JobSpec::health_check, SeenBy::owner, OnChange::fixed, Translation::not_written},
    SpecField{"snapshot", &JobSpec::snapshot, SeenBy::owner, OnChange::fixed, Translation::not_written});

inline constexpr auto kSubmissionFields = every_field_of<Submission>(
    RecordField{&Submission::id, SeenBy::everyone},
    RecordField{&Submission::owner, SeenBy::everyone},
    RecordField{&Submission::submitted, SeenBy::everyone},
    RecordField{&Submission::spec, SeenBy::everyone_in_part},
    RecordField{&Submission::findings, SeenBy::owner},
    RecordField{&Submission::requeued_after, SeenBy::everyone},
    RecordField{&Submission::groups, SeenBy::everyone},
    RecordField{&Submission::awaited, SeenBy::everyone},
    RecordField{&Submission::alternatives, SeenBy::everyone},
    RecordField{&Submission::eligible, SeenBy::everyone},
    RecordField{&Submission::asked, SeenBy::owner},
    RecordField{&Submission::lacks_payload, SeenBy::everyone},
    RecordField{&Submission::succeeded_tasks, SeenBy::everyone});

inline constexpr auto kAttemptFields = every_field_of<Attempt>(
    RecordField{&Attempt::number, SeenBy::everyone},
    RecordField{&Attempt::allocation, SeenBy::everyone},
    RecordField{&Attempt::parts, SeenBy::everyone},
    RecordField{&Attempt::started, SeenBy::everyone},
    RecordField{&Attempt::logs, SeenBy::owner},
    RecordField{&Attempt::script_pid, SeenBy::everyone},
    RecordField{&Attempt::ending, SeenBy::owner},
    RecordField{&Attempt::is_guest, SeenBy::everyone},
    RecordField{&Attempt::own_submission, SeenBy::owner},
    RecordField{&Attempt::suspension, SeenBy::everyone},
    RecordField{&Attempt::notice, SeenBy::everyone},
    RecordField{&Attempt::adjusted, SeenBy::everyone},
    RecordField{&Attempt::give_way_at, SeenBy::everyone},
    RecordField{&Attempt::why_ended, SeenBy::everyone},
    RecordField{&Attempt::idleness, SeenBy::everyone},
    RecordField{&Attempt::worst_idleness, SeenBy::everyone},
    RecordField{&Attempt::idle_deadline, SeenBy::everyone},
    RecordField{&Attempt::steps, SeenBy::everyone},
    RecordField{&Attempt::hung_since, SeenBy::everyone},
    RecordField{&Attempt::gpu_fault, SeenBy::everyone});

inline constexpr auto kJobFields = every_field_of<Job>(
    RecordField{&Job::id, SeenBy::everyone},
    RecordField{&Job::submission, SeenBy::everyone},
    RecordField{&Job::tasks, SeenBy::everyone},
    RecordField{&Job::state, SeenBy::everyone},
    RecordField{&Job::held, SeenBy::everyone},
    RecordField{&Job::attempt, SeenBy::everyone_in_part},
    RecordField{&Job::outcome, SeenBy::everyone_in_part},
    RecordField{&Job::restarts, SeenBy::everyone},
    RecordField{&Job::restarts_before_running, SeenBy::everyone},
    RecordField{&Job::preemptions, SeenBy::everyone},
    RecordField{&Job::first_started, SeenBy::everyone},
    RecordField{&Job::broken_nodes, SeenBy::everyone},
    RecordField{&Job::operator_hold, SeenBy::everyone},
    RecordField{&Job::cancelled_by, SeenBy::everyone},
    RecordField{&Job::is_cancelled_as_success, SeenBy::everyone},
    RecordField{&Job::automatic_requeues, SeenBy::everyone},
    RecordField{&Job::is_idle_exempt, SeenBy::everyone},
    RecordField{&Job::is_held_for_account, SeenBy::everyone},
    RecordField{&Job::declined_by, SeenBy::everyone},
    RecordField{&Job::lack, SeenBy::everyone},
    RecordField{&Job::earlier_runs, SeenBy::everyone_in_part},
    RecordField{&Job::own_request, SeenBy::owner},
    RecordField{&Job::hang_restarts, SeenBy::everyone},
    RecordField{&Job::goes_first, SeenBy::everyone},
    RecordField{&Job::retries, SeenBy::everyone},
    RecordField{&Job::continuations, SeenBy::everyone},
    RecordField{&Job::short_runs, SeenBy::everyone},
    RecordField{&Job::pause_until, SeenBy::everyone},
    RecordField{&Job::earlier_logs, SeenBy::owner},
    RecordField{&Job::is_restored, SeenBy::everyone});
// clang-format on

template <const auto& Table, std::size_t Index>
struct FieldAt {
    static constexpr auto kField = std::get<Index>(Table);
};

// Calls `visit` with a FieldAt for each field of one of the tables above. The field is part of the
// argument's type, so that the visitor can decide on its declarations with `if constexpr`.
template <const auto& Table, class Visit>
constexpr void each_field(const Visit& visit) {
    constexpr std::size_t kCount = std::tuple_size_v<std::remove_cvref_t<decltype(Table)>>;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
        (visit(FieldAt<Table, Index>{}), ...);
    }(std::make_index_sequence<kCount>{});
}

}  // namespace berth
