// A request as rules see it, once the site's defaults are in it.
#pragma once

#include "model/job_spec.h"
#include "model/node.h"
#include "model/rule.h"

namespace berth::admission {

class RequestFacts {
public:
    // `whole` is what the job would get on idle nodes, and may be empty. It counts wherever it is
    // more than the job asked for, as on whole nodes.
    RequestFacts(const JobSpec& spec, const Allocation& whole);

    std::string qos() const;
    bool meet(const Test& test) const;
    bool meet(const Expression<Test>& condition) const;
    // "the job asks for 4 GPUs".
    std::string describe(Fact fact, bool in_hours = false) const;

private:
    std::int64_t value(Fact fact) const;
    std::int64_t cpus_for_whole_gpu() const;
    std::string describe_default(Fact fact) const;

    const JobSpec& spec_;
    std::int64_t cpus_ = 0;
    std::int64_t gpus_ = 0;
    double part_of_gpus_ = 1;  // how much of a whole card the job has, on each of its GPUs
    Mib memory_ = 0;
    std::int64_t nodes_ = 0;
};

}  // namespace berth::admission
