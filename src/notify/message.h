// A notification in the form that its target takes. Pure.
#pragma once

#include <string>

#include "client/checks/diagnosis.h"
#include "model/notification.h"

namespace berth::notify {

struct Post {
    Strings headers;
    std::string body;
};

// `cause` is empty unless the job has failed.
Post post_for(const Notification& notification, const checks::Diagnosis& cause);
std::string mail_for(const Notification& notification, const checks::Diagnosis& cause);

}  // namespace berth::notify
