// What is fuzzed. A target may refuse its input with a Failure; any other exception is a fault.
#pragma once

#include <string_view>

#include "base/error.h"
#include "dialects/common/draft.h"

namespace berth::fuzz {

constexpr Instant kNow{std::chrono::days{20'000}};

template <class Action>
void may_refuse(const Action& action) {
    try {
        action();
    } catch (const Failure& failure) {
        if (failure.error().code == Code::internal) throw std::logic_error(failure.what());
    }
}

// text.cpp
void directives(std::string_view bytes);
void options(std::string_view bytes);
void shell(std::string_view bytes);
void headers(std::string_view bytes);
void traces(std::string_view bytes);
void sites(std::string_view bytes);
void listings(std::string_view bytes);
void slurm_conf(std::string_view bytes);
void multi_prog(std::string_view bytes);
void pmi(std::string_view bytes);
// Not a test: saves the request that a script makes, in $HOME, as a seed for the targets below.
void save_request(std::string_view bytes);

// documents.cpp
void logs(std::string_view bytes);
void notify_targets(std::string_view bytes);
void api_jobs(std::string_view bytes);
void shared_files(std::string_view bytes);

// messages.cpp
void frames(std::string_view bytes);
void requests(std::string_view bytes);

}  // namespace berth::fuzz
