#include "controller/core/id_set.h"

namespace berth::controller {

IdSet::Iterator& IdSet::Iterator::operator++() {
    if (only_ != kNone) {
        only_ = kNone;
    } else {
        ++in_many_;
    }
    return *this;
}

IdSet::Iterator IdSet::Iterator::operator++(int) {
    const Iterator before = *this;
    ++*this;
    return before;
}

void IdSet::insert(JobId id) {
    if (many_) {
        many_->insert(id);
    } else if (only_ == kNone || only_ == id) {
        only_ = id;
    } else {
        many_ = std::make_unique<std::set<JobId>>(std::set{only_, id});
        only_ = kNone;
    }
}

void IdSet::erase(JobId id) {
    if (many_) {
        many_->erase(id);
    } else if (only_ == id) {
        only_ = kNone;
    }
}

std::size_t IdSet::size() const {
    if (many_) return many_->size();
    return only_ == kNone ? 0 : 1;
}

std::vector<JobId> IdSet::list() const {
    std::vector<JobId> ids;
    ids.reserve(size());
    for (const JobId id : *this) ids.push_back(id);
    return ids;
}

IdSet::Iterator IdSet::lower_bound(JobId id) const {
    if (many_) return Iterator(many_->lower_bound(id));
    return only_ >= id ? begin() : end();
}

}  // namespace berth::controller
