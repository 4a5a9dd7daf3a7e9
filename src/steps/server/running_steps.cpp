#include "steps/server/running_steps.h"

#include <csignal>

#include "base/host_list.h"
#include "os/clock.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/orders.h"

namespace berth::steps {

void RunningSteps::begin(const StepRequest& request, const Grant& grant) {
    StepRecord record{.number = grant.step,
                      .name = request.needs.name,
                      .submit_line = request.submit_line,
                      .node_count = static_cast<int>(grant.nodes.size()),
                      .started = now()};
    Strings nodes;
    for (const StepShare& share : grant.nodes) {
        nodes.push_back(allocation_.at(share.part).node);
        record.tasks += static_cast<int>(share.ranks.size());
        record.cpus += static_cast<int>(share.cpus.size());
        record.gpus += static_cast<int>(share.gpus.size());
        // A step that names no memory may use all of the job's.
        record.memory += share.memory > 0 ? share.memory : allocation_.at(share.part).memory;
    }
    record.nodes = compress_hosts(nodes);

    supervisor_.send(encode(Report{.steps = {record}}));
    records_[grant.step] = std::move(record);
}

void RunningSteps::end(int step, StepOutcome outcome) {
    auto record = records_.extract(step);
    if (!record) return;
    outcome.at = now();
    record.mapped().outcome = outcome;
    supervisor_.send(encode(Report{.steps = {std::move(record.mapped())}}));
}

void RunningSteps::abandon(int step) {
    end(step, {.kind = StepOutcome::Kind::cancelled, .status = {.signal = SIGKILL}});
}

}  // namespace berth::steps
