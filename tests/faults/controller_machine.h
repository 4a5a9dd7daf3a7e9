// A controller's machine: the real standby, server, commit loop and store, over storage that fails.
#pragma once

#include <memory>
#include <string>

#include "controller/server/server.h"
#include "controller/standby/standby.h"
#include "process.h"
#include "storage.h"

namespace berth::faults {

class ControllerMachine final : public controller::ControllerHost, public NameService {
public:
    ControllerMachine(Simulation& simulation, Storage& storage, std::string name);

    // Null unless the controller is serving. It may have been deposed, and not know.
    controller::State* state() { return server_ ? &server_->state() : nullptr; }
    bool is_deposed() const { return mount_ && mount_->is_deposed(); }
    // Null unless it has locked shared storage.
    std::shared_ptr<const Grant> grant() const { return mount_ ? mount_->grant() : nullptr; }
    void add_steps(Steps& steps);
    void note_time_passed(Millis time);
    // Each returns the caller's end, or fails if the controller does not listen.
    Socket::Ptr connect_agent();
    Socket::Ptr connect_command(uid_t user);

    void start();
    void kill();
    void lose_power();
    void step_clock() { clock_.step(); }
    // It does nothing for so long, as when it is paused, or waits for storage that it is cut off
    // from. The storage may take its lock meanwhile.
    void freeze(Millis duration);
    // From the nodes, but not from the storage.
    void cut_off(Millis duration);

    std::string name() const override { return name_; }
    uid_t owner() const override { return 0; }
    NameService& name_service() override { return *this; }
    std::size_t most_descriptors() const override { return 12; }
    const controller::ClusterAuthority* authority() const override { return nullptr; }
    controller::Leadership* leadership() override { return leadership_.get(); }
    Store& store() override { return *store_; }
    void commit() override;
    void roll_back() override { store_->roll_back(); }
    void require_room(std::size_t bytes) override;
    std::string snapshot_path(bool /*is_scheduled*/) const override { return {}; }
    Site stored_site() const override { return parse_site(storage_.site_text, {}); }
    Site parse_site(const std::string& text, const std::string& file) const override;
    Findings store_site(const std::string& text, const std::string& file) override;
    Done review_site(const Site& /*site*/) const override { return {.text = storage_.site_text}; }
    void write_audit_log(const Strings& lines) override;
    void send_mail(const controller::Mail& /*mail*/, const Site& /*site*/) override {}
    // No simulated job asks to be notified.
    void start_backup(const Site& /*site*/, controller::OnBackup /*on_result*/) override {}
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
    void serve();
    void lead(const controller::LeaderRecord& record);
    void end_process();
    void expire_lock_later();
    bool is_frozen() const { return simulation_.elapsed() < frozen_until_; }

    Simulation& simulation_;
    Storage& storage_;
    std::string name_;
    MachineClock clock_;
    Millis frozen_until_{0};
    bool do_clocks_freeze_ = false;
    Millis cut_off_until_{0};
    // The storage takes this lock back then, unless it has heard from the host.
    std::shared_ptr<Grant> expiring_;
    Millis expires_{0};

    // These last as long as the process.
    std::unique_ptr<Mount> mount_;
    std::shared_ptr<UnreliableStore> store_;
    std::unique_ptr<Process> process_;
    std::unique_ptr<controller::Standby> standby_;
    std::unique_ptr<controller::Leadership> leadership_;
    std::unique_ptr<controller::ControllerServer> server_;
};

}  // namespace berth::faults
