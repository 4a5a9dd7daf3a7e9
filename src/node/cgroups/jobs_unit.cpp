#include "node/cgroups/jobs_unit.h"

#include "base/format.h"
#include "base/paths.h"
#include "os/environment.h"
#include "os/files.h"

namespace berth::node {
namespace {

constexpr std::string_view kUnitCgroup = "/berth-jobs.service";
// In the unit's RuntimeDirectory, which systemd removes when the unit has stopped.
constexpr const char* kClosedMark = "/run/berth-jobs/closed";

}  // namespace

bool uses_jobs_unit() { return own_variable("BERTH_CGROUP").ends_with(kUnitCgroup); }

bool is_in_jobs_unit(pid_t pid) {
    return contains(try_read_file(formatted("/proc/{}/cgroup", pid)).value_or(""), kUnitCgroup);
}

void close_jobs_unit(const std::string& reason) {
    make_folders(parent_of(kClosedMark));
    replace_file(kClosedMark, reason);
}

std::string why_jobs_unit_is_closed() { return try_read_file(kClosedMark).value_or(""); }

}  // namespace berth::node
