// The field numbers of the commands' requests and the controller's replies.
// field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/names.h"
#include "protocol/messages/requests.h"

namespace berth::schema {

void fields(Is<JobFilter> auto& m, auto f) {
    f(field<1>(m.jobs), field<2>(m.users), field<3>(m.names), field<4>(m.queues),
      field<5>(m.accounts), field<6>(m.states), field<7>(m.finished_since),
      field<8>(m.whole_arrays), field<9>(m.forecast), field<10>(m.name_prefixes),
      field<11>(m.reasons), field<12>(m.brief), field<13>(m.with_steps));
}
void fields(Is<SubmitRequest> auto& m, auto f) {
    f(field<1>(m.key), field<2>(m.spec), field<3>(m.payload), field<4>(m.findings),
      field<5>(m.trial));
}
void fields(Is<RerunRequest> auto& m, auto f) {
    f(field<1>(m.key), field<2>(m.job), field<3>(m.only_failed));
}
void fields(Is<KeepSnapshotRequest> auto& m, auto f) { f(field<1>(m.job), field<2>(m.key)); }
void fields(Is<ListRequest> auto& m, auto f) { f(field<1>(m.filter)); }
void fields(Is<ActRequest> auto& m, auto f) {
    f(field<1>(m.verb), field<2>(m.filter), field<3>(m.signal), field<4>(m.target),
      field<5>(m.repeated), field<6>(m.everyones), field<7>(m.started_too),
      field<60>(m.as_success));
}
void fields(Is<JobChange> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.comment), field<3>(m.time_limit), field<4>(m.requeue),
      field<5>(m.mail), field<6>(m.array_limit), field<7>(m.queue), field<8>(m.account),
      field<9>(m.resources), field<10>(m.dependency), field<11>(m.not_before), field<12>(m.streams),
      field<13>(m.qos), field<14>(m.nice), field<15>(m.guest_in), field<60>(m.limits),
      field<61>(m.staging), field<62>(m.requeue_codes), field<63>(m.labels));
}
void fields(Is<ChangeRequest> auto& m, auto f) { f(field<1>(m.job), field<2>(m.change)); }
void fields(Is<WatchRequest> auto& m, auto f) { f(field<1>(m.job), field<2>(m.is_session_client)); }
void fields(Is<TicketRequest> auto& m, auto f) { f(field<1>(m.job)); }
void fields(Is<DescribeRequest> auto& m, auto f) { f(field<1>(m.with_load)); }
void fields(Is<AdminRequest> auto& m, auto f) {
    f(field<1>(m.operation), field<2>(m.nodes), field<3>(m.text), field<4>(m.file),
      field<5>(m.lifetime), field<6>(m.reservation), field<7>(m.queues), field<8>(m.queue_state),
      field<9>(m.reboot), field<20>(m.is_scheduled), field<21>(m.repeated));
}
void fields(Is<HookCall> auto& m, auto f) { f(field<1>(m.program), field<2>(m.variables)); }
void fields(Is<HookAnswer> auto& m, auto f) {
    f(field<1>(m.problem), field<2>(m.accepts), field<3>(m.output), field<4>(m.errors));
}
void fields(Is<Done> auto& m, auto f) { f(field<1>(m.text), field<2>(m.findings)); }
void fields(Is<Receipt> auto& m, auto f) {
    f(field<1>(m.id), field<2>(m.queue), field<3>(m.cluster), field<4>(m.findings),
      field<5>(m.forecast), field<6>(m.is_repeat));
}
void fields(Is<BriefJob> auto& m, auto f) {
    f(field<1>(m.id), field<2>(m.owner), field<3>(m.name), field<4>(m.queue), field<5>(m.nodes),
      field<6>(m.time_limit), field<7>(m.wait));
}
void fields(Is<JobPage> auto& m, auto f) {
    f(field<1>(m.jobs), field<2>(m.more), field<3>(m.cluster), field<4>(m.briefs));
}
void fields(Is<ActResult> auto& m, auto f) { f(field<1>(m.job), field<2>(m.error)); }
void fields(Is<ActReply> auto& m, auto f) { f(field<1>(m.results), field<2>(m.cluster)); }
void fields(Is<Target::Gpus> auto& m, auto f) {
    f(field<1>(m.model), field<2>(m.count), field<3>(m.memory), field<4>(m.capability));
}
void fields(Is<Target> auto& m, auto f) {
    f(field<1>(m.nodes), field<2>(m.platform), field<3>(m.software), field<4>(m.gpu),
      field<5>(m.hides_other_gpus));
}
void fields(Is<Preview> auto& m, auto f) {
    f(field<1>(m.spec), field<2>(m.targets), field<3>(m.site_environment),
      field<4>(m.architectures));
}
void fields(Is<SiteView> auto& m, auto f) {
    f(field<1>(m.site), field<2>(m.nodes), field<3>(m.is_elsewhere), field<4>(m.route));
}
void fields(Is<Route> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.ssh), field<3>(m.ssh_options), field<4>(m.folder),
      field<5>(m.site_text));
}
void fields(Is<PreviewRequest> auto& m, auto f) { f(field<1>(m.spec)); }
void fields(Is<SiteRequest> auto& /*m*/, auto f) { f(); }
void fields(Is<Shortage> auto& m, auto f) {
    f(field<1>(m.resource), field<2>(m.nodes), field<3>(m.needed), field<4>(m.free),
      field<5>(m.on_each));
}
void fields(Is<Holder> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.user), field<3>(m.nodes), field<4>(m.gpus), field<5>(m.cpus),
      field<6>(m.memory), field<7>(m.until), field<8>(m.gpu_share), field<9>(m.licenses));
}
void fields(Is<Remedy> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.text), field<3>(m.command), field<4>(m.queue));
}
void fields(Is<Explanation> auto& m, auto f) {
    f(field<1>(m.view), field<2>(m.shortages), field<3>(m.holders), field<4>(m.more_holders),
      field<5>(m.remedies));
}
void fields(Is<ExplainRequest> auto& m, auto f) { f(field<1>(m.job)); }
void fields(Is<TasksRequest> auto& m, auto f) { f(field<1>(m.job), field<2>(m.with_failures)); }
void fields(Is<TaskCount> auto& m, auto f) {
    f(field<1>(m.word), field<2>(m.state), field<3>(m.tasks));
}
void fields(Is<TaskSummary> auto& m, auto f) {
    f(field<1>(m.leader), field<2>(m.counts), field<3>(m.failures));
}
void fields(Is<Charge> auto& m, auto f) {
    f(field<1>(m.day), field<2>(m.user), field<3>(m.account), field<4>(m.queue), field<5>(m.model),
      field<6>(m.jobs), field<7>(m.cpu_hours), field<8>(m.gpu_hours), field<9>(m.gigabyte_hours),
      field<10>(m.billed), field<11>(m.idle_gpu_hours));
}
void fields(Is<ShareLine> auto& m, auto f) {
    f(field<1>(m.account), field<2>(m.user), field<3>(m.depth), field<4>(m.shares),
      field<5>(m.share), field<6>(m.usage), field<7>(m.used_share), field<8>(m.factor));
}
void fields(Is<Budget> auto& m, auto f) {
    f(field<1>(m.account), field<2>(m.amount), field<3>(m.spent), field<4>(m.committed),
      field<5>(m.renews));
}
void fields(Is<DayTotal> auto& m, auto f) {
    f(field<1>(m.day), field<2>(m.gpu_hours), field<3>(m.idle_gpu_hours));
}
void fields(Is<DayShare> auto& m, auto f) {
    f(field<1>(m.day), field<2>(m.user), field<3>(m.used_share));
}
void fields(Is<UsageReport> auto& m, auto f) {
    f(field<1>(m.charges), field<2>(m.shares), field<3>(m.budgets), field<4>(m.days),
      field<5>(m.share_history));
}
void fields(Is<PolicyResult> auto& m, auto f) {
    f(field<1>(m.policy), field<2>(m.jobs), field<3>(m.refused), field<4>(m.preemptions),
      field<5>(m.mean_bounded_slowdown), field<6>(m.mean_wait), field<7>(m.median_wait),
      field<8>(m.wait_of_95_percent), field<9>(m.longest_wait), field<10>(m.utilisation),
      field<11>(m.fairness), field<12>(m.first_refusal), field<13>(m.forecasts),
      field<14>(m.worst_case_error), field<15>(m.likely_error));
}
void fields(Is<ReplayReport> auto& m, auto f) {
    f(field<1>(m.machine), field<2>(m.notes), field<3>(m.results));
}
void fields(Is<UsageRequest> auto& m, auto f) {
    f(field<1>(m.since), field<2>(m.until), field<3>(m.by_day), field<4>(m.with_trends),
      field<5>(m.heaviest_users));
}
void fields(Is<HistoryRequest> auto& m, auto f) { f(field<1>(m.job)); }
void fields(Is<EventFilter> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.node), field<3>(m.user), field<4>(m.since));
}
void fields(Is<EventsRequest> auto& m, auto f) { f(field<1>(m.filter), field<2>(m.after)); }
void fields(Is<LatestEventsRequest> auto& m, auto f) { f(field<1>(m.filter), field<2>(m.after)); }
void fields(Is<EventPage> auto& m, auto f) {
    f(field<1>(m.events), field<2>(m.reached), field<3>(m.more));
}
void fields(Is<StepsRequest> auto& m, auto f) {
    f(field<1>(m.job), field<2>(m.attempt), field<3>(m.first));
}
void fields(Is<StepPage> auto& m, auto f) { f(field<1>(m.steps), field<2>(m.more)); }
void fields(Is<PayloadRequest> auto& m, auto f) { f(field<1>(m.job)); }
void fields(Is<SavedRequest> auto& m, auto f) {
    f(field<1>(m.folder), field<2>(m.options), field<3>(m.script_path), field<4>(m.script),
      field<5>(m.command), field<6>(m.arguments));
}
void fields(Is<CheckRequest> auto& m, auto f) { f(field<1>(m.script), field<2>(m.folder)); }
void fields(Is<PrepareRequest> auto& m, auto f) { f(field<1>(m.key), field<2>(m.job)); }
void fields(Is<PreparedJob> auto& m, auto f) {
    f(field<1>(m.earlier), field<2>(m.spec), field<3>(m.payload), field<4>(m.findings));
}
void fields(Is<Token> auto& m, auto f) {
    f(field<1>(m.id), field<2>(m.digest), field<3>(m.owner), field<4>(m.host), field<5>(m.label),
      field<6>(m.issued), field<7>(m.expires), field<8>(m.may_submit), field<9>(m.may_operate),
      field<10>(m.may_run_again));
}
void fields(Is<TokenRequest> auto& m, auto f) {
    f(field<1>(m.action), field<2>(m.id), field<3>(m.label), field<4>(m.lifetime),
      field<5>(m.may_submit), field<6>(m.may_operate));
}
void fields(Is<TokenReply> auto& m, auto f) {
    f(field<1>(m.user), field<2>(m.is_operator), field<3>(m.secret), field<4>(m.tokens),
      field<5>(m.cluster));
}
void fields(Is<Delegated> auto& m, auto f) { f(field<1>(m.token), field<2>(m.request)); }
void fields(Is<Ticket> auto& m, auto f) {
    f(field<1>(m.view), field<2>(m.cluster), field<3>(m.addresses), field<4>(m.secret));
}
void fields(Is<Delay> auto& m, auto f) { f(field<1>(m.reason)); }
void fields(Is<NameQuestion> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.uid), field<3>(m.name));
}
void fields(Is<NameAnswer> auto& m, auto f) {
    f(field<1>(m.result), field<2>(m.problem), field<3>(m.exists), field<4>(m.name),
      field<5>(m.uid), field<6>(m.gid), field<7>(m.groups));
}

template <>
struct Kinds<Request>
    : OneOf<Kind<1, SubmitRequest>, Kind<2, ListRequest>, Kind<3, ActRequest>,
            Kind<4, WatchRequest>, Kind<5, DescribeRequest>, Kind<6, AdminRequest>,
            Kind<7, TicketRequest>, Kind<8, ChangeRequest>, Kind<9, SiteRequest>,
            Kind<10, PreviewRequest>, Kind<11, ExplainRequest>, Kind<12, UsageRequest>,
            Kind<13, HistoryRequest>, Kind<14, LogRequest>, Kind<15, TokenRequest>,
            Kind<16, Delegated>, Kind<17, CheckRequest>, Kind<18, EventsRequest>,
            Kind<19, StepsRequest>, Kind<20, PayloadRequest>, Kind<45, PrepareRequest>,
            Kind<46, SubscribeRequest>, Kind<47, FinishedRequest>, Kind<48, RerunRequest>,
            Kind<49, TasksRequest>, Kind<50, LatestEventsRequest>, Kind<51, KeepSnapshotRequest>> {
};

template <>
struct Kinds<Reply>
    : OneOf<Kind<1, Error>, Kind<2, Receipt>, Kind<3, JobPage>, Kind<4, ActReply>,
            Kind<5, ClusterView>, Kind<6, Done>, Kind<7, Ticket>, Kind<8, SiteView>,
            Kind<9, Preview>, Kind<10, Explanation>, Kind<11, UsageReport>, Kind<12, ReplayReport>,
            Kind<13, History>, Kind<14, LogPiece>, Kind<15, TokenReply>, Kind<16, Delay>,
            Kind<17, EventPage>, Kind<18, StepPage>, Kind<19, Payload>, Kind<45, PreparedJob>,
            Kind<46, Update>, Kind<47, FinishedPage>, Kind<48, TaskSummary>> {};

}  // namespace berth::schema
