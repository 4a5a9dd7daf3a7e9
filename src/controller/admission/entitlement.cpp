#include "controller/admission/entitlement.h"

namespace berth::admission {

Submission under_option(Submission submission, const Site& site, int option) {
    JobSpec& spec = submission.spec;
    if (option >= kFirstGuestOption) {
        spec.queue = site.queues.at(static_cast<std::size_t>(option - kFirstGuestOption)).name;
    } else if (option > 0) {
        const Alternative& other = submission.alternatives.at(static_cast<std::size_t>(option - 1));
        spec.queue = other.queue;
        spec.account = other.account;
        spec.qos = other.qos;
        spec.resources = other.resources;
        spec.time_limit = other.time_limit;
    }
    submission.alternatives.clear();
    return submission;
}

bool admits_account(const Queue& queue, const std::string& account, const Site& site) {
    if (queue.accounts.empty() || is_among(account, queue.accounts)) return true;
    const Account* declared = site.find_account(account);
    return declared != nullptr && !declared->parent.empty() &&
           admits_account(queue, declared->parent, site);
}

bool may_be_guest(const Submission& submission, const Queue& host) {
    const JobSpec& spec = submission.spec;
    if (!host.guest_time || !spec.time_limit || spec.time_limit > host.guest_time ||
        is_among(host.name, submission.queues()))
        return false;
    // A queue that is for some accounts takes other guests only if it names them.
    if (!host.takes_jobs() ||
        (!host.guests && !host.accounts.empty() && !is_among(spec.account, host.accounts)))
        return false;
    const std::optional<People>& people = host.guests ? host.guests : host.allow;
    return !people || is_among("*", *people) || submission.is_from(*people);
}

bool is_guest_of(const Submission& submission, const Queue& host) {
    return may_be_guest(submission, host) &&
           (submission.spec.requeue != false || submission.spec.guest_in == host.name);
}

bool accepts_other_architectures(const JobSpec& spec, const Queue& host) {
    bool names_one = false;
    each_leaf(spec.resources.features, [&](const std::string& feature) {
        names_one = names_one || is_among(lower(feature), known_architectures());
    });
    return names_one || spec.any_architecture || spec.guest_in == host.name;
}

bool may_use(const NodeReservation& reservation, const Submission& submission) {
    return submission.is_from(reservation.users) ||
           is_among(submission.spec.account, reservation.accounts);
}

std::vector<const Account*> budgets_over(const Site& site, const std::string& account) {
    std::vector<const Account*> found;
    for (const Account* one = site.find_account(account); one != nullptr;
         one = site.find_account(one->parent)) {
        if (one->budget) found.push_back(one);
    }
    return found;
}

double billing_rate(const Site& site, const JobSpec& spec, const Allocation& allocation) {
    return site.billing.rate_of(allocation) * site.cost_of(spec.qos);
}

}  // namespace berth::admission
