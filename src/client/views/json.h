// What --json prints. docs/commands.md lists the keys; programs rely on them, so only add.
#pragma once

#include <string>
#include <vector>

#include "client/checks/diagnosis.h"
#include "client/checks/quota.h"
#include "client/views/array_report.h"
#include "client/views/job_table.h"
#include "dialects/common/draft.h"
#include "dialects/lsf/status.h"
#include "dialects/pbs/status.h"
#include "protocol/messages/requests.h"

namespace berth::json {

// An object whose last member is a list or an object that is too long to hold. The pieces that it
// returns add up to the text that the whole would have had.
class Writer {
public:
    // Has the keys of queue().
    static Writer for_queue();
    // Has the keys of job().
    static Writer for_array(const TaskSummary& summary, Instant now);
    static Writer for_events();
    // Has the keys of pbs_blocks().
    static Writer for_pbs(const std::string& key, const Viewpoint& from);
    // Has what Slurm puts around each list. The items come from slurm_json.h.
    static Writer for_slurm(const std::string& key, const Viewpoint& from);

    std::string add(const JobView& view, Instant now);
    std::string add(const Event& event);
    std::string add(const pbs::Block& block);
    // `item` is JSON.
    std::string add_item(std::string_view item);
    std::string finish() const;

private:
    // `empty` is the text without any items, and `opening` is what goes before the first.
    Writer(std::string empty, std::string opening, char closing)
        : empty_(std::move(empty)), opening_(std::move(opening)), closing_(closing) {}
    // From the text of an object whose last member is empty.
    static Writer from_empty(std::string empty);

    std::string empty_;
    std::string opening_;
    char closing_;
    bool has_items_ = false;
};

std::string inspection(const Draft& draft);
std::string findings(const Findings& findings);
// The same, and what the checks could not see.
std::string check_report(const Findings& findings, const Findings& unchecked);
std::string site_changes(const Strings& changes, const Findings& findings);
// The reverse of findings(); empty if the text is something else.
std::optional<Findings> findings_in(std::string_view text);
std::string sites(const std::vector<views::SiteJobs>& sites, Instant now);
std::string receipt(const Receipt& receipt);
std::string queue(const std::vector<JobView>& jobs, Instant now);
// Some of `total` jobs.
std::string page(const std::vector<JobView>& jobs, std::size_t total, std::int64_t tasks,
                 Instant now);
// One job, or the tasks of one array.
std::string job(const std::vector<JobView>& tasks, Instant now);
// The same without "array_jobs".
std::string job_without_tasks(const TaskSummary& summary, Instant now);
std::string results(const std::vector<ActResult>& results);
// `cluster` is null if it is not running.
std::string cluster(const ClusterView* cluster, const std::string& home);
std::string variables(const Environment& variables);
// The JSON `object`, with the key "changed" added.
std::string with_changed(const std::string& object, bool has_changed);
std::string error(const Error& error);

// arrays.cpp
std::string array_report(const views::ArrayReport& report);

// events.cpp. {"events": [...]} on one line.
std::string event_line(const std::vector<Event>& events);
std::string event_page(const EventPage& page);
std::string notice(const std::string& text);

// reports.cpp
// `array` may be null.
std::string why(const Explanation& explanation, const checks::Diagnosis& cause,
                const views::ArrayReport* array = nullptr);
std::string tokens(const TokenReply& reply);
std::string reservations(const std::vector<NodeReservation>& reservations);
std::string replay(const ReplayReport& report);

// Each row has a value for each of the keys that usage is grouped by, and the group's sum.
using UsageRows = std::vector<std::pair<Strings, Charge>>;
std::string usage(const UsageRows& rows, const Strings& keys, const std::vector<Budget>& budgets);

// One line of `berth quota`.
struct AreaRow {
    std::string name;
    std::string path;
    bool backed_up = false;
    std::optional<checks::AreaUse> use;
    Mib limit = 0;
};
std::string areas(const std::vector<AreaRow>& rows);

// One line of `berth envs`.
struct SharedRow {
    std::string kind;
    std::string path;
    bool fits = true;
    std::string detail;
};
std::string shared(const std::string& queue, const std::vector<SharedRow>& rows);

// drop_ins.cpp: the JSON that PBS and LSF print themselves.
// `key` is "Jobs", "Queue", "Server" or "nodes".
std::string pbs_blocks(const pbs::Blocks& blocks, const std::string& key, const Viewpoint& from);
// `counted` is "JOBS", "QUEUES" or "HOSTS".
std::string lsf_records(const std::string& command, const std::string& counted,
                        const std::vector<lsf::Record>& records);

}  // namespace berth::json
