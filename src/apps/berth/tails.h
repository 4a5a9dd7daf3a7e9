// Copies jobs' log files to our own streams as they grow.
#pragma once

#include <memory>
#include <string_view>

#include "client/connection/cluster.h"

namespace berth::cli {

// The tasks of an array may share a file, which is then shown once.
class Tails : public Interface {
public:
    virtual void open(const Job& job) = 0;
    // Shows the rest of the job's output.
    virtual void close(const Job& job) = 0;
    // Returns whether there was anything new.
    virtual bool copy() = 0;
};

// While `interrupts` is readable, output that a stalled reader will not take is dropped.
std::unique_ptr<Tails> tails_for(Cluster& cluster, int interrupts = -1);

// For tails.cpp and remote_tails.cpp. Returns false if the bytes were dropped, or nobody reads any
// more.
bool show_output(int stream, std::string_view bytes, int interrupts);
std::unique_ptr<Tails> remote_tails(LogSource& source, int interrupts);

}  // namespace berth::cli
