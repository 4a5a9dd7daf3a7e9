#include "controller/core/publisher.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"
#include "model/redaction.h"

namespace berth::controller {
namespace {

// An update ends at whichever comes first, and the rest of its pages follow in another.
constexpr std::size_t kJobsPerUpdate = 128;
constexpr std::size_t kBytesPerUpdate = std::size_t{2} << 20U;
constexpr std::size_t kMostKeptJobs = 500;

Strings names_in_force(const State& state, Instant now) {
    Strings names;
    for (const NodeReservation& reservation : state.reservations()) {
        if (reservation.is_in_force(now)) names.push_back(reservation.name);
    }
    return names;
}

bool may_see_private_parts(const Subscriber& subscriber, const User& owner) {
    return subscriber.is_operator || owner.uid == subscriber.caller.user.uid;
}

std::string encode_for(const Subscriber& subscriber,
                       const PublishedParts<NodeTimeline>::Published& published) {
    const auto must_hide = [&](const GpuBooking& booking) {
        return booking.has_private_name && !may_see_private_parts(subscriber, booking.owner);
    };
    const auto has_any_to_hide = [&](const GpuTimeline& gpu) {
        return std::ranges::any_of(gpu.bookings, must_hide);
    };
    if (std::ranges::none_of(published.part.gpus, has_any_to_hide)) return published.bytes;

    NodeTimeline shown = published.part;
    for (GpuTimeline& gpu : shown.gpus) {
        for (GpuBooking& booking : gpu.bookings) {
            if (must_hide(booking)) booking.name = public_name(booking.name);
        }
    }
    return encode(shown);
}

// Adds the rows and the totals, where the subscriber has others. Returns whether there is anything
// to send.
bool complete_page(Subscriber::Page& page, const std::vector<QueueIndex::ListedRow>& listed,
                   PageUpdate& update) {
    const QueueIndex::Selection& selection = *page.selection;
    update.total = selection.total;
    update.tasks = selection.tasks;
    update.endings = selection.endings;
    update.has_rows = !std::ranges::equal(listed, page.rows, {}, &QueueIndex::ListedRow::row);
    const bool has_news = update.has_rows || page.has_new_jobs || page.total != selection.total ||
                          page.tasks != selection.tasks || page.endings != selection.endings;

    if (update.has_rows) {
        std::ranges::transform(listed, std::back_inserter(update.rows),
                               &QueueIndex::ListedRow::row);
        page.rows = update.rows;
    }
    // The subscriber forgets the jobs that have left the page.
    if (page.jobs.size() > listed.size()) {
        page.jobs.clear();
        for (const auto& [row, revision] : listed) page.jobs[row.job] = revision;
    }
    page.total = selection.total;
    page.tasks = selection.tasks;
    page.endings = selection.endings;
    page.seen = selection.revision;
    page.has_new_jobs = false;
    return has_news;
}

}  // namespace

void check_page_request(const PageRequest& request) {
    check_query(request.query);
    if (request.offset < 0 || request.limit < 0 || request.limit > kLongestPage) {
        fail(Code::bad_value, formatted("a page has from 0 to {} rows", kLongestPage),
             "ask for the rest with an offset");
    }
}

void Publisher::catch_up(State& state, Instant now) {
    catch_up(state, now, state.entries().size());
}

bool Publisher::go_on_with_index(State& state, Instant now) {
    constexpr std::size_t kSubmissionsInStretch = 10'000;
    catch_up(state, now, kSubmissionsInStretch);
    return !index_.is_complete();
}

void Publisher::catch_up(State& state, Instant now, std::size_t most_submissions) {
    state.schedule().catch_up(now);
    const Touched touched = state.take_touched();
    index_.catch_up(state, touched, most_submissions);
    if (touched.is_everything || !touched.jobs.empty() || encoded_jobs_.size() > kMostKeptJobs)
        encoded_jobs_.clear();
    is_cluster_stale_ = true;

    const Strings in_force = names_in_force(state, now);
    if (touched.is_everything || touched.is_every_node || in_force != reservations_in_force_) {
        nodes_.mark_all_stale();
        timelines_.mark_all_stale();
    }
    reservations_in_force_ = in_force;
    nodes_.mark_stale(touched.nodes);

    // A sample of a job's load touches its node, but leaves the schedule and the timeline alone.
    if (schedule_revision_ == state.schedule().revision()) return;
    schedule_revision_ = state.schedule().revision();
    timelines_.mark_stale(touched.nodes);
    timelines_.mark_stale(planned_.drop_outdated(state));
}

bool Publisher::is_forecast_stale(const State& state, Instant now) const {
    // Jobs gain priority as they wait, and running jobs overrun.
    constexpr Seconds kLongestUnchanged{20};
    return forecast_revision_ != state.schedule().revision() ||
           std::chrono::abs(now - forecast_time_) > kLongestUnchanged;
}

bool Publisher::go_on_with_forecast(State& state, Instant now) {
    // The subscriber for whom a forecast was begun may have left long ago.
    constexpr Seconds kLongestPause{5};
    if (!finder_ || std::chrono::abs(now - last_stretch_) > kLongestPause) finder_.emplace();
    last_stretch_ = now;
    // Putting the rows in their new order is a stretch of its own.
    if (!finder_->is_done()) {
        finder_->go_on(state.schedule(), now);
        return true;
    }

    planned_ = {};
    for (const scheduler::PlacedTask& task : finder_->placed_tasks()) planned_.add(state, task);
    index_.reorder(finder_->places());
    timelines_.mark_all_stale();
    forecast_revision_ = finder_->revision();
    forecast_time_ = now;
    finder_.reset();
    return false;
}

Subscriber Publisher::subscribe(const State& state, const Caller& caller,
                                const SubscribeRequest& request) {
    constexpr std::size_t kMostPages = 8;
    if (request.pages.size() > kMostPages) {
        fail(Code::too_large, formatted("a subscription has at most {} pages", kMostPages),
             "ask for fewer");
    }
    std::ranges::for_each(request.pages, check_page_request);

    Subscriber subscriber{
        .request = request, .caller = caller, .is_operator = is_operator(state, caller)};
    const QueueIndex::Reader reader =
        subscriber.is_operator ? std::nullopt : std::optional(caller.user.uid);
    for (const PageRequest& page : request.pages)
        subscriber.pages.push_back({.selection = index_.select(page.query, reader)});
    return subscriber;
}

std::optional<Update> Publisher::next_update(State& state, Subscriber& subscriber, Instant now) {
    Update update{.clock = now, .unplanned = subscriber.unplanned};
    add_pages(state, subscriber, update);
    if (update.more) return update;
    add_nodes_and_timeline(state, subscriber, update);

    const auto has_any = [](const NodeParts& nodes) {
        return nodes.is_whole || !nodes.parts.empty();
    };
    const bool has_news = !update.pages.empty() || update.cluster || has_any(update.nodes) ||
                          has_any(update.timeline) || update.unplanned != subscriber.unplanned;
    subscriber.unplanned = update.unplanned;
    if (!has_news) return std::nullopt;
    return update;
}

void Publisher::refresh_cluster(const State& state, Instant now) {
    if (!is_cluster_stale_) return;
    is_cluster_stale_ = false;

    ClusterView cluster = describe_without_nodes(state, now);
    cluster.clock = {};
    cluster.counts = {};
    cluster.accounts.clear();
    cluster.qos.clear();
    std::string bytes = encode(cluster);
    if (bytes == cluster_bytes_) return;
    cluster_ = std::move(cluster);
    cluster_bytes_ = std::move(bytes);
    ++cluster_revision_;
}

void Publisher::add_nodes_and_timeline(const State& state, Subscriber& subscriber, Update& update) {
    const SubscribeRequest& request = subscriber.request;
    const Instant now = update.clock;
    if (!request.nodes && !request.timeline) return;

    refresh_cluster(state, now);
    if (subscriber.seen_cluster != cluster_revision_) update.cluster = cluster_;
    subscriber.seen_cluster = cluster_revision_;

    using Only = const std::set<std::string>*;
    if (request.nodes) {
        nodes_.refresh([&](Only only) { return describe_nodes(state, only, now); });
        update.nodes = nodes_.changes_since(subscriber.seen_nodes,
                                            [](const auto& published) { return published.bytes; });
    }
    if (request.timeline) {
        timelines_.refresh([&](Only only) { return planned_.timelines(state, only, now); });
        update.timeline = timelines_.changes_since(
            subscriber.seen_timeline,
            [&](const auto& published) { return encode_for(subscriber, published); });
        update.unplanned = index_.tasks_waiting_for_gpus() - planned_.tasks();
    }
}

// A page's jobs go first, in as many updates as they need. Its rows go with the last.
void Publisher::add_pages(State& state, Subscriber& subscriber, Update& update) {
    std::vector<std::vector<QueueIndex::ListedRow>> listings;
    std::size_t jobs = 0;
    std::size_t bytes = 0;
    bool has_filled = false;
    for (std::size_t position = 0; position < subscriber.pages.size(); ++position) {
        Subscriber::Page& page = subscriber.pages[position];
        if (!page.selection->is_filled) {
            // Filling walks the whole queue, so each update does it only once.
            update.more = has_filled;
            if (update.more) return;
            index_.fill(*page.selection);
            has_filled = true;
        }
        if (page.seen == page.selection->revision) continue;

        const PageRequest& request = subscriber.request.pages[position];
        listings.push_back(index_.page(state, *page.selection, request.offset, request.limit));
        update.pages.push_back({.page = static_cast<int>(position)});
        for (const auto& [row, revision] : listings.back()) {
            const auto known = page.jobs.find(row.job);
            if (known != page.jobs.end() && known->second == revision) continue;
            update.more = jobs == kJobsPerUpdate || bytes > kBytesPerUpdate;
            if (update.more) return;

            const std::string& encoded = encoded_job(state, subscriber, row.job, update.clock);
            update.pages.back().jobs.push_back(encoded);
            page.jobs[row.job] = revision;
            page.has_new_jobs = true;
            ++jobs;
            bytes += encoded.size();
        }
    }

    std::vector<PageUpdate> with_news;
    for (std::size_t i = 0; i < listings.size(); ++i) {
        PageUpdate& news = update.pages[i];
        Subscriber::Page& page = subscriber.pages[static_cast<std::size_t>(news.page)];
        const bool has_news = complete_page(page, listings[i], news);
        if (has_news) with_news.push_back(std::move(news));
    }
    update.pages = std::move(with_news);
}

const std::string& Publisher::encoded_job(State& state, const Subscriber& subscriber, JobId id,
                                          Instant now) {
    const Job& job = state.job(id);
    std::string& encoded =
        encoded_jobs_[{id, may_see_private_parts(subscriber, state.owner_of(job))}];
    if (!encoded.empty()) return encoded;

    std::vector views{state.view(job)};
    Forecaster({}).add(state, views, now);
    hide_private_parts(state, subscriber.caller, views);
    encoded = encode(views.front());
    return encoded;
}

}  // namespace berth::controller
