// The processes of one step on one node.
#pragma once

#include <map>
#include <vector>

#include "steps/io/sink.h"
#include "steps/server/job_environment.h"
#include "steps/server/output_collector.h"

namespace berth::steps {

class StepTasks {
public:
    StepTasks(const JobEnvironment& job_environment, const Start& start, OutputCollector& collector)
        : job_environment_(job_environment), start_(start), collector_(collector) {}

    // `extra` goes on top of the task's variables. The task inherits `pmi_socket`, if that is open.
    void start_task(const Task& task, const Environment& extra, const Fd& pmi_socket);
    void watch(Poller& poller);
    // Gives input to the task of that rank, or to all.
    void feed(const Piece& input, std::optional<int> rank = std::nullopt);
    void resize(WindowSize size) const;
    // Has a full-screen program draw itself again.
    void force_redraw() const;

    void signal(int number) const;
    // Kills the tasks, and every process that they have left behind.
    static void kill_all();
    void hang_up();
    // A shell at its prompt ignores the signals that end a job.
    void hang_up_idle_shell() const;

    // Returns the tasks that have ended since the last call.
    std::vector<TaskEnded> reap();
    bool tasks_running() const { return !ranks_.empty(); }
    bool has_children() const { return has_children_; }

private:
    Fd open_terminal(const TerminalSettings& settings, int rank);
    Fd open_input(const Task& task);
    Fd open_output(const Task& task, const std::string& path, Stream stream);
    Environment environment_for(const Task& task, const Environment& extra) const;
    [[noreturn]] void become_task(const Task& task, const Environment& extra) const;

    const JobEnvironment& job_environment_;
    const Start& start_;
    OutputCollector& collector_;
    std::map<pid_t, int> ranks_;
    std::map<int, Sink> inputs_;       // by rank
    std::map<std::string, Fd> files_;  // tasks that name one file share it
    Fd terminal_;
    pid_t terminal_leader_ = 0;
    bool has_children_ = true;
};

}  // namespace berth::steps
