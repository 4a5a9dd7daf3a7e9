// Something that is published for each node, such as its view or its timeline. A part is made and
// encoded once, however many subscribers are sent it.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "controller/core/queue_index.h"
#include "protocol/codec/codec.h"

namespace berth::controller {

template <class Part>
class PublishedParts {
public:
    struct Published {
        Part part;
        std::string bytes;
        Revision revision = 0;
    };

    void mark_stale(const std::set<std::string>& nodes) {
        if (!is_all_stale_) stale_.insert(nodes.begin(), nodes.end());
    }
    void mark_all_stale() { is_all_stale_ = true; }

    // `make(only)` gives the parts of the nodes in `only`, or of all if that is null, in the
    // State's order. A part that comes out as it was keeps its revision.
    template <class Make>
    void refresh(const Make& make) {
        if (!is_all_stale_ && stale_.empty()) return;
        std::vector<Part> fresh = make(is_all_stale_ ? nullptr : &stale_);
        const Revision next = revision_ + 1;

        const auto is_same_node = [](const Part& one, const Published& other) {
            return node_of(one) == node_of(other.part);
        };
        if (is_all_stale_ && !std::ranges::equal(fresh, parts_, is_same_node)) {
            parts_.clear();
            for (const Part& part : fresh) parts_.push_back({.part = part});
            list_revision_ = next;
            revision_ = next;
        }

        auto old = parts_.begin();
        for (Part& part : fresh) {
            while (!is_same_node(part, *old)) ++old;
            std::string bytes = encode(part);
            if (bytes == old->bytes) continue;
            *old = {.part = std::move(part), .bytes = std::move(bytes), .revision = next};
            revision_ = next;
        }
        stale_.clear();
        is_all_stale_ = false;
    }

    // What has changed after `seen`, which is then brought up to date. `encode_one` is given each
    // Published.
    template <class Encode>
    NodeParts changes_since(Revision& seen, const Encode& encode_one) const {
        NodeParts changes{.is_whole = seen < list_revision_};
        if (seen == revision_) return changes;
        for (const Published& published : parts_) {
            if (published.revision > seen) changes.parts.push_back(encode_one(published));
        }
        seen = revision_;
        return changes;
    }

private:
    std::vector<Published> parts_;
    std::set<std::string> stale_;
    bool is_all_stale_ = true;
    Revision revision_ = 1;
    Revision list_revision_ = 1;  // when a node last came, went or moved
};

}  // namespace berth::controller
