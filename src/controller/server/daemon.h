// The controller on a real machine: its state folder, its sockets, its users and its sendmail.
#pragma once

#include <optional>

#include "config/setup/setup.h"
#include "controller/server/hook_runner.h"
#include "controller/server/mailer.h"
#include "controller/server/server.h"
#include "controller/standby/shared_folder.h"
#include "controller/store/disk_headroom.h"
#include "name_service/name_helpers.h"
#include "protocol/loop/loop.h"
#include "user_helpers/user_helpers.h"

namespace berth::controller {

class ControllerDaemon final : public ControllerHost {
public:
    // What a controller on shared storage has once it has the lock.
    struct Term {
        SharedFolder& folder;
        Leadership& leadership;
    };

    // Serves once the loop runs.
    ControllerDaemon(Home home, Loop& loop, std::optional<Term> term = std::nullopt);

    const Site& site() { return server_.state().site(); }
    // For a controller that is stopping. While it runs, it stores these only now and then.
    void store_histories();

    std::string name() const override;
    uid_t owner() const override;
    NameService& name_service() override { return name_helpers_; }
    std::size_t most_descriptors() const override;
    const ClusterAuthority* authority() const override { return authority_.get(); }

    Leadership* leadership() override { return term_ ? &term_->leadership : nullptr; }
    const Home& state_home() const { return state_home_; }

    Store& store() override { return store_; }
    void commit() override;
    void roll_back() override;
    void require_room(std::size_t bytes) override { headroom_.require_room(bytes); }
    std::string snapshot_path(bool is_scheduled) const override;

    Site stored_site() const override { return setup_.site(); }
    Done review_site(const Site& site) const override;
    Site parse_site(const std::string& text, const std::string& file) const override;
    Findings store_site(const std::string& text, const std::string& file) override;

    void write_audit_log(const Strings& lines) override;
    void send_mail(const Mail& mail, const Site& site) override { mailer_.post(mail, site); }
    void deliver(const Delivery& delivery, OnDelivery on_result) override;
    void start_backup(const Site& site, OnBackup on_result) override;
    void start_user_helper(const LinkPtr& link, const UserHelperTask& task) override {
        user_helpers_.start(task, [link](std::string_view reply) { link->send(reply); });
    }
    void run_submit_hook(HookRun run) override { hook_runner_.run(std::move(run)); }

private:
    Setup setup_with(const std::string& text, const std::string& file) const;
    std::function<void()> confirmation() const;
    void listen_for_other_hosts();
    void listen_on_this_host();

    Home home_;
    std::optional<Term> term_;
    Home state_home_;  // the same as home_, unless it is the shared folder
    Setup setup_;
    Loop& loop_;
    Store store_;
    DiskHeadroom headroom_;
    std::unique_ptr<ClusterAuthority> authority_;
    NameHelpers name_helpers_;
    Mailer mailer_;
    UserHelpers user_helpers_;
    HookRunner hook_runner_;
    std::weak_ptr<void> backup_helper_;
    ControllerServer server_;  // last, since it uses all the rest
};

}  // namespace berth::controller
