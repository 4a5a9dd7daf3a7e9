// The field numbers of a ClusterView. field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/cluster_view.h"

namespace berth::schema {

void fields(Is<GpuHolder> auto& m, auto f) {
    f(field<1>(m.uuid), field<2>(m.job), field<3>(m.user), field<4>(m.sample), field<5>(m.is_idle),
      field<6>(m.share), field<7>(m.is_hung));
}
void fields(Is<NodeView> auto& m, auto f) {
    f(field<1>(m.node), field<2>(m.queues), field<3>(m.used_cpus), field<4>(m.used_memory),
      field<5>(m.holders), field<6>(m.fenced_cpus), field<7>(m.failed_launches),
      field<8>(m.used_counts), field<70>(m.shards), field<71>(m.reservation));
}
void fields(Is<LicenseUse> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.total), field<3>(m.used));
}
void fields(Is<ClusterView> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.nodes), field<3>(m.lsf), field<4>(m.clock), field<5>(m.queues),
      field<6>(m.default_queue), field<7>(m.accounts), field<8>(m.kill_grace), field<9>(m.host),
      field<10>(m.qos), field<11>(m.reservations), field<12>(m.scheduling), field<13>(m.loads),
      field<14>(m.counts), field<15>(m.notice), field<16>(m.licenses), field<17>(m.sized_counts),
      field<18>(m.controllers), field<19>(m.epoch), field<30>(m.backup_schedule),
      field<31>(m.backups));
}
void fields(Is<ControllerInfo> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.address), field<3>(m.state), field<4>(m.problem),
      field<5>(m.version));
}
void fields(Is<EventCounts> auto& m, auto f) {
    f(field<1>(m.started), field<2>(m.failed), field<3>(m.requeued));
}
void fields(Is<QueueLoad> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.pending), field<3>(m.running), field<4>(m.pending_gpus),
      field<5>(m.longest_wait));
}

}  // namespace berth::schema
