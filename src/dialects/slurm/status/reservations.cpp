// Reservations, as scontrol and sinfo show them.
#include <algorithm>

#include "base/format.h"
#include "base/host_list.h"
#include "dialects/slurm/status/job_words.h"
#include "dialects/slurm/status/nodes.h"

namespace berth::slurm {
namespace {

Seconds length_of(const NodeReservation& one) {
    return std::chrono::round<Seconds>(one.until - one.from);
}

std::string_view reservation_state(const NodeReservation& one, const ClusterView& cluster) {
    return one.from <= cluster.clock ? "ACTIVE" : "INACTIVE";
}

}  // namespace

std::vector<NodeReservation> reservations_named(const ClusterView& cluster,
                                                const std::string& name) {
    std::vector<NodeReservation> found = cluster.reservations;
    if (name.empty()) return found;
    std::erase_if(found, [&](const NodeReservation& one) { return one.name != name; });
    if (found.empty()) fail(Code::usage, formatted("Reservation {} not found", printable(name)));
    return found;
}

std::string show_reservations(const ClusterView& cluster, const std::string& name,
                              const Viewpoint& from) {
    std::string text;
    for (const NodeReservation& one : reservations_named(cluster, name)) {
        text += formatted(
            "ReservationName={} StartTime={} EndTime={} Duration={}\n   Nodes={} NodeCnt={} "
            "Flags={}SPEC_NODES\n   Users={} Accounts={} State={}\n\n",
            printable(one.name), time_text(one.from, from), time_text(one.until, from),
            format_clock(length_of(one)), compress_hosts(one.nodes), one.nodes.size(),
            one.is_for_maintenance() ? "MAINT," : "", or_null(printable(join(one.users, ","))),
            or_null(printable(join(one.accounts, ","))), reservation_state(one, cluster));
    }
    return text.empty() ? "No reservations in the system\n" : text;
}

std::string reservation_listing(const ClusterView& cluster, const Settings& settings,
                                const Viewpoint& from) {
    constexpr std::string_view kLine = "{}  {:>8}  {:>19}  {:>19}  {:>11}  {}\n";
    if (cluster.reservations.empty()) return "No reservations in the system\n";
    std::size_t width = std::string_view("RESV_NAME").size();
    for (const NodeReservation& one : cluster.reservations)
        width = std::max(width, one.name.size());

    std::string text;
    if (!settings.has("noheader")) {
        text = formatted(kLine, left_aligned("RESV_NAME", width), "STATE", "START_TIME", "END_TIME",
                         "DURATION", "NODELIST");
    }
    for (const NodeReservation& one : cluster.reservations) {
        text += formatted(kLine, left_aligned(printable(one.name), width),
                          reservation_state(one, cluster), time_text(one.from, from),
                          time_text(one.until, from), format_padded(length_of(one)),
                          compress_hosts(one.nodes));
    }
    return text;
}

}  // namespace berth::slurm
