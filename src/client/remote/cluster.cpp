#include "client/remote/cluster.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "client/remote/exit_records.h"
#include "client/remote/sending.h"
#include "dialects/slurm/slurm.h"
#include "os/clock.h"
#include "os/system.h"

namespace berth::remote {
namespace {

constexpr std::size_t kMostHolders = 5;

bool overlaps(const Job& one, const Job& other) {
    return one.submission == other.submission && (one.tasks.empty() || other.tasks.empty() ||
                                                  !one.tasks.shared_with(other.tasks).empty());
}

// Adds the finished jobs of `more` that `views` does not cover.
void add_new(const std::vector<JobView>& more, std::vector<JobView>& views) {
    std::map<JobId, std::vector<Job>> known;
    for (const JobView& view : views) known[view.job.submission].push_back(view.job);
    for (const JobView& view : more) {
        if (view.job.finished() &&
            std::ranges::none_of(known[view.job.submission],
                                 [&](const Job& job) { return overlaps(job, view.job); }))
            views.push_back(view);
    }
}

Logs logs_of(const JobView& view) {
    return {{slurm::expand_file_pattern(view.spec().streams.output, view)},
            {slurm::expand_file_pattern(view.spec().streams.error, view)}};
}

// A job that was submitted from here, and of which the scheduler no longer knows anything.
JobView forgotten(const Submission& receipt, const IndexSet& tasks, Dialect engine) {
    return {.job = {.id = task_id(receipt.id, tasks),
                    .submission = receipt.id,
                    .tasks = tasks,
                    .state = JobState::ended,
                    .outcome = Outcome{.cause = Cause::unaccounted,
                                       .detail = formatted("{} has kept no record of how",
                                                           title_of(engine)),
                                       .at = now()}},
            .submission = std::make_shared<Submission>(receipt)};
}

}  // namespace

ForeignCluster::ForeignCluster(SiteView site, bool may_prompt)
    : site_(std::move(site)),
      shell_(site_.route, site_.site.engine.timeout, may_prompt),
      driver_(driver_for(site_.site.engine.kind, shell_)),
      receipts_(site_) {}

std::string ForeignCluster::site_option() const {
    return " --site " + shell_quoted(site_.route.name);
}

Receipt ForeignCluster::submit(const JobSpec& spec, const Payload& payload,
                               const Findings& findings) {
    const auto [id, warning] = send_once(shell_, *driver_, spec, payload);
    submitted_ = id;
    sending_warning_ = warning;
    receipts_.keep({.id = id,
                    .owner = {.name = shell_.remote_user().name},
                    .submitted = now(),
                    .spec = spec,
                    .findings = findings});
    return {id, spec.queue, site_.site.name, findings};
}

// Fills in what the scheduler does not list, from the receipt that was kept at submission.
JobView ForeignCluster::with_receipt(JobView view) {
    Submission whole = *view.submission;
    const bool is_own = whole.owner.name == shell_.remote_user().name;
    whole.owner.uid = is_own ? geteuid() : static_cast<uid_t>(-1);
    view.restricted = !is_own;

    const auto receipt = is_own ? receipts_.find(whole.id) : std::nullopt;
    // A scheduler uses its ids again in time.
    if (receipt && std::chrono::abs(receipt->submitted - whole.submitted) <
                       std::chrono::days{view.job.restarts > 0 ? 30 : 1}) {
        const JobSpec& sent = receipt->spec;
        // Only PBS knows whether a path is a folder.
        if (sent.dialect != Dialect::pbs || site_.site.engine.kind != Dialect::pbs ||
            whole.spec.streams.output.empty())
            whole.spec.streams = sent.streams;
        whole.spec.dialect = sent.dialect;
        whole.spec.comment = sent.comment;
        whole.spec.repeats = sent.repeats;
        whole.spec.health_check = sent.health_check;
        whole.spec.snapshot = sent.snapshot;
        whole.spec.program.command = sent.program.command;
        whole.findings = receipt->findings;
    }
    view.submission = std::make_shared<Submission>(std::move(whole));

    // A forgotten task's own id is not known.
    const bool can_be_found =
        view.job.tasks.empty() || !contains(lower(view.spec().streams.output), "%j");
    if (view.job.attempt.started || (view.job.state == JobState::ended && can_be_found))
        view.job.attempt.logs = logs_of(view);
    return view;
}

// Adds what the scheduler no longer lists: from earlier looks, then from its accounts, then from
// the job's own records, and last from the receipt.
void ForeignCluster::add_finished(JobId id, std::vector<JobView>& views) {
    const auto receipt = receipts_.find(id);
    const bool is_first_look = !finished_.contains(id);
    add_new(finished_[id], views);

    const auto missing_tasks = [&] {
        IndexSet tasks = receipt ? receipt->spec.array : IndexSet{};
        for (const JobView& view : views)
            tasks = view.job.tasks.empty() ? IndexSet{} : tasks.without(view.job.tasks);
        return tasks;
    };
    if (views.empty() || !missing_tasks().empty() ||
        (is_first_look && !receipt && !views[0].job.tasks.empty()))
        add_new(driver_->history({{id}}, {}), views);
    if (receipt) {
        add_recorded(*receipt, views);
        for (const int index : missing_tasks().list())
            views.push_back(forgotten(*receipt, IndexSet::of({index}), site_.site.engine.kind));
        if (views.empty()) views.push_back(forgotten(*receipt, {}, site_.site.engine.kind));
    }

    finished_[id].clear();
    std::ranges::copy_if(views, std::back_inserter(finished_[id]),
                         [](const JobView& view) { return view.job.finished(); });
}

// A record stands for a task that the scheduler does not list, or lists without its outcome.
void ForeignCluster::add_recorded(const Submission& receipt, std::vector<JobView>& views) {
    const std::string folder = variable(receipt.spec.labels, kExitRecordsLabel);
    if (folder.empty()) return;

    std::vector<JobView> unexplained;
    IndexSet unlisted = receipt.spec.array;
    for (const JobView& view : views) {
        if (view.job.state == JobState::ended) unexplained.push_back(view);
        unlisted = unlisted.without(view.job.tasks);
    }
    if (!views.empty() && unexplained.empty() && unlisted.empty()) return;

    std::erase_if(views, [](const JobView& view) { return view.job.state == JobState::ended; });
    add_new(recorded_jobs(shell_.run(listing_of_records(folder)).out, receipt), views);
    add_new(unexplained, views);
}

std::vector<JobView> ForeignCluster::named_jobs(const std::vector<JobRef>& refs) {
    std::map<JobId, std::vector<JobView>> families;
    JobQuery query;
    for (const JobRef& ref : refs) {
        if (families.contains(ref.id)) continue;
        families[ref.id] = {};
        query.ids.push_back(ref.id);
    }
    for (JobView& view : driver_->jobs(query)) {
        const JobId id = families.contains(view.job.submission) ? view.job.submission : view.job.id;
        if (families.contains(id)) families[id].push_back(std::move(view));
    }

    std::vector<JobView> found;
    for (auto& [id, views] : families) {
        add_finished(id, views);
        for (JobView& view : views) {
            const auto ref = std::ranges::find_if(
                refs, [&](const JobRef& one) { return view.job.matches(one); });
            if (ref == refs.end()) continue;
            if (refs.size() == 1 && !ref->tasks.empty())
                view.job.tasks = view.job.tasks.shared_with(ref->tasks);
            found.push_back(std::move(view));
        }
    }
    return found;
}

// Whoever is told of a failure must also learn of the job that this process has left in the queue.
JobPage ForeignCluster::list(const JobFilter& filter) {
    try {
        return listed_jobs(filter);
    } catch (const Failure& failure) {
        if (!submitted_) throw;
        Error error = failure.error();
        error.message += formatted("; job {} was queued, and has not been cancelled", *submitted_);
        error.fix += formatted("{}see: berth show {}{}", error.fix.empty() ? "" : "; then ",
                               *submitted_, site_option());
        fail(std::move(error));
    }
}

JobPage ForeignCluster::listed_jobs(const JobFilter& filter) {
    const JobQuery query{.user = filter.users.empty() ? "" : filter.users[0],
                         .finished = filter.finished_since.has_value()};
    std::vector<JobView> views =
        filter.jobs.empty() ? driver_->jobs(query) : named_jobs(filter.jobs);
    if (filter.jobs.empty() && filter.finished_since)
        add_new(driver_->history(query, *filter.finished_since), views);

    JobPage page{.cluster = site_.site.name};
    for (JobView& view : views) {
        const auto& outcome = view.job.outcome;
        const bool is_past = filter.jobs.empty() && outcome &&
                             (!filter.finished_since || outcome->at < *filter.finished_since);
        if (!is_past &&
            (filter.states.empty() || std::ranges::count(filter.states, view.job.state) > 0))
            page.jobs.push_back(with_receipt(std::move(view)));
    }

    std::ranges::sort(page.jobs, {}, [](const JobView& view) {
        return std::pair(view.job.submission, view.job.tasks.empty() ? 0 : view.job.tasks.first());
    });
    return page;
}

// Some schedulers say nothing of a job that they do not have, so each is looked at first.
std::optional<Error> ForeignCluster::act_on(Verb verb, const JobRef& job,
                                            const std::vector<JobView>& views) {
    std::vector<Job> parts;
    for (const JobView& view : views) {
        if (view.job.matches(job)) parts.push_back(view.job);
    }
    if (parts.empty()) return no_such_job(job);
    if (verb != Verb::requeue && std::ranges::all_of(parts, &Job::finished))
        return error_about(job, Code::job_finished, "has finished");
    if (verb == Verb::hold && std::ranges::any_of(parts, &Job::on_node))
        return error_about(job, Code::wrong_state, "has started",
                           "name only tasks that are pending");

    const Strings words = driver_->action(verb, job, !parts[0].tasks.empty());
    const CommandResult result = shell_.run(shell_command(words));
    ++actions_;
    if (verb == Verb::requeue && contains(result.err, "Invalid job id")) {
        return error_about(
            job, Code::job_finished, "ended too long ago for Slurm to requeue it",
            formatted("submit it anew with: berth rerun {}{}", job.text(), site_option()));
    }
    return result.code == 0 && !contains(result.err, "error")
               ? std::nullopt
               : std::optional(error_from(words[0], result, shell_));
}

ActReply ForeignCluster::act(const ActRequest& request) {
    const bool is_slurm_requeue =
        request.verb == Verb::requeue && site_.site.engine.kind == Dialect::slurm;
    if (request.verb > Verb::release && !is_slurm_requeue) {
        fail(Code::unsupported,
             formatted("berth cannot do that on a site that {} runs",
                       title_of(site_.site.engine.kind)),
             "use that scheduler's own commands");
    }

    if (request.everyones || !request.filter.users.empty()) {
        fail(Code::unsupported,
             formatted("berth acts only on your own jobs on a site that {} runs",
                       title_of(site_.site.engine.kind)),
             "leave out --user, or use that scheduler's own commands");
    }

    std::vector<JobRef> refs = request.filter.jobs;
    const auto views = list({.jobs = refs, .users = {shell_.remote_user().name}}).jobs;
    for (const JobView& view : request.filter.jobs.empty() ? views : std::vector<JobView>{}) {
        const bool applies =
            request.verb == Verb::cancel || (view.job.state == JobState::pending &&
                                             view.job.held == (request.verb == Verb::release));
        if (applies && (refs.empty() || refs.back().id != view.job.submission))
            refs.push_back({view.job.submission});
    }

    ActReply reply{.cluster = site_.site.name};
    for (const JobRef& ref : refs) reply.results.push_back({ref, act_on(request.verb, ref, views)});
    return reply;
}

ClusterView ForeignCluster::describe() {
    ClusterView view = driver_->cluster();
    view.name = site_.site.name;
    view.lsf = site_.site.lsf;
    view.clock = now();
    return view;
}

Explanation ForeignCluster::explain(const JobRef& job) {
    const auto tasks = list({.jobs = {job}}).jobs;
    if (tasks.empty()) fail(no_such_job(job));
    Explanation explanation{*std::ranges::max_element(tasks, {}, [](const JobView& task) {
        return std::tuple(task.job.state == JobState::pending, task.job.on_node(),
                          task.job.state != JobState::completed);
    })};
    const JobView& view = explanation.view;
    if (view.wait != Wait::resources && view.wait != Wait::priority) return explanation;

    auto& holders = explanation.holders;
    for (const JobView& other : driver_->jobs({})) {
        if (!other.job.attempt.started || !is_among(other.spec().queue, items(view.spec().queue)) ||
            (view.gpus() > 0 && other.gpus() == 0))
            continue;
        const auto& limit = other.spec().time_limit;
        holders.push_back(
            {.job = other.job.ref(),
             .user = other.submission->owner.name,
             .nodes = nodes_of(other.job.attempt.allocation),
             .gpus = other.gpus(),
             .cpus = other.cpus(),
             .until = limit ? std::optional(*other.job.attempt.started + *limit) : std::nullopt});
    }

    std::ranges::sort(holders, {},
                      [](const Holder& holder) { return holder.until.value_or(Instant::max()); });
    explanation.more_holders =
        static_cast<int>(holders.size() - std::min(holders.size(), kMostHolders));
    holders.resize(std::min(holders.size(), kMostHolders));
    return explanation;
}

std::unique_ptr<JobFeed> ForeignCluster::watch(const WatchRequest& request) {
    return polling_feed(*this, request.job);
}

// One request serves all the files. A file that has become shorter is read from its start.
std::vector<LogPiece> ForeignCluster::read(const std::vector<LogFile>& files) {
    const std::string mark = random_token();
    std::string code = formatted(R"(piece() {{
  size=0; [ -f "$1" ] && size=$(stat -Lc %s -- "$1")
  from=$(($2 < 0 ? size + $2 : $2)); from=$((from < 0 || from > size ? 0 : from))
  echo "$from $size"; [ "$from" = "$size" ] || tail -c +$((from + 1)) -- "$1" | head -c 1048576
  printf {}
}}
)",
                                 mark);
    for (const LogFile& file : files)
        code += formatted("piece {} {}\n", shell_quoted(file.path), file.offset);

    const std::string answer = shell_.run(code).out;
    std::vector<LogPiece> pieces;
    for (std::size_t at = 0;;) {
        const std::size_t end = answer.find(mark, at);
        if (end == std::string::npos) break;

        const auto [numbers, bytes, found] =
            cut(std::string_view(answer).substr(at, end - at), '\n');
        pieces.push_back({.offset = to_number(cut(numbers, ' ').before).value_or(0),
                          .bytes = std::string(bytes),
                          .size = to_number(cut(numbers, ' ').after).value_or(0)});
        at = end + mark.size();
    }
    pieces.resize(files.size());
    return pieces;
}

}  // namespace berth::remote
