// scontrol's options, refusals and updates.
#include "dialects/slurm/status/control.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "base/paths.h"
#include "base/suggest.h"
#include "dialects/common/revision.h"
#include "dialects/slurm/slurm.h"
#include "dialects/slurm/status/queue.h"

namespace berth::slurm {
namespace {

constexpr auto kScontrolOptions = std::to_array<Option>({
    {"clusters", 'M', "LIST", "do nothing unless this cluster is among these"},
    {"details", 'd', "", "add what a job holds on each node, and a node's GPUs in use"},
    {"json", 0, "[PARSER]", "show JSON, as Slurm 25.11 does"},
    {"oneliner", 'o', "", "a line for each record"},
    {"help", 'h', "", "show this help"},
    {"version", 'V', "", "show the version of Slurm that berth follows"},
    alias("cluster", "clusters"),
    ignored("all", "", 'a'),
    ignored("local"),
    ignored("quiet", "", 'Q'),
    ignored("verbose", "", 'v'),
    recent(ignored("federation")),
    recent(ignored("future", "", 'F')),
    recent(ignored("hide")),
    recent(ignored("sibling")),
    recent(refused("uid", "X", "run scontrol as that user", 'u')),
    recent(refused("yaml", "[X]", "use --json")),
});

// What a job can be updated by, and the option of sbatch that reads each value.
constexpr auto kUpdates = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"account", "account"},
    {"arraytaskthrottle", ""},
    {"comment", "comment"},
    {"cpuspertask", ""},
    {"dependency", "dependency"},
    {"eligibletime", "begin"},
    {"excnodelist", "exclude"},
    {"features", "constraint"},
    {"gres", "gres"},
    {"jobid", ""},
    {"jobname", "job-name"},
    {"licenses", "licenses"},
    {"mailtype", "mail-type"},
    {"mailuser", "mail-user"},
    {"mincpusnode", ""},
    {"minmemorycpu", "mem-per-cpu"},
    {"minmemorynode", "mem"},
    {"mintmpdisknode", "tmp"},
    {"name", "job-name"},
    {"nice", "nice"},
    {"numcpus", ""},
    {"numnodes", ""},
    {"numtasks", ""},
    {"partition", "partition"},
    {"qos", "qos"},
    {"reqnodelist", ""},
    {"requeue", ""},
    {"starttime", "begin"},
    {"stderr", ""},
    {"stdout", ""},
    {"taskspernode", ""},
    {"timelimit", ""},
    {"trespernode", "gres"},
});

class Update {
public:
    Update(const Assignments& assignments, const Submission& submission, const Origin& origin)
        : spec_(submission.spec), asked_(asked_of(submission).resources) {
        for (const auto& assignment : assignments) add(assignment.first, assignment.second);
        fresh_ = fresh_draft(conventions(), options_, origin).spec;
    }

    JobChange change() const {
        JobChange change{.time_limit = time_limit(), .resources = resources()};
        if (options_.has("job-name")) change.name = fresh_.name;
        if (options_.has("comment")) change.comment = fresh_.comment;
        if (options_.has("partition")) change.queue = fresh_.queue;
        if (options_.has("account")) change.account = fresh_.account;
        if (options_.has("qos")) change.qos = fresh_.qos;
        if (options_.has("nice")) change.nice = fresh_.nice;
        if (options_.has("dependency")) change.dependency = fresh_.dependency;
        change.not_before = fresh_.not_before;

        if (options_.last_of({"mail-type", "mail-user"}) != nullptr) {
            MailSettings& mail =
                change.mail.emplace(options_.has("mail-type") ? fresh_.mail : spec_.mail);
            mail.addresses = (options_.has("mail-user") ? fresh_ : spec_).mail.addresses;
        }
        if (has("requeue")) change.requeue = parse_number(value("requeue"), 0, 1) == 1;
        if (has("arraytaskthrottle")) change.array_limit = parse_count(value("arraytaskthrottle"));
        if (has("stdout") || has("stderr"))
            change.streams = redirected(spec_.streams, file("stdout"), file("stderr"));
        return change;
    }

private:
    void add(const std::string& key, const std::string& text) {
        constexpr std::size_t kShortestKey = 3;
        const auto* found = std::ranges::find_if(kUpdates, [&](const auto& update) {
            return key.size() >= kShortestKey && update.first.starts_with(key);
        });
        if (found == kUpdates.end()) {
            fail(Code::usage,
                 formatted("Update of this parameter is not supported: {}={}\nRequest aborted",
                           printable(key), printable(text)));
        }
        values_[std::string(found->first)] = text;
        const bool clears = found->second == "gres" && text.empty();
        if (!found->second.empty()) options_.add(found->second, clears ? "none" : text);
    }

    bool has(std::string_view key) const { return values_.contains(key); }
    std::string value(std::string_view key) const { return variable(values_, key); }
    std::string file(std::string_view key) const {
        return value(key).empty() ? "" : resolve_path(spec_.program.folder, value(key));
    }

    std::optional<int> count(std::string_view key) const {
        return has(key) ? std::optional(parse_node_range(value(key)).least) : std::nullopt;
    }

    // "+30" and "-30" count from the present limit.
    std::optional<Seconds> time_limit() const {
        if (!has("timelimit")) return std::nullopt;
        const std::string text = value("timelimit");
        if (!text.starts_with('+') && !text.starts_with('-')) return parse_time_limit(text);
        const Seconds step = parse_time_limit(text.substr(1));
        if (!spec_.time_limit || (text[0] == '-' && step >= *spec_.time_limit))
            fail(Code::bad_value, "the job has no time limit that can change by " + text,
                 "give the new limit itself");
        return *spec_.time_limit + (text[0] == '+' ? step : -step);
    }

    // Each of the three keys replaces all that the job has of its kind.
    void take_named(Resources& resources) const {
        const auto is_replaced = [&](const NamedResource& named) {
            if (is_scratch(named)) return options_.has("tmp");
            const bool is_counted_as_license = spec_.resources.licenses.contains(lower(named.name));
            return options_.has(is_license(named) || is_counted_as_license ? "licenses" : "gres");
        };
        std::erase_if(resources.named, is_replaced);
        for (Chunk& chunk : resources.chunks) std::erase_if(chunk.named, is_replaced);
        for (const NamedResource& named : fresh_.resources.named) set_named(resources, named);
    }

    std::optional<Resources> resources() const {
        Resources resources = asked_;
        if (options_.has("gres")) take_gpus(resources, fresh_.resources);
        take_named(resources);
        if (options_.last_of({"mem", "mem-per-cpu"}) != nullptr)
            take_memory(resources, fresh_.resources);
        if (options_.has("constraint")) resources.features = fresh_.resources.features;
        if (options_.has("exclude")) resources.excluded_hosts = fresh_.resources.excluded_hosts;

        NewShape shape{.nodes = count("numnodes"),
                       .tasks = count("numtasks"),
                       .tasks_per_node = count("taskspernode"),
                       .cpus_per_task = count("cpuspertask")};
        const int tasks = std::max(shape.tasks.value_or(resources.tasks()), 1);
        if (const auto cpus = count("mincpusnode"); cpus && !shape.cpus_per_task)
            shape.cpus_per_task = divide_up(*cpus, divide_up(tasks, resources.hosts().value_or(1)));
        if (count("numcpus").value_or(tasks) < tasks)
            fail(Code::conflict, formatted("the job has {} tasks, and each needs a CPU", tasks),
                 "lower NumTasks too");
        if (const auto cpus = count("numcpus"); cpus && !shape.cpus_per_task)
            shape.cpus_per_task = divide_up(*cpus, tasks);
        const bool reshaped =
            shape.nodes || shape.tasks || shape.tasks_per_node || shape.cpus_per_task;
        if (reshaped) reshape(resources, shape);

        if (has("reqnodelist")) require_hosts(resources, expand_hosts(value("reqnodelist")));
        const bool changed = reshaped || has("reqnodelist") ||
                             options_.last_of({"gres", "licenses", "tmp", "mem", "mem-per-cpu",
                                               "constraint", "exclude"}) != nullptr;
        return changed ? std::optional(resources) : std::nullopt;
    }

    const JobSpec& spec_;
    Resources asked_;
    Environment values_;
    Settings options_{kSbatch};
    JobSpec fresh_;
};

std::string_view slurm_words_for(const Error& error, std::optional<Verb> verb) {
    switch (error.code) {
    case Code::no_such_job: return "Invalid job id specified";
    case Code::job_finished: return "Job has already finished";
    case Code::denied: return "Access/permission denied";
    case Code::unsupported: return "Requested operation is presently disabled";
    case Code::unknown_queue: return "Invalid partition name specified";
    case Code::unknown_account: return "Invalid account or account/partition combination specified";
    case Code::site_rule:
        return "Job violates accounting/QOS policy (job submit limit, user's size and/or time "
               "limits)";
    case Code::bad_license: return "Invalid license specification";
    case Code::bad_resource: return "Invalid generic resource (gres) specification";
    case Code::bad_dependency: return "Job dependency problem";
    case Code::over_time_limit:
        return "Requested time limit is invalid (missing or exceeds some limit)";
    case Code::wrong_state:
        if (verb == Verb::resume) return "Job is not suspended";
        return verb ? "Job is pending execution" : "Job is no longer pending execution";
    default: return "Requested node configuration is not available";
    }
}

}  // namespace

const Grammar kScontrol{
    .command = "scontrol",
    .operands = "COMMAND...",
    .summary =
        "Show or change berth's jobs and nodes as Slurm does. The commands:\n"
        "  show job|step|node|partition|reservation|lic|config|hostnames|hostlist [NAME]\n"
        "  write batch_script JOB [FILE|-]\n"
        "  hold|release|requeue|requeuehold|suspend|resume JOB...\n"
        "  update JobId=JOB KEY=VALUE...\n"
        "  update NodeName=HOSTS State=DRAIN|RESUME [Reason=TEXT]\n"
        "  reboot [ASAP] [nextstate=RESUME|DOWN] [reason=TEXT] ALL|HOSTS\n"
        "  cancel_reboot HOSTS\n"
        "  ping",
    .options = kScontrolOptions,
    .examples = "scontrol show job 12\nscontrol update JobId=12 TimeLimit=2:00:00 Partition=long",
};

Refusal control_refusal(std::string_view command, const Error& error) {
    if (error.code == Code::usage && error.fix.empty()) return {error.message + "\n"};
    return queue_refusal(command, error);
}

std::string job_complaint(const Error& error, std::optional<Verb> verb) {
    const std::string_view words = slurm_words_for(error, verb);
    const bool holds = verb == Verb::hold || verb == Verb::release;
    return formatted("{} for job {}\n{}", words, error.subject,
                     holds ? formatted("slurm_suspend error: {}\n", words) : "");
}

Assignments parse_assignments(std::span<const std::string> words) {
    Assignments assignments;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const auto [key, text, has_value] = cut(words[i], '=');
        if (!has_value && (i > 0 || words.size() < 2))
            fail(Code::usage, formatted("Invalid input: {}\nRequest aborted", printable(key)));

        // The first may be "job 12". "TimeLimit+=30" is "TimeLimit=+30".
        const std::string_view name = trim_end(key, "+-");
        if (has_value) {
            assignments.emplace_back(lower(name), formatted("{}{}", key.substr(name.size()), text));
        } else {
            ++i;
            assignments.emplace_back(lower(name), words[i]);
        }
    }
    return assignments;
}

JobChange job_change(const Assignments& assignments, const JobView& view, const Origin& origin) {
    return Update(assignments, *view.submission, origin).change();
}

namespace {

AdminRequest queue_change(AdminRequest request, std::string_view state) {
    const auto* known = std::ranges::find(kQueueStates, state);
    if (known == kQueueStates.end())
        fail(Code::unsupported, "a queue can only be given State=UP, DOWN, DRAIN or INACTIVE",
             "for the rest, change the site file and run: berth reload");
    request.operation = Operation::set_queue_state;
    request.queue_state = static_cast<QueueState>(known - kQueueStates.begin());
    return request;
}

}  // namespace

AdminRequest reboot_request(const Strings& words) {
    AdminRequest request{.operation = Operation::reboot, .reboot = {.takes_jobs_meanwhile = true}};
    bool is_for_all = false;
    for (const std::string& word : words) {
        const auto [key, value, has_value] = cut(word, '=');
        if (has_value) require_one_of(lower(key), {"reason", "nextstate"}, "a key of reboot");
        if (has_value && lower(key) == "reason") {
            request.reboot.reason = value;
        } else if (has_value) {
            require_one_of(upper(value), {"RESUME", "DOWN"}, "a next state");
            request.reboot.stays_drained = upper(value) == "DOWN";
        } else if (upper(word) == "ASAP") {
            request.reboot.takes_jobs_meanwhile = false;
        } else if (upper(word) == "ALL") {
            is_for_all = true;
        } else {
            std::ranges::copy(expand_hosts(word), std::back_inserter(request.nodes));
        }
    }
    if (is_for_all) request.nodes.clear();
    if (!is_for_all && request.nodes.empty())
        fail(Code::usage, "Missing node list. Specify ALL|<NodeList>");
    return request;
}

AdminRequest node_or_queue_change(const Assignments& assignments) {
    AdminRequest request;
    bool has_other_keys = false;
    std::string state;
    for (const auto& [key, text] : assignments) {
        if (key.starts_with("node")) {
            request.nodes = expand_hosts(text);
        } else if (key.starts_with("part")) {
            request.queues = items(text);
        } else if (key == "reason") {
            request.text = text;
        } else {
            state = key == "state" ? lower(text) : key;
            has_other_keys = has_other_keys || key != "state";
        }
    }
    if (!request.queues.empty())
        return queue_change(std::move(request), has_other_keys ? "" : state);

    if (is_among(state, {"resume", "undrain", "idle"})) {
        request.operation = Operation::resume;
    } else if (state != "drain") {
        fail(Code::unsupported, "a node can only be given State=DRAIN or State=RESUME",
             "the site file holds the rest");
    } else if (request.text.empty()) {
        fail(Code::usage,
             "You must specify a reason when DOWNING or DRAINING a node. Request denied");
    }
    return request;
}

}  // namespace berth::slurm
