// The field numbers of what an agent and its GPU helper tell each other.
// field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/gpus.h"

namespace berth::schema {

void fields(Is<GpuProcess> auto& m, auto f) {
    f(field<1>(m.pid), field<2>(m.memory), field<3>(m.busy), field<4>(m.memory_busy));
}
void fields(Is<GpuLoad> auto& m, auto f) {
    f(field<1>(m.busy), field<2>(m.memory_busy), field<3>(m.watts), field<4>(m.most_watts),
      field<5>(m.memory), field<6>(m.processes));
}
void fields(Is<GpuReading> auto& m, auto f) {
    f(field<1>(m.gpu), field<2>(m.load), field<3>(m.round));
}
void fields(Is<GpuQuestion> auto& m, auto f) { f(field<1>(m.round), field<2>(m.timeout)); }
void fields(Is<GpuAnswer> auto& m, auto f) {
    f(field<1>(m.round), field<2>(m.is_complete), field<3>(m.gpus), field<4>(m.problem),
      field<5>(m.has_driver), field<6>(m.can_limit_memory));
}

}  // namespace berth::schema
