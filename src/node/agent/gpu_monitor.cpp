#include "node/agent/gpu_monitor.h"

#include <sys/stat.h>

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/paths.h"
#include "node/hardware/gpu_helper.h"
#include "os/files.h"
#include "os/log.h"
#include "os/process_tree.h"
#include "protocol/codec/codec.h"

namespace berth::node {
namespace {

constexpr Seconds kOldestAnswer{3};
constexpr int kTimeoutsBeforeKill = 6;

// The driver may number processes as the host does, which tells nothing inside a container.
bool has_hosts_pids() {
    constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
    struct stat status{};
    return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == kFirstPidNamespace;
}

bool can_be_matched(const GpuProcess& process) {
    static const bool has_same_pids = has_hosts_pids();
    return process.memory != kNotMeasured && (has_same_pids || process_info(process.pid));
}

}  // namespace

GpuMonitor::GpuMonitor(Loop& loop, std::string emulated_loads, std::function<void()> on_news)
    : loop_(loop), emulated_loads_(std::move(emulated_loads)), on_news_(std::move(on_news)) {}

void GpuMonitor::configure(bool needs_driver, Seconds timeout) {
    needs_driver_ = needs_driver;
    timeout_ = timeout;
    if (needs_driver_) return;
    release();
    latest_ = {};
}

void GpuMonitor::start_afresh() {
    release();
    for (GpuReading& reading : latest_.gpus) {
        if (reading.gpu.fault_span == GpuFaultSpan::while_reported) continue;
        // The GPU stays out until it has been read, but the controller must not count a new
        // failure.
        reading.gpu.fault_span = GpuFaultSpan::while_reported;
        reading.gpu.fault_kind = GpuFaultKind::not_ready;
    }
}

void GpuMonitor::release() {
    if (helper_) {
        kill(helper_pid_, SIGKILL);
        helper_->close();
        helper_.reset();
    }
    question_age_.reset();
    is_given_up_ = false;
    next_start_ = Deadline(Millis{0});
}

GpuRound GpuMonitor::ask() {
    ++round_;
    if (needs_driver_ && !helper_ && next_start_.passed()) start_helper();
    if (helper_ && !question_age_) send_question();
    return round_;
}

void GpuMonitor::start_helper() {
    next_start_ = Deadline(timeout_);
    try {
        GpuHelper started = start_gpu_helper();
        helper_pid_ = started.pid;
        helper_ =
            loop_.open(std::move(started.socket),
                       {.on_message =
                            [this](const LinkPtr&, std::string_view message) {
                                on_answer(decode<GpuAnswer>(message));
                            },
                        .on_close = [this](const LinkPtr&, const Error&) { on_helper_gone(); }},
                       nullptr);
    } catch (const Failure& failure) {
        give_up(failure.what(), "it cannot be read", GpuFaultKind::not_ready);
    }
}

void GpuMonitor::send_question() {
    question_age_.emplace();
    helper_->send(encode(GpuQuestion{.round = round_, .timeout = timeout_}));
}

void GpuMonitor::on_answer(GpuAnswer answer) {
    question_age_.reset();
    if (answer.has_driver && (!answer.is_complete || answer.round < round_)) send_question();
    if (!answer.is_complete) return;

    is_given_up_ = !answer.has_driver;
    latest_ = std::move(answer);
    latest_age_ = {};
    for (const GpuReading& reading : latest_.gpus) {
        if (reading.load && !reading.load->processes.empty())
            can_watch_processes_ = std::ranges::any_of(reading.load->processes, can_be_matched);
    }
    on_news_();
}

void GpuMonitor::on_helper_gone() {
    helper_.reset();
    question_age_.reset();
    if (!is_given_up_) give_up(kCrashedDriver, "it cannot be read", GpuFaultKind::not_ready);
}

void GpuMonitor::tick() {
    if (!question_age_ || question_age_->elapsed() <= timeout_) return;
    if (question_age_->elapsed() > kTimeoutsBeforeKill * timeout_) kill(helper_pid_, SIGKILL);
    if (!is_given_up_) give_up(kSilentDriver, "its driver does not answer", GpuFaultKind::failing);
}

// The GPUs stay on the list, so that jobs wait for them and are not refused.
void GpuMonitor::give_up(const std::string& problem, const std::string& fault, GpuFaultKind kind) {
    log_warning(problem);
    is_given_up_ = true;
    latest_.problem = problem;
    for (GpuReading& reading : latest_.gpus) {
        reading.load.reset();
        if (reading.gpu.fault_kind != GpuFaultKind::not_ready) continue;
        reading.gpu.fault = fault;
        reading.gpu.fault_kind = kind;
    }
    loop_.post(on_news_);
}

bool GpuMonitor::has_read(const Strings& gpus, GpuRound round) const {
    if (!needs_driver_ || is_given_up_) return true;
    return latest_.round >= round && std::ranges::none_of(latest_.gpus, [&](const GpuReading& one) {
               return one.round < round && one.gpu.fault.empty() && is_among(one.gpu.uuid, gpus);
           });
}

std::optional<GpuLoad> GpuMonitor::load_of(const std::string& gpu) const {
    constexpr std::string_view kEmulated = "GPU-emulated-";
    if (gpu.starts_with(kEmulated)) return emulated_load(gpu.substr(kEmulated.size()));
    if (latest_age_.elapsed() > kOldestAnswer) return std::nullopt;
    for (const GpuReading& reading : latest_.gpus) {
        if (reading.gpu.uuid == gpu) return reading.load;
    }
    return std::nullopt;
}

std::optional<GpuLoad> GpuMonitor::emulated_load(std::string_view name) const {
    const std::string path = resolve_path(emulated_loads_, std::string(name));
    const Strings words =
        items(is_regular_file(path) ? try_read_file(path).value_or("") : "", " \n");
    const auto busy = words.size() == 2 ? to_number(words[0]) : std::nullopt;
    if (!busy || *busy > 100) return std::nullopt;
    return GpuLoad{.busy = static_cast<int>(*busy), .memory = to_number(words[1]).value_or(0)};
}

void GpuMonitor::note_supervisor(AttemptId attempt, pid_t pid) {
    std::erase_if(supervisors_, [](const auto& known) { return kill(known.first, 0) != 0; });
    supervisors_[pid] = attempt;
}

// A supervisor adopts its job's orphans, so it is an ancestor of every process of the job.
ProcessOwners GpuMonitor::owners_of(const std::vector<GpuProcess>& processes) const {
    constexpr int kDeepestTree = 1000;
    ProcessOwners owners;
    for (const GpuProcess& process : processes) {
        std::optional<ProcessInfo> ancestor = process_info(process.pid);
        for (int depth = 0; ancestor && depth < kDeepestTree; ++depth) {
            const auto supervisor = supervisors_.find(ancestor->pid);
            if (supervisor != supervisors_.end() && ancestor->name.starts_with("berth")) {
                owners[process.pid] = supervisor->second;
                break;
            }
            if (ancestor->parent == 0) owners[process.pid] = std::nullopt;
            ancestor = process_info(ancestor->parent);
        }
    }
    return owners;
}

}  // namespace berth::node
