#include "controller/server/cluster_authority.h"

#include <sys/utsname.h>

#include "base/format.h"
#include "config/setup/membership.h"
#include "os/files.h"

namespace berth::controller {

bool is_every_interface(const std::string& host) { return is_among(host, {"", "0.0.0.0", "::"}); }

Address advertised_address(Address listen) {
    if (!is_every_interface(listen.host)) return listen;
    utsname system{};
    uname(&system);
    listen.host = system.nodename;
    return listen;
}

ClusterAuthority::ClusterAuthority(const Home& home, Address listen)
    : listen_(std::move(listen)), keys_(read_file(authority_key_file(home))), invitations_(home) {}

std::string ClusterAuthority::invite(const Invitation& invitation, Seconds lifetime,
                                     std::vector<Address> controllers) const {
    if (controllers.empty()) controllers.push_back(advertised_address(listen_));
    Strings addresses;
    for (const Address& address : controllers) addresses.push_back(address.text());
    return formatted("{} {}.{}", shell_quoted(join(addresses, ",")), keys_.pin(),
                     invitations_.make(invitation, lifetime));
}

std::string ClusterAuthority::certify(const std::string& node, const std::string& public_key,
                                      Instant now, Seconds lifetime) const {
    return keys_.issue(
        {.name = node, .public_key = public_key, .issued = now, .expires = now + lifetime},
        tls::Use::node);
}

// Running jobs hold secrets that an earlier release derived from this text, so it must not change.
std::string ClusterAuthority::ticket_secret(const JobView& view) const {
    const Submission& submission = *view.submission;
    return keys_.secret_for(formatted("ticket {} {} {} {}", view.job.id, view.job.attempt.number,
                                      submission.owner.uid,
                                      submission.submitted.time_since_epoch().count()));
}

// The first word keeps a signature from ever being a ticket's secret.
std::string ClusterAuthority::signature_for(const LaunchRecord& record) const {
    return keys_.secret_for("launch " + record.job);
}

// Digests are compared, so that the time taken tells nothing of the right signature.
bool ClusterAuthority::has_signed(const LaunchRecord& record) const {
    return tls::digest(record.signature) == tls::digest(signature_for(record));
}

}  // namespace berth::controller
