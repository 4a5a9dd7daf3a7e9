// What a step's PMI and PMIx servers tell their shepherd, and the servers of the other nodes.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "protocol/messages/steps.h"

namespace berth {

struct MpiVariables {
    std::vector<Task> of_tasks;  // only their variables
};

using MpiReport = std::variant<Error, MpiVariables, steps::MpiNote, steps::Aborted>;

// The content of an MpiNote.
struct MpiExchange {
    enum class Kind : std::uint8_t {
        arrival,
        departure,
        question,
        answer,
        receipt,
        // Only PMI has these.
        entries,
        task_ended,
        no_more_barriers,
    };

    Kind kind = Kind::arrival;
    std::string subject;  // the ranks of a PMIx fence, or the number of a question
    int rank = 0;         // whose data is asked for
    int status = 0;
    std::string data;
    // Counts the exchanges from one node to another. In a receipt, how many have come.
    int number = 0;
};

}  // namespace berth
