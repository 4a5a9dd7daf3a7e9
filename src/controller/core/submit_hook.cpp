#include "controller/core/submit_hook.h"

#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "base/utf8.h"
#include "controller/core/change_fields.h"
#include "model/asked.h"
#include "model/reshaping.h"
#include "model/rule_id.h"

namespace berth::controller {
namespace {

// Of a value for the hook, or of a message from it.
constexpr std::size_t kLongestHookText = 4000;

std::string text_for_hook(std::string_view text) {
    return printable(first_characters(text, kLongestHookText));
}

// Sizes are the whole job's. What the job leaves to the site is empty.
Environment hook_variables_of(const JobSpec& spec, const User& owner, const People& identities) {
    const Resources& resources = spec.resources;
    check_bounds(resources);
    Strings groups;
    for (const std::string& identity : identities) {
        if (identity.starts_with('@')) groups.push_back(identity.substr(1));
    }
    const auto number_or_none = [](std::int64_t number) {
        return number > 0 ? std::to_string(number) : "";
    };

    NamedResources licenses;
    NamedResources others;
    for (const NamedResource& named : all_named(resources))
        (is_license(named) ? licenses : others).push_back(named);

    return {
        {"BERTH_JOB_USER", owner.name},
        {"BERTH_JOB_UID", std::to_string(owner.uid)},
        {"BERTH_JOB_GROUPS", join(groups, " ")},
        {"BERTH_JOB_NAME", text_for_hook(spec.name)},
        {"BERTH_JOB_COMMENT", text_for_hook(spec.comment)},
        {"BERTH_JOB_QUEUE", text_for_hook(spec.queue)},
        {"BERTH_JOB_ACCOUNT", text_for_hook(spec.account)},
        {"BERTH_JOB_QOS", text_for_hook(spec.qos)},
        {"BERTH_JOB_SECONDS", spec.time_limit ? std::to_string(spec.time_limit->count()) : ""},
        {"BERTH_JOB_NUM_NODES", number_or_none(resources.hosts().value_or(0))},
        {"BERTH_JOB_NUM_CPUS", std::to_string(resources.cpus())},
        {"BERTH_JOB_NUM_GPUS", std::to_string(resources.gpus())},
        {"BERTH_JOB_GPU_MODEL", text_for_hook(resources.gpu_model())},
        {"BERTH_JOB_GPU_SHARE", text_for_hook(asked_share_text(resources))},
        {"BERTH_JOB_LICENSES", text_for_hook(named_text(licenses))},
        {"BERTH_JOB_RESOURCES", text_for_hook(named_text(others))},
        {"BERTH_JOB_MEMORY_MIB", number_or_none(resources.memory())},
        {"BERTH_JOB_ARRAY_SIZE", number_or_none(spec.array.size())},
        {"BERTH_JOB_NICE", std::to_string(spec.nice)},
        {"BERTH_JOB_INTERACTIVE", spec.session ? "1" : ""},
        {"BERTH_JOB_DIALECT", std::string(name_of(spec.dialect))},
        {"BERTH_JOB_COMMAND", text_for_hook(spec.program.command)},
        {"BERTH_JOB_SUBMIT_DIR", text_for_hook(spec.submit_folder)},
        {"BERTH_JOB_CONTAINER", text_for_hook(spec.program.container)},
    };
}

// Of several tasks, one that waits. Empty if none is unfinished.
std::optional<JobView> job_to_be_changed(const State& state, const JobRef& ref) {
    const std::vector<JobId> ids = state.jobs_named(ref);
    if (ids.empty()) return std::nullopt;
    const auto waiting =
        std::ranges::find_if(ids, [&](JobId id) { return !state.job(id).on_node(); });
    return state.view(state.job(waiting == ids.end() ? ids.front() : *waiting));
}

JobSpec as_it_would_be_asked(const JobView& view, const JobChange& change) {
    JobSpec spec = view.spec();
    ask_again(spec, asked_of(*view.submission));
    return with_change(std::move(spec), change);
}

// Operators may change a job as they like, and anyone else's change of another's job is refused.
std::optional<Environment> variables_of_change(const State& state, const Caller& caller,
                                               const ChangeRequest& request) {
    const std::optional<JobView> view = job_to_be_changed(state, request.job);
    if (!view || is_operator(state, caller) || view->submission->owner.uid != caller.user.uid)
        return std::nullopt;
    // The hook is shown one request, so the tasks must have the same.
    const std::vector<JobId> ids = state.jobs_named(request.job);
    const auto has_own_request = [&](JobId id) { return state.job(id).own_request != nullptr; };
    if (ids.size() > 1 && std::ranges::any_of(ids, has_own_request)) {
        fail(error_about(request.job, Code::unsupported,
                         "has tasks that differ, and the site's submit hook must see each change",
                         "change the tasks that 'berth queue' lists apart one line at a time"));
    }
    Environment variables = hook_variables_of(as_it_would_be_asked(*view, request.change),
                                              caller.user, caller.identities);
    variables["BERTH_JOB_ID"] = std::to_string(view->job.submission);
    return variables;
}

void read_amended_key(std::string_view key, std::string_view value, Amendment& amendment,
                      NewSize& size) {
    require_one_of(key,
                   {"queue", "account", "qos", "time", "nice", "name", "comment", "nodes", "cpus",
                    "gpus", "gpu_share", "memory", "licenses", "resources", "note"},
                   "a key");
    JobChange& change = amendment.change;
    if (key == "queue") change.queue = value;
    if (key == "account") change.account = value;
    if (key == "qos") change.qos = value;
    if (key == "time") change.time_limit = parse_duration(value);
    if (key == "nice") change.nice = parse_count(value);
    if (key == "name") change.name = value;
    if (key == "comment") change.comment = value;
    if (key == "nodes") size.nodes = parse_positive(value);
    if (key == "cpus") size.cpus = parse_positive(value);
    if (key == "gpus") size.gpus = parse_count(value);
    if (key == "memory") size.memory = parse_size(value, SizeUnit::mib);
    if (key == "gpu_share") size.gpu_share = parse_gpu_share(value);
    if (key == "licenses" || key == "resources") {
        const auto scope =
            key == "licenses" ? NamedResource::Scope::license : NamedResource::Scope::host;
        std::ranges::move(parse_amounts(value, scope), std::back_inserter(size.named));
    }
    if (key == "note") amendment.notes.push_back(text_for_hook(value));
}

[[noreturn]] void fail_without_verdict(const std::string& problem) {
    fail(Code::system, formatted("the site's submit hook {}, so nothing was done", problem),
         "try again; if it happens again, tell the administrator");
}

Amendment amendment_in(const HookAnswer& answer, const Resources& resources) {
    try {
        return parse_amendment(answer.output, resources);
    } catch (const Failure& failure) {
        fail_without_verdict(formatted("printed a wrong line ({})", failure.what()));
    }
}

// A running job can be refused a change, but its request is past amending.
Strings amend_change(const State& state, const HookAnswer& answer, ChangeRequest& request) {
    const std::optional<JobView> view = job_to_be_changed(state, request.job);
    if (!view || view->job.on_node()) return {};
    Amendment amendment =
        amendment_in(answer, as_it_would_be_asked(*view, request.change).resources);
    request.change = overridden_by(std::move(request.change), amendment.change);
    return std::move(amendment.notes);
}

Strings amend_spec(const HookAnswer& answer, JobSpec& spec) {
    Amendment amendment = amendment_in(answer, spec.resources);
    spec = with_change(std::move(spec), amendment.change);
    return std::move(amendment.notes);
}

}  // namespace

std::optional<HookCall> hook_call_for(State& state, const Caller& caller, const Request& request) {
    const std::string& program = state.site().rules.hooks.submit;
    if (program.empty()) return std::nullopt;

    std::optional<Environment> variables;
    if (const auto* submission = std::get_if<SubmitRequest>(&request)) {
        const bool is_retry =
            state.ledger().submitted_with(caller.user.uid, submission->key).has_value();
        if (!is_retry)
            variables = hook_variables_of(submission->spec, caller.user, caller.identities);
    } else if (const auto* preview = std::get_if<PreviewRequest>(&request)) {
        variables = hook_variables_of(preview->spec, caller.user, caller.identities);
    } else if (const auto* change = std::get_if<ChangeRequest>(&request)) {
        variables = variables_of_change(state, caller, *change);
    }
    if (!variables) return std::nullopt;
    return HookCall{.program = program, .variables = std::move(*variables)};
}

Findings obey_hook(const State& state, const HookAnswer& answer, Request& request) {
    if (!answer.problem.empty()) fail_without_verdict(answer.problem);
    if (!answer.accepts) {
        const Strings lines = items(answer.errors.empty() ? answer.output : answer.errors, "\n");
        fail({.code = Code::site_rule,
              .message = lines.empty() ? "the site's submit hook has refused the job"
                                       : text_for_hook(join(lines, "; ")),
              .fix = state.site().guide.ask.empty()
                         ? "change the request, or ask the administrator"
                         : "change the request, or ask " + state.site().guide.ask,
              .subject = rule_name(RuleId::submit_hook)});
    }

    Strings notes;
    if (auto* submission = std::get_if<SubmitRequest>(&request))
        notes = amend_spec(answer, submission->spec);
    if (auto* preview = std::get_if<PreviewRequest>(&request))
        notes = amend_spec(answer, preview->spec);
    if (auto* change = std::get_if<ChangeRequest>(&request))
        notes = amend_change(state, answer, *change);

    Findings findings;
    for (std::string& note : notes)
        findings.push_back({.rule = rule_name(RuleId::submit_hook), .message = std::move(note)});
    return findings;
}

Amendment parse_amendment(std::string_view output, const Resources& resources) {
    Amendment amendment;
    NewSize size{.gpu_model = resources.gpu_model()};
    for (const std::string& line : items(output, "\r\n")) {
        const auto [key, value, has_value] = cut(line, '=');
        if (!has_value) fail(Code::bad_value, in_quotes(line) + " is not KEY=VALUE");
        read_amended_key(trim(key), trim(value), amendment, size);
    }
    // A number that the job has already changes nothing, though asking for it anew might.
    if (size.nodes == resources.hosts()) size.nodes.reset();
    if (size.cpus == resources.cpus()) size.cpus.reset();
    if (size.gpus == resources.gpus()) size.gpus.reset();
    if (size.memory == resources.memory()) size.memory.reset();
    if (size.nodes || size.cpus || size.gpus || size.memory || size.gpu_share ||
        !size.named.empty())
        amendment.change.resources = resized(resources, size);
    return amendment;
}

}  // namespace berth::controller
