// sprio, and the reservations as scontrol shows them.
#include <array>

#include "base/host_list.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

struct PriorityRow {
    const JobView& view;
    Priority parts;
};

using P = PriorityRow;
// clang-format off
constexpr auto kPriorityColumns = std::to_array<Column<P>>({
    {'i', "", "JOBID", [](const P& p) { return std::to_string(p.view.job.id); }},
    {'r', "", "PARTITION", [](const P& p) { return join(p.view.submission->queues(), ","); }},
    {'u', "", "USER", [](const P& p) { return p.view.submission->owner.name; }},
    {'o', "", "ACCOUNT", [](const P& p) { return p.view.spec().account; }},
    {'n', "", "QOSNAME", [](const P& p) { return qos_of(p.view.spec()); }},
    {'Y', "", "PRIORITY", [](const P& p) { return std::to_string(p.parts.total()); }},
    {'S', "", "SITE", [](const P&) { return std::string("0"); }},
    {'A', "", "AGE", [](const P& p) { return std::to_string(p.parts.age); }},
    {'F', "", "FAIRSHARE", [](const P& p) { return std::to_string(p.parts.fair_share); }},
    {'J', "", "JOBSIZE", [](const P& p) { return std::to_string(p.parts.size); }},
    {'P', "", "PARTITION", [](const P&) { return std::string("0"); }},
    {'Q', "", "QOS", [](const P& p) { return std::to_string(p.parts.qos); }},
    {'N', "", "NICE", [](const P& p) { return std::to_string(p.parts.nice); }},
});
// clang-format on

constexpr auto kSprioOptions = std::to_array<Option>({
    {"format", 'o', "FORMAT", "the columns, as in '%i %Y %A %F %J %Q'"},
    {"jobs", 'j', "LIST", "only these jobs"},
    {"long", 'l', "", "add the user, account and nice value"},
    {"noheader", 'h', "", "leave out the header"},
    {"partition", 'p', "LIST", "only jobs of these partitions"},
    {"user", 'u', "LIST", "only jobs of these users"},
    {"weights", 'w', "", "show the most points that each part can give"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version"},
    ignored("clusters", "X", 'M'),
    ignored("local"),
});

}  // namespace

const Grammar kSprio{
    .command = "sprio",
    .summary = "Show what makes up the priorities of berth's waiting jobs, as Slurm does.",
    .options = kSprioOptions,
    .examples = "sprio -l\nsprio -w",
};

std::string sprio_listing(const std::vector<JobView>& jobs, const Settings& settings) {
    const char* usual = settings.has("long")
                            ? "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10F %.10J %.10n %.10Q %.11N"
                            : "%.15i %9r %.10Y %.10S %.10A %.10F %.10J %.10Q";
    const Layout<P> layout(kPriorityColumns, parse_letters(settings.text("format").value_or(usual)),
                           "job");
    std::string text;
    if (!settings.has("noheader")) layout.append(text, nullptr);
    for (const JobView& view : jobs) {
        const P row{view, view.priority.value_or(Priority{})};
        if (view.priority) layout.append(text, &row);
    }
    return text;
}

std::string sprio_weights(const ClusterView& cluster, const Settings& settings) {
    constexpr std::string_view kLine = "{:>15} {:<9} {:>10} {:>10} {:>10} {:>10} {:>10} {:>10}\n";
    const Scheduling& policy = cluster.scheduling;
    int qos = 0;
    for (const Qos& one : cluster.qos) qos = std::max(qos, one.priority);
    return (settings.has("noheader") ? ""
                                     : formatted(kLine, "JOBID", "PARTITION", "PRIORITY", "SITE",
                                                 "AGE", "FAIRSHARE", "JOBSIZE", "QOS")) +
           formatted(kLine, "Weights", "", "", 1, policy.age, policy.fair_share, policy.size, qos);
}

std::string show_reservations(const ClusterView& cluster, const std::string& name) {
    std::string text;
    for (const NodeReservation& one : cluster.reservations) {
        if (!name.empty() && one.name != name) continue;
        text += formatted(
            "ReservationName={} StartTime={} EndTime={} Duration={}\n   Nodes={} NodeCnt={} "
            "Flags={}SPEC_NODES\n   Users={} Accounts={} State={}\n\n",
            printable(one.name), format_iso_time(one.from), format_iso_time(one.until),
            format_clock(std::chrono::round<Seconds>(one.until - one.from)),
            compress_hosts(one.nodes), one.nodes.size(), one.is_for_maintenance() ? "MAINT," : "",
            or_null(printable(join(one.users, ","))), or_null(printable(join(one.accounts, ","))),
            one.from <= cluster.clock ? "ACTIVE" : "INACTIVE");
    }
    if (text.empty() && !name.empty())
        fail(Code::usage, formatted("Reservation {} not found", printable(name)));
    return text.empty() ? "No reservations in the system\n" : text;
}

}  // namespace berth::slurm
