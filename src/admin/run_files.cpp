#include "admin/run_files.h"

#include <unistd.h>

#include <algorithm>

#include "base/format.h"
#include "base/paths.h"
#include "config/setup/membership.h"
#include "os/files.h"
#include "os/log.h"
#include "os/lost_files.h"
#include "os/pid_file.h"

namespace berth {
namespace {

constexpr Millis kRunFilesTick{1000};

std::string run_link_of(const Home& home, const std::string& file) {
    return resolve_path(home.run_links(), base_name(file));
}

void put_back_run_file(const Home& home, const std::string& file) {
    try {
        prepare_home(home);
    } catch (const Failure&) {
        return;  // until the next tick
    }
    link_file(run_link_of(home, file), file);
    if (exists(file)) log_warning(formatted("'{}' was removed, and has been put back", file));
}

void watch_run_files(const Home& home, const Strings& files, Loop& loop) {
    if (access(home.root().c_str(), F_OK) != 0 && errno == ENOENT) {
        log_warning(formatted("'{}' has been removed", home.root()));
        loop.stop();
        return;
    }

    for (const auto& file : files) {
        const bool has_link = exists(run_link_of(home, file));
        if (!has_link) {
            link_file(file, run_link_of(home, file));
        } else if (!exists(file)) {
            put_back_run_file(home, file);
        }
    }
    loop.after(kRunFilesTick, [home, files, &loop] { watch_run_files(home, files, loop); });
}

}  // namespace

// A daemon keeps its pid file open and locked, whether or not the file still has a name.
std::vector<RunningDaemon> daemons_without_pid_files(const Home& home) {
    constexpr std::string_view kSuffix = ".pid";
    std::vector<RunningDaemon> daemons;
    for (const OpenFile& file : files_open_below(home.root(), base_name(Installation().daemon()))) {
        // A deeper file is that of another cluster, whose home lies below this one.
        const bool is_own =
            std::ranges::count(file.path, '/') == 1 || file.path.starts_with("links/run/");
        if (!is_own || !file.is_locked || !file.path.ends_with(kSuffix)) continue;
        const std::string name = base_name(file.path.substr(0, file.path.size() - kSuffix.size()));
        if (holder_of(home.pid_file(name)) != file.pid) daemons.push_back({name, file.pid});
    }
    std::ranges::sort(daemons, {}, &RunningDaemon::name);
    return daemons;
}

bool is_daemon_running(const Home& home, const std::string& name) {
    const std::vector<RunningDaemon> hidden = daemons_without_pid_files(home);
    return std::ranges::find(hidden, name, &RunningDaemon::name) != hidden.end() ||
           holder_of(home.pid_file(name)).has_value();
}

void keep_run_files(const Home& home, const Strings& files, Loop& loop) {
    for (const auto& file : files) link_file(file, run_link_of(home, file));
    watch_run_files(home, files, loop);
}

}  // namespace berth
