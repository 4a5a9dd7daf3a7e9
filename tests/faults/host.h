// One machine: a real Agent, with pretend supervisors, spool and cable.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <random>
#include <stdexcept>

#include "node/agent/agent.h"
#include "world.h"

namespace berth::faults {

struct BrokenPromise : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// What all parts of a world share.
struct Nature {
    std::mt19937_64 dice;
    Plant plant = Plant::none;
    Instant now;
    std::map<std::string, int> runs;  // how often each task's script has started

    Millis since_boot() const { return now.time_since_epoch(); }
    // Not a standard distribution, whose results differ between libraries.
    int below(int limit) { return static_cast<int>(dice() % static_cast<std::uint64_t>(limit)); }
    bool one_in(int odds) { return below(odds) == 0; }
};

class Host final : public node::Machine {
public:
    Host(std::string name, Nature& nature);

    const std::string& name() const { return name_; }
    bool is_connected() const { return connected_; }
    bool has_agent() const { return agent_.has_value(); }
    // The jobs whose scripts are running here.
    Strings scripts() const;
    bool is_at_rest() const { return spool_.empty(); }

    // Encoded, and in order, until the connection breaks.
    std::deque<std::string> to_controller;
    std::deque<std::string> from_controller;
    bool disk_is_full = false;
    Instant cut_off_until;

    void connect();
    void disconnect();
    void take_order(bool repeated);
    // One step of one supervisor, or one piece of news from it for the agent.
    void work();
    void tick();
    // Supervisors need neither the agent nor a turn for this.
    void keep_leases();

    void kill_agent();
    void start_agent();
    void kill_a_supervisor();
    void reboot();

    Hardware hardware() override;
    std::optional<GpuSample> sample(const std::string& /*gpu*/) override { return std::nullopt; }
    void send_to_controller(const NodeMessage& message) override;
    void start_supervisor(const Launch& launch) override;
    void send_to_supervisor(AttemptId attempt, const Order& order) override;
    bool kill_leftovers(const Report& last_known) override;
    void discard(AttemptId attempt) override { spool_.erase(attempt); }

private:
    struct Supervisor {
        Launch launch;
        std::optional<Report> claim;
        bool is_alive = true;
        bool has_started = false;
        bool has_processes = false;  // which outlive a supervisor that is killed
        bool must_stop = false;
        bool has_news = false;
        bool is_mourned = false;      // the present agent knows that it has gone
        bool is_overstaying = false;  // its lease has run out
        Instant done_at;
    };

    void advance(AttemptId id, Supervisor& supervisor);
    void start_processes(Supervisor& supervisor);

    std::string name_;
    Nature& nature_;
    bool connected_ = false;
    std::optional<node::Agent> agent_;
    std::map<AttemptId, Supervisor> spool_;
};

}  // namespace berth::faults
