#include "client/ssh/keys.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/format.h"
#include "config/layout/layout.h"
#include "os/files.h"
#include "os/process.h"
#include "os/system.h"

namespace berth::ssh {
namespace {

void generate_key(const std::string& path) {
    const Fd nothing = Fd::open("/dev/null", O_RDWR);
    pid_t child = 0;
    try {
        child = spawn({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "berth", "-f", path},
                      {.descriptors = {{0, nothing.get()}, {1, nothing.get()}}});
    } catch (const Failure& failure) {
        failure.error().fix = "install OpenSSH's client, or use: berth shell JOB";
        throw;
    }

    const bool has_succeeded = wait_for(child).shell_code() == 0;
    if (!has_succeeded || size_of(path) == 0 || size_of(path + ".pub") == 0) {
        fail(Code::system, "ssh-keygen could not make a key in " + in_quotes(own_state_folder()),
             "see that the folder can be written to, and that its disk has room");
    }
}

std::string alias_for(const std::string& host_public_key) {
    return formatted("berth-job-{:016x}", stable_hash(host_public_key));
}

// The folder appears whole or not at all. Of two commands that race, the second uses the first's.
void make_key_folder(const std::string& folder) {
    const std::string draft = formatted("{}.{}", folder, random_token());
    make_folders(draft);
    try {
        generate_key(draft + "/client");
        generate_key(draft + "/host");
        const std::string host_public_key = read_file(draft + "/host.pub");
        write_file(draft + "/known_hosts", alias_for(host_public_key) + " " + host_public_key);

        const bool is_placed = rename(draft.c_str(), folder.c_str()) == 0 || is_folder(folder);
        if (!is_placed) fail_errno("make the folder", folder);
    } catch (const Failure&) {
        remove_tree(draft);
        throw;
    }
    remove_tree(draft);
}

std::string read_key_file(const std::string& folder, const char* name) {
    std::string content = try_read_file(formatted("{}/{}", folder, name)).value_or("");
    if (content.empty()) {
        fail(Code::bad_state, formatted("the ssh key file {}/{} is missing or empty", folder, name),
             "remove that folder to have new keys made, and then run 'berth ssh-config' again");
    }
    return content;
}

}  // namespace

Keys::Keys() : folder_(own_state_folder() + "/ssh") {
    if (!exists(folder_)) make_key_folder(folder_);

    for (const char* name : {"client", "known_hosts"}) read_key_file(folder_, name);
    client_public_key_ = read_key_file(folder_, "client.pub");
    host_private_key_ = read_key_file(folder_, "host");
    host_alias_ = alias_for(read_key_file(folder_, "host.pub"));
}

}  // namespace berth::ssh
