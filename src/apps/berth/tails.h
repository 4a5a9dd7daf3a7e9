// Copies jobs' log files to our own streams as they grow.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/connection/cluster.h"

namespace berth::cli {

struct LogStyle {
    std::optional<int> last_lines;  // of what each file has already; empty for all of it
    bool labels = false;            // each line of an array's task starts with its index
};

// The tasks of an array may share a file, which is then shown once.
class Tails : public Interface {
public:
    virtual void open(const Job& job, const LogStyle& style) = 0;
    // Shows the rest of the job's output.
    virtual void close(const Job& job) = 0;
    // Returns whether there was anything new.
    virtual bool copy() = 0;
};

// While `interrupts` is readable, output that a stalled reader will not take is dropped.
std::unique_ptr<Tails> tails_for(Cluster& cluster, int interrupts = -1);

// The rest is for the kinds of Tails.

std::unique_ptr<Tails> file_tails(int interrupts);
std::unique_ptr<Tails> remote_tails(LogSource& source, int interrupts);

// Copies one log file's bytes to this program's stdout or stderr. With labels, it starts each line
// with the index of the array task that wrote it.
class LogOutput {
public:
    LogOutput(int stream, const Job& job, const LogStyle& style, int interrupts);

    // Returns false if the bytes were dropped, or nobody reads any more.
    bool show(std::string_view bytes);
    // Shows a last line that has no end.
    void flush();

private:
    bool write(std::string_view bytes) const;

    int stream_;
    int interrupts_;
    std::string label_;
    std::string open_line_;  // held back, so that another task's line does not land inside it
};

// Where the last `lines` lines begin, among a file's bytes from `begin` to `end`. `read` returns
// the bytes at an offset.
std::int64_t start_of_last_lines(int lines, std::int64_t begin, std::int64_t end,
                                 const std::function<std::string(std::int64_t offset)>& read);

}  // namespace berth::cli
