// What qstat, qselect and pbsnodes print.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "dialects/common/listings.h"
#include "dialects/options/parser.h"

namespace berth::pbs {

// blocks.cpp
// One line of `qstat -f` or `pbsnodes`. A dot in the name nests in JSON.
struct Attribute {
    using Variables = std::vector<std::pair<std::string, std::string>>;

    std::string name;
    std::variant<std::string, std::int64_t, Strings, Variables> value;

    // As PBS writes it outside JSON: a list has commas between its members.
    std::string text() const;
};

// The attributes of one job, queue, server or node.
struct Block {
    std::string name;
    std::vector<Attribute> attributes;

    void add(std::string key, std::string value) {
        attributes.push_back({std::move(key), std::move(value)});
    }
    void add(std::string key, std::int64_t value) { attributes.push_back({std::move(key), value}); }
};
using Blocks = std::vector<Block>;

enum class BlockFormat : std::uint8_t { text, dsv, json };
BlockFormat block_format(const Settings& settings);
// `heading` is "Job Id", "Queue" or "Server", and empty for nodes.
std::string blocks_text(const Blocks& blocks, std::string_view heading, const Settings& settings);
std::string size_text(Mib size);

// rows.cpp
// A job, a task, or an array as a whole.
struct Row {
    JobView view;
    std::string id;
    char state = 'Q';
    std::vector<const JobView*> tasks;  // of a whole array
};

struct RowChoice {
    bool finished = false;
    bool only_finished = false;
    bool tasks = false;
    bool only_arrays = false;  // with `tasks`, only the arrays' tasks
    bool started = true;
    bool not_started = true;
    bool begun_arrays = true;
};
RowChoice qstat_choice(const Settings& settings);

char state_of(const JobView& view);
// `jobs` holds every task of any array in it, unless only some were named.
std::vector<Row> rows_of(const std::vector<JobView>& jobs, const RowChoice& choice,
                         std::string_view server);
// The two halves of rows_of(), for a listing that is too long to hold. The first visits the row of
// one submission as a whole, and returns whether its tasks are to follow.
using VisitRow = std::function<void(Row row)>;
bool visit_whole_row(const std::vector<const JobView*>& jobs, const RowChoice& choice,
                     std::string_view server, const VisitRow& visit);
// A task that has ended is in state X until its whole array has, and then in state F.
void visit_task_rows(const JobView& view, bool has_array_ended, const RowChoice& choice,
                     std::string_view server, const VisitRow& visit);

// selection.cpp
std::string qselect_listing(const std::vector<JobView>& jobs, const Settings& settings,
                            std::string_view server, Instant now);

// attributes.cpp
Block job_block(const Row& row, const Viewpoint& from);
std::string hold_types(const JobView& view);
std::string project_of(const JobSpec& spec);
std::int64_t priority_of(const JobSpec& spec);
// When the job was last seen to change, and when it became free to start.
Instant changed_at(const JobView& view);
std::optional<Instant> eligible_at(const Row& row);
std::string exec_host(const JobView& view);
std::string cpu_time(const Job& job);
std::string comment(const Row& row);

// resource_list.cpp
// The attributes whose names start with "Resource_List.", in the order of their names.
Block resource_list(const JobView& view);

// listing.cpp
// A table with no lines has no header.
std::string qstat_header(const Settings& settings, const Viewpoint& from);
std::string qstat_line(const Row& row, const Settings& settings, const Viewpoint& from);

// queues.cpp. `jobs` are those that counted_rows() gives.
std::vector<Row> counted_rows(const std::vector<JobView>& jobs, std::string_view server);
Block queue_block(const Queue& queue, const std::vector<Row>& jobs);
Block server_block(const ClusterView& cluster, const std::vector<Row>& jobs);
// -Q, or with `limits` -q.
std::string queues_listing(const std::vector<const Queue*>& queues, const std::vector<Row>& jobs,
                           bool limits, std::string_view server);
std::string server_listing(const ClusterView& cluster, const std::vector<Row>& jobs);

// nodes.cpp
Blocks node_blocks(const std::vector<const NodeView*>& nodes, const std::vector<JobView>& jobs,
                   const Settings& settings, std::string_view server,
                   const Strings& sized_counts = {});
// The listing of what node_blocks() gave.
std::string nodes_listing(const Blocks& blocks, const Settings& settings);

}  // namespace berth::pbs
