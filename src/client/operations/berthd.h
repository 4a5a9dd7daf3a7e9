// Hands work over to berthd, which has the libraries that the commands do without.
#pragma once

#include <initializer_list>
#include <string>

#include "config/layout/layout.h"
#include "dialects/options/settings.h"
#include "protocol/messages/requests.h"

namespace berth {

// Passes on those of `options` that were given. A failure comes back whole.
Done call_daemon(const Home& home, std::string_view task, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands = {});
Reply ask_daemon(const Home& home, std::string_view task, const Settings& settings,
                 std::initializer_list<std::string_view> options, const Strings& operands = {});

// Daemons started from there would be part of the job, and would end with it.
bool inside_job_of(const Home& home);

}  // namespace berth
