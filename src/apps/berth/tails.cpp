#include "apps/berth/tails.h"

#include <map>
#include <set>

#include "apps/berth/console.h"
#include "base/format.h"
#include "model/repeats.h"
#include "os/files.h"

namespace berth::cli {
namespace {

// Logs on berth's own cluster. Those that this host does not see are read on the job's node.
class OwnTails final : public Tails, private LogSource {
public:
    OwnTails(BerthCluster& cluster, int interrupts)
        : cluster_(cluster),
          here_(file_tails(interrupts)),
          on_nodes_(remote_tails(*this, interrupts)) {}

    void open(const Job& job, const LogStyle& style) override {
        const std::optional<Logs> logs = logs_so_far(job);
        if (!logs) return;
        if (exists(logs->output.path) || exists(logs->error.path)) {
            here_->open(job, style);
            return;
        }

        unseen_.insert(job.id);
        requests_[logs->output.path] = {.job = job.ref(), .on_node = true};
        requests_[logs->error.path] = {.job = job.ref(), .error = true, .on_node = true};
        on_nodes_->open(job, style);
    }

    void close(const Job& job) override {
        (unseen_.contains(job.id) ? on_nodes_ : here_)->close(job);
    }

    bool copy() override {
        const bool has_copied = here_->copy();
        return on_nodes_->copy() || has_copied;
    }

private:
    // A log that cannot be read must not keep `berth run` from giving the job's exit code.
    std::vector<LogPiece> read(const std::vector<LogFile>& files) override {
        std::vector<LogPiece> pieces;
        for (const LogFile& file : files) {
            LogRequest request = requests_.at(file.path);
            request.offset = file.offset;
            try {
                pieces.push_back(cluster_.read_log(request));
            } catch (const Failure& failure) {
                pieces.emplace_back();
                complain(request.job, failure.error());
            }
        }
        return pieces;
    }

    void complain(const JobRef& job, Error error) {
        if (error.message == last_complaint_) return;
        last_complaint_ = error.message;
        error.message =
            formatted("cannot read the output of job {}: {}", job.text(), error.message);
        print_diagnosis(error, "berth");
    }

    BerthCluster& cluster_;
    std::unique_ptr<Tails> here_;
    std::unique_ptr<Tails> on_nodes_;
    std::set<JobId> unseen_;
    std::map<std::string, LogRequest> requests_;  // by path
    std::string last_complaint_;
};

}  // namespace

std::unique_ptr<Tails> tails_for(Cluster& cluster, int interrupts) {
    if (LogSource* source = cluster.log_source()) return remote_tails(*source, interrupts);
    return std::make_unique<OwnTails>(dynamic_cast<BerthCluster&>(cluster), interrupts);
}

}  // namespace berth::cli
