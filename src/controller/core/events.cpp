#include "controller/core/events.h"

#include <algorithm>

#include "base/format.h"
#include "controller/core/controller.h"
#include "model/redaction.h"
#include "model/wording.h"
#include "protocol/codec/codec.h"

namespace berth::controller {
namespace {

constexpr std::size_t kLatestEvents = 100;

// Tasks that take too long to list are recorded as their array.
JobRef short_ref(JobId submission, const IndexSet& tasks) {
    constexpr std::size_t kMostRanges = 100;
    return {submission, tasks.ranges.size() > kMostRanges ? IndexSet{} : tasks};
}

std::string time_limit_text(const JobSpec& spec) {
    return spec.time_limit ? format_duration(*spec.time_limit) : "none";
}

std::string start_time_text(const JobSpec& spec) {
    return spec.not_before ? format_utc_time(*spec.not_before) : "";
}

std::string requeue_text(const JobSpec& spec) {
    if (!spec.requeue) return {};
    return *spec.requeue ? "yes" : "no";
}

template <class Field>
bool differs(Field JobSpec::* field, const JobSpec& before, const JobSpec& after) {
    const auto alone = [&](const JobSpec& spec) {
        Submission holder;
        holder.spec.*field = spec.*field;
        return encode(holder);
    };
    return alone(before) != alone(after);
}

// Anyone may read the result, so a field that may be private is only named.
Strings differences(const JobSpec& before, const JobSpec& after) {
    Strings found;
    const auto compare = [&](std::string_view name, const std::string& was, const std::string& is) {
        if (was == is) return;
        found.push_back(formatted("{} from {} to {}", name, was.empty() ? "none" : was,
                                  is.empty() ? "none" : is));
    };
    compare("queue", before.queue, after.queue);
    compare("guest queue", before.guest_in, after.guest_in);
    compare("account", before.account, after.account);
    compare("QOS", before.qos, after.qos);
    compare("time limit", time_limit_text(before), time_limit_text(after));
    compare("start time", start_time_text(before), start_time_text(after));
    compare("nice", std::to_string(before.nice), std::to_string(after.nice));
    compare("requeue", requeue_text(before), requeue_text(after));
    compare("tasks at once", std::to_string(before.array_limit), std::to_string(after.array_limit));

    const std::size_t without_resources = found.size();
    compare("resources", describe(before.resources), describe(after.resources));
    if (found.size() == without_resources && differs(&JobSpec::resources, before, after))
        found.emplace_back("placement");

    if (before.name != after.name) found.emplace_back("name");
    if (before.comment != after.comment) found.emplace_back("comment");
    if (differs(&JobSpec::dependency, before, after)) found.emplace_back("dependency");
    if (differs(&JobSpec::streams, before, after)) found.emplace_back("files");
    if (differs(&JobSpec::mail, before, after)) found.emplace_back("mail");
    return found;
}

// A task of an array may be named by its own id, which no event has.
EventFilter by_submission(State& state, EventFilter filter) {
    if (!filter.job) return filter;
    const auto named = state.ledger().job(filter.job->id);
    if (named && named->job.id != named->job.submission) filter.job = named->job.ref();
    return filter;
}

// Drops the events of an array's other tasks, and the words that the caller may not read.
void narrow_events(const State& state, const Caller& caller, const EventFilter& filter,
                   std::vector<Event>& events) {
    const IndexSet wanted = filter.job.value_or(JobRef{}).tasks;
    std::erase_if(events, [&](const Event& event) {
        return !wanted.empty() && event.job && !event.job->tasks.empty() &&
               event.job->tasks.shared_with(wanted).empty();
    });

    const bool sees_all = is_operator(state, caller);
    for (Event& event : events) {
        if (!sees_all && event.owner_uid != caller.user.uid) event.private_text.clear();
    }
}

}  // namespace

Event event_about(const State& state, const Job& job, Event::Kind kind) {
    const User& owner = state.owner_of(job);
    return {.kind = kind,
            .job = short_ref(job.submission, job.tasks),
            .owner = owner.name,
            .owner_uid = owner.uid,
            .nodes = nodes_of(job.attempt.allocation)};
}

void record_submission(State& state, const Submission& submission) {
    const JobSpec& spec = submission.spec;
    Event event = event_about(state, state.job(submission.id), Event::Kind::submitted);
    event.by = submission.owner.name;
    event.text = formatted("to {}, for {}", spec.queue, describe(spec.resources));
    state.record(std::move(event));
}

void record_change(State& state, const Job& job, const std::string& by, const JobSpec& before,
                   const JobSpec& after) {
    Event event = event_about(state, job, Event::Kind::changed);
    event.by = by;
    event.text = join(differences(before, after), "; ");
    if (!event.text.empty()) state.record(std::move(event));
}

void record_ending(State& state, const Job& finished, const std::string& by) {
    Event event = event_about(state, finished, Event::Kind::ended);
    event.by = by;

    JobView view{.job = finished,
                 .submission = std::make_shared<const Submission>(
                     Submission{.spec = {.time_limit = state.spec_of(finished).time_limit}})};
    event.private_text = describe_ending(view);
    redact(view.job);
    event.text = describe_ending(view);
    if (event.private_text == event.text) event.private_text.clear();

    state.record(std::move(event));
    if (finished.state != JobState::completed && finished.state != JobState::cancelled)
        state.count_failure();
}

EventPage find_events(State& state, const Caller& caller, const EventsRequest& request) {
    const EventFilter filter = by_submission(state, request.filter);
    EventPage page = state.ledger().events(filter, request.after);
    narrow_events(state, caller, filter, page.events);
    return page;
}

LatestEvents::LatestEvents(State& state, Caller caller, const LatestEventsRequest& request)
    : caller_(std::move(caller)),
      filter_(by_submission(state, request.filter)),
      after_(request.after) {}

bool LatestEvents::go_on(State& state) {
    EventPage page = state.ledger().earlier_events(filter_, after_, before_);
    before_ = page.reached;
    narrow_events(state, caller_, filter_, page.events);
    std::ranges::move(page.events, std::back_inserter(found_));
    // One more than is wanted shows that there are earlier ones.
    return page.more && found_.size() <= kLatestEvents;
}

EventPage LatestEvents::take_page(State& state) {
    // Events may outlast their job or their node.
    if (found_.empty() && filter_.job && !state.knows(*filter_.job))
        fail(no_such_job(*filter_.job));
    if (found_.empty() && !filter_.node.empty()) require_node(state, filter_.node);

    EventPage page{.events = std::move(found_)};
    page.more = page.events.size() > kLatestEvents;
    page.events.resize(std::min(page.events.size(), kLatestEvents));
    std::ranges::reverse(page.events);
    page.reached = page.events.empty() ? after_ : page.events.back().serial;
    return page;
}

}  // namespace berth::controller
