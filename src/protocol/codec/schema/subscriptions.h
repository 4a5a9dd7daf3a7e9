// The field numbers of subscriptions and their updates. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/subscriptions.h"

namespace berth::schema {

void fields(Is<JobQuery> auto& m, auto f) {
    f(field<1>(m.users), field<2>(m.queues), field<3>(m.states), field<4>(m.words),
      field<5>(m.node), field<6>(m.job), field<7>(m.awaits_approval));
}
void fields(Is<PageRequest> auto& m, auto f) {
    f(field<1>(m.query), field<2>(m.offset), field<3>(m.limit));
}
void fields(Is<QueueRow> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.wait), field<3>(m.place), field<4>(m.queue_length),
      field<5>(m.start), field<6>(m.likely_start));
}
void fields(Is<PageUpdate> auto& m, auto f) {
    f(field<1>(m.page), field<2>(m.jobs), field<3>(m.has_rows), field<4>(m.rows), field<5>(m.total),
      field<6>(m.tasks), field<7>(m.endings));
}
void fields(Is<GpuBooking> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.name), field<3>(m.owner), field<4>(m.has_private_name),
      field<5>(m.is_planned), field<6>(m.start), field<7>(m.end), field<8>(m.thousandths));
}
void fields(Is<GpuTimeline> auto& m, auto f) {
    f(field<1>(m.index), field<2>(m.model), field<3>(m.is_available), field<4>(m.bookings));
}
void fields(Is<NodeTimeline> auto& m, auto f) { f(field<1>(m.node), field<2>(m.gpus)); }
void fields(Is<NodeParts> auto& m, auto f) { f(field<1>(m.is_whole), field<2>(m.parts)); }
void fields(Is<Update> auto& m, auto f) {
    f(field<1>(m.clock), field<2>(m.cluster), field<3>(m.nodes), field<4>(m.timeline),
      field<5>(m.unplanned), field<6>(m.pages), field<7>(m.more));
}
void fields(Is<SubscribeRequest> auto& m, auto f) {
    f(field<1>(m.nodes), field<2>(m.timeline), field<3>(m.pages), field<4>(m.is_staying));
}
void fields(Is<FinishedPage> auto& m, auto f) {
    f(field<1>(m.jobs), field<2>(m.total), field<3>(m.tasks), field<5>(m.more));
}
void fields(Is<FinishedRequest> auto& m, auto f) {
    f(field<1>(m.page), field<2>(m.since), field<3>(m.counts_all));
}

}  // namespace berth::schema
