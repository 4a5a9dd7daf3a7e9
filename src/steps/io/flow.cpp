#include "steps/io/flow.h"

#include <algorithm>

namespace berth::steps {
namespace {

// The end of the stream counts as a byte, so that it too is taken once.
std::int64_t end_of(const Data& data) {
    return data.offset + std::max<std::int64_t>(std::ssize(data.bytes), 1);
}

}  // namespace

const Data& Outflow::push(std::string bytes) {
    const Data& data = kept_.emplace_back(Data{stream_, offset_, std::move(bytes)});
    offset_ = end_of(data);
    return data;
}

void Outflow::hear(const Taken& taken) {
    refused_ = refused_ || taken.refused;
    while (!kept_.empty() && end_of(kept_.front()) <= taken.offset) kept_.pop_front();
}

Piece Inflow::accept(Data data) {
    if (data.offset < expected_) {
        must_report_ = true;  // the last report was lost with the connection
        return nullptr;
    }
    expected_ = end_of(data);
    return held_.emplace_back(std::make_shared<std::string>(std::move(data.bytes)), expected_)
        .first;
}

std::optional<std::int64_t> Inflow::newly_taken() {
    for (; !held_.empty() && held_.front().first.use_count() == 1; held_.pop_front()) {
        taken_ = held_.front().second;
        must_report_ = true;
    }

    if (!must_report_) return std::nullopt;
    must_report_ = false;
    return taken_;
}

}  // namespace berth::steps
