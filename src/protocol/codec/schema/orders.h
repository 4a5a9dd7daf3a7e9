// The field numbers of what the controller, the agents and the supervisors tell each other.
// field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/orders.h"

namespace berth::schema {

void fields(Is<AttemptId> auto& m, auto f) { f(field<1>(m.job), field<2>(m.number)); }
void fields(Is<Launch> auto& m, auto f) {
    f(field<1>(m.view), field<2>(m.payload), field<3>(m.cluster), field<4>(m.part),
      field<5>(m.rules), field<6>(m.confinement), field<7>(m.last_contact), field<8>(m.addresses),
      field<9>(m.secret), field<10>(m.site_environment), field<11>(m.target),
      field<12>(m.account_members), field<20>(m.lost_mounts), field<13>(m.share_enforcement),
      field<14>(m.record), field<15>(m.outline), field<16>(m.own_allocation));
}
void fields(Is<LaunchRecord> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.signature), field<3>(m.keepers));
}
void fields(Is<NodeRun> auto& m, auto f) {
    f(field<1>(m.first), field<2>(m.address), field<3>(m.count));
}
void fields(Is<FindRecord> auto& m, auto f) { f(field<1>(m.attempt)); }
void fields(Is<RecordFound> auto& m, auto f) { f(field<1>(m.record), field<2>(m.report)); }
void fields(Is<Heartbeat> auto& m, auto f) { f(field<1>(m.sent), field<2>(m.epoch)); }
void fields(Is<FindLeader> auto& /*m*/, auto f) { f(); }
void fields(Is<LeaderFound> auto& m, auto f) { f(field<1>(m.epoch)); }
void fields(Is<Configure> auto& m, auto f) {
    f(field<1>(m.declared), field<2>(m.rules), field<3>(m.commands), field<4>(m.networks),
      field<5>(m.listen), field<6>(m.lsf), field<7>(m.barred_addresses), field<8>(m.is_drained),
      field<9>(m.resumes), field<10>(m.controllers));
}
void fields(Is<Credentials> auto& m, auto f) { f(field<1>(m.certificate)); }
void fields(Is<ConnectAgent> auto& m, auto f) { f(field<1>(m.node), field<2>(m.sent)); }
void fields(Is<ConnectUser> auto& m, auto f) { f(field<1>(m.user)); }
void fields(Is<JoinRequest> auto& m, auto f) {
    f(field<1>(m.secret), field<2>(m.node), field<3>(m.public_key));
}
void fields(Is<Traces> auto& m, auto f) {
    f(field<1>(m.owner), field<2>(m.tmp_folder), field<3>(m.cgroups));
}
void fields(Is<Stop> auto& m, auto f) {
    f(field<1>(m.attempt), field<2>(m.requeued), field<3>(m.gpu_memory_excess));
}
void fields(Is<Adjust> auto& m, auto f) {
    f(field<1>(m.attempt), field<2>(m.time_limit), field<3>(m.suspended), field<4>(m.notice));
}
void fields(Is<Signal> auto& m, auto f) {
    f(field<1>(m.attempt), field<2>(m.number), field<3>(m.target));
}
void fields(Is<Forget> auto& m, auto f) { f(field<1>(m.attempt), field<2>(m.is_nodes_fault)); }
void fields(Is<RunCheck> auto& m, auto f) { f(field<1>(m.check)); }
void fields(Is<LaunchFault> auto& m, auto f) {
    f(field<1>(m.check), field<2>(m.problem), field<3>(m.is_certain), field<4>(m.seconds_in_doubt),
      field<5>(m.is_in_fstab), field<6>(m.lacks_account));
}
void fields(Is<Report> auto& m, auto f) {
    f(field<1>(m.attempt), field<2>(m.logs), field<3>(m.outcome), field<4>(m.ready),
      field<5>(m.node_fault), field<6>(m.traces), field<7>(m.stuck), field<8>(m.sent),
      field<9>(m.usage), field<10>(m.gpus), field<21>(m.steps), field<11>(m.activity),
      field<20>(m.launch_fault), field<60>(m.script_pid), field<12>(m.shares_gpus),
      field<13>(m.gpu_memory_limits), field<14>(m.was_limit_refused), field<15>(m.adjustment));
}
void fields(Is<Hello> auto& m, auto f) {
    f(field<1>(m.node), field<2>(m.spool), field<3>(m.hardware), field<4>(m.attempts),
      field<5>(m.address), field<6>(m.boot_id), field<7>(m.generation));
}
void fields(Is<StepsStored> auto& m, auto f) { f(field<1>(m.attempt), field<2>(m.revision)); }
void fields(Is<Reboot> auto& m, auto f) { f(field<1>(m.boot_id)); }
void fields(Is<ReadLog> auto& m, auto f) {
    f(field<1>(m.serial), field<2>(m.user), field<3>(m.log), field<4>(m.offset),
      field<5>(m.options));
}
void fields(Is<LogRead> auto& m, auto f) { f(field<1>(m.serial), field<2>(m.reply)); }
void fields(Is<RebootFailure> auto& m, auto f) { f(field<1>(m.problem)); }

template <>
struct Kinds<Order>
    : OneOf<Kind<1, Launch>, Kind<2, Stop>, Kind<3, Signal>, Kind<4, Forget>, Kind<5, Heartbeat>,
            Kind<6, Configure>, Kind<7, Credentials>, Kind<8, Error>, Kind<9, Adjust>,
            Kind<20, RunCheck>, Kind<21, Reboot>, Kind<22, StepsStored>, Kind<23, ReadLog>,
            Kind<24, LeaderFound>, Kind<30, FindRecord>> {};

template <>
struct Kinds<NodeMessage>
    : OneOf<Kind<1, Hello>, Kind<2, Hardware>, Kind<3, Report>, Kind<4, Heartbeat>,
            Kind<5, ConnectAgent>, Kind<6, ConnectUser>, Kind<7, JoinRequest>,
            Kind<8, RebootFailure>, Kind<9, LogRead>, Kind<10, FindLeader>, Kind<20, RecordFound>> {
};

}  // namespace berth::schema
