#include "client/operations/array_report.h"

#include <algorithm>
#include <map>

#include "model/wording.h"
#include "os/clock.h"

namespace berth::operations {
namespace {

constexpr int kMostTasksRead = 100;
// Each task takes a few of the foreign scheduler's commands.
constexpr int kMostForeignTasksRead = 10;
// So that a slow file system cannot hold the answer up for minutes.
constexpr Seconds kLongestReading{10};

// `count` of the indices, one from each of so many equal parts. The place within a part shifts, or
// a sweep that fails at every tenth index would always be sampled at the same point of its grid.
std::vector<int> spread_sample(const std::vector<int>& indices, std::size_t count) {
    std::vector<int> sample;
    for (std::size_t part = 0; part < count; ++part) {
        const std::size_t first = part * indices.size() / count;
        const std::size_t next = (part + 1) * indices.size() / count;
        sample.push_back(indices[first + (part % (next - first))]);
    }
    return sample;
}

class FailureGrouper {
public:
    FailureGrouper(Cluster& cluster, JobId array, const LogReader& read_log)
        : cluster_(cluster), array_(array), read_log_(read_log) {}

    // `tasks` all ended in the same way. Reads the logs of at most `to_read` of them.
    void add_ending(const IndexSet& tasks, int to_read) {
        ++ending_;
        std::vector<int> unread = tasks.list();
        std::vector<int> read;
        for (const int index : spread_sample(unread, static_cast<std::size_t>(to_read))) {
            if (time_to_read_.passed()) break;
            add({index}, true);
            read.push_back(index);
        }

        std::erase_if(unread, [&](int index) { return std::ranges::binary_search(read, index); });
        if (!unread.empty()) add(unread, false);
    }

    std::vector<views::FailureGroup> take_groups() {
        std::vector<views::FailureGroup> groups;
        for (auto& [key, found] : groups_) {
            found.group.tasks = IndexSet::of_any(std::move(found.indices));
            groups.push_back(std::move(found.group));
        }
        std::ranges::sort(groups, {}, [](const views::FailureGroup& group) {
            return std::pair(-group.tasks.size(), group.tasks.first());
        });
        return groups;
    }

private:
    struct Key {
        std::string cause;
        std::string message;
        // Only without a known cause. A log that names none is not the same as one that is unread.
        int ending = 0;
        bool was_read = false;

        friend auto operator<=>(const Key&, const Key&) = default;
    };
    struct Found {
        views::FailureGroup group;
        std::vector<int> indices;
    };

    // The first of the tasks stands for them all.
    void add(const std::vector<int>& indices, bool reads_log) {
        const JobRef task{.id = array_, .tasks = IndexSet::of({indices.front()})};
        const LogReader no_log = [](const Job& /*job*/, Stream /*stream*/) { return std::nullopt; };
        Why why = explain(cluster_, task, reads_log ? read_log_ : no_log);
        // It may have been requeued since the array was summed up.
        if (!has_failed(why.explanation.view.job)) return;

        Key key{.cause = why.cause.cause, .message = why.cause.message};
        if (key.cause.empty()) {
            key = {.ending = ending_, .was_read = !why.has_unread_log};
            why.cause.message = describe_ending(why.explanation.view);
        }
        const auto [found, is_new] = groups_.try_emplace(std::move(key));
        views::FailureGroup& group = found->second.group;
        if (is_new) group = {.cause = std::move(why.cause), .example = task};
        if (why.has_unread_log) group.unread += static_cast<int>(indices.size());
        std::ranges::copy(indices, std::back_inserter(found->second.indices));
    }

    Cluster& cluster_;
    JobId array_;
    const LogReader& read_log_;
    Deadline time_to_read_{kLongestReading};
    int ending_ = 0;  // counts the calls of add_ending()
    std::map<Key, Found> groups_;
};

int most_tasks_to_read(Cluster& cluster, const TaskSummary& summary) {
    if (summary.leader.restricted) return 0;
    return dynamic_cast<BerthCluster*>(&cluster) == nullptr ? kMostForeignTasksRead
                                                            : kMostTasksRead;
}

}  // namespace

views::ArrayReport report_on_array(Cluster& cluster, TaskSummary summary,
                                   const LogReader& read_log) {
    // The smallest come first, so that the share that they do not need goes to the larger ones.
    std::ranges::stable_sort(summary.failures, {}, &IndexSet::size);
    FailureGrouper grouper(cluster, summary.leader.job.submission, read_log);
    int reads_left = most_tasks_to_read(cluster, summary);
    int endings_left = static_cast<int>(summary.failures.size());
    for (const IndexSet& tasks : summary.failures) {
        const int to_read = std::min(tasks.size(), reads_left / endings_left);
        grouper.add_ending(tasks, to_read);
        reads_left -= to_read;
        --endings_left;
    }

    views::ArrayReport report{.summary = std::move(summary), .failures = grouper.take_groups()};
    for (const views::FailureGroup& group : report.failures) report.unread += group.unread;
    return report;
}

}  // namespace berth::operations
