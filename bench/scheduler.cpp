// Times the controller's decisions with 1,000 nodes and 100,000 eligible jobs from 500 users, with
// no disk or socket. Exits 1 if a goal is missed.
#include <algorithm>
#include <iostream>
#include <random>

#include "base/format.h"
#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "os/clock.h"
#include "replay/memory_ledger.h"

namespace berth {
namespace {

constexpr int kNodes = 1000;
constexpr std::size_t kBacklog = 100'000;
constexpr int kUsers = 500;

class Cluster {
public:
    Cluster()
        : state_(parse_site(formatted("[[nodes]]\nnames = \"n[1-{}]\"", kNodes), "", "host"),
                 ledger_, 0) {
        for (int number = 1; number <= kNodes; ++number) {
            Hardware hardware{.cpus = 64, .memory = Mib{512} * 1024};
            for (int index = 0; index < 8; ++index)
                hardware.gpus.push_back({.uuid = formatted("GPU-{}-{}", number, index),
                                         .model = number % 2 == 0 ? "A100" : "H100",
                                         .index = index});
            controller::node_joined(state_, {formatted("n{}", number), "spool", hardware}, now_);
        }
    }

    controller::State& state() { return state_; }
    Instant now() const { return now_; }

    JobId add_job() {
        const int gpus = one_of({0, 1, 1, 1, 1, 2, 2, 4, 8, 8});
        Chunk chunk{.count = gpus == 8 ? one_of({1, 1, 2, 4, 8}) : 1,
                    .cpus = std::max(gpus, 1) * one_of({1, 2, 4, 6, 8}),
                    .gpus = gpus,
                    .memory = Mib{1024} * std::max(gpus, 1) * one_of({4, 8, 16, 24, 32, 48, 64})};
        if (gpus > 0) chunk.gpu_kind.model = one_of({"", "", "A100", "H100"});
        const SubmitRequest request{
            .spec = {.resources = {.chunks = {chunk}, .spread = Spread::scatter},
                     .time_limit = std::chrono::minutes{10 + (random_() % 4310)}}};
        const auto user = static_cast<uid_t>(random_() % kUsers);
        return controller::submit(state_, {.user = {user, user, formatted("user{}", user)}},
                                  request, now_)
            .id;
    }

    void end_a_job() {
        now_ += Seconds{10};
        const Job& job = state_.job(
            *std::next(state_.on_nodes().begin(),
                       static_cast<std::ptrdiff_t>(random_() % state_.on_nodes().size())));
        report(std::string(job.attempt.allocation[0].node), attempt_of(job), true);
        play_nodes();
    }

    // Returns the milliseconds that the controller took.
    double step() {
        const double taken = timed([&] { controller::dispatch(state_, now_); });
        play_nodes();
        return taken;
    }

    template <class Action>
    static double timed(const Action& action) {
        const auto start = std::chrono::steady_clock::now();
        action();
        return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count();
    }

private:
    template <class Item>
    Item one_of(std::initializer_list<Item> items) {
        return *(items.begin() + (random_() % items.size()));
    }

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
    }

    std::mt19937 random_{1};
    replay::MemoryLedger ledger_;
    controller::State state_;
    Instant now_{std::chrono::days{20'000}};
};

bool show(std::string_view what, std::vector<double> times, double goal = 0) {
    std::ranges::sort(times);
    const double median = times[times.size() / 2];
    std::cout << formatted("{:<32}median {:7.2f} ms   95% {:7.2f}   longest {:7.2f}{}\n", what,
                           median, times[times.size() * 95 / 100], times.back(),
                           goal > 0 ? formatted("   goal {}", goal) : "");
    return goal == 0 || median < goal;
}

template <class Measure>
std::vector<double> repeated(std::size_t count, const Measure& measure) {
    std::vector<double> times(count);
    std::ranges::generate(times, measure);
    return times;
}

bool measure() {
    Cluster cluster;
    controller::State& state = cluster.state();
    while (state.jobs().size() < kBacklog + 4000) cluster.add_job();
    state.schedule().catch_up(cluster.now());
    std::vector<double> filling;
    while (controller::has_work(state)) filling.push_back(cluster.step());
    while (state.jobs().size() - state.on_nodes().size() < kBacklog) cluster.add_job();
    cluster.step();
    std::cout << formatted("{} jobs running and {} eligible, of {} shapes\n",
                           state.on_nodes().size(), state.schedule().backlog().candidates().size(),
                           state.schedule().backlog().shapes().size());

    bool is_met = show("between commands, while filling", filling, 100);
    is_met &= show("after one job ends",
                   repeated(500,
                            [&] {
                                cluster.end_a_job();
                                const double taken = cluster.step();
                                cluster.add_job();
                                cluster.step();
                                return taken;
                            }),
                   5);
    is_met &= show("a full pass",
                   repeated(20,
                            [&] {
                                state.schedule().note_more_room();
                                return cluster.step();
                            }),
                   100);
    show("a submission", repeated(200, [&] {
             return Cluster::timed([&] { cluster.add_job(); }) + cluster.step();
         }));

    show("a forecast for one job", repeated(5, [&] {
             std::vector views{state.view(state.job(cluster.add_job()))};
             return Cluster::timed([&] {
                 controller::Forecaster({.forecast = true, .reasons = true})
                     .add(state, views, cluster.now());
             });
         }));
    show("after a new site file", repeated(3, [&] {
             controller::change_site(state, state.site());
             return cluster.step();
         }));
    return is_met;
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
