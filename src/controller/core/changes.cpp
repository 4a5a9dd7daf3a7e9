// Changes or moves a job. A waiting job is admitted afresh, in readmission.cpp. A running job can
// take only a few changes.
#include <algorithm>

#include <map>
#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/core/attempts.h"
#include "controller/core/change_fields.h"
#include "controller/core/controller.h"
#include "controller/core/dependencies.h"
#include "controller/core/events.h"
#include "controller/core/readmission.h"
#include "model/rule_id.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

// The dependency and the limit on running tasks belong to an array as a whole.
bool concerns_single_tasks(JobChange change) {
    change.dependency.reset();
    change.array_limit.reset();
    return encode(Request(ChangeRequest{.change = std::move(change)})) !=
           encode(Request(ChangeRequest{}));
}

std::optional<Seconds> as_limit(Seconds asked) {
    return asked <= Seconds{0} || asked > kForEver ? std::nullopt : std::optional(asked);
}

bool extends(const JobSpec& spec, const JobChange& change) {
    return change.time_limit && as_limit(*change.time_limit).value_or(Seconds::max()) >
                                    spec.time_limit.value_or(Seconds::max());
}

// More time is only for the present run, but less time holds for any later run too.
void shorten(Submission& submission, std::optional<Seconds> limit) {
    if (!limit) return;
    const auto at_most = [&](std::optional<Seconds>& own) {
        own = std::min(own.value_or(*limit), *limit);
    };
    at_most(submission.spec.time_limit);
    for (Alternative& other : submission.alternatives) at_most(other.time_limit);
    if (!submission.asked || submission.spec.time_limit != limit) return;

    auto asked = std::make_shared<Asked>(*submission.asked);
    asked->time_limit = limit;
    submission.asked = asked;
    std::erase(submission.spec.defaulted, name_of(DefaultedField::time));
}

class Changer {
public:
    Changer(State& state, const Caller& caller, const ChangeRequest& request, Instant now)
        : state_(state),
          caller_(caller),
          ref_(request.job),
          change_(request.change),
          now_(now),
          by_operator_(is_operator(state, caller)) {}

    Findings run() {
        std::vector<JobView> named;
        for (const JobId id : state_.jobs_named(ref_)) named.push_back(state_.view(state_.job(id)));
        if (named.empty()) {
            if (!state_.knows(ref_)) fail(no_such_job(ref_));
            fail(error_about(ref_, Code::job_finished, "has already finished"));
        }

        const Entry& entry = state_.entry(named.front().job.submission);
        const User owner = entry.submission->owner;
        const bool is_own = owner.uid == caller_.user.uid;
        if (!is_own && !by_operator_) fail(someone_elses(ref_, owner));

        const bool waits =
            std::ranges::any_of(named, [](const JobView& view) { return !view.job.on_node(); });
        if (!waits) {
            if (needs_admission(change_, named.front().spec())) {
                fail(error_about(ref_, Code::wrong_state, "has already started",
                                 "only its name, comment, mail and time limit can change now"));
            }
            change_running(named, change_for_running(named.front().spec()));
        } else if (covers_all_that_wait(entry, named)) {
            const OwnRequests own_requests = own_requests_after_change(named, true);
            change_waiting(entry);
            give_own_requests(own_requests);
            change_running_tasks(named);
        } else {
            change_some_waiting(entry, named);
            change_running_tasks(named);
        }

        if (!is_own || beyond_owners_rights_)
            audit(state_, caller_, formatted("change job {} of {}", ref_.text(), owner.name));
        return findings_;
    }

private:
    // By pending job.
    using OwnRequests = std::map<JobId, std::shared_ptr<const Submission>>;

    // A running job is not admitted again, so its queue's default time limit is looked up here.
    JobChange change_for_running(const JobSpec& spec) const {
        JobChange change = change_;
        if (change.time_limit != kDefaultTimeLimit) return change;

        const Queue* queue = state_.site().find_queue(spec.queue);
        change.time_limit = Seconds{0};
        if (queue != nullptr)
            change.time_limit = queue->default_time.value_or(queue->max_time.value_or(Seconds{0}));
        return change;
    }

    bool covers_all_that_wait(const Entry& entry, const std::vector<JobView>& named) const {
        int tasks = 0;
        for (const JobView& view : named) {
            if (view.job.on_node()) continue;
            tasks += ref_.tasks.empty() ? view.job.size()
                                        : view.job.tasks.shared_with(ref_.tasks).size();
        }
        return tasks == entry.pending_tasks();
    }

    std::shared_ptr<Submission> with_findings(Submission submission) const {
        constexpr std::size_t kMostKeptFindings = 300;
        auto copy = std::make_shared<Submission>(std::move(submission));
        if (change_.dependency) {
            std::erase_if(copy->findings, [](const Finding& finding) {
                return has_rule(finding, RuleId::hopeless_dependency);
            });
        }
        if (copy->findings.size() < kMostKeptFindings)
            std::ranges::copy(findings_, std::back_inserter(copy->findings));
        return copy;
    }

    void check_new_priority(const Submission& before) {
        if (change_.nice.value_or(0) >= std::min(before.spec.nice, 0)) return;
        beyond_owners_rights_ = true;
        if (!by_operator_) {
            fail(error_about(ref_, Code::denied,
                             "can be given a negative nice value only by an operator",
                             "ask one; the site file names them"));
        }
        if (!state_.site().scheduling.by_priority) {
            fail(error_about(
                ref_, Code::unsupported, "cannot be raised, since jobs start in order of arrival",
                R"(set order = "priority" under [scheduling], or hold the jobs before it)"));
        }
    }

    void check_new_queues(const Submission& before, const Submission& after) const {
        for (const std::string& name : after.queues()) {
            const Queue* queue = state_.site().find_queue(name);
            if (queue != nullptr && !is_among(name, before.queues()))
                admission::require_open(*queue);
        }
    }

    // Some of an array's waiting tasks get a request of their own.
    void change_some_waiting(const Entry& entry, const std::vector<JobView>& named) {
        if (change_.dependency || change_.array_limit || change_.not_before) {
            fail(
                error_about(ref_, Code::unsupported,
                            "shares its dependency, start time and limit on running tasks with the "
                            "rest of its array",
                            formatted("change the whole array, {}", entry.id())));
        }
        if (entry.submission->spec.deadline && (change_.time_limit || change_.queue)) {
            fail(error_about(
                ref_, Code::unsupported,
                "shares its deadline, and so its time limit, with the rest of its array",
                formatted("change the whole array, {}", entry.id())));
        }
        const OwnRequests own_requests = own_requests_after_change(named, false);

        std::size_t gained = 0;
        for (const auto& [id, request] : own_requests) {
            const Job& job = state_.job(id);
            const IndexSet tasks = named_tasks_of(job);
            if (!job.own_request || tasks.size() < job.size()) ++gained;
            if (std::ssize(job.tasks.ranges) + job.tasks.ranges_gained_without(tasks) >
                kMostTaskRanges)
                gained += kMostWithOwnRequest + 1;
        }
        if (entry.with_own_request.size() + gained > kMostWithOwnRequest) {
            fail(error_about(
                ref_, Code::too_large,
                formatted("would leave its array in more than {} separately changed parts",
                          kMostWithOwnRequest),
                "change neighbouring tasks together, or the whole array"));
        }
        const Job sample{.id = 1, .own_request = own_requests.begin()->second};
        refuse_if_crowding(state_, entry.submission->owner, gained * State::weight_of(sample));
        give_own_requests(own_requests);
    }

    IndexSet named_tasks_of(const Job& job) const {
        return ref_.tasks.empty() ? job.tasks : job.tasks.shared_with(ref_.tasks);
    }

    // With `only_present`, of the jobs that have a request of their own already. Changes nothing.
    OwnRequests own_requests_after_change(const std::vector<JobView>& named, bool only_present) {
        OwnRequests requests;
        for (const JobView& view : named) {
            if (view.job.on_node() || (only_present && !state_.job(view.job.id).own_request))
                continue;
            auto [changed, news] = after_change(state_, caller_, *view.submission, change_);
            check_new_priority(*view.submission);
            check_new_queues(*view.submission, changed);
            if (!changed.awaited.empty()) {
                fail(error_about(
                    view.job.ref(), Code::denied,
                    "would need an operator's approval, which only a whole array can have",
                    "submit those tasks as a job of their own"));
            }

            auto request = std::make_shared<Submission>(*own_part(changed));
            request->asked = changed.asked;
            if (encode(Request(SubmitRequest{.spec = request->spec})).size() > kLargestOwnRequest) {
                fail(error_about(
                    view.job.ref(), Code::too_large,
                    "has too long a request to be changed apart from its array",
                    "change the whole array, or submit those tasks as a job of their own"));
            }
            requests[view.job.id] = std::move(request);
            findings_ = std::move(news);
        }
        return requests;
    }

    void give_own_requests(const OwnRequests& requests) {
        for (const auto& [id, request] : requests) {
            Job job = state_.split(state_.job(id), named_tasks_of(state_.job(id)));
            record_change(state_, job, caller_.user.name, state_.spec_of(job), request->spec);
            job.own_request = request;
            state_.save(job);
            state_.schedule().note_change(backlog_id_of(job));
        }
    }

    void change_waiting(const Entry& entry) {
        const auto before = entry.submission.whole();
        auto [changed, news] = after_change(state_, caller_, *before, change_);
        if (change_.dependency)
            changed.spec.dependency = resolve(state_, changed.spec, before->owner.uid, now_);
        if (change_.dependency || change_.name) refuse_circle(state_, changed);
        findings_ = std::move(news);
        check_new_priority(*before);
        check_new_queues(*before, changed);

        const auto after = with_findings(std::move(changed));
        refuse_if_crowding(state_, after);
        record_change(state_, {.submission = before->id}, caller_.user.name, before->spec,
                      after->spec);
        const bool has_others = entry.tally.total > entry.pending_tasks();
        if (has_others && concerns_single_tasks(change_)) keep_for_started_tasks(*before);
        state_.amend(after);
        state_.schedule().note_change(after->id);
    }

    // The tasks that have started, or have been cancelled, keep the request that they had.
    void keep_for_started_tasks(const Submission& submission) {
        const auto kept = own_part(submission);
        state_.ledger().keep_for_finished_tasks(*kept);
        for (const JobId id : state_.jobs_named({.id = submission.id})) {
            if (!state_.job(id).on_node()) continue;
            Job job = state_.job(id);
            if (job.attempt.own_submission || job.own_request) continue;
            job.attempt.own_submission = kept;
            state_.save(job);
        }
    }

    // The array's waiting tasks have just changed. Its running tasks take the part of the change
    // that a running job may take.
    void change_running_tasks(std::vector<JobView> named) {
        std::erase_if(named, [](const JobView& view) { return !view.job.on_node(); });
        if (named.empty()) return;

        JobChange change = part_for_running_job(change_for_running(named.front().spec()));
        const bool is_barred =
            !by_operator_ && std::ranges::any_of(named, [&](const JobView& view) {
                return extends(view.spec(), change);
            });
        if (is_barred) change.time_limit.reset();
        if (is_barred || needs_admission(change_, named.front().spec())) {
            findings_.push_back(
                {.rule = rule_name(RuleId::running_tasks),
                 .message =
                     is_barred || !change.time_limit
                         ? "the tasks that are running keep their queue, resources and time limit"
                         : "the tasks that are running keep their queue and resources"});
        }
        change_running(named, change);
    }

    JobSpec running_spec(const JobSpec& before, const JobChange& change) {
        if (extends(before, change)) {
            beyond_owners_rights_ = true;
            if (!by_operator_) {
                fail(error_about(ref_, Code::denied,
                                 "is running, so only an operator may give it more time",
                                 "ask one; the site file names them"));
            }
        }
        JobSpec spec = with_change(before, change);
        if (change.time_limit) spec.time_limit = as_limit(*change.time_limit);
        spec.nice = before.nice;  // it orders only jobs that wait
        Findings repeated;
        admission::admit_labels(spec, findings_.empty() ? findings_ : repeated);
        return spec;
    }

    void change_running(const std::vector<JobView>& named, const JobChange& change) {
        // Every job is checked before any is changed.
        std::vector<Job> jobs;
        std::vector<JobSpec> specs;
        for (const JobView& view : named) {
            Submission own = *view.submission;
            own.spec = specs.emplace_back(running_spec(view.spec(), change));
            jobs.emplace_back(state_.job(view.job.id)).attempt.own_submission = own_part(own);
        }

        for (std::size_t i = 0; i < jobs.size(); ++i)
            record_change(state_, jobs[i], caller_.user.name, named[i].spec(), specs[i]);

        if (const Job& first = jobs.front(); first.tasks.empty()) {
            // The submission is what the job would run under if it were requeued.
            Submission next = *state_.entry(first.submission).submission;
            JobChange labels = part_for_running_job(change);
            labels.time_limit.reset();
            next.spec = with_change(std::move(next.spec), labels);
            Findings repeated;
            admission::admit_labels(next.spec, repeated);
            if (change.time_limit) shorten(next, as_limit(*change.time_limit));
            state_.amend(with_findings(std::move(next)));
        }
        for (const Job& job : jobs) adjust(state_, job);
    }

    State& state_;
    const Caller& caller_;
    const JobRef& ref_;
    const JobChange& change_;
    Instant now_;
    bool by_operator_;
    bool beyond_owners_rights_ = false;
    Findings findings_;
};

}  // namespace

Findings change_job(State& state, const Caller& caller, const ChangeRequest& request, Instant now) {
    return Changer(state, caller, request, now).run();
}

}  // namespace berth::controller
