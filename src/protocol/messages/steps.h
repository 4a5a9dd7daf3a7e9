// What a client and a running job tell each other, through the job's step socket on one of its
// nodes. A supervisor may be older than the client.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "model/job.h"
#include "model/step.h"
#include "model/step_record.h"
#include "protocol/messages/ticket.h"

namespace berth::steps {

// To the step server, which answers with JobFacts, and later with JobEnding.
struct Inquiry {
    std::string holder;  // the client's token, if the client is to hold the session
    bool again = false;  // the client is reconnecting, and must not displace a newer holder
};

// Answered with Blocked for as long as the step must wait, and then with a Grant, which lasts until
// the connection closes.
struct StepRequest {
    StepNeeds needs;
    bool of_session = false;  // the grant lasts as long as the job, and every holder gets the same
    bool wants_number_now = false;  // Blocked is to say which number the step will have
    std::string submit_line;
};

// Answered with the Grant of that running step.
struct StepQuery {
    int step = 0;
};

// The connection goes to the step's shepherd on that node. The shepherd answers Connected, and then
// sends copies of the tasks' output and of its news. It takes Data for the tasks' input.
struct Observe {
    int step = 0;
    std::optional<int> input_rank;  // the one task that gets that input
};

// The session is over, and the job ends with this status.
struct Release {
    ExitStatus status;
};

struct StepSignal {
    int step = 0;
    int number = 0;
};

// The connection becomes the step's own on that node. If the step is running there already, the
// client is attached to it again.
struct Start {
    std::string step;    // a token; kSessionStep outlives its client
    std::string client;  // the client's token
    bool again = false;  // only attach to the step, and never start it
    NodeWork work;
    std::optional<TerminalSettings> terminal;
    bool display = false;
    bool joined = false;  // stdout and stderr end up in one place, so they may share a pipe
    std::int64_t window = 0;
};

constexpr std::string_view kSessionStep = "session";

// These two are answered with Connected, and the connection then carries bare bytes.
struct PortCall {
    int port = 0;
};

// A step sends this when an X client has shown its cookie. berth's client sends it back on a new
// connection.
struct DisplayCall {
    std::string step;
    int number = 0;
    std::string greeting;  // the X client's byte order and protocol version
};

enum class Stream : std::uint8_t { input, output, error };

struct Data {
    Stream stream = Stream::input;
    std::int64_t offset = 0;
    std::string bytes;  // none at the end
};

// All the bytes before `offset` have been passed on, so as many more may be sent.
struct Taken {
    Stream stream = Stream::input;
    std::int64_t offset = 0;
    bool refused = false;  // nobody reads the stream any more
};

struct TaskSignal {
    int number = 0;
};

// Between the PMI or PMIx servers of a step's nodes, by way of the client. A note with no bytes is
// from the client, and says that earlier notes may have been lost.
struct MpiNote {
    std::size_t from = 0;
    std::size_t to = 0;
    std::string bytes;
    bool is_pmi = false;  // and not PMIx
};

// A StepOutcome goes to the step server, from the client that has the step's grant.
using Call =
    std::variant<Inquiry, StepRequest, Release, StepSignal, Start, PortCall, DisplayCall, Data,
                 Taken, TaskSignal, WindowSize, MpiNote, StepQuery, Observe, StepOutcome>;

// A job keeps the step server that it started with, which skips whatever it does not know. So a
// client asks for a feature only of a server whose level has it.
enum class ServerLevel : std::uint8_t {
    first_release,
    // PMI, StepQuery and Observe, and each task's own command, node, CPUs, prolog and epilog.
    task_options,
};

struct JobFacts {
    Ticket ticket;
    Environment variables;    // the variables that describe the job
    Environment environment;  // all that the job's script gets
    Seconds detach_grace{0};
    ServerLevel level = ServerLevel::first_release;
    std::string mpi_default;  // see NodeRules
};

// Only the first node keeps the job's time. The client passes these signals on to the others.
struct JobEnding {
    Cause cause = Cause::exited;
    int signal = 0;
};

struct LimitWarning {
    int signal = 0;
};

// Another client holds the session now.
struct Displaced {};

struct Blocked {
    std::string reason;
    std::optional<int> step;  // if the request asked for its number
};

// For an observer.
struct TaskOutput {
    int rank = 0;
    Stream stream = Stream::output;
    std::string bytes;
};

struct Connected {
    bool again = false;            // the step was running already
    std::int64_t input_bytes = 0;  // how much input the step has had, from any client
};

struct TaskEnded {
    int rank = 0;
    ExitStatus status;
    Millis cpu_time{0};
    std::int64_t peak_kib = 0;  // of its largest process
};

// A task has called MPI_Abort, or the tasks can no longer find each other.
struct Aborted {
    int code = 0;
    std::string reason;  // empty for MPI_Abort, since the library has told the user
};

// Every task has ended, and all output has been sent.
struct Finished {};

using Answer = std::variant<Error, JobFacts, JobEnding, Displaced, Blocked, Grant, StepSignal,
                            Connected, Data, Taken, TaskEnded, Finished, DisplayCall, MpiNote,
                            Aborted, LimitWarning, TaskOutput>;

// To `berthd dial`, with the socket that is to be connected to that step socket.
struct Dial {
    Address address;
    std::string step_socket;  // names the node and the attempt
    std::string secret;
    bool is_interactive = false;  // someone is waiting at this end, so notice a dead link soon
};

}  // namespace berth::steps
