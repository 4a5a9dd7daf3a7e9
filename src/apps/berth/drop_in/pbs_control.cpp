// qdel, qhold, qrls, qrerun, qsig, qalter and qmove. Each goes on after a job that it fails on.
#include <span>

#include <csignal>
#include "apps/berth/command.h"
#include "apps/berth/console.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/pbs_server.h"
#include "apps/berth/drop_in/table.h"
#include "base/format.h"
#include "base/signal_names.h"
#include "client/operations/drafting.h"
#include "dialects/pbs/pbs.h"

namespace berth::cli {
namespace {

class PbsControl {
public:
    // The first `skipped` operands are not jobs.
    PbsControl(const DropIn& command, const CommandLine& line, BerthCluster& cluster,
               std::size_t skipped)
        : command_(command), cluster_(cluster), server_(cluster) {
        require_operands(line, skipped + 1, std::max(line.operands.size(), skipped + 1));
        for (const auto& operand : std::span(line.operands).subspan(skipped)) {
            const auto job = JobRef::parse(operand);
            if (!job) {
                exit_code_ = command.report(pbs::malformed_id(operand));
            } else if (!server_.has_job_id(operand)) {
                exit_code_ = command.report({.code = Code::no_such_job, .subject = operand});
            } else {
                jobs_.push_back(*job);
            }
        }
    }

    // The jobs that have not failed so far.
    const std::vector<JobRef>& jobs() const { return jobs_; }
    PbsServer& server() { return server_; }

    // A job for which the request fails with `tolerated` is dropped in silence.
    int act(ActRequest request, std::optional<Code> tolerated = std::nullopt) {
        if (jobs_.empty()) return exit_code_;
        request.filter.jobs = std::exchange(jobs_, {});
        const ActReply reply = cluster_.act(request);
        for (const auto& [job, error] : reply.results) {
            if (!error) {
                jobs_.push_back(job);
            } else if (error->code != tolerated) {
                exit_code_ = command_.report(pbs::about(*error, job, reply.cluster));
            }
        }
        return exit_code_;
    }

    int change(const std::function<JobChange(const JobView&)>& revise) {
        operations::Reviser reviser(cluster_, jobs_);
        for (const JobRef& job : std::exchange(jobs_, {})) {
            if (const auto error = change_one(reviser, job, revise)) {
                exit_code_ = command_.report(*error);
            } else {
                jobs_.push_back(job);
            }
        }
        return exit_code_;
    }

    // Prints PBS's complaint, and the id, for each job.
    int refuse_each(std::string_view complaint, int exit_code) {
        for (const JobRef& job : std::exchange(jobs_, {})) {
            print_error(formatted("{}: {} {}\n", command_.grammar.command, complaint,
                                  pbs::job_id(job, false, server_.name())));
        }
        return exit_code;
    }

private:
    std::optional<Error> change_one(operations::Reviser& reviser, const JobRef& job,
                                    const std::function<JobChange(const JobView&)>& revise) {
        try {
            const std::optional<Error> error = change_job(reviser, job, revise);
            if (!error) return std::nullopt;
            return pbs::about(*error, job, server_.name());
        } catch (const Failure& failure) {
            Error error = failure.error();
            if (!error.subject.starts_with(pbs::kResourcePrefix)) throw;
            error.subject += " " + pbs::job_id(job, false, server_.name());
            return error;
        }
    }

    const DropIn& command_;
    BerthCluster& cluster_;
    PbsServer server_;
    std::vector<JobRef> jobs_;
    int exit_code_ = 0;
};

// `types` are PBS's letters for the kinds of hold. A system hold comes only from a dependency.
int set_hold(PbsControl& control, Verb verb, const std::string& types) {
    if (types.empty() || types.find_first_not_of("uosnp") != std::string::npos) {
        fail({.code = Code::bad_value,
              .message = in_quotes(types) + " is not a kind of hold",
              .subject = "-h"});
    }
    if (types.find_first_of("uo") != std::string::npos)
        return control.act({.verb = verb, .started_too = true});
    return types == "n" ? 0 : control.refuse_each("Unauthorized Request ", 159);
}

int hold_as_pbs(const Grammar& grammar, const Strings& arguments, Verb verb) {
    const DropIn command{grammar, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        PbsControl control(command, line, cluster, 0);
        return set_hold(control, verb, line.settings.text("h").value_or("u"));
    });
}

std::optional<ActRequest> signal_request(const std::string& name) {
    if (name.ends_with("suspend")) return ActRequest{.verb = Verb::suspend};
    if (name.ends_with("resume")) return ActRequest{.verb = Verb::resume};
    try {
        return ActRequest{.verb = Verb::signal, .signal = parse_signal(name)};
    } catch (const Failure&) {
        return std::nullopt;
    }
}

}  // namespace

int qdel(const Strings& arguments) {
    const DropIn command{pbs::kQdel, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const Settings& settings = line.settings;
        PbsControl control(command, line, cluster, 0);
        if (settings.has("x"))
            print_error(
                "qdel: berth keeps the records of finished jobs for its accounts, so -x erases "
                "none\n");
        const int exit_code =
            control.act({.verb = Verb::cancel},
                        settings.has("x") ? std::optional(Code::job_finished) : std::nullopt);

        // Jobs that had not started, or have already ended, refuse the signal.
        if (is_among("force", settings.list("W")) && !control.jobs().empty())
            cluster.act(
                {.verb = Verb::signal, .filter = {.jobs = control.jobs()}, .signal = SIGKILL});
        return exit_code;
    });
}

int qhold(const Strings& arguments) { return hold_as_pbs(pbs::kQhold, arguments, Verb::hold); }
int qrls(const Strings& arguments) { return hold_as_pbs(pbs::kQrls, arguments, Verb::release); }

int qrerun(const Strings& arguments) {
    outlive_own_requeue();
    const DropIn command{pbs::kQrerun, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        return PbsControl(command, line, cluster, 0).act({.verb = Verb::requeue});
    });
}

int qsig(const Strings& arguments) {
    const DropIn command{pbs::kQsig, pbs::kVersionLine, pbs::refusal};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        PbsControl control(command, line, cluster, 0);
        const auto request = signal_request(line.settings.text("s").value_or("TERM"));
        return request ? control.act(*request)
                       : control.refuse_each("Unknown/illegal signal name", 165);
    });
}

int qalter(const Strings& arguments) {
    const DropIn command{pbs::kQalter, pbs::kVersionLine, pbs::refusal, true};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const Settings options = line.settings.as_given_to(pbs::kQsub);
        const std::optional<std::string> holds = line.settings.text("h");
        PbsControl control(command, line, cluster, 0);

        // A job is held before it changes, and released after, so that it cannot start in between.
        if (holds && holds != "n") {
            if (const int exit_code = set_hold(control, Verb::hold, *holds); control.jobs().empty())
                return exit_code;
        }
        const int exit_code = control.change([&](const JobView& view) {
            return pbs::job_change(options, view, operations::current_origin());
        });
        return holds == "n" ? set_hold(control, Verb::release, "u") : exit_code;
    });
}

int qmove(const Strings& arguments) {
    const DropIn command{pbs::kQmove, pbs::kVersionLine, pbs::refusal, true};
    return run_as_pbs(command, arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        PbsControl control(command, line, cluster, 1);
        const std::string queue = control.server().queue_in(line.operands.front());
        return control.change([&](const JobView&) { return JobChange{.queue = queue}; });
    });
}

}  // namespace berth::cli
