// The fields of every message and stored record. A field's number is its position, from 1, so
// add fields only at the end, and never move or remove one. A missing field takes the member's
// default. Leaving a member out of its list here does not compile.
#pragma once

#include <concepts>
#include <type_traits>

#include "protocol/messages/mpi.h"
#include "protocol/messages/orders.h"
#include "protocol/messages/requests.h"

namespace berth::schema {

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

// clang-format off
void fields(Is<Place> auto& m, auto f) { f(m.line, m.column, m.length); }
void fields(Is<Error> auto& m, auto f) { f(m.code, m.message, m.fix, m.subject, m.value, m.file, m.place, m.source, m.cause); }
void fields(Is<Finding> auto& m, auto f) { f(m.rule, m.severity, m.line, m.message, m.fix, m.cause); }
void fields(Is<Address> auto& m, auto f) { f(m.host, m.port); }
void fields(Is<Network> auto& m, auto f) { f(m.bytes, m.prefix); }
void fields(Is<IndexRange> auto& m, auto f) { f(m.first, m.last, m.step); }
void fields(Is<IndexSet> auto& m, auto f) { f(m.ranges); }
void fields(Is<JobRef> auto& m, auto f) { f(m.id, m.tasks); }
void fields(Is<Expression<std::string>> auto& m, auto f) { f(m.junction, m.leaf, m.operands); }
void fields(Is<Dependency> auto& m, auto f) { f(m.junction, m.leaf, m.operands); }

// The request.
void fields(Is<GpuKind> auto& m, auto f) { f(m.model, m.least_memory); }
void fields(Is<Chunk> auto& m, auto f) { f(m.count, m.cpus, m.tasks, m.gpus, m.memory, m.gpu_kind, m.host); }
void fields(Is<Phrasing> auto& m, auto f) {
    f(m.tasks, m.tasks_per_host, m.cpus_per_task, m.cpus_per_gpu, m.gpus, m.gpus_per_host,
      m.gpus_per_task, m.threads);
}
void fields(Is<Resources> auto& m, auto f) {
    f(m.chunks, m.spread, m.most_hosts, m.exclusive, m.gpus_per_host, m.memory_per_host,
      m.memory_per_cpu, m.memory_per_gpu, m.all_memory, m.features, m.features_are_hints,
      m.candidate_hosts, m.excluded_hosts, m.phrasing, m.cpus_are_named);
}
void fields(Is<Condition> auto& m, auto f) {
    f(m.milestone, m.job, m.name, m.at_least, m.least_code, m.most_code, m.at_most, m.pairwise,
      m.delay);
}
void fields(Is<Program> auto& m, auto f) {
    f(m.command, m.interpreter, m.arguments, m.folder, m.make_folder, m.login, m.shell,
      m.umask, m.open_files, m.stack_bytes, m.container);
}
void fields(Is<Streams> auto& m, auto f) {
    f(m.input, m.output, m.error, m.joined, m.joined_into_error, m.append_output, m.append_error,
      m.kept_by_berth, m.report);
}
void fields(Is<Warning> auto& m, auto f) { f(m.signal, m.before_limit, m.target); }
void fields(Is<Stopping> auto& m, auto f) { f(m.on_cancel, m.on_time_limit, m.grace, m.warning); }
void fields(Is<Session> auto& m, auto f) { f(m.kind, m.words, m.terminal, m.display); }
void fields(Is<MailSettings> auto& m, auto f) { f(m.addresses, m.on_begin, m.on_end, m.on_failure, m.on_requeue, m.each_task); }
void fields(Is<JobSpec> auto& m, auto f) {
    f(m.dialect, m.name, m.queue, m.account, m.comment, m.resources, m.time_limit, m.array,
      m.array_limit, m.dependency, m.not_before, m.hold, m.program, m.streams, m.stopping,
      m.submit_host, m.submit_folder, m.requeue, m.session, m.mail, m.cancel_if_hopeless,
      m.precedes, m.purpose, m.silenced, m.defaulted, m.submit_platform, m.qos, m.reservation, m.nice, m.any_architecture, m.guest_in);
}
void fields(Is<Payload> auto& m, auto f) { f(m.script, m.environment); }

// Nodes and jobs.
void fields(Is<Gpu> auto& m, auto f) {
    f(m.uuid, m.model, m.memory, m.index, m.cuda_name, m.occupied, m.fault, m.device,
      m.near_threads, m.links, m.capability);
}
void fields(Is<Cpu> auto& m, auto f) { f(m.threads, m.fenced); }
void fields(Is<Confinement> auto& m, auto f) { f(m.cores, m.memory, m.devices, m.gap); }
void fields(Is<Hardware> auto& m, auto f) {
    f(m.cpus, m.memory, m.architecture, m.gpus, m.gpu_problem, m.problem, m.layout, m.confinement, m.os, m.glibc, m.cpu_level);
}
void fields(Is<Node> auto& m, auto f) { f(m.name, m.hardware, m.features, m.online, m.role, m.key, m.drained, m.has_strays, m.address, m.software); }
void fields(Is<NodeAllocation> auto& m, auto f) { f(m.node, m.cpus, m.tasks, m.memory, m.gpus, m.threads, m.shares_gpus); }
void fields(Is<User> auto& m, auto f) { f(m.uid, m.gid, m.name); }
void fields(Is<Submission> auto& m, auto f) { f(m.id, m.owner, m.submitted, m.spec, m.findings, m.requeued_after, m.groups, m.awaited, m.alternatives, m.eligible); }
void fields(Is<ExitStatus> auto& m, auto f) { f(m.code, m.signal); }
void fields(Is<Outcome> auto& m, auto f) { f(m.cause, m.status, m.detail, m.at, m.cpu_time, m.peak_memory, m.gpus); }
void fields(Is<LogFile> auto& m, auto f) { f(m.path, m.offset); }
void fields(Is<Logs> auto& m, auto f) { f(m.output, m.error); }
void fields(Is<Part> auto& m, auto f) { f(m.stage, m.spool, m.lease, m.cpu_time, m.peak_memory, m.memory, m.activity, m.heard); }
void fields(Is<Usage> auto& m, auto f) { f(m.cpu_time, m.memory, m.peak_memory, m.last_input); }
void fields(Is<Job> auto& m, auto f) {
    f(m.id, m.submission, m.tasks, m.state, m.held, m.attempt, m.allocation, m.parts, m.started,
      m.logs, m.outcome, m.ending, m.restarts, m.broken_nodes, m.operator_hold, m.suspension,
      m.adjusted, m.cancelled_by, m.own_submission, m.first_started, m.is_guest, m.notice, m.give_way_at,
      m.why_ended, m.preemptions, m.idleness, m.worst_idleness, m.idle_deadline, m.is_idle_exempt);
}
void fields(Is<Forecast> auto& m, auto f) { f(m.start, m.nodes); }
void fields(Is<JobView> auto& m, auto f) { f(m.job, m.submission, m.wait, m.restricted, m.verdicts, m.forecast, m.priority, m.place, m.queue_length, m.reasons); }

// Between commands and the controller.
void fields(Is<JobFilter> auto& m, auto f) {
    f(m.jobs, m.users, m.names, m.queues, m.accounts, m.states, m.finished_since, m.whole_arrays,
      m.forecast, m.name_prefixes, m.reasons, m.brief);
}
void fields(Is<SubmitRequest> auto& m, auto f) { f(m.key, m.spec, m.payload, m.findings, m.trial); }
void fields(Is<ListRequest> auto& m, auto f) { f(m.filter); }
void fields(Is<ActRequest> auto& m, auto f) { f(m.verb, m.filter, m.signal, m.target, m.repeated, m.everyones, m.started_too); }
void fields(Is<JobChange> auto& m, auto f) {
    f(m.name, m.comment, m.time_limit, m.requeue, m.mail, m.array_limit, m.queue, m.account,
      m.resources, m.dependency, m.not_before, m.streams, m.qos, m.nice, m.guest_in);
}
void fields(Is<ChangeRequest> auto& m, auto f) { f(m.job, m.change); }
void fields(Is<WatchRequest> auto& m, auto f) { f(m.job, m.is_session_client); }
void fields(Is<TicketRequest> auto& m, auto f) { f(m.job); }
void fields(Is<DescribeRequest> auto& m, auto f) { f(m.with_load); }
void fields(Is<AdminRequest> auto& m, auto f) { f(m.operation, m.nodes, m.text, m.file, m.lifetime, m.reservation); }
void fields(Is<Done> auto& m, auto f) { f(m.text, m.findings); }
void fields(Is<Receipt> auto& m, auto f) { f(m.id, m.queue, m.cluster, m.findings, m.forecast); }
void fields(Is<BriefJob> auto& m, auto f) { f(m.id, m.owner, m.name, m.queue, m.nodes, m.time_limit, m.wait); }
void fields(Is<JobPage> auto& m, auto f) { f(m.jobs, m.more, m.cluster, m.briefs); }
void fields(Is<ActResult> auto& m, auto f) { f(m.job, m.error); }
void fields(Is<ActReply> auto& m, auto f) { f(m.results, m.cluster); }
void fields(Is<GpuHolder> auto& m, auto f) { f(m.uuid, m.job, m.user, m.sample, m.is_idle); }
void fields(Is<NodeView> auto& m, auto f) { f(m.node, m.queues, m.used_cpus, m.used_memory, m.holders, m.fenced_cpus); }
void fields(Is<LsfHabits> auto& m, auto f) { f(m.memory_per_slot, m.unit); }
void fields(Is<Queue> auto& m, auto f) {
    f(m.name, m.nodes, m.has_every_node, m.default_memory_per_cpu, m.default_time, m.max_time,
      m.allow, m.shares_gpus, m.default_cpus, m.default_account, m.summary, m.qos, m.guest_time, m.guests);
}
void fields(Is<Account> auto& m, auto f) { f(m.name, m.allow, m.parent, m.shares, m.budget, m.period); }
void fields(Is<ClusterView> auto& m, auto f) {
    f(m.name, m.nodes, m.lsf, m.clock, m.queues, m.default_queue, m.accounts, m.kill_grace, m.host, m.qos,
      m.reservations, m.scheduling, m.loads);
}

// The site.
void fields(Is<Platform> auto& m, auto f) { f(m.architecture, m.os, m.glibc, m.cpu_level); }
void fields(Is<Software> auto& m, auto f) { f(m.modules, m.path, m.least_modules, m.load_first); }
void fields(Is<Area> auto& m, auto f) { f(m.name, m.path, m.quota, m.size, m.backed_up, m.is_small, m.link, m.summary); }
void fields(Is<Collection> auto& m, auto f) { f(m.kind, m.path, m.summary); }
void fields(Is<SiteEnvironment> auto& m, auto f) { f(m.areas, m.defaults, m.module_init, m.container_command); }
void fields(Is<Test> auto& m, auto f) { f(m.fact, m.sign, m.number, m.text); }
void fields(Is<Expression<Test>> auto& m, auto f) { f(m.junction, m.leaf, m.operands); }
void fields(Is<BuildDefaults> auto& m, auto f) { f(m.queue, m.time, m.cpus, m.gpus); }
void fields(Is<Guide> auto& m, auto f) { f(m.summary, m.notes, m.ask, m.dialect); }
void fields(Is<Target::Gpus> auto& m, auto f) { f(m.model, m.count, m.memory, m.capability); }
void fields(Is<Target> auto& m, auto f) { f(m.nodes, m.platform, m.software, m.gpu, m.hides_other_gpus); }
void fields(Is<Preview> auto& m, auto f) { f(m.spec, m.targets, m.site_environment, m.architectures); }
void fields(Is<SiteView> auto& m, auto f) { f(m.site, m.nodes, m.is_elsewhere, m.route); }
void fields(Is<Route> auto& m, auto f) { f(m.name, m.ssh, m.ssh_options, m.folder, m.site_text); }
void fields(Is<Engine> auto& m, auto f) { f(m.kind, m.timeout, m.knows_nodes, m.knows_queues); }
void fields(Is<PreviewRequest> auto& m, auto f) { f(m.spec); }
void fields(Is<SiteRequest> auto& /*m*/, auto f) { f(); }
void fields(Is<Rule> auto& m, auto f) {
    f(m.name, m.queues, m.accounts, m.users, m.except, m.when, m.limits, m.most_running_jobs,
      m.most_running_gpus, m.per, m.action, m.reason, m.fix, m.ask);
}
void fields(Is<Site> auto& m, auto f) {
    f(m.name, m.nodes, m.queues, m.default_queue, m.accounts, m.accept_unknown_names, m.kill_grace,
      m.requeue, m.lsf, m.rules, m.commands, m.sendmail, m.mail_domain, m.operators, m.operator_hosts,
      m.networks, m.certificate_lifetime, m.policy, m.site_environment, m.collections, m.build, m.guide, m.scheduling,
      m.qos, m.billing, m.idle, m.engine, m.history);
}

// Sharing.
void fields(Is<Scheduling> auto& m, auto f) { f(m.by_priority, m.backfill, m.fair_share, m.age, m.size, m.half_life, m.overdue, m.preempt_signal, m.preempt_grace); }
void fields(Is<Qos> auto& m, auto f) { f(m.name, m.priority, m.preempts, m.allow, m.cost); }
void fields(Is<Billing> auto& m, auto f) { f(m.cpu, m.gigabyte, m.gpu, m.models); }
void fields(Is<IdleTest> auto& m, auto f) { f(m.warm_up, m.window, m.gpu_below, m.cpu_below); }
void fields(Is<IdleRule> auto& m, auto f) { f(m.action, m.notice, m.only_if_wanted, m.except, m.except_queues, m.except_accounts); }
void fields(Is<NodeReservation> auto& m, auto f) { f(m.name, m.nodes, m.from, m.until, m.users, m.accounts, m.reason); }
void fields(Is<FirmBooking> auto& m, auto f) { f(m.job, m.option); }
void fields(Is<Commitments> auto& m, auto f) { f(m.reservations, m.firm_bookings); }
void fields(Is<Alternative> auto& m, auto f) { f(m.queue, m.account, m.qos, m.resources, m.time_limit); }
void fields(Is<GpuUse> auto& m, auto f) { f(m.samples, m.busy, m.peak_memory, m.is_idle, m.idle_samples, m.latest); }
void fields(Is<Activity> auto& m, auto f) { f(m.gpus, m.cpus_are_idle, m.terminal_is_quiet); }
void fields(Is<Notice> auto& m, auto f) { f(m.serial, m.text, m.signal, m.target); }
void fields(Is<Priority> auto& m, auto f) { f(m.fair_share, m.age, m.size, m.qos, m.nice); }
void fields(Is<Reason> auto& m, auto f) { f(m.cause, m.text); }
void fields(Is<Shortage> auto& m, auto f) { f(m.resource, m.nodes, m.needed, m.free, m.on_each); }
void fields(Is<Holder> auto& m, auto f) { f(m.job, m.user, m.nodes, m.gpus, m.cpus, m.memory, m.until); }
void fields(Is<Remedy> auto& m, auto f) { f(m.kind, m.text, m.command, m.queue); }
void fields(Is<Explanation> auto& m, auto f) { f(m.view, m.shortages, m.holders, m.more_holders, m.remedies); }
void fields(Is<ExplainRequest> auto& m, auto f) { f(m.job); }
void fields(Is<Charge> auto& m, auto f) { f(m.day, m.user, m.account, m.queue, m.model, m.jobs, m.cpu_hours, m.gpu_hours, m.gigabyte_hours, m.billed, m.idle_gpu_hours); }
void fields(Is<ShareLine> auto& m, auto f) { f(m.account, m.user, m.depth, m.shares, m.share, m.usage, m.used_share, m.factor); }
void fields(Is<Budget> auto& m, auto f) { f(m.account, m.amount, m.spent, m.committed, m.renews); }
void fields(Is<UsageReport> auto& m, auto f) { f(m.charges, m.shares, m.budgets); }
void fields(Is<PolicyResult> auto& m, auto f) { f(m.policy, m.jobs, m.refused, m.preemptions, m.mean_bounded_slowdown, m.mean_wait, m.median_wait, m.wait_of_95_percent, m.longest_wait, m.utilisation, m.fairness, m.first_refusal); }
void fields(Is<ReplayReport> auto& m, auto f) { f(m.machine, m.notes, m.results); }
void fields(Is<UsageRequest> auto& m, auto f) { f(m.since, m.until, m.by_day); }

// For the live views.
void fields(Is<GpuSample> auto& m, auto f) { f(m.busy, m.memory); }
void fields(Is<Moment> auto& m, auto f) { f(m.at, m.cpu_time, m.memory, m.gpus); }
void fields(Is<History> auto& m, auto f) { f(m.step, m.moments); }
void fields(Is<HistoryRequest> auto& m, auto f) { f(m.job); }
void fields(Is<QueueLoad> auto& m, auto f) { f(m.name, m.pending, m.running, m.pending_gpus, m.longest_wait); }
void fields(Is<LogRequest> auto& m, auto f) { f(m.job, m.error, m.offset); }
void fields(Is<CheckRequest> auto& m, auto f) { f(m.script, m.folder); }
void fields(Is<UserHelperTask> auto& m, auto f) { f(m.user, m.log, m.offset, m.check); }
void fields(Is<LogPiece> auto& m, auto f) { f(m.offset, m.bytes, m.size); }
void fields(Is<Token> auto& m, auto f) { f(m.id, m.digest, m.owner, m.host, m.label, m.issued, m.expires); }
void fields(Is<TokenRequest> auto& m, auto f) { f(m.action, m.id, m.label, m.lifetime); }
void fields(Is<TokenReply> auto& m, auto f) { f(m.user, m.is_operator, m.secret, m.tokens); }
void fields(Is<Delegated> auto& m, auto f) { f(m.token, m.request); }

// Between the controller, agents and supervisors.
void fields(Is<AttemptId> auto& m, auto f) { f(m.job, m.number); }
void fields(Is<DeclaredGpus> auto& m, auto f) { f(m.model, m.count, m.memory, m.capability); }
void fields(Is<DeclaredNode> auto& m, auto f) { f(m.name, m.cpus, m.memory, m.gpus, m.features, m.role, m.platform, m.software, m.summary); }
void fields(Is<Hooks> auto& m, auto f) { f(m.prolog, m.epilog, m.health_check, m.timeout, m.health_interval); }
void fields(Is<NodeRules> auto& m, auto f) {
    f(m.cpu_is_core, m.emulate, m.confine, m.networked, m.tmp_folder, m.hooks, m.contact_timeout,
      m.lease, m.detach_grace, m.idle);
}
void fields(Is<SiteCommand> auto& m, auto f) { f(m.name, m.line, m.summary); }
void fields(Is<Launch> auto& m, auto f) {
    f(m.view, m.payload, m.cluster, m.part, m.rules, m.confinement, m.last_contact, m.addresses,
      m.secret, m.site_environment, m.target, m.account_members);
}
void fields(Is<Heartbeat> auto& m, auto f) { f(m.sent); }
void fields(Is<Configure> auto& m, auto f) { f(m.declared, m.rules, m.commands, m.networks, m.listen, m.lsf); }
void fields(Is<Credentials> auto& m, auto f) { f(m.certificate); }
void fields(Is<ConnectAgent> auto& m, auto f) { f(m.node, m.sent); }
void fields(Is<ConnectUser> auto& m, auto f) { f(m.user); }
void fields(Is<JoinRequest> auto& m, auto f) { f(m.secret, m.node, m.public_key); }
void fields(Is<Traces> auto& m, auto f) { f(m.owner, m.tmp_folder, m.cgroups); }
void fields(Is<Stop> auto& m, auto f) { f(m.attempt, m.requeued); }
void fields(Is<Adjust> auto& m, auto f) { f(m.attempt, m.time_limit, m.suspended, m.notice); }
void fields(Is<Signal> auto& m, auto f) { f(m.attempt, m.number, m.target); }
void fields(Is<Forget> auto& m, auto f) { f(m.attempt); }
void fields(Is<Report> auto& m, auto f) { f(m.attempt, m.logs, m.outcome, m.ready, m.node_fault, m.traces, m.stuck, m.sent, m.usage, m.gpus, m.activity); }
void fields(Is<Hello> auto& m, auto f) { f(m.node, m.spool, m.hardware, m.attempts, m.address); }

// Steps.
void fields(Is<StepNeeds> auto& m, auto f) {
    f(m.name, m.tasks, m.tasks_per_node, m.nodes, m.hosts, m.excluded_hosts, m.distribution,
      m.cpus_per_task, m.whole_nodes, m.overcommit, m.gpus, m.gpus_per_node, m.gpus_per_task,
      m.all_gpus, m.memory_per_node, m.memory_per_cpu, m.overlap, m.parent);
}
void fields(Is<StepShare> auto& m, auto f) { f(m.part, m.ranks, m.cpus, m.gpus, m.memory); }
void fields(Is<Grant> auto& m, auto f) { f(m.step, m.nodes, m.repeated); }
void fields(Is<Task> auto& m, auto f) {
    f(m.rank, m.variables, m.all_gpus, m.gpus, m.takes_input, m.input, m.output, m.error);
}
void fields(Is<WindowSize> auto& m, auto f) { f(m.rows, m.columns); }
void fields(Is<TerminalSettings> auto& m, auto f) { f(m.size, m.modes); }
void fields(Is<MpiNode> auto& m, auto f) { f(m.name, m.ranks); }
void fields(Is<MpiLayout> auto& m, auto f) { f(m.name, m.nodes, m.node); }
void fields(Is<NodeWork> auto& m, auto f) {
    f(m.part, m.program, m.environment, m.tasks, m.cpus, m.append, m.label_width, m.whole_lines,
      m.remote_shell, m.pid_variable, m.cannot_run, m.mpi);
}
void fields(Is<MpiVariables> auto& m, auto f) { f(m.of_tasks); }
void fields(Is<MpiExchange> auto& m, auto f) { f(m.kind, m.subject, m.rank, m.status, m.data, m.number); }

// Through a job's door.
void fields(Is<Ticket> auto& m, auto f) { f(m.view, m.cluster, m.addresses, m.secret); }
void fields(Is<steps::Inquiry> auto& m, auto f) { f(m.holder, m.again); }
void fields(Is<steps::StepRequest> auto& m, auto f) { f(m.needs, m.of_session); }
void fields(Is<steps::Release> auto& m, auto f) { f(m.status); }
void fields(Is<steps::StepSignal> auto& m, auto f) { f(m.step, m.number); }
void fields(Is<steps::Start> auto& m, auto f) { f(m.step, m.client, m.again, m.work, m.terminal, m.display, m.joined, m.window); }
void fields(Is<steps::PortCall> auto& m, auto f) { f(m.port); }
void fields(Is<steps::DisplayCall> auto& m, auto f) { f(m.step, m.number, m.greeting); }
void fields(Is<steps::Data> auto& m, auto f) { f(m.stream, m.offset, m.bytes); }
void fields(Is<steps::Taken> auto& m, auto f) { f(m.stream, m.offset, m.refused); }
void fields(Is<steps::TaskSignal> auto& m, auto f) { f(m.number); }
void fields(Is<steps::MpiNote> auto& m, auto f) { f(m.from, m.to, m.bytes); }
void fields(Is<steps::JobFacts> auto& m, auto f) { f(m.ticket, m.variables, m.environment, m.detach_grace); }
void fields(Is<steps::JobEnding> auto& m, auto f) { f(m.cause, m.signal); }
void fields(Is<steps::LimitWarning> auto& m, auto f) { f(m.signal); }
void fields(Is<steps::Displaced> auto& /*m*/, auto f) { f(); }
void fields(Is<steps::Blocked> auto& m, auto f) { f(m.reason); }
void fields(Is<steps::Connected> auto& m, auto f) { f(m.again, m.input_bytes); }
void fields(Is<steps::TaskEnded> auto& m, auto f) { f(m.rank, m.status); }
void fields(Is<steps::Aborted> auto& m, auto f) { f(m.code); }
void fields(Is<steps::Finished> auto& /*m*/, auto f) { f(); }
void fields(Is<steps::Dial> auto& m, auto f) { f(m.address, m.step_socket, m.secret, m.impatient); }
// clang-format on

}  // namespace berth::schema
