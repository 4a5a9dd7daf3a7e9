// The keys with which a user's ssh and the sshd in their jobs recognise each other.
//
// They are made once, in ~/.local/state/berth/ssh on the host where berth runs. Each connection
// hands the host key to the sshd that it starts. So every job has the same host key, and the nodes
// need no shared home.
#pragma once

#include <string>

namespace berth::ssh {

class Keys {
public:
    // Makes the keys if this user has none yet.
    Keys();

    std::string client_key_file() const { return folder_ + "/client"; }
    std::string known_hosts_file() const { return folder_ + "/known_hosts"; }

    const std::string& client_public_key() const { return client_public_key_; }
    const std::string& host_private_key() const { return host_private_key_; }
    // The name under which ssh looks the host key up. It changes if the keys are made again.
    const std::string& host_alias() const { return host_alias_; }

private:
    std::string folder_;
    std::string client_public_key_;
    std::string host_private_key_;
    std::string host_alias_;
};

}  // namespace berth::ssh
