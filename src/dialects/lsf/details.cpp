// bqueues -l, bhosts -l, lshosts and bparams.
#include "base/format.h"
#include "dialects/lsf/lsf.h"
#include "dialects/lsf/status.h"

namespace berth::lsf {
namespace {

// berth does not schedule by load, so there is no threshold.
constexpr std::string_view kLoadThresholds =
    "           r15s   r1m  r15m   ut      pg    io   ls    it    tmp    swp    mem\n"
    " loadSched   -     -     -     -       -     -    -     -     -      -      -  \n"
    " loadStop    -     -     -     -       -     -    -     -     -      -      -  \n";

// One row of a sheet, by the names of its fields.
Environment by_field(const Sheet& sheet, const Strings& row) {
    Environment values;
    for (std::size_t i = 0; i < row.size(); ++i) values[sheet.fields.at(i)] = printable(row[i]);
    return values;
}

std::string run_limits(const std::string& usual, const std::string& most) {
    const auto block = [](const std::string& limit) {
        return formatted(" {:<24}\n {:<24}\n", "RUNLIMIT", limit);
    };
    if (usual.empty() || usual == most) return most.empty() ? "" : "\n" + block(most);
    return "\nDEFAULT LIMITS:\n" + block(usual) +
           (most.empty() ? "" : "\nMAXIMUM LIMITS:\n" + block(most));
}

}  // namespace

std::string queue_details(const Sheet& sheet) {
    Strings blocks;
    for (const Strings& row : sheet.rows) {
        Environment queue = by_field(sheet, row);
        std::string text = formatted(
            "\nQUEUE: {}\n  -- {}\n\nPARAMETERS/STATISTICS\n"
            "PRIO NICE STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN SSUSP USUSP  RSV \n",
            queue["queue_name"],
            queue["description"].empty() ? "No description provided." : queue["description"]);
        text +=
            formatted("{:>3}    0  {:<15}   -    -    -    - {:>5} {:>5} {:>5}     0 {:>5}    0\n",
                      queue["prio"], queue["status"], queue["njobs"], queue["pend"], queue["run"],
                      queue["susp"]);
        text += run_limits(queue["default_runlimit"], queue["max_runlimit"]);
        text += formatted("\nSCHEDULING PARAMETERS\n{}\nUSERS:  {}\nHOSTS:  {}\n\n",
                          kLoadThresholds, queue["users"], queue["hosts"]);
        blocks.push_back(std::move(text));
    }
    return join(blocks, std::string(79, '-') + "\n");
}

std::string host_details(const Sheet& sheet) {
    std::string text;
    for (const Strings& row : sheet.rows) {
        Environment host = by_field(sheet, row);
        text += formatted(
            "HOST  {}\n"
            "STATUS           CPUF  JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV "
            "DISPATCH_WINDOW\n"
            "{:<14}   1.00     - {:>6} {:>6} {:>6} {:>6} {:>6} {:>6}      -\n\n",
            host["host_name"], host["status"], host["max"], host["njobs"], host["run"],
            host["ssusp"], host["ususp"], host["rsv"]);
        if (host["ngpus"] != "0")
            text += formatted(" NGPUS NGPUS_ALLOC\n {:>5} {:>11}\n\n", host["ngpus"],
                              host["ngpus_alloc"]);
        text += formatted(" LOAD THRESHOLD USED FOR SCHEDULING:\n{}\n", kLoadThresholds);
        if (!host["comments"].empty())
            text += formatted(" ADMIN ACTION COMMENT: \"{}\"\n\n", host["comments"]);
    }
    return text;
}

std::string lshosts_listing(const std::vector<const NodeView*>& hosts) {
    const auto line = [](const Strings& cells) {
        return formatted("{:<25} {:>10} {:>11} {:>5} {:>5} {:>6} {:>6} {:>6} {}\n", cells[0],
                         cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
                         cells[8]);
    };
    std::string text;
    for (const NodeView* view : hosts) {
        const Node& node = view->node;
        const std::string& architecture = node.hardware.architecture;
        text += line(
            {node.name, architecture.empty() ? "UNKNOWN" : upper(architecture), "UNKNOWN", "1.0",
             std::to_string(node.hardware.cpus), formatted("{}M", node.hardware.memory), "-",
             node.role == Role::compute ? "Yes" : "No", "(" + join(node.features, " ") + ")"});
    }
    if (text.empty()) return text;
    return line({"HOST_NAME", "type", "model", "cpuf", "ncpus", "maxmem", "maxswp", "server",
                 "RESOURCES"}) +
           text;
}

std::string bparams_listing(const ClusterView& cluster, bool in_full) {
    if (!in_full) {
        // A job is looked at as soon as it comes, and whenever another ends.
        return formatted(
            "Default Queues:  {}\nJob Dispatch Interval:  0 seconds\nJob Checking Interval:  0 "
            "seconds\nJob Accepting Interval:  0 seconds\n",
            cluster.default_queue);
    }
    return formatted(
        "lsb.params configuration:\n\tDEFAULT_QUEUE = {}\n\tMAX_JOB_ARRAY_SIZE = {}\n"
        "\tCLEAN_PERIOD = {}\n\tRESOURCE_RESERVE_PER_TASK = {}\n",
        cluster.default_queue, kMaxIndex, Seconds{kCleanPeriod}.count(),
        cluster.lsf.memory_per_slot ? 'Y' : 'N');
}

}  // namespace berth::lsf
