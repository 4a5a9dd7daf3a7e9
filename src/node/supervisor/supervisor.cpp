#include "node/supervisor/supervisor.h"

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/format.h"
#include "dialects/dispatch/dispatch.h"
#include "node/supervisor/node_checks.h"
#include "node/supervisor/staging.h"

namespace berth::node {
namespace {

// Time for helpers such as `tee` to finish by themselves once the script has, and then to obey
// SIGTERM.
constexpr Millis kLinger{200};
// A large job takes seconds to give its memory back. Past this, what it still holds is fenced off.
constexpr Seconds kKillTimeout{10};
// No event says that a lease has run out, or that the kernel has killed a process for its memory.
constexpr Millis kLongestSleep{1000};
constexpr Seconds kRecordRetry{1};
// A stage-out may use the rest of the job's time limit, and always gets this long.
constexpr std::chrono::minutes kLeastStageOut{5};

}  // namespace

Supervisor::Supervisor(Launch& launch, const Spool& spool, JobHost& host, const Clock& clock)
    : launch_(launch),
      spool_(spool),
      host_(host),
      clock_(clock),
      report_{.attempt = attempt_of(launch.view.job)},
      claim_(spool, report_.attempt) {
    // After the claim, whose sync would otherwise have this to write too.
    spool.keep_launch_record(report_.attempt, std::exchange(launch_.record, {}));
}

void Supervisor::prepare() {
    // Made now, since the host drops the script once that is in the job's folder.
    LaunchFault fault = own_fault(launch_, {});
    try {
        if (const auto lacking = run_preparations()) give_back(*lacking);
    } catch (const std::exception& failure) {
        if (error_of(failure).code == Code::denied) {
            // The agent runs as the wrong user, which will not pass by itself.
            report_.node_fault = failure.what();
            outcome_ = {.cause = Cause::declined};
            return;
        }
        fault.problem = failure.what();
        give_back(fault);
    }
}

std::optional<LaunchFault> Supervisor::run_preparations() {
    if (auto fault = host_.check_owner()) return fault;

    host_.create_workspace(report_.traces);
    // From now on, an agent that finds this supervisor dead knows what to kill and remove.
    claim_.write(report_);
    if (report_.traces && launch_.rules.lease > Seconds{0}) host_.start_watchdog(*report_.traces);

    report_.node_fault = host_.run_hook("prolog", launch_.rules.hooks.prolog);
    has_passed_prolog_ = report_.node_fault.empty();
    if (!has_passed_prolog_) {
        outcome_ = {.cause = Cause::declined};
        return std::nullopt;
    }
    limit_gpu_memory();
    // Only now, since a prolog may mount what the job needs.
    return host_.check_paths();
}

void Supervisor::give_back(const LaunchFault& fault) {
    report_.launch_fault = fault;
    outcome_ = {.cause = fault.is_certain ? Cause::declined : Cause::launch_failed,
                .detail = fault.problem};
}

// The script's process could not start, and did not know why. The node may have fallen ill since
// prepare().
void Supervisor::look_for_nodes_fault() {
    try {
        std::optional<LaunchFault> fault = host_.check_node();
        if (!fault) fault = host_.check_paths();
        if (fault) give_back(*fault);
    } catch (const Failure& failure) {
        give_back(own_fault(launch_, failure.what()));
    }
}

void Supervisor::start() {
    const bool is_prepared = has_passed_prolog_ && !report_.launch_fault;
    if (is_prepared && !is_stopping_ && !has_lease_run_out()) {
        try {
            begin();
            return;
        } catch (const Failure& failure) {
            give_back(own_fault(launch_, failure.what()));
            report_.ready = false;
        }
    } else if (is_prepared) {
        // Nothing has run, so the job may be placed again.
        outcome_ = {.cause = Cause::declined};
    }
    finish(false);
}

void Supervisor::begin() {
    host_.adopt_orphans();
    report_.ready = true;
    for (const Gpu& gpu : launch_.node_allocation().gpus) report_.gpus.push_back(gpu.uuid);
    report_.shares_gpus = launch_.node_allocation().shares_gpus;
    started_ = clock_.steady();
    next_sample_ = clock_.steady() + kFirstSample;

    if (launch_.part == 0) host_.start_job();
    set_time_limit();
    // A script's part is reported once its logs are open.
    if (!runs_script(launch_)) publish();
}

Millis Supervisor::running_time() const {
    return std::chrono::floor<Millis>(clock_.steady() - started_.value_or(clock_.steady()));
}

bool Supervisor::has_news() const {
    return (report_.ready && !runs_script(launch_)) || report_.logs || report_.outcome;
}

// An agent reads the claim only once this process has died.
bool Supervisor::write_claim() {
    Report claimed = report_;
    if (has_begun_stage_out_ && !claimed.outcome) {
        // The script has run, and must not run again.
        claimed.outcome = outcome_;
        claimed.outcome->at = clock_.now();
        claimed.outcome->detail = "its stage-out or post-execution command was interrupted";
    }
    if (claim_.write(claimed)) return true;

    // On a full disk the claim cannot grow, and the outcome matters more than the steps.
    if (claimed.steps.empty()) return false;
    claimed.steps.clear();
    return claim_.write(claimed);
}

void Supervisor::publish() {
    const bool is_written = write_claim();
    // If no agent is connected, the next one reads the claim or is told when it connects.
    host_.send_to_agent(report_);
    if (!report_.outcome) return;

    // The agent removes the claim once the controller has committed the outcome.
    is_recorded_ = is_written || !spool_.has_claim(report_.attempt);
    next_step_ = is_recorded_ ? Alarm() : clock_.steady() + kRecordRetry;
}

void Supervisor::on_agent_connected() {
    if (has_news()) host_.send_to_agent(report_);
}

void Supervisor::on_order(const Order& order) {
    const Overloaded obey{
        [&](const Stop& wanted) {
            if (!wanted.gpu_memory_excess.empty()) {
                end_for_gpu_memory(wanted.gpu_memory_excess);
                return;
            }
            is_requeued_ = wanted.requeued;
            stop(Cause::cancelled, spec().stopping.on_cancel);
            if (has_script_died_of_warning() && !next_signals_.empty()) escalate();
            if (has_begun_stage_out_ && !report_.outcome) {
                const SteadyTime latest = clock_.steady() + kLeastStageOut;
                stage_out_limit_ = std::min(stage_out_limit_.value_or(latest), latest);
            }
        },
        [&](const Adjust& wanted) { adjust(wanted); },
        [&](const Signal& wanted) {
            requested_signals_.insert(wanted.number);
            host_.signal(wanted.number, wanted.target);
        },
        [&](const Heartbeat& heartbeat) { renew_lease(heartbeat); },
        [&](const StepsStored& stored) { on_steps_stored(stored.revision); },
        [](const auto&) {},
    };
    std::visit(obey, order);
}

// An adjustment that comes before the job has begun is sent again once it has.
void Supervisor::adjust(const Adjust& wanted) {
    if (!started_ || is_stopping_ || has_script_ended_) return;
    const bool has_new_limit = wanted.time_limit != spec().time_limit;
    const bool is_change = has_new_limit || wanted.suspended != is_suspended_;
    if (has_new_limit) {
        auto changed = std::make_shared<Submission>(*launch_.view.submission);
        changed->spec.time_limit = wanted.time_limit;
        launch_.view.submission = changed;
        set_time_limit();
    }

    // Suspending again also stops any process that has started since.
    if (is_suspended_ || wanted.suspended) host_.suspend(wanted.suspended);
    is_suspended_ = wanted.suspended;
    if (has_news()) pass_on(wanted.notice);

    // The launch's record is out of date now. Only a change is published, since the controller
    // answers each report with the adjustment.
    report_.adjustment = wanted;
    report_.adjustment->notice = {.serial = last_notice_};
    if (is_change && has_news()) publish();
}

void Supervisor::pass_on(const Notice& notice) {
    if (notice.serial == last_notice_) return;
    last_notice_ = notice.serial;

    const std::string text = "berth: " + printable(notice.text);
    write_to_log(text + "\n");
    host_.write_to_terminals(text);
    if (notice.signal == 0) return;
    if (host_.has_handler_for(notice.signal)) has_handled_notice_ = true;
    host_.signal(notice.signal, notice.target);
}

void Supervisor::write_to_log(const std::string& text) {
    if (!report_.logs) return;
    const Logs& logs = *report_.logs;
    host_.write_to_log(logs.error.path.empty() ? logs.output : logs.error, text);
}

void Supervisor::write_ending_notice() {
    const Cause cause = is_requeued_ ? Cause::requeued : outcome_.cause;
    JobView view = launch_.view;
    view.job.outcome = {.cause = cause,
                        .at = clock_.now(),
                        .cpu_time = report_.usage.cpu_time,
                        .reason = outcome_.reason};
    const std::string notice = ending_notice(view, cause, clock_.now());
    if (outcome_.cause != Cause::lost && !notice.empty()) write_to_log(notice);
}

void Supervisor::on_script_report(const Report& report) {
    if (report.launch_fault) {
        give_back(*report.launch_fault);
    } else if (report.outcome) {
        outcome_ = {.cause = Cause::launch_failed,
                    .detail = report.outcome->detail,
                    .reason = report.outcome->reason};
    } else {
        report_.logs = report.logs;
        report_.script_pid = report.script_pid;
        publish();
    }
}

void Supervisor::on_script_exit(ExitStatus status) {
    // A step server that exits normally has already given the session's own status.
    if (runs_script(launch_) || status.shell_code() != 0) outcome_.status = status;
    if (!is_stopping_ && requested_signals_.contains(status.signal))
        outcome_.reason = EndReason::requested_signal;
    has_script_ended_ = true;
    has_script_just_ended_ = true;
    host_.close_step_socket({});
}

void Supervisor::on_session_end(const Outcome& outcome) {
    if (is_stopping_) return;
    outcome_.detail = outcome.detail;
    outcome_.status = outcome.status;
    outcome_.reason = outcome.reason;
    if (outcome.cause == Cause::launch_failed) outcome_.cause = outcome.cause;
    if (outcome.cause == Cause::cancelled) stop(outcome.cause, spec().stopping.on_cancel);
    host_.close_step_socket({});
}

// Whatever the post-command has left running is killed.
void Supervisor::on_stage_out_exit(ExitStatus status) {
    if (status.shell_code() != 0 && !killing_until_)
        write_to_log(
            "berth: error: the stage-out has failed, so the job's files stay where they are\n");
    stage_out_limit_.reset();
    if (!killing_until_) next_step_ = clock_.steady() + kLinger;
}

void Supervisor::on_shutdown() {
    if (has_begun_stage_out_ && !report_.outcome) end_stage_out();
    if (!is_stopping_) outcome_.detail = "its supervisor was told to stop, as at a shutdown";
    stop(Cause::lost, spec().stopping.on_cancel);
}

void Supervisor::check_processes() {
    if (has_finished()) return;
    const bool has_just_ended = has_script_just_ended_;
    has_script_just_ended_ = false;

    if ((has_script_ended_ || is_stopping_) && !host_.has_processes()) {
        if (needs_stage_out()) {
            stage_out();
        } else {
            finish(false);
        }
    } else if (is_due(killing_until_) && !report_.stuck) {
        finish(true);
    } else if (has_just_ended && !killing_until_) {
        // The script has left processes behind.
        if (!is_stopping_) {
            next_signals_ = {SIGTERM};
            next_step_ = clock_.steady() + kLinger;
            if (limit_ && has_script_died_of_warning()) next_step_ = limit_;
        } else if (runs_script(launch_) && !next_signals_.empty()) {
            // What is left has ignored the signal that ended the script, so it gets the next now.
            escalate();
        }
    }
}

Millis Supervisor::time_to_sleep() const {
    Millis sleep = kLongestSleep;
    for (const Alarm& alarm : {next_sample_, warning_, limit_, stage_out_limit_, next_step_}) {
        if (alarm) sleep = std::min(sleep, std::chrono::ceil<Millis>(*alarm - clock_.steady()));
    }
    return std::max(sleep, Millis{0});
}

void Supervisor::check_time() {
    if (is_due(warning_)) send_warning();
    if (is_due(next_sample_)) take_sample();

    if (is_due(limit_)) {
        limit_.reset();
        stop(Cause::time_limit, spec().stopping.on_time_limit);
    }
    if (is_due(stage_out_limit_)) end_stage_out();
    if (!is_stopping_ && host_.ran_out_of_memory()) stop(Cause::out_of_memory, {SIGTERM});
    if (has_lease_run_out() && !killing_until_ && !report_.outcome) end_for_lease();

    if (is_due(next_step_)) {
        next_step_.reset();
        if (report_.outcome) {
            publish();
        } else {
            escalate();
        }
    }
}

void Supervisor::renew_lease(const Heartbeat& heartbeat) {
    // After a gap longer than the lease, the controller may have given the job up, whatever
    // follows.
    Millis& last = launch_.last_contact;
    if (heartbeat.sent > last && heartbeat.sent <= last + launch_.rules.lease)
        last = heartbeat.sent;
}

bool Supervisor::has_lease_run_out() const {
    const Seconds lease = launch_.rules.lease;
    return lease > Seconds{0} && clock_.since_boot() > launch_.last_contact + lease;
}

// There is no grace, since the job may be started elsewhere in a moment.
void Supervisor::end_for_lease() {
    if (!is_stopping_ && !has_script_ended_)
        outcome_ = {.cause = Cause::lost,
                    .detail = "its node was out of contact for longer than its lease"};
    is_stopping_ = true;
    next_signals_.clear();
    escalate();
}

void Supervisor::stop(Cause cause, const std::vector<int>& signals) {
    if (is_stopping_ || has_script_ended_ || report_.outcome) return;
    is_stopping_ = true;
    outcome_.cause = cause;
    warning_.reset();
    next_signals_.assign(signals.begin(), signals.end());
    write_ending_notice();

    // Steps' clients pass the signal on to the other nodes, but a cancellation reaches those by
    // itself.
    const bool is_passed_on = cause != Cause::cancelled && !signals.empty();
    host_.close_step_socket({.cause = cause, .signal = is_passed_on ? signals.front() : 0});
    escalate();
}

// Sends the next signal, or with none left SIGKILL, again and again.
void Supervisor::escalate() {
    if (next_signals_.empty()) {
        // The first SIGKILL spares berth's helpers, so that they can pass on the job's last output.
        const bool is_first = !killing_until_;
        host_.kill(is_first);
        if (is_first) killing_until_ = clock_.steady() + kKillTimeout;
        next_step_ = clock_.steady() + kLinger;
        return;
    }
    host_.ask_to_end(next_signals_.front());
    next_signals_.pop_front();
    next_step_ = clock_.steady() + (is_stopping_ ? Millis(spec().stopping.grace) : kLinger);
}

// A job that was lost may already be running elsewhere, so it must not touch its files.
bool Supervisor::needs_stage_out() const {
    const bool is_lost = outcome_.cause == Cause::lost || has_lease_run_out();
    return launch_.part == 0 && has_stage_out(spec()) && !has_begun_stage_out_ && !is_lost &&
           !report_.outcome && !report_.launch_fault;
}

void Supervisor::stage_out() {
    has_begun_stage_out_ = true;
    next_signals_.clear();
    next_step_.reset();
    killing_until_.reset();
    warning_.reset();

    const SteadyTime least = clock_.steady() + kLeastStageOut;
    if (is_stopping_) {
        stage_out_limit_ = least;
    } else if (spec().time_limit) {
        stage_out_limit_ = std::max(limit_.value_or(least), least);
    }

    if (write_claim()) claim_.sync();
    try {
        host_.start_stage_out(outcome_, report_.logs.value_or(Logs{}));
    } catch (const Failure& failure) {
        write_to_log(formatted("berth: error: no file was staged out: {}\n", failure.what()));
        finish(false);
    }
}

void Supervisor::end_stage_out() {
    stage_out_limit_.reset();
    write_to_log("berth: error: the stage-out or the post-execution command was cut short\n");
    escalate();
}

// A job is stuck if its processes outlive SIGKILL. It then comes here twice: to give its outcome,
// and when its last process has gone.
void Supervisor::finish(bool is_stuck) {
    if (!report_.outcome) record_outcome(is_stuck);

    report_.stuck.reset();
    if (is_stuck) {
        NodeAllocation held{.threads = launch_.node_allocation().threads};
        for (const Gpu& gpu : launch_.node_allocation().gpus)
            held.gpus.push_back({.uuid = gpu.uuid});
        report_.stuck = std::move(held);
    } else {
        host_.remove_cgroups();
    }
    publish();
}

void Supervisor::record_outcome(bool is_stuck) {
    const bool is_unexplained = outcome_.cause == Cause::launch_failed && !report_.launch_fault;
    if (is_unexplained && runs_script(launch_)) look_for_nodes_fault();

    const Usage total = host_.total_usage(report_.usage);
    outcome_.at = clock_.now();
    outcome_.held_for = clock_.since_boot() - began_;
    outcome_.is_undisturbed = !has_handled_notice_ && !outcome_.was_warned;
    outcome_.cpu_time = total.cpu_time;
    outcome_.peak_memory = total.peak_memory;
    note_silent_limits(total);
    stage_out_limit_.reset();
    // A lost job may be run again, which a job that is still alive must not be.
    if (is_stuck && outcome_.cause == Cause::lost) outcome_.cause = Cause::unaccounted;
    report_.outcome = outcome_;

    host_.close_step_socket({.cause = outcome_.cause});
    const bool is_tried_again = report_.launch_fault || outcome_.reason == EndReason::pre_command;
    if (report_.logs && spec().streams.report && !is_tried_again) {
        JobView ended = launch_.view;
        ended.job.outcome = outcome_;
        ended.job.attempt.logs = report_.logs;
        host_.write_summary(ended, report_.logs->output);
    }
    clean_up();
}

void Supervisor::clean_up() {
    const std::string& epilog = launch_.rules.hooks.epilog;
    const bool has_epilog = has_passed_prolog_ && !epilog.empty();

    // The outcome is written first, so that the job is not run again if this process dies below.
    Report interrupted = report_;
    if (has_epilog) interrupted.node_fault = formatted("the epilog {} was interrupted", epilog);
    claim_.write(interrupted);

    if (report_.traces) host_.remove_workspace(*report_.traces);
    if (!has_epilog) return;
    claim_.sync();
    try {
        report_.node_fault = host_.run_hook("epilog", epilog);
    } catch (const Failure& failure) {
        report_.node_fault = failure.what();
    }
}

}  // namespace berth::node
