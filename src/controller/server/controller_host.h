// What the controller's server needs of the machine that it runs on. ControllerDaemon is the real
// one, and the fault simulator has another.
#pragma once

#include <string>

#include <functional>
#include "controller/core/access.h"
#include "controller/server/cluster_authority.h"
#include "controller/standby/leadership.h"
#include "controller/store/store.h"
#include "name_service/name_service.h"
#include "protocol/loop/link.h"
#include "protocol/messages/user_helper.h"

namespace berth::controller {

struct HookRun {
    HookCall call;
    Seconds timeout{0};
    uid_t user = 0;
    LinkPtr asker;  // if it closes before the run's turn, the run is dropped
    std::function<void(const HookAnswer&)> on_answer;
};

// Empty if the notification was delivered. Code::try_again means that another try may succeed.
using OnDelivery = std::function<void(const std::optional<Error>& failure)>;
// Empty if the backup is whole and on disk.
using OnBackup = std::function<void(const std::optional<Error>& failure)>;

class ControllerHost : public Interface {
public:
    virtual std::string name() const = 0;
    // The user that the daemons run as.
    virtual uid_t owner() const = 0;
    virtual NameService& name_service() = 0;
    // How many descriptors the daemon may have open.
    virtual std::size_t most_descriptors() const = 0;
    // Null on a cluster of one machine.
    virtual const ClusterAuthority* authority() const = 0;

    // Null unless the state is on shared storage.
    virtual Leadership* leadership() = 0;
    // Returns only if no other controller can have taken over yet.
    void confirm_lead() {
        if (Leadership* term = leadership()) term->confirm();
    }

    virtual Store& store() = 0;
    // Makes the store's writes durable, or fails.
    virtual void commit() = 0;
    virtual void roll_back() = 0;
    // Refuses new work unless the disk has room for `bytes`.
    virtual void require_room(std::size_t bytes) = 0;
    // Where a backup's copy of the store is to be written.
    virtual std::string snapshot_path(bool is_scheduled) const = 0;

    virtual Site stored_site() const = 0;
    // Fails if the text is not a valid site.
    virtual Site parse_site(const std::string& text, const std::string& file) const = 0;
    // Makes the text the stored site. Returns what it does to this host that may not have been
    // meant.
    virtual Findings store_site(const std::string& text, const std::string& file) = 0;
    // The stored site's text, and what store_site() would return for the new one.
    virtual Done review_site(const Site& site) const = 0;

    // These two never fail: what cannot be done is logged.
    virtual void write_audit_log(const Strings& lines) = 0;
    virtual void send_mail(const Mail& mail, const Site& site) = 0;
    // Makes one try. The result comes in a later event.
    virtual void deliver(const Delivery& delivery, OnDelivery on_result) = 0;
    // Takes one of the site's scheduled backups. The result comes in a later event, and within the
    // schedule's timeout.
    virtual void start_backup(const Site& site, OnBackup on_result) = 0;
    // The helper sends its reply to the link.
    virtual void start_user_helper(const LinkPtr& link, const UserHelperTask& task) = 0;
    // The answer comes in a later event, and within the run's timeout of its turn.
    virtual void run_submit_hook(HookRun run) = 0;
};

}  // namespace berth::controller
