// PBS Pro, through qsub, qselect, qstat and pbsnodes.
#include <algorithm>

#include "base/format.h"
#include "client/remote/pbs.h"

namespace berth::remote {
namespace {

class PbsDriver final : public Driver {
public:
    using Driver::Driver;

    std::string submission(const std::string& file, const JobSpec& /*spec*/) const override {
        return "qsub " + shell_quoted(file);
    }

    std::optional<JobId> id_in(std::string_view reply) const override {
        const Strings lines = items(reply, "\n");
        const auto job = lines.empty() ? std::nullopt : JobRef::parse(lines.back());
        return job ? std::optional(job->id) : std::nullopt;
    }

    bool remembers(Seconds /*age*/) override {
        return contains(ask({"qstat", "-Bf"}), "job_history_enable = True");
    }

    std::vector<JobView> jobs(const JobQuery& query) override {
        const bool finished = query.finished || !query.ids.empty();
        Strings ids;
        // An array answers only to its brackets.
        for (const JobId id : query.ids)
            ids.insert(ids.end(), {formatted("{}", id), formatted("{}[]", id)});
        if (ids.empty() && !query.user.empty()) {
            ids = items(with_history({"qselect", "-u", query.user}, finished), "\n");
            if (ids.empty()) return {};
        }
        Strings words{"qstat", "-f", "-t"};
        words.insert(words.end(), ids.begin(), ids.end());
        return pbs_text::jobs_in(with_history(words, finished));
    }

    Strings action(Verb verb, const JobRef& job, bool is_array) const override {
        Strings words{verb == Verb::hold ? "qhold" : "qrls"};
        if (verb == Verb::cancel) words = {"qdel"};
        for (const int index : job.tasks.list())
            words.push_back(formatted("{}[{}]", job.id, index));
        if (job.tasks.empty()) words.push_back(formatted("{}{}", job.id, is_array ? "[]" : ""));
        return words;
    }

    ClusterView cluster() override { return pbs_text::cluster_in(ask({"pbsnodes", "-a"})); }

    Import import() override {
        const std::string server = ask({"qstat", "-Bf"});
        const std::string queues = ask({"qstat", "-Qf"});
        return pbs_text::import_from(server, queues, ask({"pbsnodes", "-a"}));
    }

    Strings session(const Session& session, const Strings& options,
                    std::optional<JobId> job) const override {
        if (job)
            fail(Code::unsupported, "PBS has no way into a running job",
                 "ssh to the node that 'berth show' names, if the site allows it");
        if (!session.terminal)
            fail(Code::unsupported, "PBS needs a terminal for an interactive job",
                 "without one, use: berth run -- COMMAND");
        Strings words{"qsub", "-I"};
        if (session.display) words.emplace_back("-X");
        words.insert(words.end(), options.begin(), options.end());
        if (!session.words.empty()) words.emplace_back("--");
        words.insert(words.end(), session.words.begin(), session.words.end());
        return words;
    }

private:
    // A server may keep no history, and a job that it does not know is no failure.
    std::string with_history(Strings words, bool wanted) {
        const bool tries = wanted && has_history_;
        Strings tried = words;
        if (tries) tried.insert(tried.begin() + 1, "-x");
        CommandResult result = attempt(tried);
        if (tries && contains(result.err, "not configured to maintain job history")) {
            has_history_ = false;
            return with_history(std::move(words), false);
        }
        const auto is_harmless = [](const std::string& line) {
            return contains(line, "Unknown Job Id") || contains(line, "Job has finished");
        };
        if (result.code != 0 &&
            (result.err.empty() || !std::ranges::all_of(items(result.err, "\n"), is_harmless)))
            fail(error_from(words[0], result, shell()));
        return std::move(result.out);
    }

    bool has_history_ = true;
};

}  // namespace

std::unique_ptr<Driver> pbs_driver(Shell& shell) { return std::make_unique<PbsDriver>(shell); }

}  // namespace berth::remote
