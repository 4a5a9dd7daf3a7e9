// Times the controller's events with 1,000 nodes and 100,000 eligible jobs from 500 users, with no
// disk or socket: the store is in memory. The times are CPU time. Exits 1 if any event takes more
// than 20 ms, or if the work for a job's nodes grows much faster than their number.
#include <algorithm>
#include <ctime>
#include <iostream>
#include <numeric>
#include <random>

#include "base/format.h"
#include "config/site/site_file.h"
#include "controller/core/act_cursor.h"
#include "controller/core/controller.h"
#include "controller/core/publisher.h"
#include "controller/store/store.h"

namespace berth {
namespace {

constexpr int kNodes = 1000;
constexpr std::size_t kBacklog = 100'000;
constexpr int kUsers = 500;
constexpr double kLongestEventMs = 20;

// The milliseconds that each event has taken.
using Times = std::vector<double>;

template <class Action>
double timed(const Action& action) {
    const std::clock_t start = std::clock();
    action();
    return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Times each call of `stretch`, until it returns false.
template <class Stretch>
void time_stretches(Times& times, const Stretch& stretch) {
    for (bool has_more = true; has_more;) times.push_back(timed([&] { has_more = stretch(); }));
}

controller::Caller caller_for(uid_t user) {
    return {.user = {user, user, formatted("user{}", user)}};
}

class Cluster {
public:
    explicit Cluster(int nodes)
        : state_(parse_site(formatted("[[nodes]]\nnames = \"n[1-{}]\"", nodes), "", "host"),
                 ledger_, 0) {
        state_.watch_only([](const Job&) { return false; });
        for (int number = 1; number <= nodes; ++number) connect_node(number);
    }

    controller::State& state() { return state_; }
    Instant now() const { return now_; }

    void connect_node(int number) {
        Hardware hardware{.cpus = 64, .memory = Mib{512} * 1024};
        for (int index = 0; index < 8; ++index)
            hardware.gpus.push_back({.uuid = formatted("GPU-{}-{}", number, index),
                                     .model = number % 2 == 0 ? "A100" : "H100",
                                     .index = index});
        const Hello hello{.node = formatted("n{}", number),
                          .spool = "spool",
                          .hardware = hardware,
                          .generation = kAgentGeneration};
        controller::node_joined(state_, hello, now_);
    }

    JobSpec any_job() {
        const int gpus = one_of({0, 1, 1, 1, 1, 2, 2, 4, 8, 8});
        Chunk chunk{.count = gpus == 8 ? one_of({1, 1, 2, 4, 8}) : 1,
                    .cpus = std::max(gpus, 1) * one_of({1, 2, 4, 6, 8}),
                    .gpus = gpus,
                    .memory = Mib{1024} * std::max(gpus, 1) * one_of({4, 8, 16, 24, 32, 48, 64})};
        if (gpus > 0) chunk.gpu_kind.model = one_of({"", "", "A100", "H100"});
        return {.resources = {.chunks = {chunk}, .spread = Spread::scatter},
                .time_limit = std::chrono::minutes{10 + (random_() % 4310)}};
    }

    JobId submit(JobSpec spec) {
        const SubmitRequest request{.spec = std::move(spec)};
        return controller::submit(state_, any_user(), request, now_).id;
    }

    // Without admission, which would take most of the benchmark's time.
    void queue_job() {
        JobSpec spec = any_job();
        spec.queue = state_.site().default_queue;
        state_.add(std::make_shared<Submission>(Submission{.id = state_.last_id() + 1,
                                                           .owner = any_user().user,
                                                           .submitted = now_,
                                                           .spec = std::move(spec)}),
                   {}, {});
    }

    void end_any_job() {
        now_ += Seconds{10};
        end(*std::next(state_.on_nodes().begin(),
                       static_cast<std::ptrdiff_t>(random_() % state_.on_nodes().size())));
    }

    void end(JobId id) {
        const Job& job = state_.job(id);
        report(std::string(job.attempt.allocation[0].node), attempt_of(job), true);
        play_nodes();
    }

    // Times each dispatch(), until there is no more to do.
    void settle(Times& times) {
        do {
            times.push_back(timed([&] { controller::dispatch(state_, now_); }));
            play_nodes();
        } while (controller::has_work(state_));
    }

    void settle() {
        Times ignored;
        settle(ignored);
    }

    void cancel(JobFilter filter, Times& times) {
        const ActRequest request{
            .verb = Verb::cancel, .filter = std::move(filter), .everyones = true};
        std::unique_ptr<controller::ActCursor> cursor;
        times.push_back(timed([&] {
            cursor = std::make_unique<controller::ActCursor>(state_, caller_for(0), request);
        }));
        for (bool has_more = true; has_more; play_nodes()) {
            times.push_back(timed([&] {
                has_more = cursor->go_on(state_, now_);
                controller::dispatch(state_, now_);
            }));
        }
    }

private:
    template <class Item>
    Item one_of(std::initializer_list<Item> items) {
        return *(items.begin() + (random_() % items.size()));
    }

    controller::Caller any_user() { return caller_for(static_cast<uid_t>(random_() % kUsers)); }

    void report(const std::string& node, AttemptId attempt, bool has_ended) {
        Report news{.attempt = attempt, .ready = true, .sent = now_};
        if (has_ended) news.outcome = {.at = now_};
        controller::node_reported(state_, node, news, now_);
    }

    void play_nodes() {
        while (!state_.effects().orders.empty()) {
            for (const auto& [node, order] : state_.take_effects().orders) {
                if (const auto* launch = std::get_if<Launch>(&order);
                    launch != nullptr && launch->part > 0)
                    report(node, attempt_of(launch->view.job), false);
                if (const auto* stop = std::get_if<Stop>(&order)) report(node, stop->attempt, true);
            }
        }
        state_.take_effects();
        ledger_.commit();
    }

    std::mt19937 random_{1};
    Store ledger_{":memory:"};
    controller::State state_;
    Instant now_{std::chrono::days{20'000}};
};

class Table {
public:
    bool is_met() const { return is_met_; }

    // Does `work` so many times. It adds the times of its events.
    template <class Work>
    void measure(std::string_view what, int rounds, const Work& work) {
        Times times;
        for (int round = 0; round < rounds; ++round) work(times);

        std::ranges::sort(times);
        const double total = std::accumulate(times.begin(), times.end(), 0.0);
        std::cout << formatted("{:<34}in all {:7.1f} ms   median event {:6.2f}   longest {:6.2f}\n",
                               what, total / rounds, times[times.size() / 2], times.back())
                  << std::flush;
        is_met_ = is_met_ && times.back() <= kLongestEventMs;
    }

private:
    bool is_met_ = true;
};

void measure_passes(Cluster& cluster, Table& table) {
    controller::State& state = cluster.state();
    while (state.jobs().size() < kBacklog + 4000) cluster.queue_job();
    state.schedule().catch_up_in_full(cluster.now());
    for (const JobId id : state.schedule().take_unpacked()) state.pack(id);
    table.measure("filling the empty cluster", 1, [&](Times& times) { cluster.settle(times); });

    while (state.jobs().size() - state.on_nodes().size() < kBacklog) cluster.queue_job();
    cluster.settle();
    std::cout << formatted("{} jobs running and {} eligible, of {} shapes\n",
                           state.on_nodes().size(), state.schedule().backlog().candidates().size(),
                           state.schedule().backlog().shapes().size());

    table.measure("the decision after a job ends", 500, [&](Times& times) {
        cluster.end_any_job();
        cluster.settle(times);
        cluster.queue_job();
        cluster.settle();
    });
    table.measure("a full pass", 20, [&](Times& times) {
        state.schedule().note_more_room();
        cluster.settle(times);
    });
    table.measure("a submission", 200, [&](Times& times) {
        times.push_back(timed([&] { cluster.submit(cluster.any_job()); }));
        cluster.settle(times);
    });
}

void measure_forecasts(Cluster& cluster, Table& table) {
    controller::State& state = cluster.state();
    const Instant now = cluster.now();
    const JobId last = cluster.submit(
        {.resources = {.chunks = {{.cpus = 64, .gpus = 8}}}, .time_limit = std::chrono::days{2}});
    cluster.settle();
    const JobView view = state.view(state.job(last));

    table.measure("a forecast for every job", 3, [&](Times& times) {
        controller::PlaceFinder finder;
        time_stretches(times, [&] { return finder.go_on(state.schedule(), now); });
    });
    table.measure("why the last job waits", 3, [&](Times& times) {
        controller::ExplainCursor cursor({.user = view.submission->owner}, view.job.ref(), {});
        time_stretches(times, [&] { return !cursor.go_on(state, now); });
    });
    table.measure("a trial submission", 3, [&](Times& times) {
        auto submission = std::make_shared<Submission>(*view.submission);
        submission->id = state.last_id() + 1;
        controller::TrialForecast trial(submission);
        time_stretches(times, [&] { return trial.go_on(state, now); });
    });
    table.measure("the reasons of 200 jobs", 1, [&](Times& times) {
        std::vector views(200, view);
        controller::Forecaster forecaster({.reasons = true});
        time_stretches(times, [&] { return forecaster.go_on(state, views, now, true); });
    });

    controller::Publisher publisher;
    table.measure("the index for the first live view", 1, [&](Times& times) {
        time_stretches(times, [&] { return publisher.go_on_with_index(state, now); });
    });
    table.measure("the live views' forecast", 3, [&](Times& times) {
        time_stretches(times, [&] { return publisher.go_on_with_forecast(state, now); });
    });
}

void measure_changes(Cluster& cluster, Table& table) {
    controller::State& state = cluster.state();
    const Instant now = cluster.now();
    table.measure("a reload", 3, [&](Times& times) {
        times.push_back(timed([&] { controller::change_site(state, state.site()); }));
        cluster.settle(times);
    });
    table.measure("a reservation of every node", 2, [&](Times& times) {
        const NodeReservation reservation{.name = "maintenance",
                                          .from = now + std::chrono::days{2},
                                          .until = now + std::chrono::days{3}};
        times.push_back(timed([&] { controller::reserve_nodes(state, reservation, now); }));
        cluster.settle(times);
    });
    controller::unreserve_nodes(state, "maintenance");
    cluster.settle();

    int number = kNodes;
    table.measure("a new node", 2, [&](Times& times) {
        ++number;
        const std::string name = formatted("n{}", number);
        times.push_back(timed([&] { controller::enrol(state, name, Role::compute, name); }));
        times.push_back(timed([&] { cluster.connect_node(number); }));
        cluster.settle(times);
    });

    const ClockMark mark{.boot_id = "boot", .booted = now};
    state.follow_clock(mark, now);
    const double step = timed([&] {
        state.follow_clock({.boot_id = mark.boot_id, .booted = now - std::chrono::hours{1}}, now);
    });
    std::cout << formatted("a step of the date, for the running jobs: {:.0f} ms in one piece\n",
                           step);
    table.measure("the same, for the waiting jobs", 1,
                  [&](Times& times) { cluster.settle(times); });

    table.measure("cancelling every waiting job", 1,
                  [&](Times& times) { cluster.cancel({.states = {JobState::pending}}, times); });
}

void measure_wide_array(Table& table) {
    Cluster cluster(kNodes);
    const JobId id = cluster.submit(
        {.resources = {.chunks = {{.cpus = 1, .gpus = 1}}}, .array = IndexSet::parse("1-100000")});
    cluster.settle();
    table.measure("cancelling 8,000 running tasks", 1,
                  [&](Times& times) { cluster.cancel({.jobs = {{.id = id}}}, times); });
}

// Microseconds for each node of a job that takes them all: to place it, hear that each node is
// ready, and hear that each has ended.
double time_for_each_node(int nodes) {
    Cluster cluster(nodes);
    cluster.settle();
    const JobSpec spec{.resources = {.chunks = {{.count = nodes, .cpus = 64, .gpus = 8}},
                                     .spread = Spread::scatter}};
    const JobId id = cluster.submit(spec);
    const double launch = timed([&] { cluster.settle(); });
    const double ending = timed([&] {
        cluster.end(id);
        cluster.settle();
    });
    std::cout << formatted("a job on {:4} nodes: launch {:6.1f} ms, end {:6.1f} ms\n", nodes,
                           launch, ending);
    return 1000 * (launch + ending) / nodes;
}

bool measure() {
    const double narrow = time_for_each_node(kNodes / 4);
    time_for_each_node(kNodes / 2);
    const double wide = time_for_each_node(kNodes);

    Cluster cluster(kNodes);
    Table table;
    measure_passes(cluster, table);
    measure_forecasts(cluster, table);
    measure_changes(cluster, table);
    measure_wide_array(table);
    return table.is_met() && wide < 2 * narrow;
}

}  // namespace
}  // namespace berth

int main() {
    try {
        return berth::measure() ? 0 : 1;
    } catch (const std::exception& problem) {
        std::cerr << problem.what() << '\n';
        return 2;
    }
}
