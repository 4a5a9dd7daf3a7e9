// Copies jobs' log files to our own streams as they grow.
#pragma once

#include <map>
#include <string>

#include "base/fd.h"
#include "model/job.h"

namespace berth {

// The tasks of an array may share a file, which is then shown once.
class Tails {
public:
    // While `interrupts` is readable, output that a stalled reader will not take is dropped.
    explicit Tails(int interrupts = -1) : interrupts_(interrupts) {}

    void open(const Job& job);
    // Shows the rest of the job's output.
    void close(const Job& job);
    // Returns whether there was anything new.
    bool copy() const;

private:
    struct Tail {
        Fd file;
        int stream = 0;
        int writers = 0;
    };

    void open(const LogFile& log, int stream);
    bool copy(const Tail& tail) const;
    bool show(int stream, std::string_view bytes) const;

    int interrupts_;
    std::map<std::string, Tail> open_;
    std::map<std::string, off_t> shown_;
};

}  // namespace berth
