// Follows a job by asking now and then. The scheduler is shared, so one question covers all of an
// array's tasks, and the questions come less often the longer nothing has changed.
#include <algorithm>

#include "base/format.h"
#include "client/remote/cluster.h"
#include "os/clock.h"

namespace berth::remote {
namespace {

constexpr Millis kShortestPoll{250};
constexpr Seconds kBusyPoll{5};  // for a job that has long been changing all the time
constexpr Seconds kLongestPoll{30};

class PollingFeed final : public JobFeed {
public:
    PollingFeed(ForeignCluster& cluster, JobRef job)
        : cluster_(cluster), job_(std::move(job)), actions_(cluster.actions()) {}

    std::optional<JobPage> next(Millis timeout) override {
        if (cluster_.actions() != actions_) {
            actions_ = cluster_.actions();
            age_ = {};
            quiet_ = {};
            due_ = Deadline(kShortestPoll);
        }

        pause_for(std::min(timeout, due_.remaining()));
        if (!due_.passed()) return std::nullopt;
        std::optional<JobPage> page = look();
        const Millis least = std::clamp<Millis>(age_.elapsed() / 8, kShortestPoll, kBusyPoll);
        due_ = Deadline(std::clamp<Millis>(quiet_.elapsed() / 3, least, kLongestPoll));
        return page;
    }

    bool connected() const override { return problem_.empty(); }
    int descriptor() const override { return -1; }
    std::string outage() const override {
        return problem_ + "; the job is safe, and berth keeps trying";
    }

private:
    std::optional<JobPage> look() {
        JobPage page;
        try {
            page = cluster_.list({.jobs = {job_}});
            problem_.clear();
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
            problem_ = failure.what();
            return std::nullopt;
        }

        std::string states;
        for (const JobView& view : page.jobs) {
            states += formatted("{} {} {};", view.job.ref().text(), name_of(view.job.state),
                                name_of(view.wait));
            page.more = page.more || !view.job.finished();
        }
        if (states != states_) quiet_ = {};
        states_ = states;
        return page;
    }

    ForeignCluster& cluster_;
    JobRef job_;
    int actions_;
    Deadline due_{Millis{0}};
    Stopwatch age_;
    Stopwatch quiet_;
    std::string states_;
    std::string problem_;
};

}  // namespace

std::unique_ptr<JobFeed> polling_feed(ForeignCluster& cluster, JobRef job) {
    return std::make_unique<PollingFeed>(cluster, std::move(job));
}

}  // namespace berth::remote
