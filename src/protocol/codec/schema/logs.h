// The field numbers of the messages that read logs. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/logs.h"

namespace berth::schema {

void fields(Is<LogRequest> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.error), field<3>(m.offset), field<4>(m.on_node));
}
void fields(Is<LogPiece> auto& m, auto f) {
    f(field<1>(m.offset), field<2>(m.bytes), field<3>(m.size));
}

}  // namespace berth::schema
