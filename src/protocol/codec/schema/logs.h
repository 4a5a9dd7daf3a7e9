// The field numbers of the messages that read logs. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/logs.h"

namespace berth::schema {

void fields(Is<LogOptions> auto& m, auto f) {
    f(field<1>(m.length), field<2>(m.search), field<3>(m.searches_backwards),
      field<4>(m.most_matches));
}
void fields(Is<LogRequest> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.error), field<3>(m.offset), field<4>(m.on_node),
      field<5>(m.origin), field<6>(m.options));
}
void fields(Is<LogMatch> auto& m, auto f) {
    f(field<1>(m.offset), field<2>(m.next), field<3>(m.line));
}
void fields(Is<LogMatches> auto& m, auto f) { f(field<1>(m.matches), field<2>(m.reached)); }
void fields(Is<LogPiece> auto& m, auto f) {
    f(field<1>(m.offset), field<2>(m.bytes), field<3>(m.size), field<4>(m.kind), field<5>(m.start),
      field<6>(m.inode), field<7>(m.fingerprint), field<8>(m.found));
}

}  // namespace berth::schema
