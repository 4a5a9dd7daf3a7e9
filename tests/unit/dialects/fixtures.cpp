#include "dialects/fixtures.h"

#include "base/format.h"
#include "base/signal_names.h"

namespace berth::dialect_tests {
namespace {

constexpr Instant kSubmissionTime{std::chrono::sys_days{std::chrono::year{2027} / 1 / 30} +
                                  std::chrono::hours{12}};

std::string yes_or_no(bool flag) { return flag ? "yes" : "no"; }

std::string signal_names(const std::vector<int>& signals) {
    Strings names;
    for (const int signal : signals) names.push_back(signal_name(signal));
    return join(names, ",");
}

// "succeeded:12", with whatever else the condition has after it.
std::string condition_fact(const Condition& condition) {
    constexpr std::array kMilestones{"started", "succeeded", "failed", "ended",    "singleton",
                                     "running", "pending",   "held",   "appointed"};
    std::string text = kMilestones.at(static_cast<std::size_t>(condition.milestone));
    if (condition.job.id != 0) text += ":" + condition.job.text();
    if (!condition.name.empty()) text += ":" + condition.name;
    if (condition.pairwise) text += " pairwise";
    if (condition.at_least) text += formatted(" at least {}", *condition.at_least);
    if (condition.least_code > 0 || condition.most_code < 255)
        text += formatted(" with {}..{}", condition.least_code, condition.most_code);
    if (condition.delay > Seconds{0}) text += formatted(" +{}s", condition.delay.count());
    return text;
}

// Brackets and junctions around a single operand are left out, since they change nothing.
std::string dependency_fact(const Dependency& dependency) {
    if (dependency.junction == Junction::leaf) return condition_fact(dependency.leaf);

    Strings operands;
    for (const Dependency& operand : dependency.operands)
        operands.push_back(dependency_fact(operand));
    if (dependency.junction == Junction::negation) return "not " + join(operands, "");
    if (operands.size() < 2) return join(operands, "");
    return "(" + join(operands, dependency.junction == Junction::any ? " or " : " and ") + ")";
}

void add_mail_facts(const MailSettings& mail, Environment& facts) {
    Strings events;
    if (mail.on_begin) events.emplace_back("begin");
    if (mail.on_end) events.emplace_back("end");
    if (mail.on_failure) events.emplace_back("failure");
    if (mail.on_requeue) events.emplace_back("requeue");
    facts["mail"] = join(events, ",");
    facts["mail_to"] = join(mail.addresses, ",");
    facts["mail_each_task"] = yes_or_no(mail.each_task);
}

void add_stream_facts(const Streams& streams, Environment& facts) {
    facts["input"] = streams.input;
    facts["output"] = streams.output;
    facts["error"] = streams.error;
    facts["joined"] = yes_or_no(streams.joined);
    facts["append"] = yes_or_no(streams.append_output);
}

void add_resource_facts(const Resources& resources, Environment& facts) {
    constexpr std::array kSpreads{"free", "pack", "scatter"};
    facts["nodes"] = resources.hosts() ? std::to_string(resources.hosts().value_or(0)) : "any";
    facts["chunks"] = std::to_string(resources.pieces());
    facts["spread"] = kSpreads.at(static_cast<std::size_t>(resources.spread));
    facts["tasks"] = std::to_string(resources.tasks());
    facts["cpus"] = std::to_string(resources.cpus());
    facts["gpus"] = std::to_string(resources.gpus());
    facts["gpu_model"] = resources.gpu_model();
    facts["memory"] = resources.all_memory ? "all" : std::to_string(resources.memory());
    facts["exclusive"] = yes_or_no(resources.exclusive);
    facts["features"] = features_text(resources.features);
    facts["excluded"] = join(resources.excluded_hosts, ",");
    facts["candidates"] = join(resources.candidate_hosts, ",");

    Strings required;
    for (const Chunk& chunk : resources.chunks) {
        if (!chunk.host.empty()) required.push_back(chunk.host);
    }
    facts["required"] = join(required, ",");
}

void add_stopping_facts(const Stopping& stopping, Environment& facts) {
    constexpr std::array kTargets{"everything", "script", "steps"};
    facts["on_cancel"] = signal_names(stopping.on_cancel);
    facts["on_time_limit"] = signal_names(stopping.on_time_limit);
    facts["grace"] = std::to_string(stopping.grace.count());
    if (const auto& warning = stopping.warning) {
        facts["warning_signal"] = signal_name(warning->signal);
        facts["warning"] = formatted("{} to {} {}s before", signal_name(warning->signal),
                                     kTargets.at(static_cast<std::size_t>(warning->target)),
                                     warning->before_limit.count());
    }
}

void add_limit_facts(const Limits& limits, Environment& facts) {
    const ProcessLimits& each = limits.each_process;
    facts["cpu_time"] = std::to_string(limits.cpu_time.count());
    facts["virtual_memory"] = std::to_string(limits.virtual_memory);
    facts["processes"] = std::to_string(limits.processes);
    facts["threads"] = std::to_string(limits.threads);
    for (const auto& [name, limit] : {std::pair("ulimit_t", each.cpu_seconds),
                                      {"ulimit_v", each.address_space_bytes},
                                      {"ulimit_d", each.data_bytes},
                                      {"ulimit_s", each.stack_bytes},
                                      {"ulimit_f", each.file_bytes},
                                      {"ulimit_c", each.core_bytes}}) {
        if (limit) facts[name] = std::to_string(*limit);
    }
}

// A transfer is "JOB_PATH < HOST:STORAGE_PATH", or has > or >> if it goes to the storage.
void add_staging_facts(const Staging& staging, Environment& facts) {
    constexpr std::array kArrows{"<", ">", ">>"};
    Strings transfers;
    for (const FileTransfer& one : staging.transfers) {
        transfers.push_back(formatted("{} {} {}:{}", one.job_path,
                                      kArrows.at(static_cast<std::size_t>(one.direction)),
                                      one.storage_host, one.storage_path));
    }
    facts["transfers"] = join(transfers, ", ");
    facts["sandbox"] = yes_or_no(staging.uses_sandbox);
    facts["output_folder"] = staging.output_folder;
    facts["pre_command"] = staging.pre_command;
    facts["post_command"] = staging.post_command;
}

}  // namespace

Origin alice(const Environment& environment) {
    return {.host = "login",
            .folder = "/home/alice/work",
            .home = "/home/alice",
            .environment = environment,
            .now = kSubmissionTime};
}

Viewpoint listing_at(Instant now, const std::string& cluster) {
    return {.now = now,
            .cluster = cluster,
            .uid = 1000,
            .group_name = [](gid_t) { return "lab"; },
            .expected_logs = expected_logs};
}

Strings words_of(std::string_view line) {
    Strings words;
    bool quoted = false;
    for (const std::string_view part : split(line, "'")) {
        for (auto& word : quoted ? Strings{std::string(part)} : items(part, " "))
            words.push_back(std::move(word));
        quoted = !quoted;
    }
    return words;
}

CommandLine command_line_of(const Grammar& grammar, std::string_view line) {
    return parse_command_line(grammar, words_of(line));
}

Draft draft_of(Dialect dialect, std::string_view lines, std::string_view options,
               const Environment& environment) {
    const Script script = Script::from_bytes("job.sh", formatted("#!/bin/bash\n{}\ntrue\n", lines));
    const CommandLine line = command_line_of(conventions_of(dialect).grammar, options);
    return draft_job(dialect, script, line.settings, alice(environment));
}

Error error_from(const std::function<void()>& action) {
    try {
        action();
    } catch (const Failure& failure) {
        return failure.error();
    }
    ADD_FAILURE() << "it was not refused";
    return {};
}

void expect_values(const Environment& actual, std::string_view expected) {
    const Strings wanted = items(expected, ";");
    EXPECT_FALSE(wanted.empty()) << "the case expects nothing";
    for (const std::string& item : wanted) {
        if (item.starts_with('!')) {
            EXPECT_FALSE(actual.contains(item.substr(1))) << item.substr(1) << " is set";
            continue;
        }
        const Cut pair = cut(item, '=');
        EXPECT_TRUE(actual.contains(pair.before)) << pair.before << " is not set";
        EXPECT_EQ(variable(actual, pair.before), pair.after) << "for " << pair.before;
    }
}

Environment facts_of(const JobSpec& spec) {
    Environment facts{
        {"name", spec.name},
        {"queue", spec.queue},
        {"account", spec.account},
        {"qos", spec.qos},
        {"nice", std::to_string(spec.nice)},
        {"comment", spec.comment},
        {"reservation", spec.reservation},
        {"array", spec.array.text()},
        {"array_limit", std::to_string(spec.array_limit)},
        {"dependency", dependency_fact(spec.dependency)},
        {"hold", yes_or_no(spec.hold)},
        {"cancel_if_hopeless", yes_or_no(spec.cancel_if_hopeless)},
        {"folder", spec.program.folder},
        {"login", yes_or_no(spec.program.login)},
        {"shell", spec.program.shell},
        {"interpreter", join(spec.program.interpreter, " ")},
        {"umask", formatted("{:03o}", spec.program.umask)},
        {"group", spec.program.group},
        {"requeue_codes", IndexSet::of(spec.requeue_codes).text()},
        {"job_group", variable(spec.labels, "-g")},
    };
    if (spec.time_limit) facts["time"] = std::to_string(spec.time_limit->count());
    if (spec.not_before) facts["begin"] = format_utc_time(*spec.not_before).substr(0, 19);
    if (spec.deadline) facts["deadline"] = format_utc_time(spec.deadline->at).substr(0, 19);
    if (spec.requeue) facts["requeue"] = yes_or_no(*spec.requeue);
    for (const Condition& condition : spec.precedes) facts["precedes"] += condition_fact(condition);

    add_resource_facts(spec.resources, facts);
    add_stream_facts(spec.streams, facts);
    add_mail_facts(spec.mail, facts);
    add_stopping_facts(spec.stopping, facts);
    add_limit_facts(spec.limits, facts);
    add_staging_facts(spec.staging, facts);
    return facts;
}

Environment facts_of(const JobChange& change) {
    Environment facts;
    if (change.name) facts["name"] = *change.name;
    if (change.comment) facts["comment"] = *change.comment;
    if (change.queue) facts["queue"] = *change.queue;
    if (change.account) facts["account"] = *change.account;
    if (change.time_limit) facts["time"] = std::to_string(change.time_limit->count());
    if (change.array_limit) facts["array_limit"] = std::to_string(*change.array_limit);
    if (change.requeue) facts["requeue"] = yes_or_no(*change.requeue);
    if (change.dependency) facts["dependency"] = dependency_fact(*change.dependency);
    if (change.not_before) facts["begin"] = format_utc_time(*change.not_before).substr(0, 19);
    if (change.resources) add_resource_facts(*change.resources, facts);
    if (change.streams) add_stream_facts(*change.streams, facts);
    if (change.mail) add_mail_facts(*change.mail, facts);
    return facts;
}

void expect_requests(Dialect dialect, Cases cases) {
    for (const auto& [lines, expected] : cases) {
        SCOPED_TRACE(lines);
        try {
            expect_values(facts_of(draft_of(dialect, lines).spec), expected);
        } catch (const Failure& failure) {
            ADD_FAILURE() << "refused: " << failure.what();
        }
    }
}

std::string rules_and_lines(const Findings& findings) {
    Strings found;
    for (const Finding& finding : findings)
        found.push_back(formatted("{}@{}", finding.rule, finding.line));
    return join(found, " ");
}

void expect_findings(Dialect dialect, Cases cases) {
    for (const auto& [lines, expected] : cases)
        EXPECT_EQ(rules_and_lines(draft_of(dialect, lines).findings), expected) << lines;
}

JobView pending_job(JobId id, const JobSpec& spec, Wait wait) {
    const Submission submission{.id = id,
                                .owner = {.uid = 1000, .gid = 1000, .name = "alice"},
                                .submitted = kSubmissionTime,
                                .spec = spec};
    JobView view;
    view.job.id = id;
    view.job.submission = id;
    view.submission = std::make_shared<Submission>(submission);
    view.wait = wait;
    return view;
}

JobView held_job(JobId id, const JobSpec& spec) {
    JobView view = pending_job(id, spec, Wait::held);
    view.job.held = true;
    return view;
}

JobView running_job(JobId id, const JobSpec& spec, const Allocation& allocation) {
    JobView view = pending_job(id, spec, Wait::none);
    view.job.state = JobState::running;
    view.job.attempt.allocation = allocation;
    view.job.attempt.parts.resize(allocation.size());
    view.job.attempt.started = kSubmissionTime;
    return view;
}

JobView finished_job(JobId id, const JobSpec& spec, JobState state, Cause cause,
                     ExitStatus status) {
    JobView view = running_job(id, spec, {on_node("n1", 1, 1)});
    view.job.state = state;
    view.job.attempt.parts.clear();
    view.job.outcome = {.cause = cause, .status = status, .at = kSubmissionTime + Seconds{4}};
    return view;
}

JobView as_tasks(JobView view, JobId array, std::string_view indices) {
    view.job.submission = array;
    view.job.tasks = IndexSet::parse(indices);
    return view;
}

NodeAllocation on_node(const std::string& node, int cpus, int tasks, int gpus, Mib memory) {
    NodeAllocation allocation{.node = node, .cpus = cpus, .tasks = tasks, .memory = memory};
    allocation.gpus = idle_node(node, cpus, gpus, memory, {}).node.hardware.gpus;
    return allocation;
}

NodeView idle_node(const std::string& name, int cpus, int gpus, Mib memory, const Strings& queues) {
    Node node{.name = name, .hardware = {.cpus = cpus, .memory = memory}, .online = true};
    for (int index = 0; index < gpus; ++index) {
        node.hardware.gpus.push_back({.uuid = formatted("GPU-{}-{}", name, index),
                                      .model = "fake",
                                      .index = index,
                                      .cuda_name = std::to_string(index)});
    }
    return {.node = node, .queues = queues};
}

Runtime runtime_of(const JobView& view, const std::string& cluster,
                   const Environment& environment) {
    const Launch launch{.view = view, .payload = {.environment = environment}, .cluster = cluster};
    return render_runtime(launch, {.job_folder = "/spool/job", .tmp_folder = "/tmp/job"});
}

}  // namespace berth::dialect_tests
