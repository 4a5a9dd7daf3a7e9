#include "client/operations/notify_targets.h"

#include "base/encoding.h"
#include "base/format.h"
#include "base/paths.h"
#include "config/layout/layout.h"
#include "config/site/catalogue.h"
#include "os/files.h"

namespace berth::operations {
namespace {

using NotifyTargets = std::vector<NotifyTarget>;

std::string path_of_targets(const std::string& name, const std::string& folder) {
    return name.starts_with("~/") ? own_home_folder() + name.substr(1) : resolve_path(folder, name);
}

// The file has a target on each line, and may have comments.
Strings target_lines(const std::string& path) {
    Strings lines = items(decode_text(read_file(path), path), "\n");
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
    return lines;
}

NotifyTargets targets_in_file(const std::string& path) {
    const Strings lines = target_lines(path);
    try {
        if (lines.empty())
            fail(Code::bad_value, "the file names nobody to notify",
                 "put a mail address or a URL on a line of its own");
        NotifyTargets targets = parse_notify_targets(lines);
        for (const NotifyTarget& target : targets) require_valid(target);
        return targets;
    } catch (const Failure& failure) {
        failure.error().file = path;
        throw;
    }
}

NotifyTargets with_files_read(const NotifyTargets& named, const std::string& folder) {
    NotifyTargets targets;
    for (const NotifyTarget& target : named) {
        const NotifyTargets more = target.kind == NotifyTarget::Kind::file
                                       ? targets_in_file(path_of_targets(target.address, folder))
                                       : NotifyTargets{target};
        targets.insert(targets.end(), more.begin(), more.end());
    }
    require_few_targets(targets);
    return targets;
}

NotifyTargets default_targets(Findings& findings) {
    try {
        NotifyTargets targets = with_files_read(own_default_targets(), own_settings_folder());
        for (NotifyTarget& target : targets) target.is_default = true;
        return targets;
    } catch (const Failure& failure) {
        failure.error().fix = formatted("correct notify in {}/config.toml", own_settings_folder());
        findings.push_back(unused_default(failure.error()));
        return {};
    }
}

}  // namespace

Strings notify_values(const std::string& value) {
    if (!value.starts_with('@')) return {value};
    try {
        return target_lines(path_of_targets(value.substr(1), current_folder()));
    } catch (const Failure&) {
        return {value};  // whoever uses the value next is told that the file is gone
    }
}

void settle_notify_targets(JobSpec& spec, Payload& payload, Findings& findings) {
    if (spec.notifies) {
        payload.notify = with_files_read(payload.notify, current_folder());
    } else if (!spec.session) {
        payload.notify = default_targets(findings);
    }
    if (!payload.notify.empty()) spec.notifies = true;
}

}  // namespace berth::operations
