// The field numbers of the site and its nodes.
// field.h has the rules for changing them.
#pragma once

#include "model/site.h"
#include "protocol/codec/schema/field.h"

namespace berth::schema {

void fields(Is<Address> auto& m, auto f) { f(field<1>(m.host), field<2>(m.port)); }
void fields(Is<Network> auto& m, auto f) { f(field<1>(m.bytes), field<2>(m.prefix)); }
void fields(Is<GpuSlice> auto& m, auto f) {
    f(field<1>(m.card), field<2>(m.thousandths), field<3>(m.devices));
}
void fields(Is<Gpu> auto& m, auto f) {
    f(field<1>(m.uuid), field<2>(m.model), field<3>(m.memory), field<4>(m.index),
      field<5>(m.cuda_name), field<6>(m.occupied), field<7>(m.fault), field<8>(m.device),
      field<9>(m.near_threads), field<10>(m.links), field<11>(m.capability),
      field<12>(m.fault_kind), field<14>(m.fault_span), field<13>(m.slice));
}
void fields(Is<Cpu> auto& m, auto f) { f(field<1>(m.threads), field<2>(m.fenced)); }
void fields(Is<Confinement> auto& m, auto f) {
    f(field<1>(m.cores), field<2>(m.memory), field<3>(m.devices), field<4>(m.gap));
}
void fields(Is<NodeCheck> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.user), field<3>(m.path), field<4>(m.script_bytes));
}
void fields(Is<CheckAnswer> auto& m, auto f) { f(field<1>(m.check), field<2>(m.passed)); }
void fields(Is<Hardware> auto& m, auto f) {
    f(field<1>(m.cpus), field<2>(m.memory), field<3>(m.architecture), field<4>(m.gpus),
      field<5>(m.gpu_problem), field<6>(m.problem), field<7>(m.layout), field<8>(m.confinement),
      field<9>(m.os), field<10>(m.glibc), field<11>(m.cpu_level), field<12>(m.runs_checks),
      field<13>(m.answers), field<14>(m.share_enforcement));
}
void fields(Is<PlannedReboot> auto& m, auto f) {
    f(field<1>(m.reason), field<2>(m.by), field<3>(m.takes_jobs_meanwhile),
      field<4>(m.stays_drained), field<5>(m.ordered), field<6>(m.planned));
}
void fields(Is<GpuFailure> auto& m, auto f) {
    f(field<1>(m.card), field<2>(m.at), field<3>(m.fault));
}
void fields(Is<Node> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.hardware), field<3>(m.features), field<4>(m.online),
      field<5>(m.role), field<6>(m.key), field<7>(m.drained), field<8>(m.has_strays),
      field<9>(m.address), field<10>(m.software), field<11>(m.last_seen_at),
      field<12>(m.drained_by), field<13>(m.drained_at), field<14>(m.lost_at),
      field<15>(m.unhealthy_since), field<16>(m.owners), field<17>(m.boot_id), field<18>(m.reboot),
      field<19>(m.counts), field<20>(m.gpu_failures), field<21>(m.resumes),
      field<22>(m.agent_generation));
}
void fields(Is<NodeAllocation> auto& m, auto f) {
    f(field<1>(m.node), field<2>(m.cpus), field<3>(m.tasks), field<4>(m.memory), field<5>(m.gpus),
      field<6>(m.threads), field<7>(m.shares_gpus), field<8>(m.gpu_share), field<9>(m.counts),
      field<10>(m.licenses));
}
void fields(Is<LsfHabits> auto& m, auto f) { f(field<1>(m.memory_per_slot), field<2>(m.unit)); }
void fields(Is<Queue> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.nodes), field<3>(m.has_every_node),
      field<4>(m.default_memory_per_cpu), field<5>(m.default_time), field<6>(m.max_time),
      field<7>(m.allow), field<8>(m.shares_gpus), field<9>(m.default_cpus),
      field<10>(m.default_account), field<11>(m.summary), field<12>(m.qos), field<13>(m.guest_time),
      field<14>(m.guests), field<15>(m.default_cpus_per_gpu), field<16>(m.default_memory_per_gpu),
      field<17>(m.accounts), field<18>(m.state), field<19>(m.state_reason),
      field<80>(m.times_are_in_hours));
}
void fields(Is<Account> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.allow), field<3>(m.parent), field<4>(m.shares),
      field<5>(m.budget), field<6>(m.period));
}
void fields(Is<Platform> auto& m, auto f) {
    f(field<1>(m.architecture), field<2>(m.os), field<3>(m.glibc), field<4>(m.cpu_level));
}
void fields(Is<Software> auto& m, auto f) {
    f(field<1>(m.modules), field<2>(m.path), field<3>(m.least_modules), field<4>(m.load_first),
      field<80>(m.needs_module_use), field<81>(m.gpu_code_suffix));
}
void fields(Is<Area> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.path), field<3>(m.quota), field<4>(m.size),
      field<5>(m.backed_up), field<6>(m.is_small), field<7>(m.link), field<8>(m.summary));
}
void fields(Is<Collection> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.path), field<3>(m.summary));
}
void fields(Is<SiteEnvironment> auto& m, auto f) {
    f(field<1>(m.areas), field<2>(m.defaults), field<3>(m.module_init),
      field<4>(m.container_command));
}
void fields(Is<Test> auto& m, auto f) {
    f(field<1>(m.fact), field<2>(m.sign), field<3>(m.number), field<4>(m.text));
}
void fields(Is<Expression<Test>> auto& m, auto f) {
    f(field<1>(m.junction), field<2>(m.leaf), field<3>(m.operands));
}
void fields(Is<BuildDefaults> auto& m, auto f) {
    f(field<1>(m.queue), field<2>(m.time), field<3>(m.cpus), field<4>(m.gpus));
}
void fields(Is<Guide> auto& m, auto f) {
    f(field<1>(m.summary), field<2>(m.notes), field<3>(m.ask), field<4>(m.dialect));
}
void fields(Is<Engine> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.timeout), field<3>(m.knows_nodes), field<4>(m.knows_queues));
}
void fields(Is<Rule> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.queues), field<3>(m.accounts), field<15>(m.qos),
      field<4>(m.users), field<5>(m.except), field<6>(m.when), field<7>(m.limits),
      field<8>(m.most_running_jobs), field<9>(m.most_running_gpus), field<10>(m.per),
      field<11>(m.action), field<12>(m.reason), field<13>(m.fix), field<14>(m.ask));
}
void fields(Is<Site> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.nodes), field<3>(m.queues), field<4>(m.default_queue),
      field<5>(m.accounts), field<6>(m.accept_unknown_names), field<7>(m.kill_grace),
      field<8>(m.requeue), field<9>(m.lsf), field<10>(m.rules), field<11>(m.commands),
      field<12>(m.sendmail), field<13>(m.mail_domain), field<14>(m.operators),
      field<15>(m.operator_hosts), field<16>(m.networks), field<17>(m.certificate_lifetime),
      field<18>(m.policy), field<19>(m.site_environment), field<20>(m.collections),
      field<21>(m.build), field<22>(m.guide), field<23>(m.scheduling), field<24>(m.qos),
      field<25>(m.billing), field<26>(m.idle), field<27>(m.engine), field<28>(m.history),
      field<29>(m.event_history), field<80>(m.is_detected), field<30>(m.gpu_sharing),
      field<31>(m.if_hung), field<32>(m.licenses), field<33>(m.sized_counts), field<45>(m.notify),
      field<50>(m.backups));
}
void fields(Is<BackupSchedule> auto& m, auto f) {
    f(field<1>(m.folder), field<2>(m.every), field<3>(m.keep), field<4>(m.timeout));
}
void fields(Is<BackupStatus> auto& m, auto f) {
    f(field<1>(m.folder), field<2>(m.last_try), field<3>(m.last_success), field<4>(m.problem));
}
void fields(Is<Restoration> auto& m, auto f) { f(field<1>(m.at), field<2>(m.last_id)); }
void fields(Is<NotifyRules> auto& m, auto f) { f(field<1>(m.hosts), field<2>(m.long_wait)); }
void fields(Is<Scheduling> auto& m, auto f) {
    f(field<1>(m.by_priority), field<2>(m.backfill), field<10>(m.learns_run_times),
      field<3>(m.fair_share), field<4>(m.age), field<5>(m.size), field<6>(m.half_life),
      field<7>(m.overdue), field<8>(m.preempt_signal), field<9>(m.preempt_grace));
}
void fields(Is<Qos> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.priority), field<3>(m.preempts), field<4>(m.allow),
      field<5>(m.cost));
}
void fields(Is<Billing> auto& m, auto f) {
    f(field<1>(m.cpu), field<2>(m.gigabyte), field<3>(m.gpu), field<4>(m.models));
}
void fields(Is<IdleTest> auto& m, auto f) {
    f(field<1>(m.warm_up), field<2>(m.window), field<3>(m.gpu_below), field<4>(m.cpu_below));
}
void fields(Is<IdleRule> auto& m, auto f) {
    f(field<1>(m.action), field<2>(m.notice), field<3>(m.only_if_wanted), field<4>(m.except),
      field<5>(m.except_queues), field<6>(m.except_accounts));
}
void fields(Is<GpuSharing> auto& m, auto f) {
    f(field<1>(m.among), field<2>(m.shards), field<3>(m.mps), field<4>(m.lsf_gmem),
      field<5>(m.pbs_resource));
}
void fields(Is<NodeReservation> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.nodes), field<3>(m.from), field<4>(m.until), field<5>(m.users),
      field<6>(m.accounts), field<7>(m.reason));
}
void fields(Is<FirmBooking> auto& m, auto f) { f(field<1>(m.job), field<2>(m.option)); }
void fields(Is<ClockMark> auto& m, auto f) { f(field<1>(m.boot_id), field<2>(m.booted)); }
void fields(Is<AgeShift> auto& m, auto f) {
    f(field<1>(m.step), field<2>(m.after), field<3>(m.last));
}
void fields(Is<QueueOverride> auto& m, auto f) {
    f(field<1>(m.queue), field<2>(m.state), field<3>(m.reason), field<4>(m.declared));
}
void fields(Is<Commitments> auto& m, auto f) {
    f(field<1>(m.reservations), field<2>(m.firm_bookings), field<3>(m.clock),
      field<4>(m.barred_addresses), field<5>(m.queue_overrides), field<6>(m.notice),
      field<7>(m.epoch), field<20>(m.backups), field<21>(m.restorations), field<22>(m.age_shifts));
}
void fields(Is<DeclaredGpus> auto& m, auto f) {
    f(field<1>(m.model), field<2>(m.count), field<3>(m.memory), field<4>(m.capability),
      field<70>(m.slices), field<71>(m.sliced_cards));
}
void fields(Is<DeclaredNode> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.cpus), field<3>(m.memory), field<4>(m.gpus),
      field<5>(m.features), field<6>(m.role), field<7>(m.platform), field<8>(m.software),
      field<9>(m.summary), field<10>(m.owners), field<11>(m.counts));
}
void fields(Is<Hooks> auto& m, auto f) {
    f(field<1>(m.prolog), field<2>(m.epilog), field<3>(m.health_check), field<4>(m.timeout),
      field<5>(m.health_interval), field<6>(m.reboot), field<7>(m.reboot_timeout),
      field<8>(m.submit), field<9>(m.submit_timeout));
}
void fields(Is<NodeRules> auto& m, auto f) {
    f(field<1>(m.cpu_is_core), field<2>(m.emulate), field<3>(m.confine), field<4>(m.networked),
      field<5>(m.tmp_folder), field<6>(m.hooks), field<7>(m.contact_timeout), field<8>(m.lease),
      field<9>(m.detach_grace), field<10>(m.idle), field<80>(m.mpi_default),
      field<11>(m.hang_window), field<12>(m.gpu_timeout));
}
void fields(Is<SiteCommand> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.line), field<3>(m.summary));
}

}  // namespace berth::schema
