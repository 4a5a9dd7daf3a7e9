// Gets a job's container images to a foreign site.
#include "base/paths.h"
#include "client/operations/fetch_images.h"
#include "client/operations/remote_submission_class.h"
#include "client/remote/transfer.h"
#include "dialects/common/containers.h"
#include "os/files.h"
#include "os/system.h"

namespace berth::operations {

// An image that is a file on this host goes to the same place in the site's mirror.
void RemoteSubmission::sync_image() {
    const std::string here = current_folder();
    std::string& image = draft_.spec.program.container;
    const std::string named = image_source_file(image);
    const std::string local = real_path(
        is_inside(named, origin_.folder) ? here + named.substr(origin_.folder.size()) : named);
    if (named.empty() || !is_regular_file(local)) return;
    observer_.on_progress("carrying " + base_name(local));
    const std::string there = remote::mirror_of(local, shell_);
    image.replace(image.find(named), named.size(), there);
    remote::push_file(local, there, shell_);
}

void RemoteSubmission::fetch_images_there() {
    if (!may_need_images(draft_, script_)) return;
    has_pyxis_ = view_.site.engine.kind == Dialect::slurm &&
                 contains(script_.text, "container-image") && has_pyxis(shell_);

    const SiteEnvironment& site_environment = view_.site.site_environment;
    const remote::RemoteUser& user = shell_.remote_user();
    fetch_images(draft_, script_,
                 {.shell = &shell_,
                  .container_command = site_environment.container_command,
                  .site_defaults =
                      site_defaults(site_environment, {user.name, draft_.spec.account, user.home}),
                  .targets = possible_targets(),
                  .has_pyxis = has_pyxis_},
                 observer_);
}

}  // namespace berth::operations
