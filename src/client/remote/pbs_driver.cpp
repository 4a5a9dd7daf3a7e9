// PBS Pro, through qsub, qselect, qstat and pbsnodes.
#include <algorithm>

#include "base/format.h"
#include "client/remote/pbs.h"
#include "client/remote/pbs_json.h"
#include "os/system.h"

namespace berth::remote {
namespace {

// Bash code that runs `words` in an interactive job. qsub -I would start them at home, without a
// search of PATH, and would exit with 0 whatever became of them. So they go into a file, which
// leaves their exit code beside itself.
std::string interactive_command(const Strings& qsub, const Strings& words,
                                const std::string& folder) {
    const std::string file = shell_quoted(formatted("{}/berth-{}", folder, random_token()));
    const std::string inside = formatted(
        "PATH=${{PBS_O_PATH:-$PATH}}\ntrap : INT QUIT\n(cd -- \"$PBS_O_WORKDIR\" && exec {})\n"
        "echo $? >{}.exit\n",
        shell_command(words), file);
    return formatted(R"(mkdir -p -m 700 {0} && {1} >{2} || exit
trap : INT
{3} -V -- /bin/bash -l {2}
qsub_code=$?
code=$(cat {2}.exit 2>/dev/null)
rm -f {2} {2}.exit
[ -n "$code" ] && exit "$code"
[ "$qsub_code" = 0 ] || exit "$qsub_code"
echo 'berth: the job has ended without an exit code from the command' >&2
exit 1
)",
                     shell_quoted(folder), printing(inside), file, shell_command(qsub));
}

class PbsDriver final : public Driver {
public:
    using Driver::Driver;

    std::string submission(const std::string& file, const JobSpec& /*spec*/) const override {
        return "qsub " + shell_quoted(file);
    }

    std::optional<JobId> id_in(std::string_view reply) const override {
        // A site's hook may print lines before or after the id.
        std::optional<JobId> id;
        for (const auto& line : items(reply, "\n")) {
            const auto job = contains(line, " ") ? std::nullopt : JobRef::parse(line);
            if (job) id = job->id;
        }
        return id;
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
            ids = items(output_of(with_history({"qselect", "-u", query.user}, finished), "qselect"),
                        "\n");
            if (ids.empty()) return {};
        }

        const auto listing = [&](Strings words) {
            words.insert(words.end(), ids.begin(), ids.end());
            return with_history(words, finished);
        };
        if (has_json_) {
            const CommandResult result = listing({"qstat", "-f", "-t", "-F", "json"});
            has_json_ = !contains(lower(result.err), "usage:");
            const auto records =
                has_json_ ? pbs_text::json_jobs_in(output_of(result, "qstat")) : std::nullopt;
            if (records) return pbs_text::jobs_of(*records);
        }
        // Some releases leave the quotes in a variable's value as they are, which breaks their
        // JSON.
        return pbs_text::jobs_in(output_of(listing({"qstat", "-f", "-t", "-w"}), "qstat"));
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
                    std::optional<JobId> job) override {
        if (job)
            fail(Code::unsupported, "PBS has no way into a running job",
                 "ssh to the node that 'berth show' names, if the site allows it");
        if (!session.terminal)
            fail(Code::unsupported, "PBS needs a terminal for an interactive job",
                 "without one, use: berth run -- COMMAND");
        Strings words{"qsub", "-I"};
        if (session.display) words.emplace_back("-X");
        words.insert(words.end(), options.begin(), options.end());
        if (session.words.empty()) return words;
        const std::string folder = shell().remote_user().state_folder + "/sent";
        return {"bash", "--norc", "-c", interactive_command(words, session.words, folder)};
    }

private:
    // Adds -x if that is `wanted`, unless the server keeps no history.
    CommandResult with_history(const Strings& words, bool wanted) {
        if (!wanted || !has_history_) return attempt(words);

        Strings with_finished = words;
        with_finished.insert(with_finished.begin() + 1, "-x");
        CommandResult result = attempt(with_finished);
        has_history_ = !contains(result.err, "not configured to maintain job history");
        if (has_history_) return result;
        return attempt(words);
    }

    // A job that the server does not know is no failure.
    std::string output_of(const CommandResult& result, std::string_view command) {
        const auto is_harmless = [](const std::string& line) {
            return contains(line, "Unknown Job Id") || contains(line, "Job has finished");
        };
        const Strings complaints = items(result.err, "\n");
        if (result.code != 0 &&
            (complaints.empty() || !std::ranges::all_of(complaints, is_harmless)))
            fail(error_from(command, result, shell()));
        return result.out;
    }

    bool has_history_ = true;
    bool has_json_ = true;
};

}  // namespace

std::unique_ptr<Driver> pbs_driver(Shell& shell) { return std::make_unique<PbsDriver>(shell); }

}  // namespace berth::remote
