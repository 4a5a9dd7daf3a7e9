// Finds Python's tracebacks in a log, also where the lines of several ranks are mixed. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/text.h"

namespace berth::checks {

struct PythonException {
    std::string type;       // such as "ValueError" or "torch.distributed.DistBackendError"
    std::string place;      // such as "train.py:12": the innermost frame outside any library
    std::string rank;       // from the label that PyTorch gives an exception that nothing caught
    std::size_t index = 0;  // of the line that names the exception
    bool has_reached_top = false;  // of the program; if not, some function has caught it
};

// In the log's order. Those that Python says it has ignored are left out.
std::vector<PythonException> python_exceptions(const Strings& lines);

}  // namespace berth::checks
