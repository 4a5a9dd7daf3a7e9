// qstat, qselect and pbsnodes.
#include <algorithm>

#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/pbs_server.h"
#include "apps/berth/drop_in/qstat_rows.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "client/views/json.h"
#include "dialects/pbs/pbs.h"
#include "dialects/pbs/status.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

constexpr std::chrono::hours kHistory{24 * 14};

JobFilter history_filter(const Settings& settings) {
    JobFilter filter{.whole_arrays = true};
    for (const auto& user : settings.list("u")) filter.users.emplace_back(cut(user, '@').before);
    if (settings.last_of({"x", "H"}) != nullptr) filter.finished_since = now() - kHistory;
    return filter;
}

// `heading` opens each block of the text, and `json_key` holds the blocks in JSON.
void print_blocks(const pbs::Blocks& blocks, std::string_view heading, const std::string& json_key,
                  const Settings& settings, const Viewpoint& from) {
    const bool as_json = pbs::block_format(settings) == pbs::BlockFormat::json;
    print(as_json ? json::pbs_blocks(blocks, json_key, from)
                  : pbs::blocks_text(blocks, heading, settings));
}

// `subject` is how qstat words the name in its complaint.
const Queue& queue_named(const ClusterView& cluster, const std::string& name, std::string subject) {
    const Queue* queue = cluster.find_queue(name);
    if (queue == nullptr) fail({.code = Code::unknown_queue, .subject = std::move(subject)});
    return *queue;
}

// Reports the jobs named that are unknown, or have finished and were not asked for.
int report_absent(const DropIn& command, const JobFilter& filter, const Sightings& seen,
                  const std::string& server) {
    int exit_code = 0;
    for (const JobRef& job : seen.missing())
        exit_code = command.report(pbs::about(no_such_job(job), job, server));
    for (const JobRef& job : filter.finished_since ? std::vector<JobRef>{} : seen.finished())
        exit_code = command.report(pbs::about({.code = Code::job_finished}, job, server));
    return exit_code;
}

// qstat's output for jobs, a row at a time.
class RowPrinter {
public:
    RowPrinter(const Settings& settings, const Viewpoint& from)
        : settings_(settings),
          from_(from),
          is_full_(settings.has("f")),
          is_json_(is_full_ && pbs::block_format(settings) == pbs::BlockFormat::json) {}

    void add(const pbs::Row& row) {
        if (is_json_) {
            output_.add(writer().add(pbs::job_block(row, from_)));
        } else if (is_full_) {
            output_.add(pbs::blocks_text({pbs::job_block(row, from_)}, "Job Id", settings_));
        } else {
            if (!has_rows_) output_.add(pbs::qstat_header(settings_, from_));
            output_.add(pbs::qstat_line(row, settings_, from_));
        }
        has_rows_ = true;
    }

    void finish() {
        if (is_json_) output_.add(writer().finish());
        output_.flush();
    }

private:
    // Made only once the server's name is known.
    json::Writer& writer() {
        if (!writer_) writer_ = json::Writer::for_pbs("Jobs", from_);
        return *writer_;
    }

    const Settings& settings_;
    const Viewpoint& from_;
    bool is_full_;
    bool is_json_;
    bool has_rows_ = false;
    std::optional<json::Writer> writer_;
    LongOutput output_;
};

int list_pbs_jobs(const DropIn& command, const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    JobFilter by_id = history_filter(settings);
    by_id.forecast = settings.has("T");
    JobFilter by_queue = by_id;
    bool names_whole_server = line.operands.empty();

    int exit_code = 0;
    PbsServer server(cluster);
    for (const auto& operand : line.operands) {
        const auto job = JobRef::parse(operand);
        if (job && server.has_job_id(operand)) {
            by_id.jobs.push_back(*job);
        } else if (job) {
            exit_code = command.report({.code = Code::no_such_job, .subject = operand});
        } else if (!operand.empty() && is_digit(operand.front())) {
            fail(pbs::malformed_id(operand));
        } else if (const std::string queue = server.queue_in(operand); !queue.empty()) {
            by_queue.queues.push_back(
                queue_named(cluster.describe(), queue, "destination " + queue).name);
        } else {
            names_whole_server = true;
        }
    }

    Viewpoint from = current_viewpoint();
    Sightings seen(by_id.jobs);
    RowPrinter printer(settings, from);
    const auto print_rows = [&](const JobFilter& filter) {
        each_qstat_row(cluster, filter, pbs::qstat_choice(settings), from.cluster, seen,
                       [&](const pbs::Row& row) { printer.add(row); });
    };
    if (!by_id.jobs.empty()) print_rows(by_id);
    if (names_whole_server) by_queue.queues.clear();
    if (names_whole_server || !by_queue.queues.empty()) print_rows(by_queue);
    if (from.cluster.empty()) from.cluster = server.name();
    printer.finish();
    return std::max(exit_code, report_absent(command, by_id, seen, from.cluster));
}

void list_pbs_queues(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    const ClusterView view = cluster.describe();
    const Viewpoint from = current_viewpoint(view.name);
    const JobPage page = cluster.list({.whole_arrays = true});
    const std::vector<pbs::Row> jobs = pbs::counted_rows(page.jobs, view.name);
    PbsServer server(cluster);
    if (settings.has("B")) {
        for (const auto& operand : line.operands) server.require_ours(trim(operand, "@"));
        if (settings.has("f")) {
            print_blocks({pbs::server_block(view, jobs)}, "Server", "Server", settings, from);
        } else {
            print(pbs::server_listing(view, jobs));
        }
        return;
    }

    std::vector<const Queue*> queues;
    for (const auto& operand : line.operands) {
        const std::string name = server.queue_in(operand);
        if (!name.empty()) queues.push_back(&queue_named(view, name, name));
    }
    if (queues.empty())
        std::ranges::transform(view.queues, std::back_inserter(queues),
                               [](const Queue& queue) { return &queue; });
    if (!settings.has("f")) {
        print(pbs::queues_listing(queues, jobs, settings.has("q"), view.name));
        return;
    }

    pbs::Blocks blocks;
    for (const Queue* queue : queues) blocks.push_back(pbs::queue_block(*queue, jobs));
    print_blocks(blocks, "Queue", "Queue", settings, from);
}

int list_pbs_nodes(const CommandLine& line, BerthCluster& cluster) {
    const Settings& settings = line.settings;
    const ClusterView view = cluster.describe();
    Strings missing = line.operands;
    std::vector<const NodeView*> nodes;
    for (const NodeView& node : view.nodes) {
        const bool chosen = line.operands.empty() ? node.node.role == Role::compute
                                                  : is_among(node.node.name, missing);
        if (chosen) nodes.push_back(&node);
        std::erase(missing, node.node.name);
    }

    const pbs::Blocks blocks = pbs::node_blocks(
        nodes, cluster.list({.states = {JobState::running, JobState::stopping}}).jobs, settings,
        view.name, view.sized_counts);
    const bool as_json = pbs::block_format(settings) == pbs::BlockFormat::json;
    print(as_json ? json::pbs_blocks(blocks, "nodes", current_viewpoint(view.name))
                  : pbs::nodes_listing(blocks, settings));
    for (const auto& name : missing)
        print_error(formatted("Node: {},  Error: Unknown node \n", printable(name)));
    return missing.empty() ? 0 : 1;
}

}  // namespace

int qstat(const Strings& arguments) {
    const DropIn command{pbs::kQstat, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        if (line.settings.has("F") && !line.settings.has("f"))
            fail(Code::usage, "-F is for the full listing", "add -f");
        if (line.settings.last_of({"B", "Q", "q"}) == nullptr)
            return list_pbs_jobs(command, line, cluster);
        list_pbs_queues(line, cluster);
        return 0;
    });
}

int qselect(const Strings& arguments) {
    const DropIn command{pbs::kQselect, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [](const CommandLine& line, BerthCluster& cluster) {
        require_operands(line, 0, 0);
        const Settings& settings = line.settings;
        JobFilter filter = history_filter(settings);
        // An empty variable in `qselect -u "$WHO" | xargs qdel` must not pick everything.
        if (settings.has("u") && filter.users.empty()) return 0;
        if (const auto name = settings.text("N")) filter.names = {*name};
        if (const auto account = settings.text("A")) filter.accounts = {*account};
        if (const auto destination = settings.text("q")) {
            const std::string queue = PbsServer(cluster).queue_in(*destination);
            if (!destination->starts_with('@')) filter.queues = {queue};
        }
        const JobPage page = cluster.list(filter);
        print(pbs::qselect_listing(page.jobs, settings, page.cluster, now()));
        return 0;
    });
}

int pbsnodes(const Strings& arguments) {
    const DropIn command{pbs::kPbsnodes, pbs::kVersionLine, pbs::refusal, true};
    return run_as_pbs(command, arguments, [](const CommandLine& line, BerthCluster& cluster) {
        const Setting* order = line.settings.last_of({"o", "r", "c"});
        PbsServer(cluster).require_ours(line.settings.text("s").value_or(""));
        if (order == nullptr && line.settings.has("C"))
            fail(Code::unsupported, "only a node that is offline has a comment", "add -o");
        if (order == nullptr) return list_pbs_nodes(line, cluster);
        require_operands(line, 1, std::max<std::size_t>(line.operands.size(), 1));
        cluster.administer(
            {.operation = order->option->name == "o" ? Operation::drain : Operation::resume,
             .nodes = line.operands,
             .text = line.settings.text("C").value_or("taken offline with pbsnodes")});
        return 0;
    });
}

}  // namespace berth::cli
