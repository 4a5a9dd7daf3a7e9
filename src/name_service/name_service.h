// The host's name service, as an event loop can use it. NameHelpers is the real one.
#pragma once

#include <functional>

#include "base/interface.h"
#include "protocol/messages/names.h"

namespace berth {

class NameService : public Interface {
public:
    // `done` is called once, in a later event. Urgent questions overtake the others.
    virtual void ask(const NameQuestion& question, bool is_urgent,
                     std::function<void(NameAnswer)> done) = 0;
};

}  // namespace berth
