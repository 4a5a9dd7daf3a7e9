#include "client/operations/remote_notifications.h"

#include "base/format.h"
#include "client/operations/notify_on_slurm.h"
#include "client/operations/notify_targets.h"
#include "os/system.h"

namespace berth::operations {
namespace {

void require_callable(const NotifyTarget& webhook, const Site& site) {
    if (site.engine.kind != Dialect::slurm) {
        fail(Code::unsupported,
             formatted("berth cannot call a webhook for a job on {}", title_of(site.engine.kind)),
             "give --notify a mail address, or none");
    }

    const Strings& hosts = site.notify.hosts;
    if (hosts.empty() || is_listed_host(host_of_url(webhook.address), hosts)) return;
    fail(Code::denied,
         formatted("{} is not on a host that this site's file lists", describe(webhook.kind)),
         "use one on " + join(hosts, ", "));
}

void add_mail_address(const std::string& address, MailSettings& mail) {
    if (!is_among(address, mail.addresses)) mail.addresses.push_back(address);
    mail.on_end = true;
    mail.on_failure = true;
}

// Returns the path of a file of curl's settings with the URL. Jobs with the same URL share a file.
std::string leave_url(const std::string& url, const std::string& folder, remote::Shell& shell) {
    const remote::CommandResult result = shell.run(formatted(
        R"x(
umask 077; mkdir -p -- {0} && chmod 700 -- {0} && cd -- {0} || exit
wanted={1}
for file in *.curl; do
  [ -f "$file" ] && [ "$(<"$file")" = "$wanted" ] && echo "$file" && exit
done
printf '%s\n' "$wanted" >{2}.curl && echo {2}.curl
)x",
        shell_quoted(folder), shell_quoted(formatted("url = \"{}\"", url)), random_token()));
    if (result.code != 0) {
        fail(Code::system,
             formatted("cannot keep the webhook's URL in {}: {}", in_quotes(folder),
                       trim(result.err, "\n")),
             "make room in your home folder there, or add --notify none");
    }
    return formatted("{}/{}", folder, trim(result.out, "\n"));
}

}  // namespace

void admit_remote_targets(Draft& draft, const Site& site, Findings& findings) {
    settle_notify_targets(draft.spec, draft.payload, findings);

    const bool has_own_mail = draft.spec.mail.is_wanted();
    std::vector<NotifyTarget> webhooks;
    for (const NotifyTarget& target : draft.payload.notify) {
        if (!target.is_webhook()) {
            // A default does not change the mail that the script asks for.
            if (!target.is_default || !has_own_mail)
                add_mail_address(target.address, draft.spec.mail);
            continue;
        }
        try {
            require_callable(target, site);
            webhooks.push_back(target);
        } catch (const Failure& failure) {
            if (!target.is_default) throw;
            findings.push_back(unused_default(failure.error()));
        }
    }
    draft.payload.notify = std::move(webhooks);
}

std::optional<remote::WrapperPart> webhook_part(const Draft& draft, const Site& site,
                                                remote::Shell& shell) {
    if (draft.payload.notify.empty()) return std::nullopt;

    const std::string folder = shell.remote_user().state_folder + "/notify";
    std::vector<NotifyTarget> files = draft.payload.notify;
    for (NotifyTarget& target : files) target.address = leave_url(target.address, folder, shell);
    return notifying_part(files, site, folder, draft.spec.resources.gpus() > 0);
}

}  // namespace berth::operations
