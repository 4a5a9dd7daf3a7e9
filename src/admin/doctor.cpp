#include "admin/doctor.h"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "admin/scheduled_backup.h"
#include "admin/standby_checks.h"
#include "admin/system_checks.h"
#include "admin/systemd.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "config/setup/membership.h"
#include "node/hardware/probe.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/tls/keys.h"

namespace berth {
namespace {

constexpr Mib kLittleSpace = 1024;
constexpr Seconds kNotableSkew{5};
constexpr const char* kResetAdvice =
    "drain the node, reset the card with 'nvidia-smi -r' or reboot, and resume the node; have a "
    "card "
    "that fails again replaced";

// The first folder on the way to `path` whose mode `is_wrong`; empty if there is none.
template <class Test>
std::string first_folder_where(const std::string& path, const Test& is_wrong) {
    std::string found = path == "/" ? "" : first_folder_where(parent_of(path), is_wrong);
    struct stat status{};
    if (found.empty() && stat(path.c_str(), &status) == 0 && is_wrong(status)) return path;
    return found;
}

class Doctor {
public:
    explicit Doctor(const Home& home) : home_(home) {}

    Findings examine() {
        if (geteuid() == 0) check_system();
        check_hardware();
        if (runs_the_cluster()) check_locked_memory();
        if (geteuid() == 0) check_folders();
        check_space();
        check_certificate();
        add_all(examine_shared_folder(home_));
        check_cluster();
        return findings_;
    }

private:
    void add(std::string rule, Severity severity, std::string message, std::string fix = {}) {
        findings_.push_back({.rule = std::move(rule),
                             .severity = severity,
                             .message = std::move(message),
                             .fix = std::move(fix)});
    }

    bool runs_the_cluster() const {
        return geteuid() == 0 || home_.root() != Home::of_this_machine().root();
    }

    void add_all(const Findings& more) {
        findings_.insert(findings_.end(), more.begin(), more.end());
    }

    void check_system() {
        add_all(examine_pam());
        try {
            has_units_ = !exists(home_.emulation_mark()) && systemd::manages(home_);
            if (has_units_) add_all(examine_units(home_));
        } catch (const Failure& failure) {
            add("systemd", Severity::error, failure.what(), failure.error().fix);
        }
    }

    void check_hardware() {
        node::Probe probe;
        NodeRules rules;
        rules.confine = !has_units_;
        probe.configure({}, rules);
        const Hardware hardware = probe.read_hardware();
        add("hardware", Severity::note,
            formatted("{}, {}, {}", counted(hardware.cpus, "CPU"), format_size(hardware.memory),
                      counted(std::ssize(hardware.gpus), "GPU")));
        if (!hardware.gpu_problem.empty() && !hardware.gpus.empty()) {
            add("gpus", Severity::error, hardware.gpu_problem, kResetAdvice);
        } else if (!hardware.gpu_problem.empty()) {
            add("gpus", Severity::warning, hardware.gpu_problem,
                "if this host has GPUs, get nvidia-smi to work; berth then finds them by itself");
        }
        for (const Gpu& gpu : hardware.gpus) check_gpu(gpu);

        // Under systemd, jobs have a unit's cgroup and this command has a login's. So only the
        // agent can tell how they are confined, and check_node() gives its answer.
        if (!has_units_) check_confinement(hardware.confinement);
    }

    // A GPU is seen twice: by this command, and by the agent, which also knows of past faults.
    void check_gpu(const Gpu& gpu) {
        if (gpu.fault.empty()) return;
        const bool is_new = faulty_gpus_.insert(gpu.uuid).second;
        if (!is_new) return;

        const bool is_broken = gpu.fault_kind != GpuFaultKind::not_ready ||
                               gpu.fault_span != GpuFaultSpan::while_reported;
        add("gpus", is_broken ? Severity::error : Severity::warning,
            formatted("GPU {}: {}", gpu.index, gpu.fault),
            is_broken ? kResetAdvice : "the GPU returns by itself once that has changed");
    }

    void check_confinement(const Confinement& confinement) {
        if (!runs_the_cluster()) {
            add("confinement", Severity::note, "run this as root to check how jobs are confined");
        } else if (confinement.gap.empty()) {
            add("confinement", Severity::note, "jobs can be held to their cores, memory and GPUs");
        } else {
            add("confinement", Severity::warning, confinement.gap,
                has_units_ ? "see administrators/confinement.md in the manual"
                           : "run berth as root from its systemd units; see "
                             "administrators/setting-up.md in the manual");
        }
    }

    void check_locked_memory() {
        const rlimit none{RLIM_INFINITY, RLIM_INFINITY};
        const bool is_unlimited = setrlimit(RLIMIT_MEMLOCK, &none) == 0;
        if (is_unlimited) {
            add("locked-memory", Severity::note, "jobs can lock any amount of memory");
            return;
        }

        add("locked-memory", Severity::warning, "locked memory is limited, so RDMA may fail",
            geteuid() == 0
                ? "this container lacks CAP_SYS_RESOURCE; start it with memlock unlimited"
                : "run berth as root, or set memlock to unlimited in /etc/security/limits.conf");
    }

    void check_folders() {
        const auto is_shut = [](const struct stat& status) {
            return (status.st_mode & S_IXOTH) == 0;
        };
        const auto is_unsafe = [](const struct stat& status) {
            const bool writable =
                (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 && (status.st_mode & S_ISVTX) == 0;
            return status.st_uid != 0 || writable;
        };

        const std::size_t before = findings_.size();
        for (const auto& path : {home_.root(), Installation().drop_ins()}) {
            if (const auto folder = first_folder_where(path, is_shut); !folder.empty()) {
                add("folders", Severity::warning, formatted("other users cannot reach '{}'", path),
                    formatted("move it, or run: chmod o+x {}", shell_quoted(folder)));
            }
            if (const auto folder = first_folder_where(path, is_unsafe); !folder.empty()) {
                add("folders", Severity::error,
                    formatted("others can change '{}', and so become root", folder),
                    formatted("keep '{}' below folders that only root can write", path));
            }
        }
        if (findings_.size() == before)
            add("folders", Severity::note,
                "users can reach berth's folders, and cannot change them");
    }

    void check_space() {
        std::string folder = home_.root();
        while (!exists(folder) && folder != "/") folder = parent_of(folder);
        const auto free = static_cast<Mib>(free_space(folder) >> 20U);
        add("disk", free < kLittleSpace ? Severity::warning : Severity::note,
            formatted("{} is free for '{}'", format_size(free), home_.root()),
            free < kLittleSpace ? "free some space: on a full disk, submissions are refused" : "");
    }

    void check_certificate() {
        const auto text = try_read_file(node_certificate_file(home_));
        if (!text) return;
        const tls::Identity identity = tls::identity_in(*text);
        const bool expired = identity.expires < now();
        add("certificate", expired ? Severity::error : Severity::note,
            formatted("{}'s certificate {} {}", identity.name,
                      expired ? "expired at" : "is good until", format_iso_time(identity.expires)),
            expired ? "get a token with 'berth invite', and run 'berth join' here" : "");
    }

    void check_cluster() {
        ClusterView cluster;
        try {
            cluster = local_cluster(home_, Millis{0})->describe();
        } catch (const Failure& failure) {
            const bool expected = exists(home_.network_file());
            add("controller", expected ? Severity::error : Severity::warning, failure.what(),
                failure.error().code == Code::unreachable && expected
                    ? "run 'berth up' here and on the controller's host, and check the "
                      "firewall between them"
                    : failure.error().fix);
            return;
        }

        add("controller", Severity::note, formatted("the controller of {} answers", cluster.name));
        add_all(examine_controllers(cluster));
        add_all(examine_backups(cluster));
        if (const auto skew = std::chrono::floor<Seconds>(std::chrono::abs(now() - cluster.clock));
            skew > kNotableSkew) {
            add("clock", Severity::warning,
                formatted("this host's clock is {} from the controller's", format_duration(skew)),
                "berth copes, but file times will mislead: run an NTP client such as chrony");
        }

        const auto stored = geteuid() == 0 ? Membership::stored_in(home_).node : "";
        for (const NodeView& view : cluster.nodes) {
            const bool is_emulated_here = exists(home_.emulation_mark());
            if (is_emulated_here || view.node.name == (stored.empty() ? host_name() : stored))
                check_node(view.node);
        }
    }

    void check_node(const Node& node) {
        if (!node.online)
            add("node", Severity::error, node.name + " is offline", "start it with: berth up");
        if (has_units_ && node.online && node.role != Role::login)
            check_confinement(node.hardware.confinement);
        for (const Gpu& gpu : node.hardware.gpus) check_gpu(gpu);
        if (node.drained) {
            add("node", Severity::warning, formatted("{} is drained: {}", node.name, *node.drained),
                "once that is mended: berth resume " + node.name);
        }
        if (!node.hardware.problem.empty()) {
            add("node", Severity::error,
                formatted("{} takes no jobs: {}", node.name, node.hardware.problem),
                "mend that, and the node returns by itself");
        }
    }

    const Home& home_;
    bool has_units_ = false;
    Findings findings_;
    std::set<std::string> faulty_gpus_;
};

}  // namespace

Findings examine_host(const Home& home) { return Doctor(home).examine(); }

}  // namespace berth
