// The field numbers of a job, as it is asked for, stored and listed.
// field.h has the rules for changing them.
#pragma once

#include "model/event.h"
#include "model/job.h"
#include "model/notification.h"
#include "protocol/codec/schema/field.h"

namespace berth::schema {

void fields(Is<Place> auto& m, auto f) {
    f(field<1>(m.line), field<2>(m.column), field<3>(m.length));
}
void fields(Is<Error> auto& m, auto f) {
    f(field<1>(m.code), field<2>(m.message), field<3>(m.fix), field<4>(m.subject),
      field<5>(m.value), field<6>(m.file), field<7>(m.place), field<8>(m.source),
      field<9>(m.cause));
}
void fields(Is<Finding> auto& m, auto f) {
    f(field<1>(m.rule), field<2>(m.severity), field<3>(m.line), field<4>(m.message),
      field<5>(m.fix), field<6>(m.cause), field<7>(m.subject));
}
void fields(Is<IndexRange> auto& m, auto f) {
    f(field<1>(m.first), field<2>(m.last), field<3>(m.step));
}
void fields(Is<IndexSet> auto& m, auto f) { f(field<1>(m.ranges)); }
void fields(Is<JobRef> auto& m, auto f) { f(field<1>(m.id), field<2>(m.tasks)); }
void fields(Is<Expression<std::string>> auto& m, auto f) {
    f(field<1>(m.junction), field<2>(m.leaf), field<3>(m.operands));
}
void fields(Is<Dependency> auto& m, auto f) {
    f(field<1>(m.junction), field<2>(m.leaf), field<3>(m.operands));
}
void fields(Is<GpuKind> auto& m, auto f) { f(field<1>(m.model), field<2>(m.least_memory)); }
void fields(Is<GpuShare> auto& m, auto f) {
    f(field<1>(m.memory), field<2>(m.thousandths), field<3>(m.is_limit));
}
void fields(Is<NamedResource> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.amount), field<3>(m.scope), field<4>(m.bare_unit));
}
void fields(Is<PhrasedShare> auto& m, auto f) {
    f(field<1>(m.unit), field<2>(m.amount), field<3>(m.model));
}
void fields(Is<Chunk> auto& m, auto f) {
    f(field<1>(m.count), field<2>(m.cpus), field<3>(m.tasks), field<4>(m.gpus), field<5>(m.memory),
      field<6>(m.gpu_kind), field<7>(m.host), field<8>(m.counts), field<70>(m.named));
}
void fields(Is<Phrasing> auto& m, auto f) {
    f(field<1>(m.tasks), field<2>(m.tasks_per_host), field<3>(m.cpus_per_task),
      field<4>(m.cpus_per_gpu), field<5>(m.gpus), field<6>(m.gpus_per_host),
      field<7>(m.gpus_per_task), field<8>(m.threads), field<70>(m.share), field<71>(m.slice));
}
void fields(Is<Resources> auto& m, auto f) {
    f(field<1>(m.chunks), field<2>(m.spread), field<3>(m.most_hosts), field<4>(m.exclusive),
      field<5>(m.gpus_per_host), field<6>(m.memory_per_host), field<7>(m.memory_per_cpu),
      field<8>(m.memory_per_gpu), field<9>(m.all_memory), field<10>(m.features),
      field<11>(m.features_are_hints), field<12>(m.candidate_hosts), field<13>(m.excluded_hosts),
      field<14>(m.phrasing), field<15>(m.cpus_are_named), field<16>(m.gpu_share),
      field<17>(m.counts_per_host), field<18>(m.licenses), field<70>(m.named));
}
void fields(Is<Condition> auto& m, auto f) {
    f(field<1>(m.milestone), field<2>(m.job), field<3>(m.name), field<4>(m.at_least),
      field<5>(m.least_code), field<6>(m.most_code), field<7>(m.at_most), field<8>(m.pairwise),
      field<9>(m.delay), field<60>(m.needs_a_run));
}
void fields(Is<Program> auto& m, auto f) {
    f(field<1>(m.command), field<2>(m.interpreter), field<3>(m.arguments), field<4>(m.folder),
      field<5>(m.make_folder), field<6>(m.login), field<12>(m.outranks_login), field<7>(m.shell),
      field<8>(m.umask), field<9>(m.open_files), field<10>(m.stack_bytes), field<11>(m.container),
      field<60>(m.group), field<61>(m.script_start), field<40>(m.container_file));
}
void fields(Is<Streams> auto& m, auto f) {
    f(field<1>(m.input), field<2>(m.output), field<3>(m.error), field<4>(m.joined),
      field<5>(m.joined_into_error), field<6>(m.append_output), field<7>(m.append_error),
      field<10>(m.truncates_every_run), field<8>(m.kept_by_berth), field<9>(m.report),
      field<60>(m.output_stays_in_folder), field<61>(m.error_stays_in_folder),
      field<62>(m.removes_output), field<63>(m.removes_error), field<11>(m.has_slurm_codes));
}
void fields(Is<ProcessLimits> auto& m, auto f) {
    f(field<1>(m.cpu_seconds), field<2>(m.address_space_bytes), field<3>(m.data_bytes),
      field<4>(m.stack_bytes), field<5>(m.file_bytes), field<6>(m.core_bytes),
      field<7>(m.niceness));
}
void fields(Is<Limits> auto& m, auto f) {
    f(field<1>(m.each_process), field<2>(m.cpu_time), field<3>(m.virtual_memory),
      field<4>(m.processes), field<5>(m.threads));
}
void fields(Is<FileTransfer> auto& m, auto f) {
    f(field<1>(m.direction), field<2>(m.job_path), field<3>(m.storage_host),
      field<4>(m.storage_path));
}
void fields(Is<Staging> auto& m, auto f) {
    f(field<1>(m.transfers), field<2>(m.removes_copies), field<3>(m.uses_sandbox),
      field<4>(m.output_folder), field<5>(m.pre_command), field<6>(m.post_command));
}
void fields(Is<Warning> auto& m, auto f) {
    f(field<1>(m.signal), field<2>(m.before_limit), field<3>(m.target));
}
void fields(Is<Stopping> auto& m, auto f) {
    f(field<1>(m.on_cancel), field<2>(m.on_time_limit), field<3>(m.grace), field<4>(m.warning));
}
void fields(Is<FinishBy> auto& m, auto f) { f(field<1>(m.at), field<2>(m.least_time)); }
void fields(Is<Session> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.words), field<3>(m.terminal), field<4>(m.display));
}
void fields(Is<MailSettings> auto& m, auto f) {
    f(field<1>(m.addresses), field<2>(m.on_begin), field<3>(m.on_end), field<4>(m.on_failure),
      field<5>(m.on_requeue), field<6>(m.each_task));
}
void fields(Is<Repeats> auto& m, auto f) {
    f(field<1>(m.retries), field<2>(m.retry_codes), field<3>(m.continuations),
      field<4>(m.is_service));
}
void fields(Is<ServiceCheck> auto& m, auto f) {
    f(field<1>(m.command), field<2>(m.interval), field<3>(m.start));
}
void fields(Is<Snapshot> auto& m, auto f) {
    f(field<1>(m.store), field<2>(m.project), field<3>(m.commit), field<4>(m.differs_from_commit),
      field<5>(m.files), field<6>(m.bytes));
}
void fields(Is<JobSpec> auto& m, auto f) {
    f(field<1>(m.dialect), field<2>(m.name), field<3>(m.queue), field<4>(m.account),
      field<5>(m.comment), field<6>(m.resources), field<7>(m.time_limit), field<8>(m.array),
      field<9>(m.array_limit), field<10>(m.dependency), field<11>(m.not_before),
      field<32>(m.deadline), field<12>(m.hold), field<13>(m.program), field<14>(m.streams),
      field<15>(m.stopping), field<16>(m.submit_host), field<17>(m.submit_folder),
      field<33>(m.submit_line), field<18>(m.requeue), field<19>(m.session), field<20>(m.mail),
      field<21>(m.cancel_if_hopeless), field<22>(m.precedes), field<23>(m.purpose),
      field<24>(m.silenced), field<25>(m.defaulted), field<26>(m.submit_platform), field<27>(m.qos),
      field<28>(m.reservation), field<29>(m.nice), field<30>(m.any_architecture),
      field<31>(m.guest_in), field<60>(m.limits), field<61>(m.staging), field<62>(m.requeue_codes),
      field<63>(m.labels), field<34>(m.if_hung), field<45>(m.notifies), field<35>(m.repeats),
      field<36>(m.health_check), field<37>(m.snapshot));
}
void fields(Is<NotifyTarget> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.address), field<3>(m.is_default));
}
void fields(Is<Payload> auto& m, auto f) {
    f(field<1>(m.script), field<2>(m.environment), field<45>(m.notify));
}
void fields(Is<User> auto& m, auto f) { f(field<1>(m.uid), field<2>(m.gid), field<3>(m.name)); }
void fields(Is<Submission> auto& m, auto f) {
    f(field<1>(m.id), field<2>(m.owner), field<3>(m.submitted), field<4>(m.spec),
      field<5>(m.findings), field<6>(m.requeued_after), field<7>(m.groups), field<8>(m.awaited),
      field<9>(m.alternatives), field<10>(m.eligible), field<11>(m.asked),
      field<12>(m.lacks_payload), field<13>(m.succeeded_tasks));
}
void fields(Is<ExitStatus> auto& m, auto f) { f(field<1>(m.code), field<2>(m.signal)); }
void fields(Is<Outcome> auto& m, auto f) {
    f(field<1>(m.cause), field<2>(m.status), field<3>(m.detail), field<4>(m.at),
      field<5>(m.cpu_time), field<6>(m.peak_memory), field<7>(m.gpus), field<8>(m.held_for),
      field<60>(m.reason), field<9>(m.was_warned), field<10>(m.is_undisturbed));
}
void fields(Is<StepOutcome> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.status), field<3>(m.at), field<4>(m.cpu_time),
      field<5>(m.largest_peak_kib), field<6>(m.sum_of_peaks_kib));
}
void fields(Is<StepRecord> auto& m, auto f) {
    f(field<1>(m.number), field<2>(m.name), field<3>(m.submit_line), field<4>(m.nodes),
      field<5>(m.node_count), field<6>(m.tasks), field<7>(m.cpus), field<8>(m.gpus),
      field<9>(m.memory), field<10>(m.started), field<11>(m.outcome), field<12>(m.revision));
}
void fields(Is<StepSummary> auto& m, auto f) { f(field<1>(m.has_steps), field<2>(m.worst)); }
void fields(Is<Run> auto& m, auto f) {
    f(field<1>(m.started), field<2>(m.allocation), field<3>(m.outcome), field<4>(m.state),
      field<5>(m.was_preempted), field<6>(m.number), field<7>(m.steps), field<8>(m.logs));
}
void fields(Is<Event> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.serial), field<3>(m.at), field<4>(m.job), field<5>(m.owner),
      field<6>(m.owner_uid), field<7>(m.nodes), field<8>(m.gpu), field<9>(m.by), field<10>(m.text),
      field<11>(m.private_text));
}
void fields(Is<LogFile> auto& m, auto f) { f(field<1>(m.path), field<2>(m.offset)); }
void fields(Is<Logs> auto& m, auto f) { f(field<1>(m.output), field<2>(m.error)); }
void fields(Is<Part> auto& m, auto f) {
    f(field<1>(m.stage), field<2>(m.spool), field<3>(m.lease), field<4>(m.cpu_time),
      field<5>(m.peak_memory), field<6>(m.memory), field<7>(m.activity), field<8>(m.heard));
}
void fields(Is<Usage> auto& m, auto f) {
    f(field<1>(m.cpu_time), field<2>(m.memory), field<3>(m.peak_memory), field<4>(m.last_input),
      field<5>(m.output_position));
}

// The attempt's fields are numbered among the job's own.
void fields(Is<Job> auto& m, auto f) {
    f(field<1>(m.id), field<2>(m.submission), field<3>(m.tasks), field<4>(m.state),
      field<5>(m.held), field<6>(m.attempt.number), field<7>(m.attempt.allocation),
      field<8>(m.attempt.parts), field<9>(m.attempt.started), field<10>(m.attempt.logs),
      field<60>(m.attempt.script_pid), field<12>(m.attempt.ending), field<21>(m.attempt.is_guest),
      field<19>(m.attempt.own_submission), field<16>(m.attempt.suspension),
      field<22>(m.attempt.notice), field<17>(m.attempt.adjusted), field<23>(m.attempt.give_way_at),
      field<24>(m.attempt.why_ended), field<26>(m.attempt.idleness),
      field<27>(m.attempt.worst_idleness), field<28>(m.attempt.idle_deadline),
      field<53>(m.attempt.steps), field<55>(m.attempt.hung_since), field<56>(m.attempt.gpu_fault),
      field<11>(m.outcome), field<13>(m.restarts), field<40>(m.restarts_before_running),
      field<25>(m.preemptions), field<20>(m.first_started), field<14>(m.broken_nodes),
      field<15>(m.operator_hold), field<18>(m.cancelled_by), field<61>(m.is_cancelled_as_success),
      field<62>(m.automatic_requeues), field<29>(m.is_idle_exempt),
      field<35>(m.is_held_for_account), field<50>(m.declined_by), field<51>(m.lack),
      field<52>(m.earlier_runs), field<54>(m.own_request), field<57>(m.hang_restarts),
      field<58>(m.goes_first), field<63>(m.retries), field<64>(m.continuations),
      field<65>(m.short_runs), field<66>(m.pause_until), field<67>(m.earlier_logs),
      field<68>(m.is_restored));
}
void fields(Is<Forecast> auto& m, auto f) { f(field<1>(m.start), field<2>(m.nodes)); }
void fields(Is<JobView> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.submission), field<3>(m.wait), field<4>(m.restricted),
      field<5>(m.verdicts), field<6>(m.forecast), field<12>(m.likely_start), field<7>(m.priority),
      field<8>(m.place), field<9>(m.queue_length), field<10>(m.reasons), field<11>(m.steps),
      field<70>(m.lacks_licenses));
}
void fields(Is<Alternative> auto& m, auto f) {
    f(field<1>(m.queue), field<2>(m.account), field<3>(m.qos), field<4>(m.resources),
      field<5>(m.time_limit));
}
void fields(Is<Asked> auto& m, auto f) {
    f(field<1>(m.queue), field<2>(m.account), field<3>(m.qos), field<4>(m.resources),
      field<5>(m.time_limit));
}
void fields(Is<GpuUse> auto& m, auto f) {
    f(field<1>(m.samples), field<2>(m.busy), field<3>(m.peak_memory), field<4>(m.is_idle),
      field<5>(m.idle_samples), field<6>(m.latest));
}
void fields(Is<Activity> auto& m, auto f) {
    f(field<1>(m.gpus), field<2>(m.cpus_are_idle), field<3>(m.terminal_is_quiet),
      field<4>(m.progress), field<5>(m.evidence));
}
void fields(Is<Notice> auto& m, auto f) {
    f(field<1>(m.serial), field<2>(m.text), field<3>(m.signal), field<4>(m.target));
}
void fields(Is<Priority> auto& m, auto f) {
    f(field<1>(m.fair_share), field<2>(m.age), field<3>(m.size), field<4>(m.qos), field<5>(m.nice));
}
void fields(Is<Reason> auto& m, auto f) { f(field<1>(m.cause), field<2>(m.text)); }
void fields(Is<GpuSample> auto& m, auto f) { f(field<1>(m.busy), field<2>(m.memory)); }
void fields(Is<Moment> auto& m, auto f) {
    f(field<1>(m.at), field<2>(m.cpu_time), field<3>(m.memory), field<4>(m.gpus));
}
void fields(Is<History> auto& m, auto f) {
    f(field<1>(m.step), field<2>(m.moments), field<3>(m.peaks));
}
void fields(Is<ArrayResult> auto& m, auto f) { f(field<1>(m.total), field<2>(m.succeeded)); }
void fields(Is<Notification> auto& m, auto f) {
    f(field<1>(m.occasion), field<2>(m.target), field<3>(m.cluster), field<4>(m.view),
      field<5>(m.at), field<6>(m.array), field<7>(m.idle_finding), field<8>(m.longest_time),
      field<9>(m.failures));
}
void fields(Is<Delivery> auto& m, auto f) { f(field<1>(m.notification), field<2>(m.program)); }

}  // namespace berth::schema
