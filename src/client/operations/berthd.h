// Hands work over to berthd, which has the libraries that the commands do without.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "config/layout/layout.h"
#include "dialects/options/settings.h"
#include "protocol/messages/replies.h"
#include "protocol/messages/requests.h"

namespace berth::operations {

// Runs berthd in one of its modes, passing on those of `options` that `settings` has. berthd's
// failure is thrown here.
Reply ask_daemon(const Home& home, std::string_view mode, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands = {});

// Like ask_daemon(), for a mode that replies with `Done`.
Done call_daemon(const Home& home, std::string_view mode, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands = {});

// Whether this process is in one of that cluster's jobs. Daemons started from there would end with
// the job.
bool inside_job_of(const Home& home);

}  // namespace berth::operations
