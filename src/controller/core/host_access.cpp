#include "controller/core/host_access.h"

#include "base/format.h"
#include "base/host_list.h"

namespace berth::controller {
namespace {

[[noreturn]] void refuse_host(std::string problem) {
    fail(Code::denied, std::move(problem),
         "get a token with 'berth invite', and run 'berth join' on that host");
}

}  // namespace

bool is_controller_host(const State& state, const std::string& host) {
    return host.empty() || find_named(state.controllers(), host) != nullptr;
}

void authorise_local_agent(const State& state, const std::string& node) {
    const Node* known = state.find_node(node);
    if (known != nullptr && known->key.empty()) return;
    fail(Code::unknown_host, "the site has no node " + in_quotes(node) + " on this host");
}

void authorise_remote_host(const State& state, const std::string& address,
                           const std::optional<HostCertificate>& certificate, Instant now) {
    // A controller's host is never shut out by a setting or a date, since only it could mend that.
    const bool is_controller = certificate && is_controller_host(state, certificate->node);
    if (!certificate || (!is_controller && !is_within(state.site().networks, address)))
        refuse_host("this host has no certificate, or is outside the site's networks");

    const Node* node = state.find_node(certificate->node);
    if (node == nullptr || node->key != certificate->key_fingerprint)
        refuse_host(certificate->node + " has been removed from the cluster");
    if (now > certificate->expires && !is_controller)
        refuse_host(formatted("the certificate of {} has expired", certificate->node));
}

void check_node_name(const std::string& name, const std::string& own_name) {
    constexpr std::size_t kLongestNodeName = 64;
    if (name.size() > kLongestNodeName || expand_hosts(name) != Strings{name})
        fail(Code::bad_value, in_quotes(name) + " cannot name a node", "choose another name");
    if (name == own_name)
        fail(Code::conflict, in_quotes(name) + " is the controller's own name",
             "choose another name");
}

void authorise_joining(const State& state, const std::string& name, Role role,
                       const std::string& own_name) {
    check_node_name(name, own_name);
    if (is_controller_host(state, name))
        fail(Code::conflict, in_quotes(name) + " is a controller's name", "choose another name");

    // Or anyone with a compute node's token could take the name of a trusted host.
    const Node* known = state.find_node(name);
    const bool has_joined = known != nullptr && !known->key.empty();
    if (role != Role::login && !has_joined && is_among(name, state.site().operator_hosts)) {
        fail(Code::denied, in_quotes(name) + " is one of the operators' hosts",
             "use a token from 'berth invite --login', or name it in operator_hosts after it has "
             "joined");
    }
}

}  // namespace berth::controller
