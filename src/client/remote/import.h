// What a foreign scheduler says of its cluster, on its way to a site file.
#pragma once

#include <string>
#include <vector>

#include "protocol/messages/requests.h"

namespace berth::remote {

// An empty list means all.
struct ImportedRule {
    std::string name;
    Strings queues;
    Strings accounts;
    Strings qos;
    Strings other_than_qos;
    Strings users;
    Strings except;
    std::string keys;  // its limits or action, as TOML
};

struct Import {
    Dialect kind = Dialect::slurm;
    std::string name;
    std::vector<DeclaredNode> nodes;
    std::vector<Queue> queues;  // one with no nodes has all
    std::string default_queue;
    std::vector<Account> accounts;  // parents first
    std::vector<Qos> qos;
    int qos_weight =
        0;  // the points of the QOS with the highest priority, if the scheduler scales them
    std::vector<ImportedRule> rules;
    GpuSharing gpu_sharing;
    Counts licenses;
    Strings sized_counts;  // the nodes' countable resources that are sizes
    std::string keys;      // TOML for the top of the file
    std::string tables;    // and for its end
    Strings left;          // what could not be carried

    // Adds to `left`, unless it is there already.
    void note(std::string item);
    void add_nodes(const ClusterView& cluster);
    // A rule with one limit. With no queue, it is for all.
    void add_limit(const std::string& queue, std::string_view key, int most);
};

// Follows its Include lines.
Import import_slurm_conf(const std::string& path);
// Adds to `left` whatever a site file cannot hold.
std::string site_file_from(Import& import);

std::string toml_string(std::string_view text);

}  // namespace berth::remote
