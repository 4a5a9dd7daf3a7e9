// qstat's listings of queues and of the server.
#include <map>

#include "base/format.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {
namespace {

class Counts {
public:
    // Counts the queue's jobs, or all jobs if `queue` is null.
    Counts(const std::vector<Row>& jobs, const Queue* queue) {
        for (const Row& row : jobs) {
            if (queue != nullptr && row.view.spec().queue != queue->name) continue;
            ++total_;
            ++by_state_[row.state == 'S' ? 'R' : row.state];
        }
    }

    int total() const { return total_; }
    int of(char state) const { return by_state_.contains(state) ? by_state_.at(state) : 0; }
    std::string columns() const {
        return formatted("{:>5} {:>5} {:>5} {:>5} {:>5} {:>5}", of('Q'), of('R'), of('H'), of('W'),
                         0, of('E'));
    }
    void add_to(Block& block) const {
        block.add("total_jobs", total_);
        block.add(
            "state_count",
            formatted("Transit:0 Queued:{} Held:{} Waiting:{} Running:{} Exiting:{} Begun:{} ",
                      of('Q'), of('H'), of('W'), of('R'), of('E'), of('B')));
    }

private:
    int total_ = 0;
    std::map<char, int> by_state_;
};

std::string limits_listing(const std::vector<const Queue*>& queues, const std::vector<Row>& jobs,
                           std::string_view server) {
    std::string text = formatted(
        "\nserver: {}\n\n"
        "Queue            Memory CPU Time Walltime Node   Run   Que   Lm  State\n"
        "---------------- ------ -------- -------- ---- ----- ----- ----  -----\n",
        server);
    int running = 0;
    int waiting = 0;
    for (const Queue* queue : queues) {
        const Counts counts(jobs, queue);
        const int started = counts.of('R');
        const int queued = counts.total() - started - counts.of('B');
        running += started;
        waiting += queued;
        text +=
            formatted("{:<16}   --      --    {:^8}  --  {:>5} {:>5}   --   {} {}\n", queue->name,
                      queue->max_time ? format_clock(*queue->max_time) : "--", started, queued,
                      queue->takes_jobs() ? 'E' : 'D', queue->starts_jobs() ? 'R' : 'S');
    }
    return text + formatted("{0:47}----- -----\n{0:47}{1:>5} {2:>5}\n", "", running, waiting);
}

}  // namespace

// An array counts once, and each of its running tasks counts too.
std::vector<Row> counted_rows(const std::vector<JobView>& jobs, std::string_view server) {
    std::vector<Row> rows = rows_of(jobs, {}, server);
    for (const JobView& view : jobs) {
        if (!view.job.tasks.empty() && view.job.on_node())
            rows.push_back({.view = view, .state = state_of(view)});
    }
    return rows;
}

Block queue_block(const Queue& queue, const std::vector<Row>& jobs) {
    Block block{queue.name};
    block.add("queue_type", "Execution");
    Counts(jobs, &queue).add_to(block);
    if (queue.max_time) block.add("resources_max.walltime", format_clock(*queue.max_time));
    if (queue.default_time)
        block.add("resources_default.walltime", format_clock(*queue.default_time));
    if (queue.allow) block.add("acl_users", join(*queue.allow, ","));
    block.add("enabled", queue.takes_jobs() ? "True" : "False");
    block.add("started", queue.starts_jobs() ? "True" : "False");
    return block;
}

Block server_block(const ClusterView& cluster, const std::vector<Row>& jobs) {
    Block block{cluster.name};
    block.add("server_state", "Active");
    block.add("server_host", cluster.host);
    block.add("scheduling", "True");
    Counts(jobs, nullptr).add_to(block);
    block.add("default_queue", cluster.default_queue);
    block.add("pbs_version", std::string(kVersion));
    block.add("job_history_enable", "True");
    block.add("max_array_size", kMaxIndex + 1);
    return block;
}

std::string queues_listing(const std::vector<const Queue*>& queues, const std::vector<Row>& jobs,
                           bool limits, std::string_view server) {
    if (limits) return limits_listing(queues, jobs, server);
    std::string text =
        "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type\n"
        "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----\n";
    for (const Queue* queue : queues) {
        const Counts counts(jobs, queue);
        text += formatted("{:<16} {:>5} {:>5} {:>3} {:>3} {} Exec\n", queue->name, 0,
                          counts.total(), queue->takes_jobs() ? "yes" : "no",
                          queue->starts_jobs() ? "yes" : "no", counts.columns());
    }
    return text;
}

std::string server_listing(const ClusterView& cluster, const std::vector<Row>& jobs) {
    const Counts counts(jobs, nullptr);
    return formatted(
        "Server             Max   Tot   Que   Run   Hld   Wat   Trn   Ext Status\n"
        "---------------- ----- ----- ----- ----- ----- ----- ----- ----- -----------\n"
        "{:<16} {:>5} {:>5} {} Active\n",
        cluster.name, 0, counts.total(), counts.columns());
}

}  // namespace berth::pbs
