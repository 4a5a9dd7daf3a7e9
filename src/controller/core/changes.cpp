// Changes or moves a job. A waiting job is admitted afresh. A running job can take only a few
// changes.
#include <algorithm>

#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/admission/entitlement.h"
#include "controller/core/attempts.h"
#include "controller/core/change_fields.h"
#include "controller/core/controller.h"
#include "controller/core/dependencies.h"
#include "controller/core/forecast.h"
#include "model/rule_id.h"

namespace berth::controller {
namespace {

bool asks_anew(const Submission& before, const Submission& after) {
    const auto outline = [](const Submission& one) {
        return std::tuple(one.queues(), one.spec.account, describe(one.spec.resources),
                          one.spec.time_limit);
    };
    return outline(before) != outline(after);
}

// The job's files were checked against the old queue's nodes.
void warn_of_architecture(const State& state, const JobSpec& before, Submission& after) {
    const auto architectures_of = [&](const std::string& name) {
        std::set<std::string> found;
        const Queue* queue = state.site().find_queue(name);
        for (const Node& node : state.nodes()) {
            if (queue != nullptr && queue->has(node)) found.insert(node.hardware.architecture);
        }
        return found;
    };
    const auto old = architectures_of(before.queue);
    for (const auto& architecture :
         before.queue == after.spec.queue ? old : architectures_of(after.spec.queue)) {
        if (old.empty() || old.contains(architecture)) continue;
        after.findings.push_back(
            {.rule = rule_name(RuleId::other_architecture),
             .severity = Severity::warning,
             .message = formatted("queue {} has {} nodes, and the job was checked only for {}",
                                  after.spec.queue, architecture, *old.begin()),
             .fix = formatted("try its script with: berth check --queue {} SCRIPT",
                              after.spec.queue)});
    }
}

// Whether the change would falsify the record of the tasks that have already started.
bool alters_history(const JobChange& change) {
    return change.queue || change.account || change.resources || change.time_limit ||
           change.streams;
}

std::optional<Seconds> as_limit(Seconds asked) {
    return asked <= Seconds{0} || asked > kForEver ? std::nullopt : std::optional(asked);
}

bool extends(const JobSpec& spec, const JobChange& change) {
    return change.time_limit && as_limit(*change.time_limit).value_or(Seconds::max()) >
                                    spec.time_limit.value_or(Seconds::max());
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
        const std::vector<JobView> named = unfinished_jobs(state_, ref_);
        if (named.empty()) {
            if (list_jobs(state_, {.jobs = {ref_}}).empty()) fail(no_such_job(ref_));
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
            change_running(named, change_);
        } else if (covers_all_that_wait(entry, named)) {
            change_waiting(entry);
            change_running_tasks(named);
        } else {
            fail(error_about(ref_, Code::unsupported,
                             "shares its request with the rest of its array",
                             formatted("change the whole array, {}", entry.id())));
        }

        if (!is_own || beyond_owners_rights_)
            audit(state_, caller_, formatted("change job {} of {}", ref_.text(), owner.name));
        return findings_;
    }

private:
    bool covers_all_that_wait(const Entry& entry, const std::vector<JobView>& named) const {
        int tasks = 0;
        for (const JobView& view : named) {
            if (view.job.on_node()) continue;
            tasks += ref_.tasks.empty() ? view.job.size()
                                        : view.job.tasks.shared_with(ref_.tasks).size();
        }
        return tasks == entry.pending_tasks();
    }

    std::shared_ptr<Submission> revised(const Submission& submission, JobSpec spec) const {
        constexpr std::size_t kMostKeptFindings = 300;
        auto copy = std::make_shared<Submission>(submission);
        copy->spec = std::move(spec);
        if (change_.dependency) {
            std::erase_if(copy->findings, [](const Finding& finding) {
                return has_rule(finding, RuleId::hopeless_dependency);
            });
        }
        if (copy->findings.size() < kMostKeptFindings)
            std::ranges::copy(findings_, std::back_inserter(copy->findings));
        return copy;
    }

    void change_waiting(const Entry& entry) {
        const auto before = entry.submission.whole();
        Submission tried = after_change(state_, caller_, *before, change_);
        JobSpec spec = tried.spec;
        if (change_.dependency) {
            spec.dependency = resolve(state_, spec, before->owner.uid, now_);
            refuse_circle(state_, before->id, spec.dependency);
        }

        Submission kept = *before;
        kept.awaited = tried.awaited;
        kept.alternatives = tried.alternatives;
        // The site's rules have just spoken again. A new request gets their new findings, and the
        // same request keeps the old ones.
        std::erase_if(asks_anew(*before, tried) ? kept.findings : tried.findings,
                      [&](const Finding& finding) {
                          return find_named(state_.site().policy, finding.rule) != nullptr ||
                                 has_rule(finding, RuleId::unused_queue);
                      });
        findings_ = tried.findings;

        const auto after = revised(kept, std::move(spec));
        refuse_if_crowding(state_, after);
        if (alters_history(change_)) keep_for_started_tasks(*before);
        state_.amend(after);
    }

    void keep_for_started_tasks(const Submission& submission) {
        const auto kept = own_part(submission);
        for (const JobView& stored : state_.ledger().family(submission.id)) {
            Job job = stored.job.finished() ? stored.job : state_.job(stored.job.id);
            if (job.attempt.own_submission || job.state == JobState::pending) continue;
            job.attempt.own_submission = kept;
            if (job.finished()) {
                state_.ledger().put(job);
            } else {
                state_.save(job);
            }
        }
    }

    // The array's waiting tasks have just changed. Its running tasks take the part of the change
    // that a running job may take.
    void change_running_tasks(std::vector<JobView> named) {
        std::erase_if(named, [](const JobView& view) { return !view.job.on_node(); });
        if (named.empty()) return;

        JobChange change = part_for_running_job(change_);
        const bool is_barred =
            !by_operator_ && std::ranges::any_of(named, [&](const JobView& view) {
                return extends(view.spec(), change);
            });
        if (is_barred) change.time_limit.reset();
        if (is_barred || needs_admission(change_, named.front().spec())) {
            findings_.push_back(
                {.rule = rule_name(RuleId::running_tasks),
                 .message =
                     "the tasks that are running keep their queue, resources and time limit"});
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
        Findings repeated;
        admission::admit_labels(spec, findings_.empty() ? findings_ : repeated);
        return spec;
    }

    void change_running(const std::vector<JobView>& named, const JobChange& change) {
        // Every job is checked before any is changed.
        std::vector<Job> jobs;
        for (const JobView& view : named) {
            jobs.emplace_back(state_.job(view.job.id)).attempt.own_submission =
                own_part(*revised(*view.submission, running_spec(view.spec(), change)));
        }

        if (const Job& first = jobs.front(); first.tasks.empty()) {
            // More time is only for this run.
            const auto before = state_.entry(first.submission).submission.whole();
            JobSpec spec = with_own_submission({first, before}).spec();
            // The job may be running in another of its queues, or as a guest. The submission keeps
            // what was asked for.
            const JobSpec& asked = before->spec;
            spec.queue = asked.queue;
            spec.account = asked.account;
            spec.qos = asked.qos;
            spec.resources = asked.resources;
            if (spec.time_limit.value_or(Seconds::max()) >
                before->spec.time_limit.value_or(Seconds::max()))
                spec.time_limit = before->spec.time_limit;
            state_.amend(revised(*before, std::move(spec)));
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

Submission after_change(const State& state, const Caller& caller, const Submission& before,
                        const JobChange& change) {
    Submission tried = before;
    tried.findings.clear();
    JobSpec& spec = tried.spec = with_change(before.spec, change);
    if (!change.queue) spec.queue = join(before.queues(), ",");
    if (const Queue* old = state.site().find_queue(before.spec.queue);
        old != nullptr && !old->qos.empty() && !change.qos)
        spec.qos.clear();
    if (!spec.time_limit) spec.time_limit = Seconds{0};
    keep_off_trusted_hosts(state, caller, spec.resources);

    // Nobody means to move a job to a queue that is not there.
    Site site = state.site();
    if (change.queue) site.accept_unknown_names = false;
    // An operator may put a job anywhere.
    admission::admit(tried, site, state.nodes(),
                     is_operator(state, caller) ? site.everyone_allowed() : caller.identities);
    // What an operator approved stays approved, unless the change makes it a different request.
    if (!asks_anew(before, tried)) tried.awaited = before.awaited;
    warn_of_architecture(state, before.spec, tried);

    const Queue* host = site.find_queue(change.guest_in.value_or(""));
    if (change.guest_in && (host == nullptr || !admission::may_be_guest(tried, *host)))
        fail(Code::denied,
             formatted("queue {} does not take this job as a guest", in_quotes(*change.guest_in)),
             "'berth site guide' says which it takes");
    return tried;
}

Findings change_job(State& state, const Caller& caller, const ChangeRequest& request, Instant now) {
    return Changer(state, caller, request, now).run();
}

}  // namespace berth::controller
