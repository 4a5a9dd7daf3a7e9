// Measures how well the scheduler packs shares of GPUs, on Alibaba's trace of 2023.
//
//   packing-bench FOLDER    the folder with openb_node_list_gpu_node.csv.gz and the lists of tasks
//
// The tasks are shuffled, and random copies are added until they ask for 130% of the GPUs. Each is
// placed once, by the same call with which a scheduling pass starts a job. No task ends, and one
// that does not fit is dropped. Exits 1 if a goal is missed.
#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <random>

#include "base/format.h"
#include "controller/scheduler/backlog.h"
#include "replay/trace.h"

namespace berth {
namespace {

constexpr unsigned kSeeds = 10;
constexpr double kOverload = 1.3;
// Every share in the trace is a fraction, so the size of a card does not matter.
constexpr Mib kCardMemory = 16000;

using Row = std::map<std::string, std::string>;

std::vector<Row> read_rows(const std::string& path) {
    const Strings lines = items(replay::read_trace_file(path), "\r\n");
    const Strings header = items(lines.at(0), ",");
    std::vector<Row> rows(lines.size() - 1);
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const auto cells = split(lines[i + 1], ",");
        for (std::size_t column = 0; column < header.size(); ++column)
            rows[i][header[column]] = cells.at(column);
    }
    return rows;
}

// The trace counts thousandths of a CPU, so each of those is a CPU here.
Node node_of(const Row& row) {
    Node node{.name = row.at("sn"),
              .hardware = {.cpus = parse_count(row.at("cpu_milli")),
                           .memory = parse_size(row.at("memory_mib"), SizeUnit::mib)},
              .online = true};
    for (int index = 0; index < parse_count(row.at("gpu")); ++index)
        node.hardware.gpus.push_back({.uuid = formatted("{}-{}", node.name, index),
                                      .model = row.at("model"),
                                      .memory = kCardMemory,
                                      .index = index});
    return node;
}

Resources task_of(const Row& row) {
    Resources task{.chunks = {{.cpus = parse_count(row.at("cpu_milli")),
                               .gpus = parse_count(row.at("num_gpu")),
                               .memory = parse_size(row.at("memory_mib"), SizeUnit::mib)}}};
    const int thousandths = parse_count(row.at("gpu_milli"));
    if (task.gpus() > 0 && thousandths < 1000) task.gpu_share = {.thousandths = thousandths};

    for (const std::string& model : items(row.at("gpu_spec"), "|")) {
        task.features.junction = Junction::any;
        task.features.operands.push_back(Expression<std::string>::of(model));
    }
    return task;
}

template <class Convert>
auto read_list(const std::string& path, const Convert& convert) {
    std::vector<decltype(convert(Row{}))> list;
    std::ranges::transform(read_rows(path), std::back_inserter(list), convert);
    return list;
}

double gpus_asked_by(const Resources& task) {
    return task.gpu_share ? task.gpu_share->thousandths / 1000.0 : task.gpus();
}

std::vector<Resources> inflated(const std::vector<Resources>& list, double gpus, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Resources> tasks = list;
    std::ranges::shuffle(tasks, random);

    double asked = 0;
    for (const Resources& task : tasks) asked += gpus_asked_by(task);
    while (asked < gpus) asked += gpus_asked_by(tasks.emplace_back(list[random() % list.size()]));
    return tasks;
}

// Returns how many GPUs are allocated in the end.
double pack(const std::vector<Resources>& tasks, const std::vector<Node>& nodes) {
    const Queue queue{.name = "main", .has_every_node = true};
    scheduler::Backlog backlog(nodes);
    scheduler::Calendar calendar(nodes, {});
    double allocated = 0;
    JobId last_id = 0;
    for (const Resources& task : tasks) {
        const auto group = task.gpu_share ? scheduler::kAllUsers : scheduler::kNoSharing;
        const scheduler::Candidate candidate{
            .shape = backlog.shape_for({.resources = task, .queue = queue, .group = group})};
        const auto allocation =
            calendar.fit(backlog.demand_of(candidate),
                         backlog.window_of(candidate, scheduler::kPresent, Instant::max()));
        if (!allocation) continue;

        ++last_id;
        calendar.hold(*allocation, {.owner = last_id, .until = scheduler::kNever, .group = group});
        allocated += gpus_asked_by(task);
    }
    return allocated;
}

bool measure(const std::string& folder, std::string_view list, double goal) {
    const auto nodes = read_list(folder + "/openb_node_list_gpu_node.csv.gz", node_of);
    const auto tasks = read_list(formatted("{}/openb_pod_list_{}.csv.gz", folder, list), task_of);
    double gpus = 0;
    for (const Node& node : nodes) gpus += static_cast<double>(node.hardware.gpus.size());

    std::vector<double> scores;
    scores.reserve(kSeeds);
    for (unsigned seed = 1; seed <= kSeeds; ++seed)
        scores.push_back(100 * pack(inflated(tasks, kOverload * gpus, seed), nodes) / gpus);
    const double mean = std::accumulate(scores.begin(), scores.end(), 0.0) / kSeeds;
    std::cout << formatted("{:<12}mean {:.2f}%   least {:.2f}%   most {:.2f}%   goal {}%\n", list,
                           mean, std::ranges::min(scores), std::ranges::max(scores), goal);
    return mean >= goal;
}

}  // namespace
}  // namespace berth

int main(int count, char** words) {
    if (count != 2) {
        std::cerr << "usage: packing-bench FOLDER\n";
        return 2;
    }
    try {
        const bool meets_default = berth::measure(words[1], "default", 94.5);
        const bool meets_gpuspec = berth::measure(words[1], "gpuspec33", 93.5);
        return meets_default && meets_gpuspec ? 0 : 1;
    } catch (const std::exception& problem) {
        std::cerr << problem.what() << '\n';
        return 2;
    }
}
