// LSF, through bsub, bjobs, bhosts and bqueues.
#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "client/remote/lsf.h"

namespace berth::remote {
namespace {

// The value of "NAME=VALUE" or "NAME = VALUE" at the start of a line.
std::string lsf_setting(const std::string& text, std::string_view name) {
    for (const auto& line : items(text, "\n")) {
        if (trim(cut(line, '=').before) == name)
            return std::string(trim(cut(line, '=').after, " \""));
    }
    return {};
}

bool says_only_no_job(const std::string& errors) {
    const Strings lines = items(errors, "\n");
    return !lines.empty() && std::ranges::all_of(lines, lsf_text::is_about_no_job);
}

bool is_unknown_option(const CommandResult& result) {
    const std::string said = lower(result.err + result.out);
    return result.code != 0 &&
           (contains(said, "usage:") || contains(said, "illegal option") ||
            contains(said, "invalid option") || contains(said, "valid field name"));
}

class LsfDriver final : public Driver {
public:
    using Driver::Driver;

    std::string submission(const std::string& file, const JobSpec& spec) const override {
        return formatted("bsub -Jd {} <{}",
                         shell_quoted(trim(spec.comment + " " + base_name(file))),
                         shell_quoted(file));
    }

    std::optional<JobId> id_in(std::string_view reply) const override {
        const std::size_t at = reply.find("Job <");
        return at == std::string_view::npos
                   ? std::nullopt
                   : to_number(cut(cut(reply.substr(at), '<').after, '>').before);
    }

    // LSF's CLEAN_PERIOD is an hour unless the site shortens it.
    bool remembers(Seconds age) override { return age < std::chrono::minutes{5}; }

    std::vector<JobView> jobs(const JobQuery& query) override {
        Strings words{"bjobs", "-noheader",
                      "-o",    lsf_text::job_format(knows_gpus_),
                      "-u",    query.user.empty() ? "all" : query.user};
        if (query.finished || !query.ids.empty()) words.emplace_back("-a");
        for (const JobId id : query.ids) words.push_back(std::to_string(id));

        const CommandResult result = attempt(words);
        if (result.code != 0 && contains(result.err, "gpu_num") && knows_gpus_) {
            knows_gpus_ = false;
            return jobs(query);
        }
        if (result.code != 0 && !says_only_no_job(result.err)) {
            Error error = error_from("bjobs", result, shell());
            if (is_unknown_option(result))
                error.fix = "berth needs the bjobs -o of LSF 10.1 or later";
            fail(std::move(error));
        }
        return lsf_text::jobs_in(replaced(result.out, "^$HOME", "^" + shell().remote_user().home),
                                 knows_gpus_);
    }

    Strings action(Verb verb, const JobRef& job, bool /*is_array*/) const override {
        const std::string id = job.tasks.empty() ? std::to_string(job.id)
                                                 : formatted("{}[{}]", job.id, job.tasks.text());
        if (verb == Verb::cancel) return {"bkill", id};
        return {verb == Verb::hold ? "bstop" : "bresume", id};
    }

    ClusterView cluster() override { return lsf_text::cluster_in(host_listings()); }

    Import import() override {
        const lsf_text::HostListings listings = host_listings();
        const ClusterView found = lsf_text::cluster_in(listings);
        if (found.queues.empty()) fail(unreadable_answer("bqueues", listings.queues));

        Import import{.kind = Dialect::lsf, .queues = found.queues};
        import.add_nodes(found);
        if (listings.gpus.empty()) import.note("GPUs: bhosts -gpu lists none");
        for (const auto& line : items(if_offered({"lsid"}), "\n")) {
            if (line.starts_with("My cluster name is "))
                import.name = line.substr(line.rfind(' ') + 1);
        }
        if (import.name.empty()) import.note("the cluster's name: lsid does not give it");

        const CommandResult conf = shell().run(R"(cat "$LSF_ENVDIR/lsf.conf")");
        if (conf.code != 0)
            import.note("the unit of memory amounts: $LSF_ENVDIR/lsf.conf cannot be read");
        const std::string settings = conf.out + "\n" + parameters();
        const Strings defaults = items(lsf_setting(settings, "DEFAULT_QUEUE"), " ");
        if (!defaults.empty()) import.default_queue = defaults[0];
        const std::string unit = lsf_setting(settings, "LSF_UNIT_FOR_LIMITS");
        const bool per_slot = upper(lsf_setting(settings, "RESOURCE_RESERVE_PER_TASK")) == "Y";
        import.tables += formatted("\n[lsf]\nmemory_per = \"{}\"\n{}", per_slot ? "slot" : "host",
                                   unit.empty() ? "" : formatted("unit = {}\n", toml_string(unit)));
        import.left.emplace_back(
            "who may use each queue, its limits other than time, and fair share: see bqueues -l "
            "and blimits");
        return import;
    }

    Strings session(const Session& session, const Strings& options,
                    std::optional<JobId> job) override {
        if (job) return {"battach", "-L", "/bin/bash", std::to_string(*job)};
        Strings words{"bsub", session.terminal ? "-Is" : "-I"};
        if (session.display) words.emplace_back("-XF");
        words.insert(words.end(), options.begin(), options.end());
        // bsub gives its operands to a shell.
        words.push_back(session.words.empty() ? R"(exec "${SHELL:-bash}")"
                                              : shell_command(session.words));
        return words;
    }

private:
    // Empty if this LSF lacks the command or the option. Any other failure is thrown.
    std::string if_offered(const Strings& words) {
        CommandResult result = attempt(words);
        if (result.code == 0) return std::move(result.out);
        const bool has_no_gpus = contains(lower(result.err), "no gpu");
        if (!is_missing(result) && !is_unknown_option(result) && !has_no_gpus)
            fail(error_from(words[0], result, shell()));
        return {};
    }

    lsf_text::HostListings host_listings() {
        lsf_text::HostListings listings{
            .slots = ask({"bhosts", "-w"}),
            .gpus = if_offered({"bhosts", "-gpu", "-w"}),
            .hardware = if_offered({"lshosts", "-w"}),
            .queues = if_offered({"bqueues", "-noheader", "-o", lsf_text::kQueueFormat})};
        if (listings.queues.empty()) listings.queues = ask({"bqueues", "-l"});
        return listings;
    }

    // Lines of NAME = VALUE. An older bparams has no -a, and names the default queues in words.
    std::string parameters() {
        const std::string all = if_offered({"bparams", "-a"});
        return all.empty() ? replaced(if_offered({"bparams"}), "Default Queues:", "DEFAULT_QUEUE =")
                           : all;
    }

    bool knows_gpus_ = true;
};

}  // namespace

std::unique_ptr<Driver> lsf_driver(Shell& shell) { return std::make_unique<LsfDriver>(shell); }

}  // namespace berth::remote
