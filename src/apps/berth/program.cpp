#include "apps/berth/program.h"

#include <algorithm>
#include <span>

#include "apps/berth/console.h"
#include "base/format.h"
#include "base/paths.h"
#include "client/connection/cluster.h"
#include "model/notify_target.h"
#include "os/process.h"

namespace berth::cli {
namespace {

// Every user can read a process's arguments, and a job keeps them as its submit line.
void hide_webhook_urls(std::span<char*> arguments) {
    const auto is_notify = [](std::string_view word) {
        return word.size() > 3 && std::string_view("--notify").starts_with(cut(word, '=').before);
    };
    for (std::size_t i = 1; i < arguments.size(); ++i) {
        if (!is_notify(arguments[i]) && !is_notify(arguments[i - 1])) continue;
        std::string hidden = arguments[i];
        hide_urls(hidden);
        std::ranges::copy(hidden, arguments[i]);
    }
}

}  // namespace

int run_program(int argc, char** argv, ProgramBody body) {
    try {
        fill_standard_streams();
        report_delays_to([](std::string_view reason) {
            print_error(formatted("berth: waiting: {}\n", printable(reason)));
        });
        const Strings words(argv, argv + argc);
        hide_webhook_urls({argv, words.size()});
        return body(base_name(words.at(0)), {words.begin() + 1, words.end()});
    } catch (const std::exception& problem) {
        const Error error = error_of(problem);
        print_diagnosis(error, "berth");
        const bool misused = error.code == Code::usage || error.code == Code::unknown_option ||
                             error.code == Code::ambiguous_option;
        return misused && error.place.line == 0 ? 2 : 1;
    }
}

}  // namespace berth::cli
