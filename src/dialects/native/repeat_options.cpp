#include "dialects/native/repeat_options.h"

#include <csignal>
#include <set>

#include "base/format.h"
#include "base/signal_names.h"
#include "base/units.h"

namespace berth::native {
namespace {

int parse_repeats(std::string_view text) {
    constexpr std::int64_t kMostRepeats = 1000;
    return static_cast<int>(parse_number(text, 0, kMostRepeats));
}

// "1,75" or "130-140".
void add_exit_codes(std::string_view text, std::set<int>& codes) {
    constexpr std::int64_t kHighestCode = 255;
    for (const auto item : split(text, ",")) {
        const auto [first, last, is_range] = cut(trim(item), '-');
        const std::int64_t from = parse_number(first, 1, kHighestCode);
        const std::int64_t to = is_range ? parse_number(last, from, kHighestCode) : from;
        for (std::int64_t code = from; code <= to; ++code) codes.insert(static_cast<int>(code));
    }
}

// A bare number is seconds, as in Slurm's --signal.
Seconds parse_short_time(std::string_view text) {
    constexpr std::chrono::hours kLongest{18};
    const Seconds time = all_digits(text) ? Seconds{parse_count(text)} : parse_duration(text);
    if (time < Seconds{1} || time > kLongest)
        fail(Code::bad_value, in_quotes(text) + " is out of range", "give from 1s to 18h");
    return time;
}

// "USR1", "TERM@10m", or "B:USR1@90" for the script's own process alone.
Warning parse_own_warning(std::string_view text) {
    constexpr Seconds kUsualLead{60};
    const bool is_for_script = upper(text).starts_with("B:");
    const auto [name, lead, has_lead] = cut(text.substr(is_for_script ? 2 : 0), '@');
    const Warning warning{.signal = parse_signal(name),
                          .before_limit = has_lead ? parse_short_time(lead) : kUsualLead,
                          .target = is_for_script ? SignalTarget::script : SignalTarget::handlers};
    if (warning.signal == 0 || warning.signal == SIGKILL || warning.signal == SIGSTOP)
        fail(Code::bad_value, "no program can handle that signal",
             "choose one such as USR1 or TERM");
    return warning;
}

std::string health_command(const std::string& text) {
    if (trim(text).empty()) {
        fail(Code::bad_value, "the check is empty",
             "give a command, or a URL such as http://localhost:8000/health");
    }
    const auto [host, rest, has_colon] = cut(text, ':');
    const bool lacks_scheme = !contains(host, " ") && all_digits(cut(rest, '/').before);
    if (!lacks_scheme && !text.starts_with("http://") && !text.starts_with("https://")) return text;
    return shell_command({"curl", "--fail", "--silent", "--show-error", "--globoff", "--noproxy",
                          "*", "--output", "/dev/null", text});
}

void apply_health_options(const Settings& options, JobSpec& spec) {
    std::optional<ServiceCheck>& check = spec.health_check;
    options.each("health-check", [&](std::string_view, const Setting& given) {
        ServiceCheck changed = check.value_or(ServiceCheck{});
        changed.command = health_command(given.value);
        check = changed;
        spec.repeats.is_service = true;
    });

    const Setting* timing = options.last_of({"health-interval", "health-start"});
    if (timing == nullptr) return;
    if (!check) {
        options.refuse(*timing, Code::conflict,
                       formatted("--{} is for a job with a health check", timing->option->name),
                       "add --health-check, or leave it out");
    }
    check->interval = options.read("health-interval", parse_short_time).value_or(check->interval);
    check->start = options.read("health-start", parse_short_time).value_or(check->start);
}

void refuse_contradictions(const Settings& options, const JobSpec& spec) {
    const Repeats& repeats = spec.repeats;
    if (const Setting* codes = options.last("retry-on"); codes != nullptr && repeats.retries == 0) {
        options.refuse(*codes, Code::conflict, "--retry-on says when to retry, but not how often",
                       "add --retry N");
    }

    const std::optional<Warning>& warning = spec.stopping.warning;
    if (const Setting* signal = options.last("signal"); signal != nullptr && warning &&
                                                        spec.time_limit > Seconds{0} &&
                                                        warning->before_limit >= spec.time_limit) {
        options.refuse(*signal, Code::conflict,
                       "the signal would be due before the job has started",
                       "give it a shorter time than the job's limit");
    }

    const Setting* given = options.last_of({"retry", "continue", "service", "health-check"});
    if (given == nullptr || !repeats.is_wanted()) return;
    if (repeats.is_service && (repeats.retries > 0 || repeats.continuations > 0)) {
        options.refuse(*given, Code::conflict,
                       "a service runs again without limit, so it takes no --retry or --continue",
                       "keep only one of them");
    }
    if (spec.requeue == false) {
        options.refuse(
            *given, Code::conflict,
            formatted("--{} runs the job again, but its script says that it must not run twice",
                      given->option->name),
            "remove the script's --no-requeue, -r n or -rn, or leave this out");
    }
}

}  // namespace

void apply_repeat_options(const Settings& options, JobSpec& spec) {
    Repeats& repeats = spec.repeats;
    repeats.retries = options.read("retry", parse_repeats).value_or(repeats.retries);
    std::set<int> codes;
    options.each("retry-on",
                 [&](std::string_view list, const Setting&) { add_exit_codes(list, codes); });
    if (!codes.empty()) repeats.retry_codes.assign(codes.begin(), codes.end());
    repeats.continuations = options.read("continue", parse_repeats).value_or(repeats.continuations);
    if (options.has("service")) repeats.is_service = true;
    if (const auto warning = options.read("signal", parse_own_warning))
        spec.stopping.warning = warning;

    apply_health_options(options, spec);
    refuse_contradictions(options, spec);
}

}  // namespace berth::native
