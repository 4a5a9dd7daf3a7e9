// No berth controller runs at a foreign site, so the command does the controller's part itself:
//
//   1. draft      read the script as if it were submitted from its folder at the site
//   2. admit      apply the rules of the site file
//   3. sync       copy the folder and the container image, if --sync asks for that
//   4. check      have berth at the site check the script, or else check its text here
//   5. translate  rewrite the script in the scheduler's dialect
//   6. send       hand the result to the scheduler, once

#include "client/operations/remote_submission.h"

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/checks/check.h"
#include "client/operations/check.h"
#include "client/operations/drafting.h"
#include "client/operations/observer.h"
#include "client/operations/remote_notifications.h"
#include "client/operations/remote_queries.h"
#include "client/operations/remote_submission_class.h"
#include "client/operations/rerun.h"
#include "client/operations/run_checks.h"
#include "client/operations/snapshots.h"
#include "client/operations/submit.h"
#include "client/remote/cluster.h"
#include "client/remote/job_wrapper.h"
#include "client/remote/pbs_plan.h"
#include "client/remote/run_parts.h"
#include "client/remote/transfer.h"
#include "controller/admission/admission.h"
#include "controller/admission/site_rules.h"
#include "controller/admission/targets.h"
#include "dialects/common/containers.h"
#include "dialects/common/embedded_text.h"
#include "dialects/translate/translate.h"
#include "model/rule_id.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::operations {
namespace {

// Whether the finding's check goes by the script's text alone.
bool needs_no_files(const Finding& finding) {
    return has_any_rule(
        finding,
        {RuleId::fixed_port, RuleId::fixed_gpus, RuleId::no_launcher, RuleId::shared_log,
         RuleId::not_an_array, RuleId::index_unused, RuleId::foreign_variable, RuleId::bash_in_sh,
         RuleId::broken_continuation, RuleId::no_wait, RuleId::hidden_failure, RuleId::own_folder});
}

// Adds those of `more` that `findings` lacks, by rule and line.
void add_unknown(const Findings& more, Findings& findings) {
    for (const Finding& finding : more) {
        const auto same = [&](const Finding& other) {
            return other.rule == finding.rule && other.line == finding.line;
        };
        if (std::ranges::none_of(findings, same)) findings.push_back(finding);
    }
}

// Puts `index` in the place of each %a in one of Slurm's file patterns.
std::string with_index(std::string_view pattern, int index) {
    std::string path;
    while (!pattern.empty()) {
        const std::string_view piece = pattern.substr(0, pattern[0] == '%' ? 2 : 1);
        path += piece == "%a" ? std::to_string(index) : std::string(piece);
        pattern.remove_prefix(piece.size());
    }
    return path;
}

}  // namespace

RemoteSubmission::RemoteSubmission(remote::ForeignCluster& cluster, const Settings& options,
                                   const Script& script, const Observer& observer)
    : cluster_(cluster),
      shell_(cluster.shell()),
      options_(options),
      script_(script),
      observer_(observer),
      view_(cluster.site()),
      syncs_(options.has_if_known("sync")),
      origin_(origin_there()),
      draft_(draft_for_berth(options, script, origin_)),
      checker_(script, origin_, draft_) {
    admission::open_to(draft_.spec, view_.site);
    submission_ = {
        .owner = {.name = shell_.remote_user().name},
        .spec = draft_.spec,
        .groups = admission::groups_to_keep(view_.site, shell_.remote_user().identities)};
}

Receipt RemoteSubmission::submit(const std::optional<Snapshot>& earlier) {
    refuse_without_wrapper();
    admit_remote_targets(draft_, view_.site, findings_);
    admit_by_site();
    sync_files();
    if (earlier) {
        draft_.spec.snapshot = earlier;
    } else {
        add_checks();
    }
    refuse_if_fatal(findings_, script_, observer_);
    require_possible_dependency(cluster_, draft_.spec.dependency);
    fetch_images_there();

    Receipt receipt = draft_.spec.snapshot ? send_with_snapshot() : send();
    cluster_.receipts().keep_request(receipt.id, request_to_save(options_, script_));
    return receipt;
}

Findings RemoteSubmission::check() {
    refuse_without_wrapper();
    draft_.spec.silenced =
        items(join(draft_.spec.silenced, ",") + "," + join(options_.list("ignore"), ","));
    submission_.spec.silenced = draft_.spec.silenced;

    submission_ = admitted_despite_errors(submission_, view_, findings_);
    draft_.point_at_causes(findings_);
    if (view_.site.find_queue(submission_.spec.queue) != nullptr) add_checks();
    merge_findings(translated({}));
    return findings_;
}

void RemoteSubmission::refuse_without_wrapper() const {
    const Strings options = wrapper_options(draft_.spec);
    if (options.empty() || view_.site.engine.kind == Dialect::slurm) return;
    fail(Code::unsupported,
         formatted("{} does not work on a site that {} runs", options.front(),
                   title_of(view_.site.engine.kind)),
         "leave it out; it needs berth's own cluster, or Slurm");
}

// A scheduler may forget a job in minutes, so a snapshot is kept for a set time after it.
Receipt RemoteSubmission::send_with_snapshot() {
    constexpr std::chrono::days kKeptFor{30};
    Snapshots snapshots(shell_, view_.site.name);
    JobSpec& spec = draft_.spec;
    Receipt receipt = snapshots.submit_with(spec, script_, observer_, [&] {
        if (syncs_ && spec.snapshot) note_own_commit(*spec.snapshot);
        return send();
    });

    snapshots.remove_unneeded(kKeptFor, [&](const std::vector<JobRef>&) {
        return cluster_.list({.users = {shell_.remote_user().name}}).jobs;
    });
    return receipt;
}

Receipt RemoteSubmission::send() {
    std::optional<remote::PbsPlan> pbs_plan;
    if (view_.site.engine.kind == Dialect::pbs) {
        pbs_plan.emplace(cluster_, draft_.spec.dependency);
        draft_.spec.dependency = pbs_plan->dependency();
    }

    const TranslatedScript translation =
        translated(pbs_plan ? pbs_plan->arrays() : std::vector<JobId>{});
    refuse_lost_dependency(translation);
    merge_findings(translation);
    observer_.on_sending(findings_);

    JobSpec sent = draft_.spec;
    sent.streams = logs_there(translation);
    sent.array = translation.array;
    sent.queue = submission_.spec.queue;
    sent.program.folder = origin_.folder;
    sent.submit_folder = current_folder();
    sent.submit_host = exists(view_.route.name) ? real_path(view_.route.name) : view_.route.name;
    const std::string text = pbs_plan
                                 ? pbs_plan->prepare(translation.text, sent)
                                 : remote::wrapped_for_slurm(translation.text, wrapper_parts());

    Receipt receipt = cluster_.submit(sent, {text, variables_for(translation)}, findings_);
    if (!cluster_.sending_warning().empty()) observer_.on_warning(cluster_.sending_warning());
    return receipt;
}

// Over ssh, the job gets the login environment at the site. Of this host's variables, it gets
// only those that it names.
Origin RemoteSubmission::origin_there() {
    Origin origin = current_origin();
    origin.lsf = view_.site.lsf;
    if (!shell_.is_remote()) return origin;

    const std::string here = origin.folder;
    origin.home = shell_.remote_user().home;
    origin.folder = syncs_ ? remote::mirror_of(here, shell_) : remote::counterpart_of(here, shell_);
    std::erase_if(origin.environment, [](const auto& entry) {
        return entry.first.starts_with("SBATCH_") || entry.first.starts_with("LSB_");
    });
    if (!origin.folder.empty()) return origin;

    origin.folder = origin.home;
    findings_.push_back(
        {.rule = rule_name(RuleId::not_synced),
         .severity = Severity::warning,
         .message = formatted("{} has no such folder as this one, so the job starts at home",
                              view_.route.name),
         .fix = "add --sync to carry this folder over"});
    return origin;
}

// The scheduler applies its own defaults, so the draft takes from the admitted request only
// what the scheduler cannot know, such as the size of a build job.
void RemoteSubmission::admit_by_site() {
    try {
        admission::admit(submission_, view_.site, view_.nodes, view_.site.everyone_allowed());
    } catch (const Failure& failure) {
        draft_.point_at_cause(failure.error(), script_);
        throw;
    }
    draft_.point_at_causes(submission_.findings);
    std::ranges::copy_if(submission_.findings, std::back_inserter(findings_),
                         [](const Finding& one) { return !has_rule(one, RuleId::no_effect); });

    JobSpec& asked = draft_.spec;
    const JobSpec& admitted = submission_.spec;
    asked.account = admitted.account;
    const bool is_build = asked.purpose == Purpose::build;
    if (view_.site.engine.knows_queues && (is_build || !asked.queue.empty()))
        asked.queue = join(submission_.queues(), ",");
    if (is_build) {
        asked.resources = admitted.resources;
        asked.time_limit = admitted.time_limit;
    }
    if (asked.dialect != view_.site.engine.kind)
        asked.resources.features = admitted.resources.features;

    if (submission_.awaited.empty()) return;
    asked.hold = true;
    findings_.push_back({.rule = rule_name(RuleId::held),
                         .severity = Severity::warning,
                         .message = "the job is held, since the site wants to be asked first",
                         .fix = "when it has agreed: berth release JOB" + cluster_.site_option()});
}

void RemoteSubmission::sync_files() {
    if (!syncs_) return;
    const std::string here = current_folder();
    observer_.on_progress(
        formatted("carrying this folder to {}:{}", view_.route.name, origin_.folder));
    remote::push_folder(here, origin_.folder, shell_);
    sync_image();
}

std::vector<Target> RemoteSubmission::possible_targets() const {
    if (view_.site.find_queue(submission_.spec.queue) == nullptr) return {};
    return admission::preview_of(submission_.spec, view_.site, view_.nodes).targets;
}

void RemoteSubmission::add_checks() {
    const bool has_berth = shell_.remote_user().has_berth;
    auto there = shell_.is_remote() && has_berth
                     ? findings_there(cluster_, options_, script_, draft_.spec, origin_.folder)
                     : std::nullopt;
    if (there) {
        // These findings are made here instead, since only this host knows where the job is
        // going.
        std::erase_if(*there, [](const Finding& one) {
            return has_any_rule(one, {RuleId::no_effect, RuleId::site_resource, RuleId::whole_gpu,
                                      RuleId::not_carried, RuleId::adapted, RuleId::not_allowed,
                                      RuleId::unset_variable});
        });
        add_unknown(*there, findings_);
        return;
    }

    Findings here =
        run_checks(checker_, admission::preview_of(submission_.spec, view_.site, view_.nodes),
                   shell_.remote_user().name);
    if (shell_.is_remote()) {
        std::erase_if(here, [](const Finding& finding) { return !needs_no_files(finding); });
        here.push_back(
            {.rule = rule_name(RuleId::checks_skipped),
             .severity = Severity::note,
             .message = formatted("the checks of programs, modules and storage were skipped, "
                                  "since berth {} on {}",
                                  has_berth ? "failed" : "is not installed", view_.route.name),
             .fix = "put berth on the PATH of a login there; it needs no root"});
    }
    std::ranges::move(here, std::back_inserter(findings_));
}

// The features that the job asks for, and that Slurm lacks. Other schedulers refuse them.
std::vector<remote::WrapperPart> RemoteSubmission::wrapper_parts() const {
    if (view_.site.engine.kind != Dialect::slurm) return {};
    std::vector<remote::WrapperPart> parts =
        remote::run_parts(draft_.spec, script_.text + join(script_.arguments, " "),
                          shell_.remote_user().state_folder);
    // Last, since it must know whether another part has sent the job back to the queue.
    if (auto part = webhook_part(draft_, view_.site, shell_)) parts.push_back(std::move(*part));
    return parts;
}

Environment RemoteSubmission::variables_for(const TranslatedScript& translation) const {
    Environment variables;
    for (const auto& name : translation.outranking) variables[name] = "";
    for (const auto& name : draft_.passed) {
        if (origin_.environment.contains(name))
            variables[name] = variable(origin_.environment, name);
    }
    return variables;
}

// An array of one task is a plain job to PBS, and its logs still have the task's index.
Streams RemoteSubmission::logs_there(const TranslatedScript& translation) const {
    Streams logs = translation.logs;
    if (!translation.array.empty() || draft_.spec.array.empty()) return logs;

    for (std::string* path : {&logs.output, &logs.error})
        *path = with_index(*path, draft_.spec.array.first());
    return logs;
}

TranslatedScript RemoteSubmission::translated(std::vector<JobId> awaited_arrays) {
    mark_log_folders(draft_.spec, view_.site.engine.kind, [&](const std::string& path) {
        return shell_.run("[ -d " + shell_quoted(resolve_path(origin_.folder, path)) + " ]").code ==
               0;
    });

    const Site& site = view_.site;
    const remote::RemoteUser& remote_user = shell_.remote_user();
    Goal goal{site.engine.kind, true,
              formatted("{}/output/{}", remote_user.state_folder, random_token().substr(0, 12))};
    const auto targets = possible_targets();
    goal.defaults = site_defaults(site.site_environment,
                                  {remote_user.name, draft_.spec.account, remote_user.home,
                                   targets.size() == 1 ? targets[0].gpu.capability : 0});
    goal.container_command = site.site_environment.container_command;
    goal.has_pyxis = has_pyxis_;
    goal.arrays = std::move(awaited_arrays);
    TranslatedScript translation = translate(script_, origin_, draft_, goal);
    // The scheduler's operators can read the script.
    translation.text = without_webhook_urls(translation.text, embedded_lines(translation.text));
    return translation;
}

void RemoteSubmission::merge_findings(const TranslatedScript& translation) {
    Findings all = translation.findings;
    add_unknown(findings_, all);
    std::erase_if(all, [&](const Finding& finding) {
        return finding.severity != Severity::error && is_among(finding.rule, draft_.spec.silenced);
    });
    std::ranges::stable_sort(all, {}, &Finding::line);
    findings_ = std::move(all);
}

void RemoteSubmission::refuse_lost_dependency(const TranslatedScript& translation) const {
    for (const Finding& finding : translation.findings) {
        if (finding.cause != Code::bad_dependency) continue;
        Error error{.code = Code::unsupported,
                    .message = finding.message,
                    .fix = "the job would start too early; simplify the dependency",
                    .place = {finding.line}};
        locate(error, script_.label(), script_.text);
        fail(std::move(error));
    }
}

Receipt submit_remote(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script, const Observer& observer,
                      const std::optional<Snapshot>& earlier) {
    return RemoteSubmission(cluster, options, script, observer).submit(earlier);
}

Findings check_remote(remote::ForeignCluster& cluster, const Settings& options,
                      const Script& script) {
    return RemoteSubmission(cluster, options, script, Observer{}).check();
}

bool must_be_shown(const Finding& finding) {
    return has_any_rule(
        finding, {RuleId::not_carried, RuleId::checks_skipped, RuleId::held, RuleId::not_notified,
                  RuleId::not_synced, RuleId::unset_variable});
}

}  // namespace berth::operations
