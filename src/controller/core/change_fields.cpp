#include "controller/core/change_fields.h"

#include <type_traits>

#include "model/job_fields.h"

namespace berth::controller {
namespace {

// What model/job_fields.h declares of this member.
template <class T>
consteval OnChange declared_for(T JobSpec::* member) {
    OnChange found = OnChange::fixed;
    each_field<kSpecFields>([&]<class At>(At /*field*/) {
        if constexpr (std::is_same_v<decltype(At::kField.member), T JobSpec::*>) {
            if (At::kField.member == member) found = At::kField.on_change;
        }
    });
    return found;
}

// A field of a change, and the field of the job that it sets.
template <class Wanted, class Held>
struct ChangeField {
    using Type = Wanted;

    consteval ChangeField(Wanted JobChange::* from, Held JobSpec::* to)
        : wanted(from), held(to), on_change(declared_for(to)) {}

    Wanted JobChange::* wanted;
    Held JobSpec::* held;
    OnChange on_change;
};

constexpr auto kChangeFields = every_field_of<JobChange>(
    ChangeField{&JobChange::name, &JobSpec::name},
    ChangeField{&JobChange::comment, &JobSpec::comment},
    ChangeField{&JobChange::time_limit, &JobSpec::time_limit},
    ChangeField{&JobChange::requeue, &JobSpec::requeue},
    ChangeField{&JobChange::mail, &JobSpec::mail},
    ChangeField{&JobChange::array_limit, &JobSpec::array_limit},
    ChangeField{&JobChange::queue, &JobSpec::queue},
    ChangeField{&JobChange::account, &JobSpec::account},
    ChangeField{&JobChange::resources, &JobSpec::resources},
    ChangeField{&JobChange::dependency, &JobSpec::dependency},
    ChangeField{&JobChange::not_before, &JobSpec::not_before},
    ChangeField{&JobChange::streams, &JobSpec::streams},
    ChangeField{&JobChange::qos, &JobSpec::qos}, ChangeField{&JobChange::nice, &JobSpec::nice},
    ChangeField{&JobChange::guest_in, &JobSpec::guest_in},
    ChangeField{&JobChange::limits, &JobSpec::limits},
    ChangeField{&JobChange::staging, &JobSpec::staging},
    ChangeField{&JobChange::requeue_codes, &JobSpec::requeue_codes},
    ChangeField{&JobChange::labels, &JobSpec::labels});

template <const auto& Table>
consteval std::size_t count_changeable() {
    std::size_t count = 0;
    each_field<Table>([&]<class At>(At /*field*/) {
        if (At::kField.on_change != OnChange::fixed) ++count;
    });
    return count;
}

static_assert(count_changeable<kChangeFields>() == std::tuple_size_v<decltype(kChangeFields)>,
              "JobChange sets a field that model/job_fields.h declares fixed");
static_assert(count_changeable<kChangeFields>() == count_changeable<kSpecFields>(),
              "model/job_fields.h declares a field changeable that JobChange cannot set");

// What the change names is no longer a default. Admission sees to the fields that need it.
void drop_named_defaults(JobSpec& spec, const JobChange& change) {
    if (change.time_limit) std::erase(spec.defaulted, name_of(DefaultedField::time));
    if (change.name) std::erase(spec.defaulted, name_of(DefaultedField::name));
}

}  // namespace

JobSpec with_change(JobSpec spec, const JobChange& change) {
    drop_named_defaults(spec, change);
    each_field<kChangeFields>([&]<class At>(At /*field*/) {
        const auto& wanted = change.*At::kField.wanted;
        auto& held = spec.*At::kField.held;
        if (!wanted) return;
        if constexpr (std::is_assignable_v<decltype(held), decltype(wanted)>) {
            held = wanted;  // the job's field is optional too
        } else {
            held = *wanted;
        }
    });
    return spec;
}

JobChange overridden_by(JobChange change, const JobChange& stronger) {
    each_field<kChangeFields>([&]<class At>(At /*field*/) {
        if (stronger.*At::kField.wanted) change.*At::kField.wanted = stronger.*At::kField.wanted;
    });
    return change;
}

bool needs_admission(JobChange change, const JobSpec& spec) {
    // Naming the queue or the account that the job already has changes nothing.
    if (change.queue == spec.queue) change.queue.reset();
    if (change.account == spec.account) change.account.reset();

    bool is_needed = false;
    each_field<kChangeFields>([&]<class At>(At /*field*/) {
        if (At::kField.on_change == OnChange::readmitted && change.*At::kField.wanted)
            is_needed = true;
    });
    return is_needed;
}

JobChange part_for_running_job(JobChange change) {
    each_field<kChangeFields>([&]<class At>(At /*field*/) {
        if (At::kField.on_change == OnChange::readmitted) (change.*At::kField.wanted).reset();
    });
    return change;
}

}  // namespace berth::controller
