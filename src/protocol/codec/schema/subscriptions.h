// The field numbers of subscriptions and their updates. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/subscriptions.h"

namespace berth::schema {

void fields(Is<Update> auto& m, auto f) { f(field<1>(m.clock)); }
void fields(Is<SubscribeRequest> auto& m, auto f) { f(field<1>(m.nodes)); }
void fields(Is<FinishedPage> auto& m, auto f) { f(field<1>(m.jobs)); }
void fields(Is<FinishedRequest> auto& m, auto f) { f(field<1>(m.since)); }

}  // namespace berth::schema
