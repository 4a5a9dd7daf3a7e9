#include "workload.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "protocol/codec/codec.h"

namespace berth::faults {
namespace {

constexpr int kMostSubmissions = 16;
constexpr Seconds kAnswerTimeout{10};

}  // namespace

void Workload::give_any_command() {
    constexpr std::array kVerbs{Verb::cancel,  Verb::cancel,       Verb::requeue,
                                Verb::requeue, Verb::requeue_held, Verb::hold,
                                Verb::release, Verb::suspend,      Verb::resume};
    const int kind = simulation_.below(10);
    if (kind < 5 || queued_.empty()) {
        submit();
    } else if (kind < 8) {
        const Verb verb = simulation_.any_of(kVerbs);
        act(verb, simulation_.any_of(queued_));
    } else if (kind == 8) {
        change(simulation_.any_of(queued_));
    } else {
        operate();
    }
    retry();
}

// The witness holds a job that waits for success to the whole of its target, so only the other
// milestones are waited for task by task.
Dependency Workload::any_dependency() {
    Condition condition{.job = {.id = simulation_.any_of(queued_)}};
    if (simulation_.one_in(2)) return Dependency::of(condition);

    constexpr std::array kMilestones{Milestone::started, Milestone::ended, Milestone::failed};
    condition.milestone = simulation_.any_of(kMilestones);
    condition.pairwise = simulation_.one_in(2);
    if (simulation_.one_in(4)) condition.job.tasks = any_task();
    if (condition.milestone == Milestone::started) condition.delay = Seconds{simulation_.below(20)};
    return Dependency::of(condition);
}

IndexSet Workload::any_task() { return IndexSet::of({1 + simulation_.below(3)}); }

void Workload::submit() {
    if (submissions_ == kMostSubmissions) return;
    ++submissions_;
    JobSpec spec{
        .name = formatted("job-{}", submissions_),
        .resources = {.chunks = {{.count = simulation_.one_in(4) ? 2 : 1,
                                  .gpus = simulation_.below(3)}},
                      .spread = Spread::scatter},
        .time_limit = std::chrono::minutes{1 + simulation_.below(3)},
        .hold = simulation_.one_in(12),
        .stopping = {.on_cancel = {SIGTERM}, .on_time_limit = {SIGTERM}, .grace = Seconds{3}},
        .cancel_if_hopeless = true};
    if (!simulation_.one_in(3)) spec.requeue = simulation_.one_in(2);
    if (spec.requeue == true && simulation_.one_in(2))
        spec.repeats = {.retries = 1, .continuations = 1};
    if (simulation_.one_in(2)) spec.qos = simulation_.one_in(3) ? "high" : "low";
    if (simulation_.one_in(5)) spec.queue = "small,main";
    if (simulation_.one_in(4)) {
        spec.array = IndexSet::parse("1-3");
        spec.array_limit = simulation_.below(3);
    }
    if (!queued_.empty() && simulation_.one_in(3)) spec.dependency = any_dependency();
    const auto user = static_cast<uid_t>(1001 + simulation_.below(2));
    commands_.push_back({.request = SubmitRequest{.key = spec.name, .spec = spec}, .user = user});
}

// Each job is changed at most once, so that the audit knows which change must stand.
void Workload::change(JobId job) {
    if (changed_.contains(job)) return;
    changed_.insert(job);
    JobChange change{.comment = "changed"};
    if (simulation_.one_in(2)) change.time_limit = std::chrono::minutes{1 + simulation_.below(3)};
    if (simulation_.one_in(3))
        change.resources = Resources{.chunks = {{.gpus = simulation_.below(3)}}};
    if (simulation_.one_in(4)) change.qos = simulation_.one_in(2) ? "high" : "low";
    if (simulation_.one_in(4)) change.queue = "main,small";
    // It may close a circle, which must be refused or the jobs would never end.
    if (simulation_.one_in(4)) {
        change.dependency = Dependency::of(
            {.milestone = Milestone::ended, .job = {.id = simulation_.any_of(queued_)}});
    }
    commands_.push_back({.request = ChangeRequest{.job = {.id = job}, .change = change}});
}

void Workload::act(Verb verb, JobId job) {
    if (verb == Verb::requeue || verb == Verb::requeue_held) requeued_.insert(job);
    std::vector<JobRef> refs{{.id = job}};
    if (simulation_.one_in(4))
        refs = {{.id = job, .tasks = any_task()}, {.id = job, .tasks = any_task()}};
    commands_.push_back({.request = ActRequest{.verb = verb, .filter = {.jobs = refs}}});
}

void Workload::operate() {
    AdminRequest request{.operation = Operation::reload,
                         .text = std::to_string(simulation_.below(Storage::kSiteVariants))};
    if (simulation_.one_in(2)) {
        request.operation = simulation_.one_in(3) ? Operation::drain : Operation::resume;
        request.nodes = {formatted("n{}", 1 + simulation_.below(3))};
    }
    if (controllers_.storage().is_shared() && simulation_.one_in(2))
        request = {.operation = Operation::hand_over, .nodes = {controllers_.any().name()}};
    commands_.push_back({.request = request});
}

void Workload::tidy_up() {
    commands_.push_back({.request = ActRequest{.verb = Verb::release, .everyones = true}});
    commands_.push_back(
        {.request = AdminRequest{.operation = Operation::resume, .nodes = {"n1", "n2", "n3"}}});
    retry();
}

void Workload::retry() {
    for (Command& command : commands_) {
        if (command.link && simulation_.elapsed() - command.sent > kAnswerTimeout) {
            command.link->close();
            command.link.reset();
        }
        if (!command.is_answered && !command.link) send(command);
    }
}

void Workload::send(Command& command) {
    ControllerMachine* controller = controllers_.any_serving();
    if (controller == nullptr) return;
    command.link = process_.adopt(
        controller->connect_command(command.user),
        {.on_message = [&command, this](
                           const LinkPtr&,
                           std::string_view message) { hear(command, decode<Reply>(message)); },
         .on_close = [&command](const LinkPtr&, const Error&) { command.link.reset(); }});
    command.sent = simulation_.elapsed();
    command.link->send(encode(command.request));
    if (auto* action = std::get_if<ActRequest>(&command.request)) action->repeated = true;
}

void Workload::hear(Command& command, const Reply& reply) {
    if (std::holds_alternative<Delay>(reply)) return;
    command.link->close();
    command.link.reset();
    if (const auto* error = std::get_if<Error>(&reply)) {
        simulation_.narrate("a command is refused: " + error->message);
        // A user tries again after trouble that was not of their making.
        command.is_answered = error->code != Code::disk_full && error->code != Code::internal &&
                              error->code != Code::try_again && error->code != Code::unreachable;
        return;
    }

    command.is_answered = true;
    if (const auto* receipt = std::get_if<Receipt>(&reply)) {
        command.acknowledged = receipt->id;
        queued_.push_back(receipt->id);
        simulation_.narrate(formatted("job {} is acknowledged", receipt->id));
    } else if (const auto* acted = std::get_if<ActReply>(&reply)) {
        if (!acted->results.empty() && !acted->results[0].error)
            command.acknowledged = acted->results[0].job.id;
    } else if (const auto* change = std::get_if<ChangeRequest>(&command.request)) {
        command.acknowledged = change->job.id;
    }
}

// A command has no crash points, since nothing is promised of a request that had no answer.
void Workload::add_steps(Steps& steps) {
    process_.add_steps(steps, [] {});
}

bool Workload::is_answered() const { return std::ranges::all_of(commands_, &Command::is_answered); }

}  // namespace berth::faults
