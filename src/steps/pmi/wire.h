// The text of PMI-1 and PMI-2, which MPICH, Intel MPI and their relatives speak on a socket. Pure.
//
//   PMI-1   cmd=put kvsname=job key=address value=0a4d0003\n
//   PMI-2   "    39" cmd=kvs-put;key=address;value=0a4d0003;
//
// A PMI-2 message starts with its length, in six columns. A PMI-2 client still opens with PMI-1's
// `init`, so each message is read by its own look.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"

namespace berth::steps {

struct PmiCommand {
    int version = 1;
    std::string name;
    Environment fields;
};

class PmiReader {
public:
    void feed(std::string_view bytes) { unread_ += bytes; }
    // Empty until a whole command has come. Fails on bytes that are not PMI.
    std::optional<PmiCommand> next();

private:
    std::optional<PmiCommand> next_line();
    std::optional<PmiCommand> next_spawn();
    std::optional<PmiCommand> next_counted();

    std::string unread_;
};

// In order, since some clients read a reply's fields by position.
using PmiFields = std::vector<std::pair<std::string, std::string>>;

// The bytes of the reply to `command`, in the command's own version.
std::string pmi_reply(const PmiCommand& command, std::string_view name, PmiFields fields);

}  // namespace berth::steps
