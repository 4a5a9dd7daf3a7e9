#include "controller/server/invitations.h"

#include "base/error.h"
#include "base/format.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/system.h"
#include "protocol/tls/keys.h"

namespace berth::controller {
namespace {

constexpr std::chrono::hours kLongestInvitation{24};

// A file holds the role, the second at which it expires, and the node to be replaced, if any.
std::optional<Invitation> read_if_valid(const std::string& path) {
    const Strings words = items(try_read_file(path).value_or(""), " ");
    if (words.size() < 2 || now() > Instant(Seconds{to_number(words[1]).value_or(0)}))
        return std::nullopt;
    return Invitation{.role = words[0] == name_of(Role::login) ? Role::login : Role::compute,
                      .replaces = words.size() > 2 ? words[2] : ""};
}

}  // namespace

std::string Invitations::file_for(const std::string& secret) const {
    return folder_ + "/" + tls::digest(secret);
}

std::string Invitations::make(const Invitation& invitation, Seconds lifetime) const {
    if (lifetime <= Seconds{0} || lifetime > kLongestInvitation) {
        fail(Code::bad_value, "a token lasts for at most a day", "make another when it is needed");
    }
    make_folders(folder_);
    for (const auto& name : list_folder(folder_)) {
        if (!read_if_valid(folder_ + "/" + name)) remove_tree(folder_ + "/" + name);
    }
    std::string secret = random_token();
    const auto expires = std::chrono::ceil<Seconds>(now() + lifetime).time_since_epoch();
    replace_file(file_for(secret), formatted("{} {} {}", name_of(invitation.role), expires.count(),
                                             invitation.replaces));
    return secret;
}

Invitation Invitations::check(const std::string& secret) const {
    if (const auto invitation = read_if_valid(file_for(secret))) return *invitation;
    fail(Code::denied, "the token is unknown, used or too old",
         "get a new one on the controller's host with: berth invite");
}

// The folder stays, since other hosts of shared storage may remember for a while that it had gone.
void Invitations::withdraw_all() const {
    for (const auto& name : list_folder(folder_)) remove_tree(folder_ + "/" + name);
}

void Invitations::note_use(const std::string& secret) const {
    const Invitation invitation = read_if_valid(file_for(secret)).value_or(Invitation{});
    if (invitation.role == Role::login || !invitation.replaces.empty())
        remove_tree(file_for(secret));
}

}  // namespace berth::controller
