// What arrives on sockets, from programs that need not be berth's.
#include "base/interface.h"
#include "config/site/site_file.h"
#include "controller/core/controller.h"
#include "controller/core/forecast.h"
#include "controller/store/store.h"
#include "model/emulation.h"
#include "protocol/codec/codec.h"
#include "protocol/messages/gpus.h"
#include "protocol/messages/mpi.h"
#include "protocol/wire/frame.h"
#include "steps/io/x11.h"
#include "targets.h"

namespace berth::fuzz {
namespace {

constexpr std::string_view kSite = R"(
nodes = [{ names = "n[1-2]" }]
queues = [{ name = "a" }, { name = "b", max_time = "1h" }]
)";

// What was read can be written, and then reads the same.
template <class Message>
void read_back(std::string_view bytes) {
    may_refuse([&] {
        const std::string written = encode(decode<Message>(bytes));
        if (encode(decode<Message>(written)) != written) throw std::logic_error("it has changed");
    });
}

void serve(controller::State& state, const Request& request) {
    const controller::Caller caller{{1000, 1000, "ada"}, {"ada"}};
    controller::authorise(state, caller, request);
    const Overloaded handlers{
        [&](const SubmitRequest& one) { controller::submit(state, caller, one, kNow); },
        [&](const PreviewRequest& one) { controller::preview(state, caller, one.spec); },
        [&](const ActRequest& one) { controller::act(state, caller, one, kNow); },
        [&](const ChangeRequest& one) { controller::change_job(state, caller, one, kNow); },
        [&](const ExplainRequest& one) {
            for (const JobView& task : controller::first_jobs(state, one.job))
                controller::explain(state, caller, task, kNow);
        },
        [&](const UsageRequest& one) { controller::report_usage(state, one, kNow); },
        [&](const HistoryRequest& one) { controller::history_of(state, one.job); },
        [&](const TicketRequest& one) { controller::job_to_enter(state, caller, one.job); },
        [&](const ListRequest& one) { controller::list_jobs(state, one.filter); },
        [](const auto&) {},
    };
    std::visit(handlers, request);
}

// One job that runs, and an array that waits behind it.
void fill(controller::State& state) {
    for (const char* node : {"n1", "n2"}) {
        const Hardware hardware{
            .cpus = 4, .memory = 4096, .gpus = emulated_gpus(node, {.count = 2})};
        controller::node_joined(state, {node, "spool", hardware}, kNow);
    }
    const JobSpec spec{.resources = {.chunks = {{.gpus = 2}}}, .time_limit = Seconds{600}};
    serve(state, SubmitRequest{"1", spec});
    SubmitRequest array{"2", spec};
    array.spec.array = IndexSet::parse("1-3");
    serve(state, array);
    controller::dispatch(state, kNow);
}

}  // namespace

void frames(std::string_view bytes) {
    read_back<Request>(bytes);
    read_back<Reply>(bytes);
    read_back<NodeMessage>(bytes);
    read_back<Order>(bytes);
    read_back<steps::Call>(bytes);
    read_back<steps::Answer>(bytes);
    read_back<MpiReport>(bytes);
    read_back<GpuAnswer>(bytes);
    steps::x11::read_greeting(bytes);
    FrameReader reader;
    for (std::size_t at = 0; at < bytes.size(); at += 7) {
        reader.feed(bytes.substr(at, 7));
        while (reader.has_next()) reader.next();
    }
}

// Whatever one user asks, the controller goes on scheduling, listing and restarting.
void requests(std::string_view bytes) {
    const auto request = decode<Request>(bytes);
    static const Site site = parse_site(kSite, "site", "head");
    static Store store(":memory:");
    store.roll_back();
    controller::State state(site, store, 0);
    fill(state);
    may_refuse([&] { serve(state, request); });
    try {
        controller::dispatch(state, kNow);
        auto views = controller::list_jobs(state, {});
        controller::Forecaster({.forecast = true, .reasons = true}).add(state, views, kNow);
        decode<Reply>(encode(Reply(JobPage{views})));
        controller::State restarted(site, store, 0);
        controller::dispatch(restarted, kNow);
    } catch (const Failure& failure) {
        throw std::logic_error(failure.what());
    }
}

}  // namespace berth::fuzz
