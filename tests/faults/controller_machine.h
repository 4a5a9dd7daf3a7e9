// The controller's machine: the real server, commit loop and store, over a disk that fails.
#pragma once

#include <memory>
#include <string>

#include "controller/server/server.h"
#include "process.h"

namespace berth::faults {

// The real store, in memory. Now and then a write meets an exception that nobody expects.
class UnreliableStore final : public Store {
public:
    static constexpr const char* kSurprise = "a surprise from the store";

    explicit UnreliableStore(Simulation& simulation) : Store(":memory:"), simulation_(simulation) {}

    using Store::put;
    void put(const Job& job) override {
        if (simulation_.strikes(2)) throw std::runtime_error(kSurprise);
        Store::put(job);
    }

private:
    Simulation& simulation_;
};

class ControllerMachine final : public controller::ControllerHost, public NameService {
public:
    // The text of a site is a number below this, whose bits choose its policy.
    static constexpr int kSiteVariants = 32;

    explicit ControllerMachine(Simulation& simulation);

    // Null while the controller is dead.
    controller::State* state() { return server_ ? &server_->state() : nullptr; }
    void add_steps(Steps& steps);
    // Each returns the caller's end, or fails if the controller is dead.
    Socket::Ptr connect_agent();
    Socket::Ptr connect_command(uid_t user);

    void start();
    void kill();
    void lose_power();
    void step_clock() { clock_.step(); }
    void set_disk_full(bool is_full) { is_disk_full_ = is_full; }

    std::string name() const override { return "head"; }
    uid_t owner() const override { return 0; }
    NameService& name_service() override { return *this; }
    std::size_t most_descriptors() const override { return 12; }
    const controller::ClusterAuthority* authority() const override { return nullptr; }
    Store& store() override { return store_; }
    void commit() override;
    void roll_back() override { store_.roll_back(); }
    void require_room(std::size_t bytes) override;
    std::string snapshot_path() const override { return {}; }
    Site stored_site() const override { return parse_site(site_text_, {}); }
    Site parse_site(const std::string& text, const std::string& file) const override;
    Findings store_site(const std::string& text, const std::string& file) override;
    Done review_site(const Site& /*site*/) const override { return {.text = site_text_}; }
    void write_audit_log(const Strings& lines) override;
    void send_mail(const controller::Mail& /*mail*/, const Site& /*site*/) override {}
    // No simulated job asks to be notified.
    void deliver(const Delivery& /*delivery*/, controller::OnDelivery /*on_result*/) override {}
    // No simulated site has a hook.
    void run_submit_hook(controller::HookRun /*run*/) override {}
    void start_user_helper(const LinkPtr& link, const UserHelperTask& /*task*/) override {
        link->hang_up();
    }

    // Now and then the name service is slow, fails, or denies a user who exists.
    void ask(const NameQuestion& question, bool is_urgent,
             std::function<void(NameAnswer)> done) override;

private:
    Socket::Ptr connect(const std::function<void(const OpenLink&)>& accept);

    Simulation& simulation_;
    MachineClock clock_;
    UnreliableStore store_;
    std::string site_text_;
    bool is_disk_full_ = false;
    std::unique_ptr<Process> process_;
    std::unique_ptr<controller::ControllerServer> server_;
};

}  // namespace berth::faults
