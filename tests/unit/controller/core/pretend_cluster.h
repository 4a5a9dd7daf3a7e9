// The controller over a real store, with nodes that start whatever they are told to. A job runs
// until the test ends it.
#pragma once

#include <memory>

#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/store/store.h"
#include "support.h"

namespace berth::controller {

// Work is counted in jobs and ranges of tasks, so that a test of its growth needs no clock.
class CountingStore : public Store {
public:
    CountingStore() : Store(":memory:") {}

    using Store::put;
    void put(const Job& job) override {
        count(job);
        Store::put(job);
    }
    TaskBatch single_tasks(JobId submission, IndexRange tasks, Instant since, int most) override {
        TaskBatch batch = Store::single_tasks(submission, tasks, since, most);
        batch.jobs = counted(std::move(batch.jobs));
        return batch;
    }
    std::vector<JobView> undivided_jobs(JobId submission) override {
        return counted(Store::undivided_jobs(submission));
    }
    std::vector<JobView> family(JobId id) override { return counted(Store::family(id)); }

    std::size_t take_work() { return std::exchange(work_, 0); }

private:
    void count(const Job& job) { work_ += 1 + job.tasks.ranges.size(); }
    std::vector<JobView> counted(std::vector<JobView> views) {
        for (const JobView& view : views) count(view.job);
        return views;
    }

    std::size_t work_ = 0;
};

// Each node has 8 CPUs, 4 GPUs and 64 GiB.
class PretendCluster {
public:
    explicit PretendCluster(int nodes = 1, const std::string& policy = {})
        : site_(parse_site(formatted("[[nodes]]\nnames = \"n[1-{}]\"\n{}", nodes, policy), "",
                           "host")) {
        restart();
    }

    static Caller user(const std::string& name = "ann") {
        return {.user = {.uid = name == "ann" ? 1000U : 1001U, .name = name}, .identities = {name}};
    }

    State& state() { return *state_; }
    CountingStore& store() { return store_; }
    Instant now() const { return now_; }
    std::vector<JobView> jobs(const JobRef& ref) { return list_jobs(*state_, {.jobs = {ref}}); }
    JobView job(const JobRef& ref) { return jobs(ref).at(0); }
    // Checking takes time in proportion to the queue, so a test of a long queue checks once.
    void skip_invariants() { checks_invariants_ = false; }

    void restart() {
        state_ = std::make_unique<State>(site_, store_, 0);
        state_->watch_only([](const Job&) { return false; });
        for (const DeclaredNode& node : site_.nodes) {
            Hello hello{node.name, "spool", node_with(node.name, 8, 4).hardware};
            for (const JobId id : state_->on_nodes()) {
                if (state_->job(id).open_part_on(node.name))
                    hello.attempts.push_back({attempt_of(state_->job(id))});
            }
            node_joined(*state_, hello, now_);
        }
        settle();
    }

    JobId add(JobSpec spec, const Caller& caller = user(), std::string script = {}) {
        const SubmitRequest request{.spec = std::move(spec),
                                    .payload = {.script = std::move(script)}};
        const JobId id = submit(*state_, caller, request, now_).id;
        settle();
        return id;
    }

    std::vector<ActResult> order(Verb verb, std::vector<JobRef> jobs,
                                 const Caller& caller = user()) {
        const ActRequest request{.verb = verb, .filter = {.jobs = std::move(jobs)}};
        ActReply reply = act(*state_, caller, request, now_);
        settle();
        return std::move(reply.results);
    }

    void change(const JobRef& job, JobChange change, const Caller& caller = user()) {
        change_job(*state_, caller, {job, std::move(change)}, now_);
        settle();
    }

    // Only the event itself: the scheduler has not heard of it yet.
    void report_end(const JobRef& ref, int code = 0) {
        const Job job = state_->job(state_->jobs_named(ref).at(0));
        report(job.attempt.allocation.at(0).node, attempt_of(job),
               Outcome{.status = {code}, .at = now_});
    }
    void end(const JobRef& ref, int code = 0) {
        report_end(ref, code);
        settle();
    }

    void advance(Seconds time) {
        now_ += time;
        settle();
    }

    void settle() {
        for (bool is_busy = true; is_busy;) {
            if (checks_invariants_) state_->check_invariants();
            dispatch(*state_, now_);
            const bool has_obeyed = obey();
            is_busy = has_obeyed || has_work(*state_);
        }
        if (checks_invariants_) state_->check_invariants();
        store_.commit();
    }

private:
    void report(const std::string& node, AttemptId attempt, std::optional<Outcome> outcome) {
        Report news{.attempt = attempt, .ready = true, .sent = now_};
        news.outcome = std::move(outcome);
        node_reported(*state_, node, news, now_);
    }

    bool obey() {
        const auto orders = state_->take_effects().orders;
        for (const auto& [node, order] : orders) {
            const auto* launch = std::get_if<Launch>(&order);
            if (launch != nullptr && launch->part > 0)
                report(node, attempt_of(launch->view.job), std::nullopt);
            if (const auto* stop = std::get_if<Stop>(&order))
                report(node, stop->attempt, Outcome{.cause = Cause::cancelled, .at = now_});
        }
        return !orders.empty();
    }

    Site site_;
    CountingStore store_;
    Instant now_ = kNoon;
    bool checks_invariants_ = true;
    std::unique_ptr<State> state_;
};

inline JobRef task(JobId array, int index) { return {array, IndexSet::of({index})}; }
inline JobRef tasks(JobId array, std::string_view indices) {
    return {array, IndexSet::parse(indices)};
}

inline JobSpec array_spec(std::string_view indices, bool is_held = false) {
    JobSpec spec = asking(0);
    spec.array = IndexSet::parse(indices);
    spec.hold = is_held;
    return spec;
}

inline JobSpec waiting_for(Condition condition, JobSpec spec = asking(0)) {
    spec.dependency = Dependency::of(std::move(condition));
    return spec;
}

}  // namespace berth::controller
