// An ordered set of job ids that allocates nothing until it has two. Each waiting job has several
// such sets, and outside arrays they hold one id or none.
#pragma once

#include <cstddef>
#include <memory>
#include <set>
#include <vector>

#include "model/job_ref.h"

namespace berth::controller {

class IdSet {
public:
    class Iterator {
    public:
        using value_type = JobId;
        using difference_type = std::ptrdiff_t;

        Iterator() = default;
        explicit Iterator(JobId only) : only_(only) {}
        explicit Iterator(std::set<JobId>::const_iterator in_many) : in_many_(in_many) {}

        JobId operator*() const { return only_ != kNone ? only_ : *in_many_; }
        Iterator& operator++();
        Iterator operator++(int);
        friend bool operator==(const Iterator&, const Iterator&) = default;

    private:
        JobId only_ = kNone;
        std::set<JobId>::const_iterator in_many_;
    };

    // These two invalidate every iterator.
    void insert(JobId id);
    void erase(JobId id);

    bool empty() const { return size() == 0; }
    std::size_t size() const;
    bool contains(JobId id) const {
        return many_ ? many_->contains(id) : id != kNone && id == only_;
    }
    std::vector<JobId> list() const;
    // The set must not be empty.
    JobId first() const { return *begin(); }
    JobId last() const { return many_ ? *many_->rbegin() : only_; }

    Iterator begin() const { return many_ ? Iterator(many_->begin()) : Iterator(only_); }
    Iterator end() const { return many_ ? Iterator(many_->end()) : Iterator(); }
    Iterator lower_bound(JobId id) const;

private:
    static constexpr JobId kNone = 0;  // no job has this id

    JobId only_ = kNone;
    std::unique_ptr<std::set<JobId>> many_;  // in the place of only_, once there have been two
};

}  // namespace berth::controller
