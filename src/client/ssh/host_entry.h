// The settings with which OpenSSH's client reaches a job: as an entry for ~/.ssh/config, or as a
// command.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "client/ssh/keys.h"

namespace berth::ssh {

// Keywords of ssh_config, each with its value as that file spells it.
using HostSettings = std::vector<std::pair<std::string, std::string>>;

struct Proxy {
    Strings words;  // carry one connection into the job, on standard input and output
    bool takes_host_name = false;  // ssh adds the name that it was given, as a last word
    std::string user;              // the job's owner, as the nodes know them
};

// For an ssh on this host, which can use berth's keys.
HostSettings settings_here(const Proxy& proxy, const Keys& keys);
// For an ssh on a machine that has no berth, and that reaches this host as `login`.
HostSettings settings_via(const std::string& login, const Proxy& proxy, const Keys& keys);

std::string host_entry(const std::string& pattern, const HostSettings& settings);
// ssh and its options, up to the host's name. The user's own ssh settings are not read.
Strings client_command(const HostSettings& settings);

// Fails unless the text can be a host's name, or a part of one, in ssh_config and in a shell.
// `what` names it in the message.
void require_plain_name(const std::string& text, std::string_view what);

}  // namespace berth::ssh
