// The Store's record of events.
#include <algorithm>

#include "base/format.h"
#include "controller/store/store.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

constexpr std::int64_t kMostEventsSearched = 20'000;
constexpr std::int64_t kMostEventsInPage = 500;

// So that a node's name can be searched for whole.
std::string between_commas(const std::string& names) { return "," + names + ","; }

}  // namespace

void Store::add(const Event& event) {
    Database::Value submission;
    if (event.job) submission = event.job->id;
    const std::string nodes = between_commas(join(event.nodes, ","));
    write("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)",
          {event.at.time_since_epoch().count(), submission, event.owner, event.by, nodes,
           encode(event)});
}

std::vector<Event> Store::matching_events(const EventFilter& filter, std::int64_t first,
                                          std::int64_t last, std::string_view order) {
    std::vector<Event> found;
    const std::string node = filter.node.empty() ? "," : between_commas(filter.node);
    database_.run(
        formatted("SELECT serial, record FROM events WHERE {} AND serial BETWEEN ?2 AND ?3 "
                  "AND instr(nodes, ?5) AND at >= ?4 AND (length(?6) = 0 OR ?6 IN (owner, actor)) "
                  "ORDER BY serial {} LIMIT ?7",
                  filter.job ? "submission = ?1" : "?1 = 0", order),
        {filter.job.value_or(JobRef{}).id, first, last, filter.since.time_since_epoch().count(),
         node, filter.user, kMostEventsInPage},
        [&](const Database::Row& row) {
            found.push_back(decode<Event>(row.bytes(1)));
            found.back().serial = row.number(0);
        });
    return found;
}

EventPage Store::events(const EventFilter& filter, std::int64_t after) {
    const std::int64_t first = database_.number("SELECT min(serial) FROM events").value_or(0);
    const std::int64_t last = database_.number("SELECT max(serial) FROM events").value_or(0);
    after = std::min(std::max(after, first - 1), last);

    // One job's events are found by an index, so no others lie between them.
    EventPage page{.reached = filter.job ? last : std::min(last, after + kMostEventsSearched)};
    page.events = matching_events(filter, after + 1, page.reached, "ASC");

    if (std::ssize(page.events) == kMostEventsInPage) page.reached = page.events.back().serial;
    page.more = page.reached < last;
    return page;
}

EventPage Store::earlier_events(const EventFilter& filter, std::int64_t after,
                                std::int64_t before) {
    const std::int64_t oldest = database_.number("SELECT min(serial) FROM events").value_or(0);
    const std::int64_t newest = database_.number("SELECT max(serial) FROM events").value_or(0);
    const std::int64_t first = std::max(std::min(after, newest) + 1, oldest);
    const std::int64_t last = std::min(before - 1, newest);

    EventPage page{.reached = filter.job ? first : std::max(first, last - kMostEventsSearched)};
    page.events = matching_events(filter, page.reached, last, "DESC");

    if (std::ssize(page.events) == kMostEventsInPage) page.reached = page.events.back().serial;
    page.more = page.reached > first;
    return page;
}

bool Store::forget_events(Instant before) {
    constexpr std::string_view kOldInBatch =
        "FROM events WHERE serial < (SELECT min(serial) + 2000 FROM events) AND at < ?";
    const std::int64_t cutoff = before.time_since_epoch().count();
    if (!database_.number(formatted("SELECT 1 {} LIMIT 1", kOldInBatch), {cutoff})) return false;
    write(formatted("DELETE {}", kOldInBatch), {cutoff});
    return true;
}

}  // namespace berth
