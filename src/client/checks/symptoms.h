// The lines of a log that are known to show why a job died. Pure.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace berth::checks {

// How far a line of the log that shows a symptom can be trusted.
enum class Weight : std::uint8_t {
    strong,
    strong_even_if_hung,  // it also explains a job that ran to its time limit
    // Programs look for commands, packages and libraries that they can do without, and say so.
    // These two count only near the end of the log.
    weak,
    weak_unless_an_error,
    // When one rank dies, the others report these. They count only if nothing else is found, and
    // they explain a job that ran to its time limit too.
    consequence,
};

struct Symptom {
    std::string_view cause;  // as `berth why --json` names it
    // Alternatives between bars. A line must have all the parts of one, which are between stars.
    std::string_view signs;
    std::string_view message;
    std::string_view fix;
    Weight weight = Weight::strong;
};

// Exceptions that only report the death of another process.
constexpr std::string_view kSecondHandSigns =
    "ChildFailedError|SignalException|ProcessExitedException|DistBackendError|DistNetworkError|"
    "NCCL|CalledProcessError*torch|Connection closed by peer|gloo*Connection reset by peer|"
    "DataLoader worker*is killed by signal: Terminated";

// The more specific symptoms come first: a missing library is also an import error.
std::span<const Symptom> symptoms();
// The first symptom with this cause.
const Symptom& symptom_named(std::string_view cause);
// `signs` are written as a Symptom's are.
bool shows(std::string_view line, std::string_view signs);

}  // namespace berth::checks
