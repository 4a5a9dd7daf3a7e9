#include "controller/server/watchers.h"

namespace berth::controller {

void Watchers::add(const LinkPtr& link, Watch watch) {
    remove(link);
    by_id_[watch.job.id].insert(link);
    watches_[link] = std::move(watch);
}

void Watchers::remove(const LinkPtr& link) {
    const auto watch = watches_.extract(link);
    if (!watch) return;
    const auto links = by_id_.find(watch.mapped().job.id);
    links->second.erase(link);
    if (links->second.empty()) by_id_.erase(links);
}

std::vector<LinkPtr> Watchers::take_all() {
    std::vector<LinkPtr> links;
    links.reserve(watches_.size());
    for (const auto& [link, watch] : watches_) links.push_back(link);
    *this = {};
    return links;
}

std::vector<LinkPtr> Watchers::links_for(const Job& job) const {
    std::vector<LinkPtr> found;
    const auto add_watchers_of = [&](JobId id) {
        const auto links = by_id_.find(id);
        if (links == by_id_.end()) return;
        for (const LinkPtr& link : links->second) {
            if (job.matches(watches_.at(link).job)) found.push_back(link);
        }
    };
    add_watchers_of(job.submission);
    if (job.id != job.submission) add_watchers_of(job.id);
    return found;
}

}  // namespace berth::controller
