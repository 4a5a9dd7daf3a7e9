// qsub, qstat and qdel.
#include <algorithm>

#include "base/format.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/drop_in.h"
#include "cli/session.h"
#include "cli/submission.h"
#include "dialect/pbs/pbs.h"

namespace berth {
namespace {

constexpr std::chrono::hours kHistory{24 * 14};

Error malformed_id(const std::string& text) {
    return {
        .code = Code::bad_value, .message = in_quotes(text) + " is not a job id", .subject = text};
}

Error about(Error error, const JobRef& job, std::string_view server) {
    error.subject = pbs::job_id(job, false, server);
    return error;
}

// Reports the jobs named that are unknown, or have finished and were not asked for.
int report_absent(const DropIn& command, const JobFilter& filter, const JobPage& page,
                  bool with_history) {
    int exit_code = 0;
    for (const JobRef& job : missing_jobs(filter, page.jobs))
        exit_code = command.report(about(no_such_job(job), job, page.cluster));
    for (const JobRef& job : filter.jobs) {
        const auto matches = [&](const JobView& view) { return view.job.matches(job); };
        const auto lives = [&](const JobView& view) {
            return matches(view) && !view.job.finished();
        };
        if (with_history || !job.tasks.empty() || std::ranges::none_of(page.jobs, matches) ||
            std::ranges::any_of(page.jobs, lives))
            continue;
        exit_code = command.report(about({.code = Code::job_finished}, job, page.cluster));
    }
    return exit_code;
}

Script qsub_script(const CommandLine& line) {
    if (line.separated) return Script::from_words(line.operands);
    if (line.operands.empty() && line.settings.has("I")) return Script::from_words({"shell"});
    return read_script(line.operands.empty() ? "" : line.operands.front());
}

int run_qsub_session(const CommandLine& line, const Script& script, Draft& draft,
                     Cluster& cluster) {
    if (!has_terminal()) {
        fail(Code::unsupported, "standard input must be a terminal for an interactive job",
             "to run a command without one: berth run -- COMMAND");
    }
    make_interactive(draft, {.words = line.separated ? line.operands : Strings{},
                             .terminal = true,
                             .display = draft.settings.has("X")});
    std::string id;
    const SessionVoice voice{
        .submitted =
            [&](const Receipt& receipt) {
                id = pbs::job_id({.id = receipt.id}, false, receipt.cluster);
                print(formatted("qsub: waiting for job {} to start\n", id));
            },
        .started = [&](const JobView&, bool) { print(formatted("qsub: job {} ready\n\n", id)); },
        .ended = [&](const JobView&) { print(formatted("\nqsub: job {} completed\n", id)); },
    };
    return run_session(cluster, draft, script, {voice});
}

}  // namespace

int qsub(const Strings& arguments) {
    const DropIn command{pbs::qsub_grammar(), pbs::kVersionLine, pbs::refusal, true};
    return command.run(arguments, [](const CommandLine& line, Cluster& cluster) {
        require_operands(line, line.separated ? 1 : 0, line.separated ? line.operands.size() : 1);
        const Script script = qsub_script(line);
        Draft draft = draft_job(Dialect::pbs, script, line.settings, current_origin());
        if (draft.settings.has("I")) return run_qsub_session(line, script, draft, cluster);
        if (draft.settings.has("X")) fail(Code::usage, "-X is for an interactive job", "add -I");
        const Receipt receipt = submit_draft(cluster, draft, script);
        if (!draft.settings.has("z"))
            print(pbs::job_id({.id = receipt.id}, !draft.spec.array.empty(), receipt.cluster) +
                  "\n");
        return draft.wait ? await_status(cluster, receipt.id, pbs::wait_status) : 0;
    });
}

int qstat(const Strings& arguments) {
    const DropIn command{pbs::qstat_grammar(), pbs::kVersionLine, pbs::refusal};
    return command.run(arguments, [&](const CommandLine& line, Cluster& cluster) {
        const bool with_history = line.settings.last_of({"x", "H"}) != nullptr;
        JobFilter filter{.users = line.settings.list("u"), .whole_arrays = true};
        if (with_history) filter.finished_since = now() - kHistory;
        for (const auto& operand : line.operands) {
            const std::string queue(cut(operand, '@').before);
            if (const auto job = JobRef::parse(operand)) {
                filter.jobs.push_back(*job);
            } else if (!queue.empty() && is_digit(queue.front())) {
                fail(malformed_id(operand));
            } else if (!queue.empty()) {
                const auto serves = [&](const NodeView& node) {
                    return is_among(queue, node.queues);
                };
                if (std::ranges::none_of(cluster.describe().nodes, serves))
                    fail(Code::unknown_queue, queue);
                filter.queues.push_back(queue);
            }
        }
        const JobPage page = cluster.list(filter);
        print(pbs::qstat_listing(page.jobs, line.settings, page.cluster, now()));
        return report_absent(command, filter, page, with_history);
    });
}

int qdel(const Strings& arguments) {
    const DropIn command{pbs::qdel_grammar(), pbs::kVersionLine, pbs::refusal};
    return command.run(arguments, [&](const CommandLine& line, Cluster& cluster) {
        require_operands(line, 1, arguments.size());
        int exit_code = 0;
        ActRequest request;
        for (const auto& operand : line.operands) {
            if (const auto job = JobRef::parse(operand)) {
                request.filter.jobs.push_back(*job);
            } else {
                exit_code = command.report(malformed_id(operand));
            }
        }
        if (request.filter.jobs.empty()) return exit_code;
        const ActReply reply = cluster.act(request);
        for (const auto& [job, error] : reply.results) {
            if (error) exit_code = command.report(about(*error, job, reply.cluster));
        }
        return exit_code;
    });
}

}  // namespace berth
