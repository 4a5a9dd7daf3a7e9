// A command's standing in a running job: the way to its doors, and a line to its desk.
#pragma once

#include <functional>
#include <optional>

#include "config/layout/layout.h"
#include "os/clock.h"
#include "steps/io/connection.h"

namespace berth::steps {

class JobConnection {
public:
    enum class Status : std::uint8_t {
        present,
        returning,  // it holds the session, and is trying to get its connection back
        displaced,
        job_ending,
        lost,
    };

    // From one of the job's own processes. It needs no daemon.
    JobConnection(Home home, const std::string& job_folder);
    // If it `holds` the session, the job lives for as long as this does, and a grace.
    JobConnection(Home home, Ticket ticket, bool holds);

    const JobFacts& facts() const { return facts_; }
    const JobView& view() const { return facts_.ticket.view; }
    const std::string& token() const { return token_; }
    bool holds() const { return holds_; }
    Status status() const { return status_; }
    const std::optional<Cause>& ending() const { return ending_; }

    bool is_local(std::size_t part) const;
    // Failures on another host come later, as an Error on the line.
    Connection connect_to_node(std::size_t part, bool impatient = false);

    // Waits for the step's share, which it keeps until the next call. `on_blocked` is told why.
    // Empty if the patience runs out.
    std::optional<Grant> reserve(const StepRequest& step_request,
                                 const std::function<void(const std::string&)>& on_blocked,
                                 std::optional<Seconds> timeout);
    void signal_step(const StepSignal& signal);
    void release(ExitStatus status);

    void watch(Poller& poller);
    // What the desk has said. Call it after each round, until it is empty.
    std::optional<Answer> next_news();

private:
    std::string attempt() const;
    std::string step_socket_path(std::size_t part) const;
    void inquire();
    void go_to_first_node();
    void try_to_return();
    [[noreturn]] void fail_closed() const;

    Home home_;
    JobFacts facts_;
    std::string token_;
    bool holds_ = false;
    bool at_first_node_ = true;
    Fd dialler_;
    Connection step_server_;
    Status status_ = Status::present;
    std::optional<Cause> ending_;
    std::optional<Deadline> retry_at_;
    std::optional<Deadline> give_up_at_;
};

}  // namespace berth::steps
