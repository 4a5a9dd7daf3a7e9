#include "client/operations/snapshots.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "base/paths.h"
#include "base/units.h"
#include "client/operations/drafting.h"
#include "client/operations/snapshot_use.h"
#include "client/operations/submit.h"
#include "config/layout/layout.h"
#include "job_scripts/job_scripts.h"
#include "model/rerun.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::operations {
namespace {

constexpr Mib kUsualSnapshotLimit = 200;
constexpr int kMostSnapshotFiles = 20'000;
constexpr std::int64_t kBytesInMib = 1 << 20;
constexpr Seconds kLocalTimeout{300};
constexpr const char* kLeaveOut = "list data and results in .gitignore or .berthignore";

Mib snapshot_limit() {
    const std::string given = own_variable("BERTH_SNAPSHOT_LIMIT");
    try {
        return given.empty() ? kUsualSnapshotLimit : parse_size(given, SizeUnit::mib);
    } catch (const Failure& failure) {
        fail(Code::bad_value, formatted("BERTH_SNAPSHOT_LIMIT: {}", failure.what()),
             failure.error().fix);
    }
}

std::string size_in_words(std::string_view bytes) {
    return format_size((to_number(bytes).value_or(0) + kBytesInMib - 1) / kBytesInMib);
}

// From lines of "BYTES FILES NAME".
std::string largest_in_words(std::string_view lines) {
    Strings parts;
    for (const auto& line : items(lines, "\n")) {
        const auto [bytes, rest, has_rest] = cut(line, ' ');
        if (!parts.empty() && to_number(bytes).value_or(0) < kBytesInMib) break;
        parts.push_back(
            formatted("{} ({})", in_quotes(cut(rest, ' ').after), size_in_words(bytes)));
    }
    return join(parts, ", ");
}

// `fields` are the answer of take_snapshot.sh, with empty ones added.
[[noreturn]] void refuse_snapshot(const std::vector<std::string_view>& fields,
                                  const remote::CommandResult& result) {
    if (fields[0] == "no-git")
        fail(Code::unsupported, "--snapshot needs git, to tell code from data", "install git");
    if (fields[0] == "home") {
        fail(Code::too_large,
             formatted("a snapshot of {} would hold your whole home folder", in_quotes(fields[1])),
             "submit the job from the project's own folder");
    }
    if (fields[0] == "many") {
        fail(Code::too_large,
             formatted("the snapshot would have more than {} files, with the most in {}",
                       kMostSnapshotFiles, in_quotes(fields[1])),
             kLeaveOut);
    }
    if (fields[0] == "large") {
        fail(Code::too_large,
             formatted("the snapshot would take {}, and the limit is {}; the largest parts are {}",
                       size_in_words(fields[1]), format_size(snapshot_limit()),
                       largest_in_words(fields[2])),
             formatted("{}, or raise BERTH_SNAPSHOT_LIMIT", kLeaveOut));
    }
    fail(Code::system, formatted("cannot take the snapshot: {}", cut(result.err, '\n').before),
         "mend that, or list the file in .berthignore");
}

// The project's path in $PWD, which differs if the user has come to it through a link.
std::string as_the_shell_has_it(const std::string& project) {
    std::string folder = own_variable("PWD");
    while (folder.size() > 1 && real_path(folder) != project) folder = parent_of(folder);
    return folder.size() > 1 ? folder : "";
}

// A PBS job starts at home, and goes to the folder that it was submitted from.
const std::string& folder_to_freeze(const JobSpec& spec) {
    const bool starts_elsewhere = spec.dialect == Dialect::pbs || spec.program.make_folder;
    return starts_elsewhere ? spec.submit_folder : spec.program.folder;
}

std::string code_to_take(const std::string& folder, const std::string& store) {
    const Strings words{"bash",
                        "-c",
                        std::string(job_script("take_snapshot.sh")),
                        "snapshot",
                        store,
                        std::to_string(snapshot_limit() * kBytesInMib),
                        std::to_string(kMostSnapshotFiles)};
    std::string code = formatted("cd -- {} && {}", shell_quoted(folder), shell_command(words));
    for (const char* name : {"snapshot_common.sh", "snapshot_start.sh", "snapshot_finish.sh"})
        code += formatted(" && {} >{}/{}", remote::printing(job_script(name)), shell_quoted(store),
                          name);
    return code;
}

// A job that was run again through the API is missing from its snapshot's `jobs` if the
// controller's host does not see that file. So if a snapshot may be about to go, the user's
// unfinished jobs count too.
std::vector<JobView> jobs_keeping_snapshots(BerthCluster& cluster,
                                            const std::vector<JobRef>& jobs) {
    std::vector<JobView> known = cluster.list({.jobs = jobs}).jobs;
    if (known.size() >= jobs.size()) return known;

    cluster.each_page({.users = {own_user_name()}}, [&](const JobPage& page) {
        std::ranges::copy_if(page.jobs, std::back_inserter(known),
                             [](const JobView& view) { return view.spec().snapshot.has_value(); });
    });
    return known;
}

}  // namespace

Snapshots::Snapshots(remote::Shell& shell, std::string_view cluster)
    : shell_(shell), cluster_(formatted("{:016x}", stable_hash(cluster))) {}

Receipt Snapshots::submit_with(JobSpec& spec, const Script& script, const Observer& observer,
                               const std::function<Receipt()>& send) {
    const auto store = [&] { return shell_quoted(spec.snapshot.value_or(Snapshot{}).store); };
    const bool is_new = spec.snapshot && spec.snapshot->store.empty();
    if (!is_new && shell_.run("[ -d " + store() + " ]").code != 0) {
        fail(Code::cannot_run, formatted("the job's snapshot {} has been removed", store()),
             "add --snapshot, to run your files as they are now");
    }
    if (is_new) take(spec, script, observer);

    Receipt receipt;
    try {
        receipt = send();
    } catch (const Failure& failure) {
        // With no answer, the job may have been queued.
        if (is_new && failure.error().code != Code::unreachable) try_to_run("rm -rf -- " + store());
        throw;
    }

    const JobRef job = snapshot_keeper(receipt.id, spec);
    try_to_run(formatted("echo {} {} >>{}/jobs", cluster_, job.text(), store()));
    return receipt;
}

void Snapshots::take(JobSpec& spec, const Script& script, const Observer& observer) {
    const Findings errors = copy_files(spec, script);
    if (errors.empty() || !spec.snapshot) return;
    try_to_run("rm -rf -- " + shell_quoted(spec.snapshot->store));
    refuse_if_fatal(errors, script, observer);
}

Findings Snapshots::copy_files(JobSpec& spec, const Script& script) {
    const std::string store = formatted("{}/{}-{}", folder(), format_time(now(), "%Y%m%d%H%M%S"),
                                        random_token().substr(0, 8));
    const remote::CommandResult result = shell_.run(code_to_take(folder_to_freeze(spec), store));

    constexpr std::size_t kMostFields = 9;
    std::vector<std::string_view> fields = split(result.out, {"\0", 1});
    fields.resize(kMostFields);
    if (fields[0] != "taken" || result.code != 0) refuse_snapshot(fields, result);
    const Snapshot snapshot{.store = store,
                            .project = std::string(fields[1]),
                            .commit = std::string(fields[2]),
                            .differs_from_commit = !fields[3].empty(),
                            .files = static_cast<int>(to_number(fields[4]).value_or(0)),
                            .bytes = to_number(fields[5]).value_or(0)};
    spec.snapshot = snapshot;

    Findings findings = check_snapshot_use(
        script, spec,
        {.project = snapshot.project,
         .home = shell_.remote_user().home,
         .is_beside_project = !fields[6].empty(),
         .linked_folders = items(fields[7], "/"),
         .frozen_names = items(fields[8], "/"),
         .project_as_typed = shell_.is_remote() ? "" : as_the_shell_has_it(snapshot.project)});
    std::erase_if(findings, [&](const Finding& one) { return is_among(one.rule, spec.silenced); });
    return findings;
}

// For what must not hide how the submission went.
void Snapshots::try_to_run(const std::string& code) {
    try {
        shell_.run(code);
    } catch (const Failure&) {
        return;
    }
}

// A snapshot with no job is from a submission that broke off. Its job may have been queued all the
// same, so it stays for a year.
void Snapshots::remove_unneeded(std::chrono::days least_age, const StillNeeded& still_needed) {
    constexpr int kMostLookedAt = 100;
    const std::string enter = formatted("cd -- {} || exit\n", shell_quoted(folder()));
    const std::string listing =
        formatted(R"x(
find . -maxdepth 1 -name '2*' -type d -mtime +365 ! -exec test -e {{}}/jobs \; -exec rm -rf {{}} +
all=$(find . -maxdepth 2 -name jobs {0} -exec grep -l '^{1} ' {{}} + | LC_ALL=C sort)
turn=$(printf '%s\n' "$all" | LC_ALL=C awk -v last="$(cat .looked-at-{1} 2>/dev/null)" '
  $0 > last {{ print; next }} {{ earlier = earlier $0 "\n" }} END {{ printf "%s", earlier }}' | head -n {2})
printf '%s\n' "$turn" | tail -n 1 >.looked-at-{1}
printf '%s\n' "$turn" | xargs -r grep -H ''
)x",
                  least_age.count() > 0 ? formatted("-mtime +{}", least_age.count()) : "", cluster_,
                  kMostLookedAt);

    try {
        // Each line is "./NAME/jobs:CLUSTER JOB".
        std::multimap<std::string, JobId> users;
        std::vector<JobRef> jobs;
        std::set<std::string> kept;
        for (const std::string& line : items(shell_.run(enter + listing).out, "\n")) {
            const auto [file, text, has_text] = cut(line, ':');
            const auto [cluster, job, has_job] = cut(text, ' ');
            const std::optional<JobRef> ref = JobRef::parse(job);
            if (cluster != cluster_ || !ref) {
                kept.insert(parent_of(file));
                continue;
            }
            users.emplace(parent_of(file), ref->id);
            jobs.push_back(*ref);
        }
        if (jobs.empty()) return;

        std::set<JobId> needed;
        for (const JobView& view : still_needed(jobs)) {
            needed.insert(view.job.submission);
            if (const auto& snapshot = view.spec().snapshot)
                kept.insert("./" + base_name(snapshot->store));
        }
        for (const auto& [name, id] : users) {
            if (needed.contains(id)) kept.insert(name);
        }
        Strings words{"rm", "-rf", "--"};
        for (const auto& [name, id] : users) {
            if (!kept.contains(name)) words.push_back(name);
        }
        shell_.run(enter + shell_command(words));
    } catch (const Failure&) {
        return;  // the next snapshot tries again
    }
}

Receipt submit_with_snapshot(BerthCluster& cluster, Draft& draft, const Script& script,
                             const Observer& observer) {
    remote::Shell here({}, kLocalTimeout, false);
    Snapshots snapshots(here, host_name() + Home::from_environment().root());
    Receipt receipt = snapshots.submit_with(draft.spec, script, observer, [&] {
        return cluster.submit(draft.spec, draft.payload, draft.findings);
    });

    snapshots.remove_unneeded(std::chrono::days{0}, [&](const std::vector<JobRef>& jobs) {
        return jobs_keeping_snapshots(cluster, jobs);
    });
    return receipt;
}

void take_snapshot_for_another(JobSpec& spec, const Script& script) {
    remote::Shell here({}, kLocalTimeout, false);
    Snapshots(here, {}).take(spec, script, {});
}

void note_own_commit(Snapshot& snapshot) {
    remote::Shell here({}, kLocalTimeout, false);
    const remote::CommandResult result = here.run(
        "git rev-parse --quiet --verify HEAD && git --no-optional-locks status --porcelain | head "
        "-n 1");
    const auto [commit, changes, has_commit] = cut(result.out, '\n');
    snapshot.commit = commit;
    snapshot.differs_from_commit = !changes.empty();
}

}  // namespace berth::operations
