// The real GpuSource. It keeps a helper process that talks to the driver, and holds that helper's
// latest answer.
//
// One question is out at a time. A helper that does not answer is given up for the moment, and is
// killed if it stays silent. A process that is stuck in the kernel cannot die, so another takes its
// place only once it has gone, or after an operator has drained or resumed the node.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "node/agent/gpu_source.h"
#include "os/clock.h"
#include "protocol/loop/loop.h"

namespace berth::node {

class GpuMonitor final : public GpuSource {
public:
    // An emulated GPU has whatever load its job has written to a file in `emulated_loads`.
    GpuMonitor(Loop& loop, std::string emulated_loads, std::function<void()> on_news);

    void configure(bool needs_driver, Seconds timeout);
    // Forgets the faults that only an Xid told of, and reads the GPUs with a new helper.
    void start_afresh();
    // Call this every second or so.
    void tick();
    void note_supervisor(AttemptId attempt, pid_t pid);
    // For a supervisor that has gone on to a job with no GPUs.
    void forget_supervisor(pid_t pid) { supervisors_.erase(pid); }

    const GpuAnswer& latest() const { return latest_; }
    // Whether the driver's figures for each process can be matched to jobs.
    bool can_watch_processes() const { return can_watch_processes_; }

    GpuRound ask() override;
    bool has_read(const Strings& gpus, GpuRound round) const override;
    std::optional<GpuLoad> load_of(const std::string& gpu) const override;
    ProcessOwners owners_of(const std::vector<GpuProcess>& processes) const override;
    void release() override;

private:
    void start_helper();
    void send_question();
    void on_answer(GpuAnswer answer);
    void on_helper_gone();
    void give_up(const std::string& problem, const std::string& fault, GpuFaultKind kind);
    std::optional<GpuLoad> emulated_load(std::string_view name) const;

    Loop& loop_;
    std::string emulated_loads_;
    std::function<void()> on_news_;
    bool needs_driver_ = false;
    Seconds timeout_{0};

    LinkPtr helper_;
    pid_t helper_pid_ = 0;
    Deadline next_start_{Millis{0}};
    std::optional<Stopwatch> question_age_;  // while a question is out
    bool is_given_up_ = false;               // so nobody waits for the helper's answer

    GpuRound round_ = 0;
    GpuAnswer latest_;
    Stopwatch latest_age_;
    bool can_watch_processes_ = true;
    std::map<pid_t, AttemptId> supervisors_;
};

}  // namespace berth::node
