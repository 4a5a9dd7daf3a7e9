// Slurm, through sbatch, squeue, sacct, sinfo and scontrol.
#include <algorithm>

#include "base/format.h"
#include "client/remote/slurm.h"
#include "os/clock.h"
#include "os/system.h"

namespace berth::remote {
namespace {

NodeView slurm_node(const Record& record) {
    const std::string name = variable(record, "NodeList");
    const std::string state = variable(record, "StateLong");
    const Strings cpus = items(variable(record, "CPUsState"), "/");
    const DeclaredGpus gpus = slurm_text::gpus_in_gres(variable(record, "Gres"));
    NodeView view{
        .node = {.name = name,
                 .hardware = {.cpus = cpus.empty() ? 0 : count_in(cpus.back()),
                              .memory = size_in(variable(record, "Memory"), SizeUnit::mib),
                              .gpus = unnumbered_gpus(
                                  name, gpus.model, gpus.count,
                                  slurm_text::gpus_in_gres(variable(record, "GresUsed")).count)},
                 .features = items(replaced(variable(record, "Features"), "(null)", "")),
                 .online = !state.starts_with("down") && !state.starts_with("unknown") &&
                           !state.ends_with('*')},
        .used_cpus = cpus.empty() ? 0 : count_in(cpus[0]),
        .used_memory = size_in(variable(record, "AllocMem"), SizeUnit::mib)};
    const std::string reason = variable(record, "Reason");
    if (state.starts_with("drain") || state.starts_with("fail") || state.starts_with("maint") ||
        state.starts_with("inval"))
        view.node.drained = reason == "none" ? state : reason;
    return view;
}

// Whether sacct or sacctmgr has failed only because the site offers its users no accounting.
bool lacks_accounting(const CommandResult& result) {
    const std::string said = lower(result.err + result.out);
    return is_missing(result) || contains(said, "storage is disabled") ||
           contains(said, "supported accounting_storage") || contains(said, "permission denied");
}

class SlurmDriver final : public Driver {
public:
    using Driver::Driver;

    std::string submission(const std::string& file, const JobSpec& /*spec*/) const override {
        return "sbatch --parsable " + shell_quoted(file);
    }

    // A site's plug-in may print lines before the id.
    std::optional<JobId> id_in(std::string_view reply) const override {
        const Strings lines = items(reply, "\n");
        return lines.empty() ? std::nullopt : to_number(cut(lines.back(), ';').before);
    }

    bool remembers(Seconds age) override {
        const std::string settings = replaced(ask({"scontrol", "show", "config"}), " ", "");
        const std::size_t at = settings.find("\nMinJobAge=");
        const int kept =
            at == std::string::npos ? 1 : count_in(cut(settings.substr(at), '=').after);
        return kept == 0 || Seconds{kept} > age ||
               attempt(slurm_text::accounting_command({}, now(), delimiter_, true)).code == 0;
    }

    std::vector<JobView> jobs(const JobQuery& query) override {
        const CommandResult result = attempt(slurm_text::queue_command(query, delimiter_));
        if (result.code != 0 && !contains(result.err, "Invalid job id"))
            fail(error_from("squeue", result, shell()));
        return slurm_text::queued_jobs(result.out, delimiter_);
    }

    std::vector<JobView> history(const JobQuery& query, Instant since) override {
        for (const bool with_command : {true, false}) {
            const CommandResult result =
                attempt(slurm_text::accounting_command(query, since, delimiter_, with_command));
            if (result.code == 0)
                return slurm_text::accounted_jobs(result.out, delimiter_, with_command);
            if (lacks_accounting(result)) break;
            if (!with_command || !contains(result.err, "Invalid field"))
                fail(error_from("sacct", result, shell()));
        }
        return {};
    }

    Strings action(Verb verb, const JobRef& job, bool /*is_array*/) const override {
        if (verb == Verb::cancel) return {"scancel", job.text()};
        if (verb == Verb::requeue) return {"scontrol", "requeue", job.text()};
        return {"scontrol", verb == Verb::hold ? "uhold" : "release", job.text()};
    }

    ClusterView cluster() override {
        const Strings fields = items(
            "NodeList,Partition,StateLong,CPUsState,Memory,AllocMem,Gres,GresUsed,Features,Reason");
        const std::string listing =
            ask({"sinfo", "--noheader", "--Node",
                 formatted("--Format={}:{}", join(fields, ":" + delimiter_ + ","), delimiter_)});

        ClusterView view;
        for (const Record& record :
             slurm_text::whole_records_in("sinfo", listing, delimiter_, fields)) {
            const std::string marked = variable(record, "Partition");
            const std::string queue(trim_end(marked, "*"));
            if (view.find_queue(queue) == nullptr) view.queues.push_back({queue});
            if (marked.ends_with('*')) view.default_queue = queue;
            // A node has a line for each of its partitions.
            if (view.nodes.empty() || view.nodes.back().node.name != variable(record, "NodeList"))
                view.nodes.push_back(slurm_node(record));
            view.nodes.back().queues.push_back(queue);
        }
        return view;
    }

    Import import() override {
        std::string text;
        for (const auto& line : items(ask({"scontrol", "show", "config"}), "\n")) {
            const auto [name, value, found] = cut(line, '=');
            if (found) text += formatted("{}=\"{}\"\n", trim(name), trim(value));
        }
        Import found = slurm_text::import_settings(
            text + ask({"scontrol", "--oneliner", "--all", "show", "node"}) +
                ask({"scontrol", "--oneliner", "--all", "show", "partition"}),
            false);

        const CommandResult qos = attempt(
            {"sacctmgr", "-nP", "show", "qos", formatted("format={}", slurm_text::kQosColumns)});
        if (qos.code != 0) {
            if (!lacks_accounting(qos)) fail(error_from("sacctmgr", qos, shell()));
            found.left.emplace_back("accounts and QOS: sacctmgr has none to give");
            return found;
        }
        slurm_text::add_qos(qos.out, found);
        slurm_text::add_accounts(ask({"sacctmgr", "-nP", "show", "assoc", "cluster=" + found.name,
                                      formatted("format={}", slurm_text::kAssociationColumns)}),
                                 found);
        return found;
    }

    Strings session(const Session& session, const Strings& options,
                    std::optional<JobId> job) override {
        Strings words{"srun"};
        if (job)
            words.insert(words.end(),
                         {formatted("--jobid={}", *job), "--overlap", "--nodes=1", "--ntasks=1"});
        words.insert(words.end(), options.begin(), options.end());
        if (session.terminal) words.emplace_back("--pty");
        if (session.display) words.emplace_back("--x11");
        const Strings command =
            session.words.empty() ? Strings{"sh", "-c", R"(exec "${SHELL:-bash}")"} : session.words;
        words.emplace_back("--");
        words.insert(words.end(), command.begin(), command.end());
        return words;
    }

private:
    std::string delimiter_ = formatted("|{}|", random_token().substr(0, 8));
};

}  // namespace

std::unique_ptr<Driver> slurm_driver(Shell& shell) { return std::make_unique<SlurmDriver>(shell); }

}  // namespace berth::remote
