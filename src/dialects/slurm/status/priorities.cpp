// sprio.
#include <array>

#include "base/host_list.h"
#include "dialects/slurm/status/accounting.h"
#include "dialects/slurm/status/columns.h"
#include "dialects/slurm/status/job_words.h"

namespace berth::slurm {
namespace {

struct PriorityRow {
    const JobView* view;
    Priority parts;
};

using P = PriorityRow;
// clang-format off
constexpr auto kPriorityColumns = std::to_array<Column<P>>({
    {'i', "", "JOBID", [](const P& p) { return std::to_string(p.view->job.id); }},
    {'r', "", "PARTITION", [](const P& p) { return join(p.view->submission->queues(), ","); }},
    {'u', "", "USER", [](const P& p) { return p.view->submission->owner.name; }},
    {'o', "", "ACCOUNT", [](const P& p) { return p.view->spec().account; }},
    {'n', "", "QOSNAME", [](const P& p) { return qos_of(p.view->spec()); }},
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

// A small letter stands for a part before it is weighted, which sorts the same.
std::string priority_sort_value(char letter, const P& row) {
    const bool is_unweighted = contains("yafjq", {&letter, 1});
    const char column = is_unweighted ? upper({&letter, 1}).front() : letter;
    return sort_column<P>(kPriorityColumns, column).value(row);
}

constexpr auto kSprioOptions = std::to_array<Option>({
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
    {"format", 'o', "FORMAT", "the columns, as in '%i %Y %A %F %J %Q'"},
    {"jobs", 'j', "LIST", "only these jobs"},
    {"long", 'l', "", "add the user, account and nice value"},
    {"noheader", 'h', "", "leave out the header"},
    {"partition", 'p', "LIST", "only jobs of these partitions"},
    recent({"sort", 'S', "LETTERS", "sort by these columns; a minus reverses: -Y"}),
    {"user", 'u', "LIST", "only jobs of these users"},
    {"weights", 'w', "", "show the most points that each part can give"},
    {"help", 0, "", "show this help"},
    {"version", 'V', "", "show the version"},
    ignored("local"),
    recent(ignored("federation")),
    recent(ignored("sibling")),
    recent(ignored("verbose", "", 'v')),
    recent(refused("norm", "", "divide by the weights that -w shows", 'n')),
});

}  // namespace

const Grammar kSprio{
    .command = "sprio",
    .summary = "Show what makes up the priorities of berth's waiting jobs, as Slurm does.",
    .options = kSprioOptions,
    .examples = "sprio -l\nsprio -w",
};

std::string sprio_listing(const std::vector<JobView>& jobs, const Settings& settings,
                          const Environment& environment) {
    const char* usual = settings.has("long")
                            ? "%.15i %9r %.8u %.8o %.10Y %.10S %.10A %.10F %.10J %.10n %.10Q %.11N"
                            : "%.15i %9r %.10Y %.10S %.10A %.10F %.10J %.10Q";
    std::string format = variable(environment, "SPRIO_FORMAT");
    if (format.empty() || settings.has("long")) format = usual;
    const Layout<P> layout(kPriorityColumns,
                           parse_letters(settings.text("format").value_or(format)), "job");
    std::string text;
    if (!settings.has("noheader")) layout.append(text, nullptr);
    std::vector<P> rows;
    for (const JobView& view : jobs) {
        if (view.priority) rows.push_back({&view, *view.priority});
    }
    SortOrder(settings.text("sort").value_or("")).sort(rows, priority_sort_value);
    for (const P& row : rows) layout.append(text, &row);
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

}  // namespace berth::slurm
