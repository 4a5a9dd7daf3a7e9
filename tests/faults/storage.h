// Where the controllers keep the state: one host's disk, or storage that two hosts share.
//
// Shared storage takes the lock from a host that it has not heard from, and does not tell that
// host. The deposed leader then goes on with a store that nobody else will ever read. Half the time
// the storage refuses its reads and commits, as NFSv4 does. Otherwise its commits just vanish.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "controller/standby/shared_storage.h"
#include "controller/store/store.h"
#include "simulation.h"

namespace berth::faults {

// The real store, in memory. Now and then a write meets an exception that nobody expects.
class UnreliableStore final : public Store {
public:
    static constexpr const char* kSurprise = "a surprise from the store";

    UnreliableStore(Simulation& simulation, const std::string& path)
        : Store(path), simulation_(simulation) {}

    using Store::put;
    void put(const Job& job) override {
        if (simulation_.strikes(2)) throw std::runtime_error(kSurprise);
        Store::put(job);
    }

private:
    Simulation& simulation_;
};

// One holding of the lock.
struct Grant {
    bool is_lost = false;
    std::optional<Millis> succeeded_at;  // when the next leader began its term
};

class Storage {
public:
    // The text of a site is a number below this, whose bits choose its policy.
    static constexpr int kSiteVariants = 32;

    // With no `controllers`, it is not shared.
    Storage(Simulation& simulation, Strings controllers);

    bool is_shared() const { return !controllers_.empty(); }
    const std::shared_ptr<UnreliableStore>& store() const { return store_; }
    // Takes the lock back, if it is still held. What its holder has not committed is lost.
    void revoke(const std::shared_ptr<Grant>& grant);

    std::string site_text;
    bool is_full = false;

private:
    friend class Mount;

    Simulation& simulation_;
    Strings controllers_;
    bool refuses_deposed_;
    std::shared_ptr<UnreliableStore> store_;
    std::shared_ptr<Grant> holder_;
    std::shared_ptr<Grant> last_leader_;
    controller::LeaderRecord record_;
    std::map<std::string, controller::ControllerStatus> statuses_;
};

// The storage, as one process sees it.
class Mount final : public controller::SharedStorage {
public:
    explicit Mount(Storage& storage) : storage_(storage) {}

    // Null if this process has not locked.
    const std::shared_ptr<Grant>& grant() const { return grant_; }
    bool is_deposed() const { return grant_ && grant_->is_lost; }
    // Comes before each access under the lock. The host may stall here until its lock is gone.
    void access();

    bool try_lock() override;
    void unlock() override;
    controller::LeaderRecord read_record() override;
    void write_record(const controller::LeaderRecord& record) override;
    void begin_term(const controller::LeaderRecord& record) override;
    std::vector<controller::Registration> registrations() override;
    void unregister(const std::string& name) override { std::erase(storage_.controllers_, name); }
    std::optional<controller::ControllerStatus> status_of(const std::string& name) override;
    void write_status(const std::string& name, const controller::ControllerStatus& status) override;

private:
    Storage& storage_;
    std::shared_ptr<Grant> grant_;
};

}  // namespace berth::faults
