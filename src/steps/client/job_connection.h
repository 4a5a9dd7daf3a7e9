// A command's connection to a running job. It stays connected to one step server, which describes
// the job and grants steps, and it opens further connections to the step socket of any node.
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
        reconnecting,  // it holds the session, and is trying to get its connection back
        displaced,     // another client has taken the session over
        job_ending,
        lost,
    };

    // For one of the job's own processes. This needs no daemon.
    JobConnection(Home home, const std::string& job_folder);
    // For a process outside the job. If it `holds` the session, the job lives for as long as this
    // connection does, and for the detach grace after that.
    JobConnection(Home home, Ticket ticket, bool holds);

    const JobFacts& facts() const { return facts_; }
    const JobView& view() const { return facts_.ticket.view; }
    const std::string& token() const { return token_; }
    bool holds() const { return holds_; }
    Status status() const { return status_; }
    const std::optional<Cause>& ending() const { return ending_; }

    bool is_local(std::size_t part) const;
    // `part` is the node's position in the job's allocation. A failure to reach another host comes
    // later, as an Error on the connection.
    Connection connect_to_node(std::size_t part, bool interactive = false);

    // Waits for the step's CPUs and GPUs, which are held until the next call or until this
    // connection closes. `on_blocked` is told why the step must wait. Empty if the timeout passes.
    std::optional<Grant> reserve(const StepRequest& step_request,
                                 const std::function<void(const Blocked&)>& on_blocked,
                                 std::optional<Seconds> timeout);
    // Where a running step's tasks are.
    Grant find_step(int step);
    // Fails if the job's step server is from before `level`. `feature` names what needs it.
    void require_level(ServerLevel level, std::string_view feature) const;
    // For the job's record of the step that reserve() has granted. Without a grant it does nothing.
    void report_outcome(const StepOutcome& outcome);
    void signal_step(const StepSignal& signal);
    void release(ExitStatus status);

    void watch(Poller& poller);
    // The step server's next message. Call it after each round of the poller, until it is empty.
    std::optional<Answer> next_news();

private:
    std::string attempt() const;
    std::string step_socket_path(std::size_t part) const;
    void inquire();
    void go_to_first_node();
    void try_to_reconnect();
    [[noreturn]] void fail_closed() const;

    Home home_;
    JobFacts facts_;
    std::string token_;
    bool holds_ = false;
    bool at_first_node_ = true;
    bool has_grant_ = false;
    Fd tunnel_client_;
    Connection step_server_;
    Status status_ = Status::present;
    std::optional<Cause> ending_;
    std::optional<Deadline> retry_at_;
    std::optional<Deadline> give_up_at_;
};

}  // namespace berth::steps
