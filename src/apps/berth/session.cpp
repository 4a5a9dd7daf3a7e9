// An interactive job lives only while a client holds it. SessionHolder is that client: it waits for
// the job to start, connects to its step server as the holder, runs the session's step, and
// releases the job with that step's exit status. A client that goes away without releasing leaves
// the job running for the detach grace, so that `berth attach` can take it over.
#include "apps/berth/session.h"

#include <unistd.h>

#include "apps/berth/console.h"
#include "apps/berth/steps.h"
#include "apps/berth/submission.h"
#include "base/format.h"
#include "client/views/wording.h"
#include "dialects/common/remote.h"
#include "dialects/common/runtime.h"
#include "model/rule_id.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/signals.h"
#include "steps/client/own_display.h"

namespace berth::cli {
namespace {

constexpr Millis kReconnectPause{100};
// The job before may be giving its GPUs back at this moment, which is not worth a word.
constexpr Millis kQuietWait{50};
// For the record of the job's end, which may say why it failed. An epilog is not worth waiting for.
constexpr Millis kRecordTimeout{500};

class SessionHolder {
public:
    SessionHolder(BerthCluster& cluster, JobId job, const SessionOptions& options)
        : cluster_(cluster),
          job_{.id = job},
          options_(options),
          feed_(cluster.watch({job_, true})) {}

    int run() {
        if (const auto code = await_start()) return *code;
        if (options_.messages.started) options_.messages.started(view_, waited_);
        if (!view_.spec().needs_client()) return 0;

        steps::JobConnection job_connection = take_hold();
        steps::StepResult result;
        try {
            result = options_.work ? options_.work(job_connection) : run_own_step(job_connection);
        } catch (const Failure&) {
            if (!options_.resumes) job_connection.release({1});
            throw;
        }

        if (result.left_running || job_connection.status() == steps::JobConnection::Status::lost)
            return leave(job_connection, result);

        const std::optional<Cause> ended_by = job_connection.ending();
        job_connection.release(result.status);
        // The next command must find GPUs and whole nodes free, or it would be placed around them.
        if (ended_by || result.status.shell_code() != 0 || view_.gpus() > 0 || view_.nodes() > 1)
            await_record();
        if (options_.messages.ended) options_.messages.ended(view_);
        return conclude(ended_by, result.status.shell_code());
    }

private:
    bool hear(Millis timeout) {
        const auto page = feed_->next(timeout);
        if (page && !page->jobs.empty()) view_ = page->jobs.back();
        return page.has_value();
    }

    // The exit code, if the job will not start.
    std::optional<int> await_start() {
        const Deadline quiet(kQuietWait);
        std::optional<Deadline> deadline;
        if (options_.timeout) deadline = Deadline(*options_.timeout);
        for (steps::Poller poller;; poller.wait()) {
            while (hear(Millis{0}) && !view_.job.finished()) {
            }
            if (view_.job.is_open()) return std::nullopt;
            if (view_.job.finished()) return conclude(Cause::launch_failed, 1);
            if (const auto code = interruption()) return code;

            if (view_.submission && view_.job.state == JobState::pending)
                poller.wake_by(keep_waiting(quiet, deadline));
            if (!feed_->connected()) poller.wake_by(Deadline(kReconnectPause));
            poller.when_readable(feed_->descriptor(), [] {});
            poller.when_readable(signals_.get(), [] {});
        }
    }

    // Returns when to look again.
    std::optional<Deadline> keep_waiting(const Deadline& quiet, std::optional<Deadline>& deadline) {
        if (quiet.passed()) explain_wait();
        if (waited_ && take_if_passed(deadline)) give_up();
        return waited_ ? deadline : quiet;
    }

    std::optional<int> interruption() {
        while (const int number = next_signal(signals_)) {
            if (number == SIGHUP) return 128 + number;  // `berth attach` may yet come for it
            if (number != SIGINT && number != SIGTERM && number != SIGQUIT) continue;
            cancel();
            remark(formatted("cancelled job {}", job_.id));
            return 128 + number;
        }
        return std::nullopt;
    }

    void cancel() { cluster_.act({.verb = Verb::cancel, .filter = {.jobs = {job_}}}); }

    [[noreturn]] void give_up() {
        cancel();
        fail(Code::wrong_state, "the job could not start at once: " + views::describe_status(view_),
             "leave out --immediate to wait");
    }

    void explain_wait() {
        if (!waited_ && options_.messages.waiting &&
            options_.timeout.value_or(Seconds::max()) > Seconds{1})
            options_.messages.waiting(job_.id);
        waited_ = true;

        if (view_.wait == told_ || isatty(STDERR_FILENO) != 1) return;
        told_ = view_.wait;
        std::string detail;
        try {
            const Explanation explanation = cluster_.explain(job_);
            for (const Reason& reason : explanation.view.reasons) {
                if (reason.text != berth::explain_wait(explanation.view))
                    detail += "; " + reason.text;
            }
            Strings holders;
            holders.reserve(explanation.holders.size());
            for (const Holder& holder : explanation.holders) holders.push_back(holder.job.text());
            if (!holders.empty()) detail += "; held by job " + join(holders, ", ");
        } catch (const Failure&) {
            detail.clear();  // the controller is restarting
        }
        remark(
            formatted("job {} is pending: {}{}", job_.id, views::describe_status(view_), detail));
    }

    steps::JobConnection take_hold() {
        try {
            return {Home::from_environment(), cluster_.ticket(job_), true};
        } catch (const Failure& failure) {
            // A node that cannot be reached from here would otherwise keep its GPUs for the grace.
            if (failure.error().code == Code::unreachable && !options_.resumes) cancel();
            throw;
        }
    }

    static steps::StepResult run_own_step(steps::JobConnection& job_connection) {
        const JobSpec& spec = job_connection.view().spec();
        const Session session = spec.session.value_or(Session{});
        if (session.kind == Session::Kind::srun) return run_srun_session(job_connection);
        Program program = spec.program;
        program.arguments = session.kind == Session::Kind::script
                                ? script_command(spec.program, job_connection.facts().environment)
                                : session.words;
        return run_on_node(job_connection, 0, program, session.terminal, forwards_display(session));
    }

    void await_record() {
        for (const Deadline deadline(kRecordTimeout);
             !view_.job.finished() && !deadline.passed();) {
            const bool heard = hear(deadline.remaining());
            if (!heard && !feed_->connected()) return;
        }
    }

    int leave(const steps::JobConnection& job_connection, const steps::StepResult& result) {
        if (job_connection.status() == steps::JobConnection::Status::displaced) {
            print_error(formatted("berth: job {} has been attached to elsewhere\n", job_.id));
        } else if (!result.left_running) {
            await_record();
            if (view_.job.finished()) return conclude(Cause::lost, result.status.shell_code());
            print_error(formatted(
                "berth: job {0} is out of reach; if it lives, resume it with: berth attach {0}\n",
                job_.id));
        }
        return std::max(result.status.shell_code(), 1);
    }

    // Returns the exit code. `cause` is set if something other than this client ended the job.
    int conclude(std::optional<Cause> cause, int code) const {
        const JobState state = view_.job.state;
        const bool by_itself = !cause && (!view_.job.finished() || state == JobState::completed ||
                                          state == JobState::failed);
        if (by_itself) return code;
        print_error(
            formatted("berth: job {} {}\n", job_.id,
                      view_.job.finished() ? printable(describe_ending(view_)) : "is being ended"));
        return std::max(code, 1);
    }

    BerthCluster& cluster_;
    JobRef job_;
    const SessionOptions& options_;
    Fd signals_ = steps::catch_step_signals();
    std::unique_ptr<JobFeed> feed_;
    JobView view_;
    bool waited_ = false;
    Wait told_ = Wait::none;
};

}  // namespace

bool has_terminal() { return isatty(STDIN_FILENO) == 1; }

void make_interactive(Draft& draft, Session session) {
    JobSpec& spec = draft.spec;
    if (session.display)
        steps::OwnDisplay();  // fails now if there is no display, not after the wait
    if (!spec.streams.output.empty() || !spec.streams.error.empty()) {
        draft.note(RuleId::no_effect, {},
                   "an interactive job writes to the terminal, and not to its output files");
    }
    spec.streams = {};
    session.terminal = session.terminal && has_terminal();
    if (const std::string kind = own_variable("TERM"); !kind.empty())
        draft.payload.environment.emplace("TERM", kind);
    spec.session = std::move(session);
}

int run_session(BerthCluster& cluster, const Draft& draft, const Script& script,
                const SessionOptions& options) {
    // Signals are held back until there is a job for a Ctrl-C to cancel.
    const Fd held_back = steps::catch_step_signals();
    const Receipt receipt = submit_draft(cluster, draft, script);
    if (options.messages.submitted) options.messages.submitted(receipt);
    return hold_session(cluster, receipt.id, options);
}

int hold_session(BerthCluster& cluster, JobId job, const SessionOptions& options) {
    return SessionHolder(cluster, job, options).run();
}

steps::StepResult run_on_node(steps::JobConnection& job_connection, std::size_t part,
                              const Program& program, bool terminal, bool display) {
    Environment environment = job_connection.facts().environment;
    if (const std::string kind = own_variable("TERM"); terminal && !kind.empty())
        environment["TERM"] = kind;
    Program placed = program;
    placed.folder = variable(environment, "PWD");
    StepPlan plan = plan_remote({part}, placed, environment);
    plan.terminal = terminal;
    plan.display = display;
    plan.nodes.front().tasks.front().takes_input = true;
    return steps::run_step(job_connection, plan, {});
}

}  // namespace berth::cli
