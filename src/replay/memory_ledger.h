// For a controller that is never restarted and never asked about the past. It keeps only the bills,
// which budgets go by.
#pragma once

#include <algorithm>

#include "model/ledger.h"

namespace berth::replay {

class MemoryLedger final : public Ledger {
public:
    void add(const Submission& /*submission*/, const Payload& /*payload*/,
             std::string_view /*key*/) override {}
    void amend(const Submission& /*submission*/) override {}
    void keep_for_finished_tasks(const Submission& /*request*/) override {}
    void put(const Job& /*job*/) override {}
    void put(const Node& /*node*/) override {}
    void put(const Commitments& /*commitments*/) override {}
    void put(const DecayedUsage& /*decayed*/) override {}
    void add(const Charge& charge) override {
        if (!charge.account.empty()) charges_.push_back(charge);
    }
    void put(const std::vector<Token>& /*tokens*/) override {}
    void put(JobId /*job*/, const History& /*history*/) override {}
    void put(JobId /*job*/, int /*attempt*/, const StepRecord& /*step*/) override {}
    void add(const Event& /*event*/) override {}
    void add(const Notification& /*notification*/) override {}
    void forget_job(JobId /*id*/) override {}
    void forget_node(const std::string& /*name*/) override {}
    void skip_ids(JobId /*count*/) override {}

    JobId last_id() override { return 0; }
    std::vector<Node> nodes() override { return {}; }
    Commitments commitments() override { return {}; }
    std::vector<DecayedUsage> decayed_usage() override { return {}; }
    std::vector<Charge> charges(Instant since, Instant until) override {
        std::vector<Charge> found;
        std::ranges::copy_if(charges_, std::back_inserter(found), [&](const Charge& charge) {
            return charge.day >= since && charge.day < until;
        });
        return found;
    }
    Instant each_charge(Instant since, Instant until, int /*enough*/,
                        const std::function<void(const Charge&)>& visit) override {
        std::ranges::for_each(charges(since, until), visit);
        return until;
    }
    std::vector<Token> tokens() override { return {}; }
    std::optional<Token> token(std::string_view /*digest*/) override { return std::nullopt; }
    History history(JobId /*job*/) override { return {}; }
    std::vector<StepRecord> steps(JobId /*job*/, int /*attempt*/, int /*first*/,
                                  int /*most*/) override {
        return {};
    }
    EventPage events(const EventFilter& /*filter*/, std::int64_t /*after*/) override { return {}; }
    EventPage earlier_events(const EventFilter& /*filter*/, std::int64_t /*after*/,
                             std::int64_t /*before*/) override {
        return {};
    }
    Payload payload(JobId /*submission*/) override { return {}; }
    std::optional<JobId> submitted_with(uid_t /*owner*/, std::string_view /*key*/) override {
        return std::nullopt;
    }
    std::vector<JobId> named(uid_t /*owner*/, std::string_view /*name*/,
                             Instant /*since*/) override {
        return {};
    }
    void each_unfinished(const std::function<void(const JobView&)>& /*visit*/) override {}
    std::vector<Ending> endings(Instant /*since*/, const Ending& /*before*/,
                                int /*most*/) override {
        return {};
    }
    std::optional<JobView> job(JobId /*id*/) override { return std::nullopt; }
    FinishedBatch finished_jobs(Instant /*since*/, const Ending& /*before*/,
                                const Strings& /*hints*/) override {
        return {};
    }
    TaskBatch single_tasks(JobId /*submission*/, IndexRange /*tasks*/, Instant /*since*/,
                           int /*most*/) override {
        return {};
    }
    std::vector<JobView> undivided_jobs(JobId /*submission*/) override { return {}; }
    std::vector<JobView> family(JobId /*id*/) override { return {}; }

private:
    std::vector<Charge> charges_;
};

}  // namespace berth::replay
