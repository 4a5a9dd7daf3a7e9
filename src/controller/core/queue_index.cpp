#include "controller/core/queue_index.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "model/redaction.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

bool picks(const QueueIndex::Selection& selection, const Job& job,
           const PackedSubmission::Outline& outline) {
    const QueryMatcher& matcher = selection.matcher;
    SearchedJob searched{.job = job,
                         .user = outline.brief.owner.name,
                         .name = outline.brief.name,
                         .queue = outline.brief.queue,
                         .awaits_approval = outline.awaits_approval};
    // Most queries can then turn a job down without reading it.
    if (matcher.query().words.empty() && matcher.query().queues.empty())
        return matcher.matches(searched);

    const RequestLabel label = label_of(job, outline);
    searched.name = label.name;
    searched.queue = label.queue;
    if (!label.has_private_name || !selection.reader ||
        *selection.reader == outline.brief.owner.uid)
        return matcher.matches(searched);

    const std::string name = public_name(searched.name);
    searched.name = name;
    return matcher.matches(searched);
}

std::size_t hash_of(std::string_view name) { return std::hash<std::string_view>{}(name); }

bool asks_for_gpus(const Job& job, const Entry& entry) {
    return (job.own_request ? job.own_request->spec.resources.gpus()
                            : entry.submission.outline().gpus) > 0;
}

// Instant::max() unless the job waits for its start time, and for nothing before that.
Instant awaited_start_time(const State& state, const Job& job, const Entry& entry) {
    const std::optional<Instant> opens = opening_time(job, entry);
    if (!opens) return Instant::max();
    const PackedSubmission::RepackGuard repack(entry.submission);
    return state.wait_of(job, entry) == Wait::start_time ? *opens : Instant::max();
}

}  // namespace

void QueueIndex::catch_up(const State& state, const Touched& touched,
                          std::size_t most_submissions) {
    ++revision_;
    count_endings(touched);

    // A slot is not used again, so the rows of finished jobs pile up until the next rebuilding.
    constexpr std::size_t kSpareSlots = 10'000;
    const bool is_cluttered = rows_.size() > (2 * state.jobs().size()) + kSpareSlots;
    if (!is_begun_ || touched.is_everything || is_cluttered) {
        begin_rebuild(state);
    } else if (!touched.jobs.empty()) {
        follow_all(state, touched.jobs);
    }
    if (built_up_to_) add_unread_entries(state, most_submissions);
}

void QueueIndex::follow_all(const State& state, std::vector<JobId> ids) {
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());

    // After a burst of changes, each selection is filled again in its own subscriber's turn.
    constexpr std::size_t kMostTests = 200'000;
    std::vector<Selection*> selections = filled_selections();
    if (ids.size() * selections.size() > kMostTests) {
        for (Selection* selection : selections) selection->is_filled = false;
        selections.clear();
    }
    for (const JobId id : ids) follow(state, id, selections);
}

void QueueIndex::count_endings(const Touched& touched) {
    const bool may_be_any = touched.is_everything || touched.has_more_ended;
    if (!may_be_any && touched.ended.empty()) return;
    for (const auto& [key, weak] : selections_) {
        const std::shared_ptr<Selection> selection = weak.lock();
        if (!selection) continue;
        const auto is_its_own = [&](const EndedJob& ended) {
            return picks(*selection, ended.job, ended.outline);
        };
        if (!may_be_any && std::ranges::none_of(touched.ended, is_its_own)) continue;
        ++selection->endings;
        selection->revision = revision_;
    }
}

void QueueIndex::begin_rebuild(const State& state) {
    is_begun_ = true;
    built_up_to_ = 0;
    for (Selection* selection : filled_selections()) selection->is_filled = false;

    // The old forecast holds until there is a new one.
    const std::vector<Row> old_rows = std::exchange(rows_, {});
    const std::vector<Slot> old_order = std::exchange(waiting_order_, {});
    running_order_.clear();
    is_running_.clear();
    slots_ = {};
    tasks_waiting_for_gpus_ = 0;
    rows_.reserve(state.jobs().size());
    slots_.reserve(state.jobs().size());

    for (const Slot slot : old_order) {
        const Row& old = old_rows[slot];
        if (!state.jobs().contains(old.id)) continue;
        add_row(state,
                {.id = old.id,
                 .place = old.place,
                 .queue_length = old.queue_length,
                 .start = old.start},
                state.entry(old.submission));
    }
}

void QueueIndex::add_unread_entries(const State& state, std::size_t most) {
    const auto add_rows = [&](const Entry& entry) {
        for (const JobId id : entry.unfinished) add_row(state, {.id = id}, entry);
    };
    built_up_to_ = visit_entries(state.entries(), built_up_to_.value_or(0), most, add_rows);
}

// Does nothing if the job has a row already.
void QueueIndex::add_row(const State& state, const Row& row, const Entry& entry) {
    if (slots_.find(row.id)) return;
    const auto slot = static_cast<Slot>(rows_.size());
    slots_.add(row.id, slot);
    rows_.push_back(row);
    read_row(state, slot, &state.jobs().peek(row.id, spare_), &entry);
}

// Makes the row, and the two orders, agree with the job.
void QueueIndex::read_row(const State& state, Slot slot, const Job* job, const Entry* entry) {
    Row& row = rows_[slot];
    if (row.waits_for_gpus) tasks_waiting_for_gpus_ -= row.tasks;
    if (is_running_.size() <= slot) is_running_.push_back(false);
    const bool was_running = is_running_[slot];
    const bool is_running = job != nullptr && job->on_node();
    const bool is_pending = job != nullptr && job->state == JobState::pending;

    row.job = job == &spare_ ? nullptr : job;
    row.is_held = job != nullptr && job->held;
    row.entry = entry;
    row.revision = revision_;
    row.tasks = job == nullptr ? 0 : job->size();
    is_running_[slot] = is_running;
    if (job != nullptr) {
        row.submission = job->submission;
        row.owner_hash = hash_of(entry->submission.outline().brief.owner.name);
    }
    row.backlog_id = is_pending && !job->held ? backlog_id_of(*job) : 0;
    row.waits_for_gpus = is_pending && asks_for_gpus(*job, *entry);
    row.opens = is_pending ? awaited_start_time(state, *job, *entry) : Instant::max();
    if (row.waits_for_gpus) tasks_waiting_for_gpus_ += row.tasks;

    if (is_running != was_running) {
        const auto position = std::ranges::lower_bound(running_order_, row.id, {},
                                                       [&](Slot one) { return rows_[one].id; });
        if (is_running) {
            running_order_.insert(position, slot);
        } else {
            running_order_.erase(position);
        }
    }
    if (row.backlog_id == 0) row.place = 0;
    if (!is_pending || row.is_in_waiting_order) return;
    waiting_order_.push_back(slot);
    row.is_in_waiting_order = true;
}

void QueueIndex::follow(const State& state, JobId id, std::span<Selection* const> selections) {
    const Job* job = state.jobs().contains(id) ? &state.jobs().peek(id, spare_) : nullptr;
    const auto known = slots_.find(id);
    if (job == nullptr && !known) return;

    const auto slot = static_cast<Slot>(known.value_or(rows_.size()));
    if (!known) {
        slots_.add(id, slot);
        rows_.push_back({.id = id});
    }
    if (job == nullptr) slots_.remove(id, slot);

    const int old_tasks = rows_[slot].tasks;
    read_row(state, slot, job, job == nullptr ? nullptr : &state.entry(job->submission));
    for (Selection* selection : selections) {
        if (selection->members.size() <= slot) selection->members.resize(rows_.size());
        const bool was_member = selection->members[slot];
        const bool is_member = is_picked(*selection, rows_[slot]);
        if (!was_member && !is_member) continue;

        selection->members[slot] = is_member;
        selection->total += static_cast<int>(is_member) - static_cast<int>(was_member);
        selection->tasks += (is_member ? rows_[slot].tasks : 0) - (was_member ? old_tasks : 0);
        selection->revision = revision_;
    }
}

// Also forgets the selections that nobody holds any more.
std::vector<QueueIndex::Selection*> QueueIndex::filled_selections() {
    std::erase_if(selections_, [](const auto& one) { return one.second.expired(); });
    std::vector<Selection*> filled;
    for (const auto& [key, weak] : selections_) {
        const std::shared_ptr<Selection> selection = weak.lock();
        if (selection->is_filled) filled.push_back(selection.get());
    }
    return filled;
}

void QueueIndex::reorder(std::span<const QueuePlace> places) {
    ++revision_;
    order_revision_ = revision_;
    for (Selection* selection : filled_selections()) selection->revision = revision_;
    take_places(places);

    // By start, and then by place. A job with no place comes after those that have one.
    constexpr int kNoPlace = std::numeric_limits<int>::max();
    std::vector<std::tuple<Instant, int, JobId, Slot>> keys;
    keys.reserve(rows_.size());
    for (Slot slot = 0; slot < rows_.size(); ++slot) {
        Row& row = rows_[slot];
        row.is_in_waiting_order = row.entry != nullptr && !is_running_[slot];
        if (!row.is_in_waiting_order) continue;
        if (row.place > 0) {
            keys.emplace_back(row.start, row.place, row.id, slot);
        } else {
            keys.emplace_back(row.opens, kNoPlace, row.id, slot);
        }
    }
    std::ranges::sort(keys);

    waiting_order_.clear();
    for (const auto& key : keys) waiting_order_.push_back(std::get<3>(key));
}

void QueueIndex::take_places(std::span<const QueuePlace> places) {
    // The pending tasks of an array may have been split into several jobs, which share one place.
    std::multimap<JobId, Slot> split_off;
    for (Slot slot = 0; slot < rows_.size(); ++slot) {
        Row& row = rows_[slot];
        row.place = 0;
        if (row.backlog_id > 0 && row.backlog_id != row.id) split_off.emplace(row.backlog_id, slot);
    }

    for (const QueuePlace& place : places) {
        const auto give_to = [&](Row& row) {
            if (row.backlog_id != place.job) return;
            row.place = place.place;
            row.queue_length = place.queue_length;
            row.start = place.forecast ? place.forecast->start : Instant::max();
            row.likely_start = place.likely_start.value_or(Instant::max());
        };
        // The backlog negates the id of a job that has a request of its own.
        if (const auto own = slots_.find(std::abs(place.job))) give_to(rows_[*own]);
        const auto [first, last] = split_off.equal_range(place.job);
        for (auto other = first; other != last; ++other) give_to(rows_[other->second]);
    }
}

std::shared_ptr<QueueIndex::Selection> QueueIndex::select(const JobQuery& query, Reader reader) {
    // Only a search for words reads names.
    if (query.words.empty()) reader.reset();
    std::weak_ptr<Selection>& known = selections_[{encode(query), reader}];
    std::shared_ptr<Selection> selection = known.lock();
    if (!selection)
        selection = std::make_shared<Selection>(
            Selection{.matcher = QueryMatcher(query), .reader = reader});
    known = selection;
    return selection;
}

void QueueIndex::fill(Selection& selection) const {
    selection.is_filled = true;
    selection.revision = revision_;
    selection.members.assign(rows_.size(), false);
    selection.total = 0;
    selection.tasks = 0;

    // Reading a job is slow, since it is not in the CPU's cache. Most queries rule out most jobs by
    // their rows alone.
    const JobQuery& query = selection.matcher.query();
    std::set<std::size_t> owners;
    for (const std::string& user : query.users) owners.insert(hash_of(user));
    const bool needs_running =
        !query.node.empty() ||
        (!query.states.empty() && std::ranges::count(query.states, JobState::pending) == 0);
    const auto is_ruled_out = [&](Slot slot) {
        const Row& row = rows_[slot];
        if (query.job && query.job->id != row.id && query.job->id != row.submission) return true;
        return (needs_running && !is_running_[slot]) ||
               (!owners.empty() && !owners.contains(row.owner_hash));
    };

    for (Slot slot = 0; slot < rows_.size(); ++slot) {
        if (is_ruled_out(slot) || !is_picked(selection, rows_[slot])) continue;
        selection.members[slot] = true;
        ++selection.total;
        selection.tasks += rows_[slot].tasks;
    }
}

// The reference lasts until the next call.
const Job& QueueIndex::job_of(const Row& row) const {
    return row.job != nullptr ? *row.job : JobTable::unpack_into(spare_, row.id, row.is_held);
}

bool QueueIndex::is_picked(const Selection& selection, const Row& row) const {
    return row.entry != nullptr && picks(selection, job_of(row), row.entry->submission.outline());
}

std::optional<QueuePlace> QueueIndex::place_of(JobId id) const {
    const auto slot = slots_.find(id);
    if (!slot) return std::nullopt;
    const Row& row = rows_[*slot];
    if (row.place == 0 || row.revision > order_revision_) return std::nullopt;

    QueuePlace place{.job = row.backlog_id, .place = row.place, .queue_length = row.queue_length};
    if (row.start != Instant::max()) place.forecast = {.start = row.start};
    if (row.likely_start != Instant::max()) place.likely_start = row.likely_start;
    return place;
}

std::vector<QueueIndex::ListedRow> QueueIndex::page(const State& state, const Selection& selection,
                                                    int offset, int limit) {
    const std::int64_t end = std::min<std::int64_t>(std::int64_t{offset} + limit, selection.total);
    std::vector<ListedRow> listed;
    if (end <= offset) return listed;

    std::int64_t passed = 0;
    for (const bool is_running : {true, false}) {
        for (const Slot slot : is_running ? running_order_ : waiting_order_) {
            if (slot >= selection.members.size() || !selection.members[slot]) continue;
            if (is_running_[slot] != is_running) continue;
            if (passed >= offset)
                listed.push_back({shown_row(state, rows_[slot]), rows_[slot].revision});
            ++passed;
            if (passed == end) return listed;
        }
    }
    return listed;
}

QueueRow QueueIndex::shown_row(const State& state, Row& row) const {
    if (row.wait_revision < std::max(row.revision, order_revision_)) {
        const PackedSubmission::RepackGuard repack(row.entry->submission);
        row.wait = state.wait_of(job_of(row), *row.entry);
        row.wait_revision = revision_;
    }

    QueueRow shown{.job = row.id, .wait = row.wait};
    if (row.wait == Wait::start_time) shown.start = opening_time(job_of(row), *row.entry);
    if (!is_in_line(row.wait) || row.place == 0) return shown;
    shown.place = row.place;
    shown.queue_length = row.queue_length;
    if (row.start != Instant::max()) shown.start = row.start;
    if (row.likely_start != Instant::max()) shown.likely_start = row.likely_start;
    return shown;
}

}  // namespace berth::controller
