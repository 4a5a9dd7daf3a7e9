#pragma once

#include <algorithm>

#include "base/format.h"
#include "base/suggest.h"
#include "model/finding.h"
#include "model/rule_id.h"
#include "model/site.h"

namespace berth::admission {

// Checks the names in a request against the site's.
class Names {
public:
    Names(const Site& site, const std::vector<Node>& nodes, Findings& findings)
        : site_(site), nodes_(nodes), findings_(findings) {}

    std::vector<const Queue*> queues(std::string_view list) {
        const Strings known = names_in(site_.queues);
        std::vector<const Queue*> found;
        for (const auto& name : items(list)) {
            if (const Queue* queue = site_.find_queue(name)) {
                if (std::ranges::count(found, queue) == 0) found.push_back(queue);
            } else {
                unknown(Code::unknown_queue, "queue", name, known, site_.accept_unknown_names);
            }
        }
        if (found.empty()) found.push_back(site_.find_queue(site_.default_queue));
        return found;
    }

    const Account* account(const std::string& name) {
        Strings known;
        for (const Account& account : site_.accounts) {
            if (account.name == name) return &account;
            known.push_back(account.name);
        }
        if (!name.empty() && !known.empty())
            unknown(Code::unknown_account, "account", name, known, false);
        return nullptr;
    }

    void settle_hosts(Resources& resources) {
        if (resources.candidate_hosts.empty() &&
            std::ranges::all_of(resources.chunks, &std::string::empty, &Chunk::host))
            return;
        const Strings known = names_in(nodes_);
        const auto is_unknown = [&](const std::string& host) {
            if (is_among(host, known)) return false;
            unknown(Code::unknown_host, "node", host, known, site_.accept_unknown_names);
            return true;
        };

        // LSF names a cluster where it names hosts.
        if (!is_among(site_.name, known)) std::erase(resources.candidate_hosts, site_.name);
        std::erase_if(resources.candidate_hosts, is_unknown);
        for (Chunk& chunk : resources.chunks) {
            if (!chunk.host.empty() && is_unknown(chunk.host)) chunk.host.clear();
        }
    }

    const Qos* qos(std::string& name) {
        const Qos* found = site_.find_qos(name);
        if (found != nullptr || name.empty() || name == kUsualQos) return found;
        unknown(Code::bad_qos, "QOS", name, names_in(site_.qos),
                site_.qos.empty() || site_.accept_unknown_names);
        name = site_.qos.empty() ? "" : kUsualQos;
        return site_.find_qos(name);
    }

    void settle_features(Resources& resources) {
        if (resources.features.empty()) return;
        Strings known;
        for (const Node& node : nodes_) {
            std::ranges::copy_if(node.features, std::back_inserter(known),
                                 [&](const auto& name) { return !is_among(name, known); });
        }
        // In "a100|h100" it is enough that the site has one of them.
        const auto satisfies = [&](const Node& node) {
            return has_features(node, resources.features);
        };
        if (std::ranges::any_of(nodes_, satisfies)) return;
        resources.features = substitute(resources.features, [&](const std::string& name) {
            const auto has_it = [&](const Node& node) { return has_feature(node, name); };
            if (std::ranges::any_of(nodes_, has_it)) return Expression<std::string>::of(name);
            unknown(Code::unknown_feature, "node feature", name, known,
                    site_.accept_unknown_names || resources.features_are_hints);
            return Expression<std::string>{};
        });
    }

private:
    void unknown(Code code, std::string_view kind, const std::string& name, const Strings& known,
                 bool tolerated) {
        constexpr std::size_t kMostFindings = 200;
        const std::string message = formatted("there is no {} {}", kind, in_quotes(name));
        if (!tolerated)
            fail({.code = code,
                  .message = message,
                  .fix = suggestion(name, known),
                  .subject = name});

        if (findings_.size() >= kMostFindings) return;
        const std::string meant = nearest(name, known);
        findings_.push_back({.rule = rule_name(RuleId::unknown_name),
                             .message = message + " here, so the job runs without it",
                             .fix = meant.empty() ? "" : suggestion(name, known)});
    }

    const Site& site_;
    const std::vector<Node>& nodes_;
    Findings& findings_;
};

}  // namespace berth::admission
