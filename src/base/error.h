// The one error type. It is a plain value, so it crosses sockets; code throws it as a Failure.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>

namespace berth {

// The numbers are on the wire: add at the end.
enum class Code : std::uint8_t {
    internal,
    system,
    disk_full,
    unreachable,
    denied,
    usage,
    unknown_option,
    ambiguous_option,
    stray_word,
    bad_quoting,
    bad_value,
    conflict,
    unsupported,
    unreadable_script,
    empty_script,
    not_a_script,
    bad_site,
    bad_state,
    too_large,
    unknown_queue,
    unknown_host,
    unknown_feature,
    short_of_cpus,
    short_of_memory,
    short_of_gpus,
    short_of_nodes,
    over_time_limit,
    bad_dependency,
    no_such_job,
    job_finished,
    wrong_state,
    try_again,  // the request did not reach the controller
    unknown_account,
    site_rule,
    cannot_run,  // a check has found that the job would fail
    bad_qos,
    bad_reservation,
    refused,  // by a foreign scheduler
    bad_token,
    too_often,
    bad_license,
    short_of_scratch,
    bad_resource,  // any other countable resource
    no_leader,  // the cause of a try_again: one of the cluster's controllers should soon take over
};

// A stretch of one line of a file. Line 0 means that there is no file, as on a command line.
struct Place {
    int line = 0;
    int column = 0;  // bytes from the start of the line
    int length = 0;
};

struct Error {
    Code code = Code::internal;
    std::string message;
    std::string fix;
    std::string subject;  // the option, queue or job at fault, for a dialect's own wording
    std::string value;    // what was given for that option
    std::string file;
    Place place;
    std::string source;  // the line at `place`
    // For a site's rule or a conflict: the refusal that would be about the same option.
    Code cause = Code::internal;
};

class Failure : public std::exception {
public:
    explicit Failure(Error error);

    const char* what() const noexcept override { return error_->message.c_str(); }
    // Mutable, so that outer layers can add where it happened before they rethrow.
    Error& error() const { return *error_; }

private:
    std::shared_ptr<Error> error_;
};

[[noreturn]] void fail(Error error);
[[noreturn]] void fail(Code code, std::string message, std::string fix = {});
// Fails with errno's meaning: "cannot ACTION 'OBJECT': No such file or directory".
[[noreturn]] void fail_errno(std::string_view action, std::string_view object = {});

std::string errno_text(int number);
// The Error inside a Failure; any other exception becomes an internal error.
Error error_of(const std::exception& exception);
// Names the file and copies the offending line out of its text.
void locate(Error& error, std::string_view file, std::string_view text);

}  // namespace berth
