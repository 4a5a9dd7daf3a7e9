#include "controller/server/notify_access.h"

#include "base/format.h"
#include "controller/server/mailer.h"
#include "os/files.h"

namespace berth::controller {
namespace {

// The controller's host may reach networks that its users cannot. A cluster that is not root's
// serves only its own user, who could make the same call by hand.
void require_listed_host(const State& state, const NotifyTarget& target) {
    const Strings& hosts = state.site().notify.hosts;
    if (hosts.empty() && state.owner() != 0) return;
    if (is_listed_host(host_of_url(target.address), hosts)) return;

    fail(Code::denied,
         formatted("{} is not on a host that this cluster may call", describe(target.kind)),
         formatted("{}an administrator can add its host to hosts under [notify] in the site file",
                   hosts.empty() ? "" : formatted("use one on {}, or ", join(hosts, ", "))));
}

}  // namespace

std::string program_for(const State& state, const NotifyTarget& target) {
    require_valid(target);
    if (!target.is_webhook()) {
        std::string sendmail = sendmail_of(state.site());
        if (!sendmail.empty()) return sendmail;
        fail(
            Code::unsupported,
            "the job is to notify a mail address, but this cluster sends no mail",
            "use a webhook, or an administrator can name a sendmail under [mail] in the site file");
    }

    require_listed_host(state, target);
    for (const char* curl : {"/usr/bin/curl", "/bin/curl", "/usr/local/bin/curl"}) {
        if (exists(curl)) return curl;
    }
    fail(Code::unsupported, "webhooks are called with curl, which the controller's host lacks",
         "an administrator can install curl there");
}

void admit_notify_targets(const State& state, SubmitRequest& request) {
    require_few_targets(request.payload.notify);

    std::vector<NotifyTarget> usable;
    for (NotifyTarget& target : request.payload.notify) {
        try {
            program_for(state, target);
            usable.push_back(std::move(target));
        } catch (const Failure& failure) {
            if (!target.is_default) throw;
            request.findings.push_back(unused_default(failure.error()));
        }
    }
    request.payload.notify = std::move(usable);
    if (request.spec.notifies) request.spec.notifies = !request.payload.notify.empty();
}

}  // namespace berth::controller
