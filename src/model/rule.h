// A site's rule: whom it is for, what sets it off, and what follows.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "model/expression.h"

namespace berth {

// What a rule can know of a request.
enum class Fact : std::uint8_t {
    time,
    gpus,
    nodes,
    cpus,
    memory,
    cpus_per_gpu,
    gpu_memory,
    array_size,
    account,
    interactive,
    exclusive,
    build,
    compiles,
    container,
    has_time,
    has_cpus,
    has_memory,
    has_gpus,
    has_account,
    has_queue,
    qos,
};

struct FactWords {
    enum class Type : std::uint8_t { count, size, duration, text, flag };

    std::string_view name;
    Type type;
    std::string_view noun;  // what is counted; or for a flag, what the job is or does
    Code cause;             // which part of a script the fact is about
};

// In the order of Fact.
std::span<const FactWords> all_facts();
inline const FactWords& words_for(Fact fact) { return all_facts()[static_cast<std::size_t>(fact)]; }
// "4 GPUs", "32G of memory" or "2h".
std::string amount_of(Fact fact, std::int64_t number, bool in_hours = false);
// Whether the site wrote this duration in hours, as "72h", so that messages should too.
bool is_in_hours(std::string_view duration);

// A comparison of one fact with a value. A flag is compared with 1.
struct Test {
    Fact fact = Fact::time;
    std::string sign = "==";
    std::int64_t number = 0;  // seconds, MiB or a count
    std::string text;         // a name; or a duration as the site wrote it

    // As one of a rule's limits, whether it means "at most `number`".
    bool is_upper_limit() const { return sign == ">"; }
};

struct Rule {
    enum class Action : std::uint8_t { note, advise, hold, refuse };
    enum class Per : std::uint8_t { user, account, queue, qos };

    std::string name;
    // An empty list means all.
    Strings queues;
    Strings accounts;
    Strings qos;
    Strings users;  // and groups, after an @
    Strings except;

    // With limits, `when` only narrows the rule. Without, it sets the rule off by itself.
    Expression<Test> when;
    std::vector<Test> limits;  // a limit is broken if its test holds
    std::optional<int> most_running_jobs;
    std::optional<int> most_running_gpus;
    Per per = Per::user;

    Action action = Action::refuse;
    std::string reason;
    std::string fix;
    std::string ask;

    bool limits_running() const { return most_running_jobs || most_running_gpus; }
};

// The condition as a site file would write it.
std::string condition_text(const Expression<Test>& condition, bool is_inner = false);
// "at most 2 GPUs; batch jobs only".
std::string limits_text(const Rule& rule);

}  // namespace berth
