// What a foreign scheduler says of its cluster, on its way to a site file.
#pragma once

#include <string>
#include <vector>

#include "protocol/messages/requests.h"

namespace berth::remote {

struct Import {
    Dialect kind = Dialect::slurm;
    std::string name;
    std::vector<DeclaredNode> nodes;
    std::vector<Queue> queues;  // one with no nodes has all
    std::string default_queue;
    std::vector<Account> accounts;  // parents first
    std::vector<Qos> qos;
    std::string keys;    // TOML for the top of the file
    std::string tables;  // and for its end
    Strings left;        // what could not be carried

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
