// What bjobs, bhist, bstat, bqueues, bhosts and nodestat print.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "dialects/common/listings.h"
#include "dialects/options/parser.h"

namespace berth::lsf {

// How long bjobs -a lists a job that has finished.
constexpr std::chrono::hours kCleanPeriod{1};

// selection.cpp
// The filters that the commands about jobs share. With no job or user named, it picks `me`'s jobs.
JobFilter common_filter(const CommandLine& line, const std::string& me);
JobFilter bjobs_filter(const CommandLine& line, const std::string& me, Instant now);
// bhist looks back a week, or as far as -n, its periods or LSB_BHIST_HOURS say.
JobFilter bhist_filter(const CommandLine& line, const std::string& me, const Viewpoint& from);
// The options that a JobFilter cannot hold: -m, -g, -app, -sla, -G, -Lp and -stat.
bool passes_other_options(const JobView& view, const Settings& settings, std::string_view cluster);
// Whether any of those was given, and picks among the tasks of one array.
bool picks_single_tasks(const Settings& settings, std::string_view cluster);
// Drops the jobs that are outside the periods of bhist's -C, -D and -S.
void keep_in_periods(std::vector<const JobView*>& jobs, const Settings& settings, Instant now);
// Running jobs come first, then pending ones, then finished ones.
std::vector<const JobView*> bjobs_selection(const std::vector<JobView>& jobs,
                                            const Settings& settings, std::string_view cluster);
std::string nothing_found(const Settings& settings);

// fields.cpp
std::string_view status_of(const JobView& view);
std::string exec_hosts(const Job& job);
// "TERM_OWNER: job killed by owner"; empty if it ended by itself.
std::string exit_reason(const JobView& view);
std::string project_of(const JobSpec& spec);
std::string command_of(const JobSpec& spec);
std::string dependency_text(const Dependency& dependency);
// Empty unless the job is suspended.
std::string suspend_reason(const Job& job);
std::string short_time(std::optional<Instant> at);
// Ten columns of the name. A long name keeps its end.
std::string short_name(const JobView& view);

// One entry of what -json prints: each field's name in capitals, and its value.
using Record = std::vector<std::pair<std::string, std::string>>;

// A table whose columns -o chooses.
class Format {
public:
    // `text` is "jobid stat:-8 delimiter=','".
    Format(std::string_view text, const Strings& known);

    // Positions in `known`.
    const std::vector<std::size_t>& chosen() const { return chosen_; }
    std::string header() const { return line(names_); }
    std::string line(const Strings& values) const;
    Record record(const Strings& values) const;

private:
    std::vector<std::size_t> chosen_;
    Strings names_;
    std::vector<int> widths_;  // negative to align right
    std::string delimiter_ = " ";
};

Format job_format(std::string_view text);
Strings job_values(const Format& format, const JobView& task, const Viewpoint& from);

// listing.cpp. Each is empty if there is no job.
std::string bjobs_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          const Viewpoint& from);
std::vector<Record> bjobs_records(const std::vector<const JobView*>& jobs,
                                  const std::vector<JobRef>& missing, const Settings& settings,
                                  const Viewpoint& from);
std::string bstat_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          Instant now);

// history.cpp
std::string long_listing(const std::vector<const JobView*>& jobs, const Viewpoint& from,
                         bool with_summary);
std::string bhist_listing(const std::vector<const JobView*>& jobs, const Settings& settings,
                          const Viewpoint& from);

// hosts.cpp
// What bqueues or bhosts has to say, in its usual columns and any others.
struct Sheet {
    std::string_view usual_format;
    Strings fields;
    std::vector<Strings> rows;
    Strings unknown;  // names that were asked for, and that the cluster lacks
};
Sheet queue_sheet(const ClusterView& cluster, const std::vector<JobView>& jobs,
                  const Strings& names);
Sheet host_sheet(const ClusterView& cluster, const std::vector<JobView>& jobs, const Strings& names,
                 bool in_detail);
// The cluster's own name stands for all its hosts. Names that it lacks go to `sheet.unknown`.
std::vector<const NodeView*> hosts_named(const ClusterView& cluster, const Strings& names,
                                         Sheet& sheet);
Sheet gpu_sheet(const ClusterView& cluster, const Strings& names);
std::string sheet_text(const Sheet& sheet, const Settings& settings);
std::vector<Record> sheet_records(const Sheet& sheet, const Settings& settings);
std::string nodestat_listing(const ClusterView& cluster, const std::vector<JobView>& jobs,
                             const CommandLine& line, Instant now);

// details.cpp
// What -l prints, from a queue_sheet() or a host_sheet().
std::string queue_details(const Sheet& sheet);
std::string host_details(const Sheet& sheet);
std::string lshosts_listing(const std::vector<const NodeView*>& hosts);
std::string bparams_listing(const ClusterView& cluster, bool in_full);

// fields.cpp. A line for each reason: first in LSF's words, where it has any, and then in berth's.
std::string pending_reasons(const JobView& view);

}  // namespace berth::lsf
