// qdel, qhold, qrls, qrerun, qsig, qalter and qmove. Each goes on after a job that it fails on.
#include <span>

#include "apps/berth/command.h"
#include "apps/berth/drop_in/drop_in.h"
#include "apps/berth/drop_in/table.h"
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
        : command_(command), cluster_(cluster) {
        require_operands(line, skipped + 1, std::max(line.operands.size(), skipped + 1));
        for (const auto& operand : std::span(line.operands).subspan(skipped)) {
            const auto job = JobRef::parse(operand);
            if (!job) {
                exit_code_ = command.report(pbs::malformed_id(operand));
            } else if (is_from_elsewhere(operand)) {
                exit_code_ = command.report({.code = Code::no_such_job, .subject = operand});
            } else {
                jobs_.push_back(*job);
            }
        }
    }

    int act(ActRequest request) {
        if (jobs_.empty()) return exit_code_;
        request.filter.jobs = jobs_;
        const ActReply reply = cluster_.act(request);
        for (const auto& [job, error] : reply.results) {
            if (error) exit_code_ = command_.report(pbs::about(*error, job, reply.cluster));
        }
        return exit_code_;
    }

    int change(const std::function<JobChange(const JobView&)>& revise) {
        operations::Reviser reviser(cluster_, jobs_);
        for (const JobRef& job : jobs_) {
            const auto error = change_job(reviser, job, revise);
            if (!error) continue;
            if (!view_) view_ = cluster_.describe();
            exit_code_ = command_.report(pbs::about(*error, job, view_->name));
        }
        return exit_code_;
    }

private:
    // An id from another cluster must not end a job here. A listing may have cut the name short.
    bool is_from_elsewhere(std::string_view id) {
        const std::string_view server = cut(cut(cut(id, '@').before, '.').after, '.').before;
        if (server.empty()) return false;
        if (!view_) view_ = cluster_.describe();
        return !view_->name.starts_with(server) && server != view_->host;
    }

    const DropIn& command_;
    BerthCluster& cluster_;
    std::optional<ClusterView> view_;
    std::vector<JobRef> jobs_;
    int exit_code_ = 0;
};

int act_as_pbs(const Grammar& grammar, const Strings& arguments, Verb verb) {
    const DropIn command{grammar, pbs::kVersionLine, pbs::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        if (grammar.find("h") != nullptr &&
            line.settings.text("h").value_or("u").find_first_of("uo") == std::string::npos)
            fail(Code::unsupported, "a system hold comes only from a dependency",
                 "change that with: qalter -W depend=");
        return PbsControl(command, line, cluster, 0).act({.verb = verb, .started_too = true});
    });
}

}  // namespace

int qdel(const Strings& arguments) { return act_as_pbs(pbs::kQdel, arguments, Verb::cancel); }
int qhold(const Strings& arguments) { return act_as_pbs(pbs::kQhold, arguments, Verb::hold); }
int qrls(const Strings& arguments) { return act_as_pbs(pbs::kQrls, arguments, Verb::release); }

int qrerun(const Strings& arguments) {
    outlive_own_requeue();
    return act_as_pbs(pbs::kQrerun, arguments, Verb::requeue);
}

int qsig(const Strings& arguments) {
    const DropIn command{pbs::kQsig, pbs::kVersionLine, pbs::refusal};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const std::string name = line.settings.text("s").value_or("TERM");
        ActRequest request{.verb = name.ends_with("suspend") ? Verb::suspend : Verb::resume};
        if (!name.ends_with("suspend") && !name.ends_with("resume"))
            request = {.verb = Verb::signal,
                       .signal = line.settings.read("s", parse_signal).value_or(SIGTERM)};
        return PbsControl(command, line, cluster, 0).act(request);
    });
}

int qalter(const Strings& arguments) {
    const DropIn command{pbs::kQalter, pbs::kVersionLine, pbs::refusal, true};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        const Settings options = line.settings.as_given_to(pbs::kQsub);
        return PbsControl(command, line, cluster, 0).change([&](const JobView& view) {
            return pbs::job_change(options, view, operations::current_origin());
        });
    });
}

int qmove(const Strings& arguments) {
    const DropIn command{pbs::kQmove, pbs::kVersionLine, pbs::refusal, true};
    return command.run(arguments, [&](const CommandLine& line, BerthCluster& cluster) {
        return PbsControl(command, line, cluster, 1).change([&](const JobView&) {
            return JobChange{.queue = std::string(cut(line.operands.front(), '@').before)};
        });
    });
}

}  // namespace berth::cli
