#include "model/asked.h"

namespace berth {

Asked asked_in(const JobSpec& spec) {
    return {.queue = spec.queue,
            .account = spec.account,
            .qos = spec.qos,
            .resources = spec.resources,
            .time_limit = spec.time_limit};
}

Asked asked_of(const Submission& submission) {
    if (submission.asked) return *submission.asked;

    const JobSpec& spec = submission.spec;
    Asked asked = asked_in(spec);
    asked.queue = spec.is_defaulted(DefaultedField::queue) ? "" : join(submission.queues(), ",");
    asked.time_limit = spec.time_limit.value_or(Seconds{0});
    if (spec.is_defaulted(DefaultedField::time)) asked.time_limit.reset();
    if (spec.is_defaulted(DefaultedField::account)) asked.account.clear();
    if (spec.is_defaulted(DefaultedField::memory)) asked.resources.memory_per_cpu = 0;
    return asked;
}

void ask_again(JobSpec& spec, const Asked& asked) {
    spec.queue = asked.queue;
    spec.account = asked.account;
    spec.qos = asked.qos;
    spec.resources = asked.resources;
    spec.time_limit = asked.time_limit;
    std::erase_if(spec.defaulted,
                  [](const std::string& field) { return field != name_of(DefaultedField::name); });
}

}  // namespace berth
