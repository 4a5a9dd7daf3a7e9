#include "steps/pmix/server.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <span>

#include "base/format.h"
#include "protocol/codec/codec.h"
#include "steps/pmi/exchange_queue.h"
#include "steps/pmix/registration.h"

namespace berth::steps {
namespace {

using Kind = MpiExchange::Kind;

// A call of the library's that waits for data.
struct Waiter {
    pmix_modex_cbfunc_t callback = nullptr;
    void* context = nullptr;

    void answer(const MpiExchange& exchange) const {
        auto* kept = new std::string(exchange.data);
        callback(
            exchange.status, kept->data(), kept->size(), context,
            [](void* done) { delete static_cast<std::string*>(done); }, kept);
    }
};

// Does the part of PMIx that crosses nodes. A fence (PMIx's barrier, which also exchanges data) is
// gathered on the first of its nodes, and the result is sent from there to all. A question about
// one rank's data goes to that rank's node.
class Exchanger {
public:
    Exchanger(const MpiLayout& layout, Connection& shepherd)
        : layout_(layout), shepherd_(shepherd), exchanges_(layout, [&shepherd](MpiNote note) {
              shepherd.send(encode(MpiReport(std::move(note))));
          }) {}

    void fence(const std::set<pmix_rank_t>& ranks, std::string data, Waiter waiter) {
        Strings nodes;
        for (std::size_t node = 0; node < layout_.nodes.size(); ++node) {
            const auto takes_part = [&](int rank) {
                return ranks.contains(static_cast<pmix_rank_t>(rank));
            };
            if (ranks.contains(PMIX_RANK_WILDCARD) ||
                std::ranges::any_of(layout_.nodes[node].ranks, takes_part))
                nodes.push_back(std::to_string(node));
        }
        if (nodes.empty()) {
            waiter.answer({.status = PMIX_ERR_BAD_PARAM});
            return;
        }

        // The subject names the fence on every node: "NODE,NODE:RANK,RANK,".
        std::string subject = join(nodes, ",") + ":";
        for (const pmix_rank_t rank : ranks) subject += formatted("{},", rank);
        waiters_[subject].push_back(waiter);
        send(std::stoul(nodes.front()),
             {.kind = Kind::arrival, .subject = subject, .data = std::move(data)});
    }

    void ask(int rank, Waiter waiter) {
        const auto holder = std::ranges::find_if(layout_.nodes, [&](const MpiNode& node) {
            return std::ranges::binary_search(node.ranks, rank);
        });
        if (holder == layout_.nodes.end()) {
            waiter.answer({.status = PMIX_ERR_NOT_FOUND});
            return;
        }

        const std::string subject = std::to_string(next_question_++);
        waiters_[subject].push_back(waiter);
        send(static_cast<std::size_t>(holder - layout_.nodes.begin()),
             {.kind = Kind::question, .subject = subject, .rank = rank});
    }

    void send(std::size_t to, const MpiExchange& exchange) {
        if (to == layout_.node) {
            take(to, exchange);
        } else {
            exchanges_.send(to, exchange);
        }
    }

    void abort(int code) { shepherd_.send(encode(MpiReport(Aborted{code}))); }
    void hear(const MpiNote& note) {
        if (const auto exchange = exchanges_.receive(note)) take(note.from, *exchange);
    }

private:
    void take(std::size_t from, const MpiExchange& exchange);

    void gather(const MpiExchange& arrival) {
        const Strings nodes = items(cut(arrival.subject, ':').before);
        Strings& arrivals = arrivals_[arrival.subject];
        arrivals.push_back(arrival.data);
        if (arrivals.size() < nodes.size()) return;
        const MpiExchange departure{
            .kind = Kind::departure, .subject = arrival.subject, .data = join(arrivals, "")};
        arrivals_.erase(arrival.subject);
        for (const auto& node : nodes) send(std::stoul(node), departure);
    }

    const MpiLayout& layout_;
    Connection& shepherd_;
    ExchangeQueue exchanges_;
    std::map<std::string, std::deque<Waiter>> waiters_;  // by subject
    std::map<std::string, Strings> arrivals_;
    int next_question_ = 0;
};

// The library calls from a thread of its own, and with no context. All work is done on the main
// thread.
class Inbox {
public:
    using Work = std::function<void(Exchanger&)>;

    static Inbox& get() {
        static Inbox inbox;
        return inbox;
    }

    pmix_status_t post(Work work) {
        const std::scoped_lock lock(mutex_);
        if (waiting_.empty()) write_all(wake_pipe_.write.get(), "!");
        waiting_.push_back(std::move(work));
        return PMIX_SUCCESS;
    }

    void watch(Poller& poller, Exchanger& exchanger) {
        poller.when_readable(wake_pipe_.read.get(), [&, this] {
            for (const Work& work : take()) work(exchanger);
        });
    }

private:
    std::vector<Work> take() {
        const std::scoped_lock lock(mutex_);
        read_some(wake_pipe_.read.get());
        return std::exchange(waiting_, {});
    }

    std::mutex mutex_;
    std::vector<Work> waiting_;
    Pipe wake_pipe_ = make_pipe();
};

std::string copy_of(const char* data, std::size_t size) {
    return size == 0 ? "" : std::string(data, size);
}

void on_own_data(pmix_status_t status, char* data, std::size_t size, void* context) {
    const std::unique_ptr<MpiNote> question(static_cast<MpiNote*>(context));
    const MpiExchange answer{.kind = Kind::answer,
                             .subject = question->bytes,
                             .status = status,
                             .data = copy_of(data, size)};
    Inbox::get().post(
        [answer, to = question->from](Exchanger& exchanger) { exchanger.send(to, answer); });
}

void Exchanger::take(std::size_t from, const MpiExchange& exchange) {
    if (exchange.kind == Kind::arrival) {
        gather(exchange);
        return;
    }
    if (exchange.kind == Kind::question) {
        const pmix_proc_t process = process_of(layout_, static_cast<pmix_rank_t>(exchange.rank));
        auto* context = new MpiNote{from, layout_.node, exchange.subject};
        const pmix_status_t status = PMIx_server_dmodex_request(&process, on_own_data, context);
        if (status != PMIX_SUCCESS) on_own_data(status, nullptr, 0, context);
        return;
    }

    const auto found = waiters_.find(exchange.subject);
    if (found == waiters_.end()) return;
    found->second.front().answer(exchange);
    found->second.pop_front();
    if (found->second.empty()) waiters_.erase(found);
}

pmix_status_t on_fence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t* /*info*/,
                       std::size_t /*infos*/, char* data, std::size_t size,
                       pmix_modex_cbfunc_t callback, void* context) {
    std::set<pmix_rank_t> ranks;
    for (const pmix_proc_t& process : std::span(processes, count)) ranks.insert(process.rank);
    return Inbox::get().post([=, own = copy_of(data, size)](Exchanger& exchanger) {
        exchanger.fence(ranks, own, {callback, context});
    });
}

pmix_status_t on_question(const pmix_proc_t* process, const pmix_info_t* /*info*/,
                          std::size_t /*infos*/, pmix_modex_cbfunc_t callback, void* context) {
    return Inbox::get().post([=, rank = static_cast<int>(process->rank)](Exchanger& exchanger) {
        exchanger.ask(rank, {callback, context});
    });
}

// The call is never answered: the whole step is killed.
pmix_status_t on_abort(const pmix_proc_t* /*caller*/, void* /*object*/, int code,
                       const char* /*message*/, pmix_proc_t* /*processes*/, std::size_t /*count*/,
                       pmix_op_cbfunc_t /*callback*/, void* /*context*/) {
    return Inbox::get().post([=](Exchanger& exchanger) { exchanger.abort(code); });
}

}  // namespace

void serve_pmix(const MpiLayout& layout, Connection& shepherd) {
    static pmix_server_module_t callbacks{
        .abort = on_abort, .fence_nb = on_fence, .direct_modex = on_question};
    Exchanger exchanger(layout, shepherd);
    Inbox& inbox = Inbox::get();
    start_library(layout, callbacks);
    shepherd.send(encode(MpiReport(register_step(layout))));
    for (Poller poller;; poller.wait()) {
        while (const auto note = shepherd.next()) exchanger.hear(decode<MpiNote>(*note));
        if (!shepherd.open()) break;
        shepherd.watch(poller);
        inbox.watch(poller, exchanger);
    }
    PMIx_server_finalize();
}

}  // namespace berth::steps
