// Denies a cgroup some character devices. Every other device stays open, including InfiniBand's.
#pragma once

#include <string>

#include "base/text.h"

namespace berth::node {

// `files` are in /dev. Version 1 has a list for this, and version 2 takes a BPF program.
void deny_devices(const std::string& cgroup, bool unified, const Strings& files);

}  // namespace berth::node
