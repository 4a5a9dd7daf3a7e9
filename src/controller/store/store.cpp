#include "controller/store/store.h"

#include <algorithm>

#include "base/format.h"
#include "controller/store/migrations.h"
#include "os/files.h"
#include "protocol/codec/codec.h"

namespace berth {
namespace {

using Row = Database::Row;

std::int64_t millis(Instant instant) { return instant.time_since_epoch().count(); }

std::string as_json(const std::set<JobId>& ids) {
    std::string list;
    for (const JobId id : ids) list += formatted("{}{}", list.empty() ? "" : ",", id);
    return "[" + list + "]";
}

// The row starts with the user, account, queue and model, and goes on with the six amounts.
Charge charge_in(const Row& row, Instant day) {
    const auto text = [&](int column) { return std::string(row.bytes(column)); };
    return {.day = day,
            .user = text(0),
            .account = text(1),
            .queue = text(2),
            .model = text(3),
            .jobs = row.number(4),
            .cpu_hours = row.real(5),
            .gpu_hours = row.real(6),
            .gigabyte_hours = row.real(7),
            .billed = row.real(8),
            .idle_gpu_hours = row.real(9)};
}

}  // namespace

void Store::write(std::string_view sql, const std::vector<Database::Value>& parameters) {
    ++write_count_;
    if (damage_) fail(*damage_);
    if (failure_) fail(*failure_);
    try {
        if (!database_.in_transaction()) database_.run("BEGIN");
        database_.run(sql, parameters);
    } catch (const Failure& failure) {
        failure_ = failure.error();
        throw;
    }
}

void Store::roll_back() {
    if (damage_) fail(*damage_);
    failure_.reset();
    tokens_by_digest_.reset();
    if (database_.in_transaction()) database_.run("ROLLBACK");
}

std::int64_t Store::intern(std::string_view bytes) {
    // The hash only narrows the search; the bytes themselves are compared.
    const auto hash = static_cast<std::int64_t>(stable_hash(bytes));
    if (const auto id =
            database_.number("SELECT id FROM blobs WHERE hash = ? AND bytes = ?", {hash, bytes}))
        return *id;
    write("INSERT INTO blobs (hash, bytes) VALUES (?, ?)", {hash, bytes});
    return database_.number("SELECT last_insert_rowid()").value_or(0);
}

void Store::add(const Submission& submission, const Payload& payload, std::string_view key) {
    const std::int64_t script = intern(payload.script);
    const std::int64_t environment =
        intern(encode(Payload{.environment = payload.environment, .notify = payload.notify}));
    write("INSERT INTO submissions VALUES (?, ?, ?, ?, ?, ?, ?)",
          {submission.id, std::int64_t{submission.owner.uid}, key.empty() ? Database::Value{} : key,
           submission.spec.name, script, environment, encode(submission)});
}

void Store::amend(const Submission& submission) {
    write("UPDATE submissions SET name = ?, record = ? WHERE id = ?",
          {submission.spec.name, encode(submission), submission.id});
}

std::int64_t Store::generation_of(JobId submission) {
    return database_
        .number("SELECT ifnull(max(generation) + 1, 0) FROM earlier_requests WHERE submission = ?",
                {submission})
        .value_or(0);
}

void Store::keep_for_finished_tasks(const Submission& request) {
    write("INSERT INTO earlier_requests VALUES (?, ?, ?)",
          {request.id, generation_of(request.id), encode(request)});
}

void Store::add_earlier_request(Job& job, std::int64_t generation, EarlierRequests& known) {
    if (!job.finished() || job.tasks.empty() || job.attempt.own_submission || job.own_request)
        return;
    const auto [request, is_new] = known.try_emplace({job.submission, generation});
    std::shared_ptr<const Submission>& found = request->second;
    if (is_new) {
        database_.run("SELECT record FROM earlier_requests WHERE submission = ? AND generation = ?",
                      {job.submission, generation}, [&](const Row& row) {
                          found = std::make_shared<Submission>(decode<Submission>(row.bytes(0)));
                      });
    }
    job.attempt.own_submission = found;
}

void Store::put(const Job& job) {
    Database::Value finished;
    if (job.finished() && job.outcome) finished = millis(job.outcome->at);
    Database::Value task;
    if (const auto index = single_task_of(job)) task = *index;
    const std::int64_t generation =
        job.finished() && !job.tasks.empty() ? generation_of(job.submission) : 0;
    write(
        "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET "
        "finished = ?3, record = ?4, task = ?5, generation = ?6",
        {job.id, job.submission, finished, encode(job), task, generation});
}

void Store::put(const Node& node) {
    write("INSERT OR REPLACE INTO nodes VALUES (?, ?)", {node.name, encode(node)});
}

void Store::put(const Commitments& commitments) {
    write("INSERT OR REPLACE INTO commitments VALUES (1, ?)", {encode(commitments)});
}

void Store::put(const DecayedUsage& decayed) {
    write("INSERT OR REPLACE INTO standings VALUES (?, ?, ?, ?)",
          {decayed.user, decayed.account, decayed.usage, millis(decayed.at)});
}

void Store::add(const Charge& charge) {
    write(
        "INSERT INTO charges VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT DO "
        "UPDATE SET jobs = jobs + ?6, cpu_hours = cpu_hours + ?7, gpu_hours = gpu_hours + ?8, "
        "gigabyte_hours = gigabyte_hours + ?9, billed = billed + ?10, idle_gpu_hours = "
        "idle_gpu_hours + ?11",
        {millis(charge.day), charge.user, charge.account, charge.queue, charge.model, charge.jobs,
         charge.cpu_hours, charge.gpu_hours, charge.gigabyte_hours, charge.billed,
         charge.idle_gpu_hours});
}

void Store::put(const std::vector<Token>& tokens) {
    tokens_by_digest_.reset();
    write("DELETE FROM tokens", {});
    for (const Token& token : tokens) write("INSERT INTO tokens VALUES (?)", {encode(token)});
}

void Store::put(JobId job, const History& history) {
    write("INSERT OR REPLACE INTO histories VALUES (?, ?)", {job, encode(history)});
}

void Store::put(JobId job, int attempt, const StepRecord& step) {
    write("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?)",
          {job, std::int64_t{attempt}, std::int64_t{step.number}, encode(step)});
}

std::vector<StepRecord> Store::steps(JobId job, int attempt, int first, int most) {
    std::vector<StepRecord> found;
    database_.run(
        "SELECT record FROM steps WHERE job = ? AND attempt = ? AND number >= ? ORDER BY number "
        "LIMIT ?",
        {job, std::int64_t{attempt}, std::int64_t{first}, std::int64_t{most}},
        [&](const Row& row) { found.push_back(decode<StepRecord>(row.bytes(0))); });
    return found;
}

std::vector<Token> Store::tokens() {
    std::vector<Token> found;
    database_.run("SELECT record FROM tokens", {},
                  [&](const Row& row) { found.push_back(decode<Token>(row.bytes(0))); });
    return found;
}

std::optional<Token> Store::token(std::string_view digest) {
    if (!tokens_by_digest_) {
        std::map<std::string, Token, std::less<>> all;
        for (const Token& one : tokens()) all.emplace(one.digest, one);
        tokens_by_digest_ = std::move(all);
    }
    const auto found = tokens_by_digest_->find(digest);
    if (found == tokens_by_digest_->end()) return std::nullopt;
    return found->second;
}

History Store::history(JobId job) {
    History found;
    database_.run("SELECT record FROM histories WHERE job = ?", {job},
                  [&](const Row& row) { found = decode<History>(row.bytes(0)); });
    return found;
}

Commitments Store::commitments() {
    Commitments found;
    database_.run("SELECT record FROM commitments", {},
                  [&](const Row& row) { found = decode<Commitments>(row.bytes(0)); });
    return found;
}

std::vector<DecayedUsage> Store::decayed_usage() {
    std::vector<DecayedUsage> found;
    database_.run("SELECT user, account, usage, at FROM standings", {}, [&](const Row& row) {
        found.push_back({.user = std::string(row.bytes(0)),
                         .account = std::string(row.bytes(1)),
                         .usage = row.real(2),
                         .at = Instant{Millis{row.number(3)}}});
    });
    return found;
}

std::vector<Charge> Store::charges(Instant since, Instant until) {
    std::vector<Charge> found;
    database_.run(
        "SELECT user, account, queue, model, sum(jobs), sum(cpu_hours), sum(gpu_hours), "
        "sum(gigabyte_hours), sum(billed), sum(idle_gpu_hours) FROM charges WHERE day >= ? AND day "
        "< ? GROUP BY 1, 2, "
        "3, 4",
        {millis(since), millis(until)},
        [&](const Row& row) { found.push_back(charge_in(row, since)); });
    return found;
}

Instant Store::each_charge(Instant since, Instant until, int enough,
                           const std::function<void(const Charge&)>& visit) {
    const auto last_day =
        database_.number("SELECT day FROM charges WHERE day >= ? ORDER BY day LIMIT 1 OFFSET ?",
                         {millis(since), std::int64_t{enough}});
    if (last_day) until = std::min(until, Instant{Millis{*last_day}} + std::chrono::days{1});

    database_.run(
        "SELECT user, account, queue, model, jobs, cpu_hours, gpu_hours, gigabyte_hours, billed, "
        "idle_gpu_hours, day FROM charges WHERE day >= ? AND day < ? ORDER BY day",
        {millis(since), millis(until)},
        [&](const Row& row) { visit(charge_in(row, Instant{Millis{row.number(10)}})); });
    return until;
}

JobId Store::forget_finished(Instant before, JobId after, const std::set<JobId>& needed) {
    std::vector<JobId> old;
    if (after == 0 &&
        !database_.number("SELECT 1 FROM jobs WHERE finished < ? LIMIT 1", {millis(before)}))
        return 0;

    JobId reached = 0;
    database_.run(
        "SELECT submission, count(finished) = count(*) AND max(finished) < ?, max(id IN (SELECT "
        "value FROM json_each(CAST(? AS TEXT)))) "
        "FROM jobs WHERE submission > ? GROUP BY submission LIMIT 500",
        {millis(before), as_json(needed), after}, [&](const Row& row) {
            reached = row.number(0);
            if (row.number(1) != 0 && row.number(2) == 0) old.push_back(reached);
        });

    for (const JobId id : old) {
        write("DELETE FROM histories WHERE job IN (SELECT id FROM jobs WHERE submission = ?)",
              {id});
        write("DELETE FROM steps WHERE job IN (SELECT id FROM jobs WHERE submission = ?)", {id});
        write("DELETE FROM jobs WHERE submission = ?", {id});
        write("DELETE FROM earlier_requests WHERE submission = ?", {id});
        write("DELETE FROM submissions WHERE id = ?", {id});
        has_orphans_ = true;
    }

    if (reached == 0 && has_orphans_) {
        has_orphans_ = false;
        write(
            "DELETE FROM blobs WHERE id NOT IN (SELECT script FROM submissions UNION SELECT "
            "environment FROM submissions)",
            {});
    }
    return reached;
}

void Store::forget_job(JobId id) { write("DELETE FROM jobs WHERE id = ?", {id}); }

void Store::forget_node(const std::string& name) {
    write("DELETE FROM nodes WHERE name = ?", {name});
}

void Store::skip_ids(JobId count) {
    const JobId last = last_id();
    write("DELETE FROM sqlite_sequence WHERE name = 'jobs'", {});
    write("INSERT INTO sqlite_sequence VALUES ('jobs', ?)", {last + count});
}

std::shared_ptr<DatabaseCopy> Store::begin_snapshot(const std::string& path) {
    remove_tree(path);
    return database_.begin_copy(path);
}

void Store::snapshot(const std::string& path) {
    remove_tree(path);
    database_.run("VACUUM INTO CAST(? AS TEXT)", {path});
}

JobId Store::last_id() {
    return database_.number("SELECT seq FROM sqlite_sequence WHERE name = 'jobs'").value_or(0);
}

std::vector<Node> Store::nodes() {
    std::vector<Node> found;
    database_.run("SELECT record FROM nodes", {},
                  [&](const Row& row) { found.push_back(decode<Node>(row.bytes(0))); });
    return found;
}

Payload Store::payload(JobId submission) {
    Payload found;
    database_.run(
        "SELECT s.bytes, e.bytes FROM submissions JOIN blobs s ON s.id = script"
        " JOIN blobs e ON e.id = environment WHERE submissions.id = ?",
        {submission}, [&](const Row& row) {
            found = decode<Payload>(row.bytes(1));
            found.script = row.bytes(0);
        });
    return found;
}

std::optional<JobId> Store::submitted_with(uid_t owner, std::string_view key) {
    return database_.number("SELECT id FROM submissions WHERE owner = ? AND key = ?",
                            {std::int64_t{owner}, key});
}

std::optional<std::string> Store::owner_name(uid_t uid) {
    std::optional<std::string> name;
    database_.run(
        "SELECT record FROM submissions WHERE id = (SELECT max(id) FROM submissions WHERE owner = "
        "?)",
        {std::int64_t{uid}},
        [&](const Row& row) { name = decode<Submission>(row.bytes(0)).owner.name; });
    return name;
}

std::vector<JobId> Store::named(uid_t owner, std::string_view name, Instant since) {
    const bool is_prefix = name.ends_with('*');
    const std::string least(name.substr(0, name.size() - (is_prefix ? 1 : 0)));
    std::vector<JobId> found;
    database_.run(
        "SELECT id FROM submissions s WHERE owner = ? AND name BETWEEN ? AND ? AND EXISTS"
        " (SELECT 1 FROM jobs WHERE submission = s.id AND ifnull(finished >= ?, 1)) ORDER BY id",
        {std::int64_t{owner}, least, is_prefix ? least + "\xFF" : least, millis(since)},
        [&](const Row& row) { found.push_back(row.number(0)); });
    return found;
}

void Store::each_view(std::string_view condition, const std::vector<Database::Value>& parameters,
                      const std::function<void(JobView)>& visit) {
    std::map<JobId, std::shared_ptr<const Submission>> arrays;
    EarlierRequests earlier;
    const auto read = [&](const Row& row) {
        JobView view{decode<Job>(row.bytes(0))};
        add_earlier_request(view.job, row.number(2), earlier);
        auto& shared = view.job.tasks.empty() ? view.submission : arrays[view.job.submission];
        if (!shared) shared = std::make_shared<Submission>(decode<Submission>(row.bytes(1)));
        view.submission = shared;
        visit(std::move(view));
    };
    database_.run(formatted("SELECT j.record, s.record, generation FROM jobs j JOIN submissions s "
                            "ON s.id = submission WHERE {}",
                            condition),
                  parameters, read);
}

std::vector<JobView> Store::views(std::string_view condition,
                                  const std::vector<Database::Value>& parameters) {
    std::vector<JobView> found;
    each_view(condition, parameters, [&](JobView view) { found.push_back(std::move(view)); });
    std::ranges::sort(found, {}, [](const JobView& view) { return view.job.id; });
    return found;
}

void Store::each_unfinished(const std::function<void(const JobView&)>& visit) {
    each_view("finished IS NULL ORDER BY j.id", {}, visit);
}

std::optional<JobView> Store::job(JobId id) {
    std::optional<JobView> found;
    each_view("j.id = ?", {id}, [&](JobView view) { found = std::move(view); });
    return found;
}

TaskBatch Store::single_tasks(JobId submission, IndexRange tasks, Instant since, int most) {
    TaskBatch batch;
    EarlierRequests earlier;
    int read = 0;
    database_.run(
        "SELECT task, ifnull(finished >= ?5, 1), record, generation FROM jobs WHERE submission = "
        "?1 "
        "AND task BETWEEN ?2 AND ?3 AND (task - ?2) % ?4 = 0 ORDER BY task LIMIT ?6",
        {submission, std::int64_t{tasks.first}, std::int64_t{tasks.last}, std::int64_t{tasks.step},
         millis(since), std::int64_t{most}},
        [&](const Row& row) {
            ++read;
            if (read == most) batch.last_read = static_cast<int>(row.number(0));
            if (row.number(1) == 0) return;
            batch.jobs.push_back({.job = decode<Job>(row.bytes(2))});
            add_earlier_request(batch.jobs.back().job, row.number(3), earlier);
        });
    if (batch.jobs.empty()) return batch;

    database_.run("SELECT record FROM submissions WHERE id = ?", {submission}, [&](const Row& row) {
        const auto shared = std::make_shared<const Submission>(decode<Submission>(row.bytes(0)));
        for (JobView& view : batch.jobs) view.submission = shared;
    });
    return batch;
}

std::vector<JobView> Store::undivided_jobs(JobId submission) {
    return views("submission = ? AND task IS NULL", {submission});
}

std::vector<JobView> Store::family(JobId id) { return views("j.id = ?1 OR submission = ?1", {id}); }

}  // namespace berth
