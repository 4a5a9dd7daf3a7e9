#include "storage.h"

#include <sqlite3.h>

#include <utility>

namespace berth::faults {
namespace {

// A database in SQLite's memdb lasts while any connection has it open.
std::shared_ptr<UnreliableStore> copy_of(Store& original, Simulation& simulation) {
    const std::string path = formatted("file:/copy-{}?vfs=memdb", simulation.next_serial());
    const Database keeper(path);
    for (const auto copy = original.begin_snapshot(path); copy->go_on();) continue;
    return std::make_shared<UnreliableStore>(simulation, path);
}

std::shared_ptr<UnreliableStore> new_store(Simulation& simulation) {
    // It must come before SQLite's first use, and fails harmlessly after.
    sqlite3_config(SQLITE_CONFIG_URI, 1);
    return std::make_shared<UnreliableStore>(simulation, ":memory:");
}

}  // namespace

Storage::Storage(Simulation& simulation, Strings controllers)
    : site_text(std::to_string(simulation.below(kSiteVariants))),
      simulation_(simulation),
      controllers_(std::move(controllers)),
      refuses_deposed_(simulation.one_in(2)),
      store_(new_store(simulation)) {}

void Storage::revoke(const std::shared_ptr<Grant>& grant) {
    if (holder_ != grant) return;
    simulation_.narrate("the storage takes its lock back");
    std::exchange(holder_, nullptr)->is_lost = true;
    store_->roll_back();
    store_ = copy_of(*store_, simulation_);
    // The copy stands for the next leader's reading of the store, which follows its own record.
    record_.term += " (revoked)";
}

void Mount::access() {
    if (!grant_) return;
    if (!grant_->is_lost && storage_.simulation_.strikes(30)) storage_.revoke(grant_);
    if (grant_->is_lost && storage_.refuses_deposed_) fail(Code::disk_full, "Input/output error");
}

bool Mount::try_lock() {
    if (storage_.holder_) return storage_.holder_ == grant_;
    grant_ = std::make_shared<Grant>();
    storage_.holder_ = grant_;
    return true;
}

void Mount::unlock() {
    if (storage_.holder_ == grant_) storage_.holder_.reset();
    grant_.reset();
}

controller::LeaderRecord Mount::read_record() {
    access();
    return storage_.record_;
}

void Mount::write_record(const controller::LeaderRecord& record) {
    access();
    if (!is_deposed()) storage_.record_ = record;
}

void Mount::begin_term(const controller::LeaderRecord& record) {
    write_record(record);
    if (is_deposed()) return;
    if (storage_.last_leader_) storage_.last_leader_->succeeded_at = storage_.simulation_.elapsed();
    storage_.last_leader_ = grant_;
}

// With no key, each is the host of a node that the site declares, whose agent needs no TLS.
std::vector<controller::Registration> Mount::registrations() {
    std::vector<controller::Registration> all;
    for (const std::string& name : storage_.controllers_)
        all.push_back({.name = name, .address = {.host = name}});
    return all;
}

std::optional<controller::ControllerStatus> Mount::status_of(const std::string& name) {
    const auto found = storage_.statuses_.find(name);
    if (found == storage_.statuses_.end()) return std::nullopt;
    return found->second;
}

void Mount::write_status(const std::string& name, const controller::ControllerStatus& status) {
    storage_.statuses_[name] = status;
}

}  // namespace berth::faults
