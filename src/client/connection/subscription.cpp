#include "client/connection/subscription.h"

#include <algorithm>
#include <utility>

#include "client/connection/replies.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

[[noreturn]] void fail_cut_off() {
    fail(Code::unreachable, "the controller does not answer", "try again in a moment");
}

template <class Part>
void apply_parts(const NodeParts& update, std::vector<Part>& parts,
                 Subscription::Changes::OfNodes& changes) {
    if (update.is_whole) {
        parts.clear();
        changes = {.is_whole = true};
    }
    for (const std::string& bytes : update.parts) {
        Part part = decode<Part>(bytes);
        const auto is_same_node = [&](const Part& old) { return node_of(old) == node_of(part); };
        const auto old = update.is_whole ? parts.end() : std::ranges::find_if(parts, is_same_node);
        changes.positions.insert(static_cast<std::size_t>(old - parts.begin()));
        if (old == parts.end()) {
            parts.push_back(std::move(part));
        } else {
            *old = std::move(part);
        }
    }
}

QueueRow row_of(const JobView& view) {
    return {.job = view.job.id,
            .wait = view.wait,
            .place = view.place,
            .queue_length = view.queue_length,
            .start = view.forecast ? std::optional(view.forecast->start) : std::nullopt,
            .likely_start = view.likely_start};
}

void set_row(JobView& view, const QueueRow& row) {
    view.wait = row.wait;
    view.place = row.place;
    view.queue_length = row.queue_length;
    view.forecast.reset();
    if (row.start) view.forecast = {.start = *row.start};
    view.likely_start = row.likely_start;
}

}  // namespace

Subscription::Subscription(Channel channel, const SubscribeRequest& request, Update first)
    : channel_(std::move(channel)),
      pages_(request.pages.size()),
      arrivals_(request.pages.size()),
      changes_{.pages = std::vector<Changes::OfPage>(request.pages.size())} {
    constexpr Seconds kLongestWaitForRest{30};
    const bool is_complete = apply(std::move(first)) || receive(kLongestWaitForRest);
    if (!is_complete) fail_cut_off();
}

bool Subscription::receive(Millis timeout) {
    while (auto reply = receive_reply(channel_, timeout)) {
        if (apply(expect<Update>(std::move(*reply)))) return true;
    }
    if (!channel_.open()) fail_cut_off();
    return false;
}

Subscription::Changes Subscription::take_changes() {
    return std::exchange(changes_, {.pages = std::vector<Changes::OfPage>(pages_.size())});
}

bool Subscription::apply(Update update) {
    since_update_ = {};
    if (update.cluster) {
        update.cluster->nodes = std::move(cluster_.nodes);
        cluster_ = std::move(*update.cluster);
        changes_.has_cluster = true;
    }
    cluster_.clock = update.clock;
    unplanned_ = update.unplanned;
    apply_parts(update.nodes, cluster_.nodes, changes_.nodes);
    apply_parts(update.timeline, timeline_, changes_.timeline);

    for (const PageUpdate& page : update.pages) {
        const auto position = static_cast<std::size_t>(page.page);
        for (const std::string& bytes : page.jobs) {
            auto view = decode<JobView>(bytes);
            const JobId id = view.job.id;
            arrivals_.at(position).insert_or_assign(id, std::move(view));
        }
        if (!update.more) arrange(position, page);
    }
    return !update.more;
}

// Makes the page out of the views that it had and those that have arrived.
void Subscription::arrange(std::size_t position, const PageUpdate& update) {
    QueuePage& page = pages_.at(position);
    Changes::OfPage& changes = changes_.pages.at(position);
    changes.has_changed = true;
    page.total = update.total;
    page.tasks = update.tasks;
    page.endings = update.endings;

    std::vector<QueueRow> old_rows;
    std::ranges::transform(page.jobs, std::back_inserter(old_rows), row_of);
    const std::vector<QueueRow>& rows = update.has_rows ? update.rows : old_rows;
    if (!std::ranges::equal(rows, old_rows, {}, &QueueRow::job, &QueueRow::job))
        changes.has_new_order = true;

    std::map<JobId, JobView> views = std::exchange(arrivals_.at(position), {});
    for (const auto& [id, view] : views) changes.jobs.insert(id);
    for (JobView& view : page.jobs) {
        const JobId id = view.job.id;
        views.try_emplace(id, std::move(view));
    }

    page.jobs.clear();
    for (const QueueRow& row : rows) {
        const auto found = views.find(row.job);
        if (found == views.end()) fail(Code::internal, "the controller has sent a row with no job");
        JobView& view = page.jobs.emplace_back(std::move(found->second));
        if (row_of(view) != row) changes.jobs.insert(row.job);
        set_row(view, row);
    }
}

}  // namespace berth
