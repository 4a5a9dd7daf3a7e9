// The field numbers of what a step's client and its job tell each other.
// field.h has the rules for changing them.
#pragma once

#include "protocol/codec/schema/field.h"
#include "protocol/messages/mpi.h"
#include "protocol/messages/steps.h"

namespace berth::schema {

void fields(Is<StepNeeds> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.tasks), field<3>(m.tasks_per_node), field<4>(m.nodes),
      field<5>(m.hosts), field<6>(m.excluded_hosts), field<7>(m.distribution),
      field<8>(m.cpus_per_task), field<9>(m.whole_nodes), field<10>(m.overcommit),
      field<11>(m.gpus), field<12>(m.gpus_per_node), field<13>(m.gpus_per_task),
      field<14>(m.all_gpus), field<15>(m.memory_per_node), field<16>(m.memory_per_cpu),
      field<17>(m.overlap), field<18>(m.parent), field<80>(m.task_hosts));
}
void fields(Is<StepShare> auto& m, auto f) {
    f(field<1>(m.part), field<2>(m.ranks), field<3>(m.cpus), field<4>(m.gpus), field<5>(m.memory));
}
void fields(Is<Grant> auto& m, auto f) {
    f(field<1>(m.step), field<2>(m.nodes), field<3>(m.repeated));
}
void fields(Is<Task> auto& m, auto f) {
    f(field<1>(m.rank), field<2>(m.variables), field<3>(m.all_gpus), field<4>(m.gpus),
      field<5>(m.takes_input), field<6>(m.input), field<7>(m.output), field<8>(m.error),
      field<80>(m.arguments), field<81>(m.threads));
}
void fields(Is<WindowSize> auto& m, auto f) { f(field<1>(m.rows), field<2>(m.columns)); }
void fields(Is<TerminalSettings> auto& m, auto f) { f(field<1>(m.size), field<2>(m.modes)); }
void fields(Is<MpiNode> auto& m, auto f) { f(field<1>(m.name), field<2>(m.ranks)); }
void fields(Is<MpiLayout> auto& m, auto f) {
    f(field<1>(m.name), field<2>(m.nodes), field<3>(m.node), field<80>(m.with_pmi),
      field<81>(m.pmix_is_optional));
}
void fields(Is<NodeWork> auto& m, auto f) {
    f(field<1>(m.part), field<2>(m.program), field<3>(m.environment), field<4>(m.tasks),
      field<5>(m.cpus), field<6>(m.append), field<7>(m.label_width), field<8>(m.whole_lines),
      field<9>(m.remote_shell), field<10>(m.pid_variable), field<11>(m.cannot_run),
      field<12>(m.mpi), field<80>(m.number), field<81>(m.task_prolog), field<82>(m.task_epilog),
      field<83>(m.waits_for_children), field<84>(m.failure_ends_wait), field<40>(m.serves_ssh));
}
void fields(Is<MpiVariables> auto& m, auto f) { f(field<1>(m.of_tasks)); }
void fields(Is<MpiExchange> auto& m, auto f) {
    f(field<1>(m.kind), field<2>(m.subject), field<3>(m.rank), field<4>(m.status), field<5>(m.data),
      field<6>(m.number));
}
void fields(Is<steps::Inquiry> auto& m, auto f) { f(field<1>(m.holder), field<2>(m.again)); }
void fields(Is<steps::StepRequest> auto& m, auto f) {
    f(field<1>(m.needs), field<2>(m.of_session), field<80>(m.wants_number_now),
      field<3>(m.submit_line));
}
void fields(Is<steps::StepQuery> auto& m, auto f) { f(field<1>(m.step)); }
void fields(Is<steps::Observe> auto& m, auto f) { f(field<1>(m.step), field<2>(m.input_rank)); }
void fields(Is<steps::Release> auto& m, auto f) { f(field<1>(m.status)); }
void fields(Is<steps::StepSignal> auto& m, auto f) { f(field<1>(m.step), field<2>(m.number)); }
void fields(Is<steps::Start> auto& m, auto f) {
    f(field<1>(m.step), field<2>(m.client), field<3>(m.again), field<4>(m.work),
      field<5>(m.terminal), field<6>(m.display), field<7>(m.joined), field<8>(m.window));
}
void fields(Is<steps::PortCall> auto& m, auto f) { f(field<1>(m.port)); }
void fields(Is<steps::DisplayCall> auto& m, auto f) {
    f(field<1>(m.step), field<2>(m.number), field<3>(m.greeting));
}
void fields(Is<steps::Data> auto& m, auto f) {
    f(field<1>(m.stream), field<2>(m.offset), field<3>(m.bytes));
}
void fields(Is<steps::Taken> auto& m, auto f) {
    f(field<1>(m.stream), field<2>(m.offset), field<3>(m.refused));
}
void fields(Is<steps::TaskSignal> auto& m, auto f) { f(field<1>(m.number)); }
void fields(Is<steps::MpiNote> auto& m, auto f) {
    f(field<1>(m.from), field<2>(m.to), field<3>(m.bytes), field<80>(m.is_pmi));
}
void fields(Is<steps::JobFacts> auto& m, auto f) {
    f(field<1>(m.ticket), field<2>(m.variables), field<3>(m.environment), field<4>(m.detach_grace),
      field<80>(m.level), field<81>(m.mpi_default));
}
void fields(Is<steps::JobEnding> auto& m, auto f) { f(field<1>(m.cause), field<2>(m.signal)); }
void fields(Is<steps::LimitWarning> auto& m, auto f) { f(field<1>(m.signal)); }
void fields(Is<steps::Displaced> auto& /*m*/, auto f) { f(); }
void fields(Is<steps::Blocked> auto& m, auto f) { f(field<1>(m.reason), field<80>(m.step)); }
void fields(Is<steps::TaskOutput> auto& m, auto f) {
    f(field<1>(m.rank), field<2>(m.stream), field<3>(m.bytes));
}
void fields(Is<steps::Connected> auto& m, auto f) { f(field<1>(m.again), field<2>(m.input_bytes)); }
void fields(Is<steps::TaskEnded> auto& m, auto f) {
    f(field<1>(m.rank), field<2>(m.status), field<3>(m.cpu_time), field<4>(m.peak_kib));
}
void fields(Is<steps::Aborted> auto& m, auto f) { f(field<1>(m.code), field<80>(m.reason)); }
void fields(Is<steps::Finished> auto& /*m*/, auto f) { f(); }
void fields(Is<steps::Dial> auto& m, auto f) {
    f(field<1>(m.address), field<2>(m.step_socket), field<3>(m.secret), field<4>(m.is_interactive));
}

template <>
struct Kinds<steps::Call>
    : OneOf<Kind<1, steps::Inquiry>, Kind<2, steps::StepRequest>, Kind<3, steps::Release>,
            Kind<4, steps::StepSignal>, Kind<5, steps::Start>, Kind<6, steps::PortCall>,
            Kind<7, steps::DisplayCall>, Kind<8, steps::Data>, Kind<9, steps::Taken>,
            Kind<10, steps::TaskSignal>, Kind<11, WindowSize>, Kind<12, steps::MpiNote>,
            Kind<80, steps::StepQuery>, Kind<81, steps::Observe>, Kind<13, StepOutcome>> {};

template <>
struct Kinds<steps::Answer>
    : OneOf<Kind<1, Error>, Kind<2, steps::JobFacts>, Kind<3, steps::JobEnding>,
            Kind<4, steps::Displaced>, Kind<5, steps::Blocked>, Kind<6, Grant>,
            Kind<7, steps::StepSignal>, Kind<8, steps::Connected>, Kind<9, steps::Data>,
            Kind<10, steps::Taken>, Kind<11, steps::TaskEnded>, Kind<12, steps::Finished>,
            Kind<13, steps::DisplayCall>, Kind<14, steps::MpiNote>, Kind<15, steps::Aborted>,
            Kind<16, steps::LimitWarning>, Kind<80, steps::TaskOutput>> {};

template <>
struct Kinds<MpiReport> : OneOf<Kind<1, Error>, Kind<2, MpiVariables>, Kind<3, steps::MpiNote>,
                                Kind<4, steps::Aborted>> {};

}  // namespace berth::schema
