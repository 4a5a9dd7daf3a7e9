// Says what is short, by placing the request again with one kind of resource at a time.
#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/scheduler/placement.h"

namespace berth::admission {
namespace {

enum class Kind : std::uint8_t { gpus, cpus, memory, nothing };

// The request with every kind of resource but one taken out.
Resources only(Kind kept, Resources resources) {
    for (Chunk& chunk : resources.chunks) {
        chunk.memory +=
            (resources.memory_per_cpu * chunk.cpus) + (resources.memory_per_gpu * chunk.gpus);
        if (kept != Kind::gpus) chunk.gpus = 0;
        if (kept != Kind::cpus) chunk.cpus = 0;
        if (kept != Kind::memory) chunk.memory = 0;
    }
    resources.memory_per_host += resources.memory_per_gpu * resources.gpus_per_host;
    resources.memory_per_cpu = resources.memory_per_gpu = 0;
    if (kept != Kind::gpus) resources.gpus_per_host = 0;
    if (kept != Kind::memory) resources.memory_per_host = 0;
    return resources;
}

// One kind of resource, in a request reduced to that kind.
class Scarcity {
public:
    Scarcity(Kind kind, const Resources& resources, const scheduler::Rooms& rooms)
        : kind_(kind), resources_(only(kind, resources)), rooms_(rooms) {
        for (const Chunk& chunk : resources_.chunks) {
            if (chunk.gpus > 0 || resources_.gpus_per_host > 0) gpu_kind_ = chunk.gpu_kind;
        }
    }

    const Resources& request() const { return resources_; }

    bool is_picky() const {
        return kind_ == Kind::gpus && (!gpu_kind_.model.empty() || gpu_kind_.least_memory > 0);
    }

    std::string message() const {
        std::int64_t largest = 0;
        std::int64_t all = 0;
        for (const scheduler::Room& room : rooms_) {
            largest = std::max(largest, amount_in(room));
            all += amount_in(room);
        }
        const std::int64_t total = resources_.cpus() + resources_.gpus() + resources_.memory();

        if (rooms_.size() == 1) {
            return formatted("needs {}, but {} has {}", wanted(total), rooms_.front().node->name,
                             offered(all));
        }
        if (need_on_one_node(total) > largest) {
            return formatted("needs {} on one node, but the largest has {}",
                             wanted(need_on_one_node(total)), offered(largest));
        }
        if (total > all)
            return formatted("needs {}, but all the nodes together have {}", wanted(total),
                             offered(all));
        return formatted("needs {} in pieces that too few nodes can hold", wanted(total));
    }

private:
    std::int64_t need_on_one_node(std::int64_t total) const {
        if (resources_.hosts() == 1) return total;
        std::int64_t piece = 0;
        for (const Chunk& chunk : resources_.chunks)
            piece = std::max(piece, chunk.cpus + chunk.gpus + chunk.memory);
        return piece + resources_.gpus_per_host + resources_.memory_per_host;
    }

    std::int64_t amount_in(const scheduler::Room& room) const {
        if (kind_ != Kind::gpus) return kind_ == Kind::cpus ? room.cpus : room.memory;
        return std::ranges::count_if(room.gpus,
                                     [&](const Gpu* gpu) { return is_of_kind(*gpu, gpu_kind_); });
    }

    std::string wanted(std::int64_t amount) const {
        if (kind_ != Kind::gpus)
            return kind_ == Kind::cpus ? counted(amount, "CPU")
                                       : format_size(amount) + " of memory";
        std::string text = counted(amount, "GPU");
        if (!gpu_kind_.model.empty()) text += " of model " + in_quotes(gpu_kind_.model);
        if (gpu_kind_.least_memory > 0) text += " with " + format_size(gpu_kind_.least_memory);
        return text;
    }

    std::string offered(std::int64_t amount) const {
        if (kind_ == Kind::memory) return format_size(amount);
        if (amount > 0) return std::to_string(amount);

        Strings details;
        const auto add = [&](const std::string& detail) {
            if (!detail.empty() && !is_among(detail, details)) details.push_back(detail);
        };
        for (const scheduler::Room& room : rooms_) {
            add(room.node->hardware.gpu_problem);
            for (const Gpu* gpu : room.gpus)
                add(formatted("only {}, {}", gpu->model, format_size(gpu->memory)));
        }
        return details.empty() ? "none" : formatted("none ({})", join(details, "; "));
    }

    Kind kind_;
    Resources resources_;
    const scheduler::Rooms& rooms_;
    GpuKind gpu_kind_;
};

[[noreturn]] void refuse_shortages(const Resources& resources, const Queue& queue,
                                   const scheduler::Rooms& rooms, bool has_script) {
    struct Aspect {
        Kind kind;
        Code code;
        std::string_view option;
    };

    std::optional<Code> first;
    Strings messages;
    Strings options;
    bool picky = false;
    for (const Aspect& aspect : {Aspect{Kind::gpus, Code::short_of_gpus, "--gpus N"},
                                 Aspect{Kind::cpus, Code::short_of_cpus, "--cpus N"},
                                 Aspect{Kind::memory, Code::short_of_memory, "--mem SIZE"}}) {
        const Scarcity shortage(aspect.kind, resources, rooms);
        if (scheduler::place(shortage.request(), queue, rooms)) continue;
        first = first.value_or(aspect.code);
        messages.push_back(shortage.message());
        options.emplace_back(aspect.option);
        picky = picky || shortage.is_picky();
    }
    if (!first) {
        fail(Code::short_of_nodes,
             formatted("no node of queue '{}' has all of this together: {}", queue.name,
                       describe(resources)),
             "ask for less; 'berth nodes' shows what each node has");
    }

    std::string fix = picky ? "ask for GPUs that 'berth nodes' lists" : "ask for less";
    if (has_script)
        fix += formatted(", or override a script with: berth run {} SCRIPT", join(options, " "));
    fail(*first,
         formatted("the job can never run in queue '{}': it {}", queue.name,
                   join(messages, "; it ")),
         fix);
}

}  // namespace

Allocation require_fit(const Resources& resources, const Queue& queue,
                       const std::vector<Node>& nodes, bool has_script) {
    scheduler::Rooms rooms;
    const Node* silent = nullptr;
    for (const Node& node : nodes) {
        if (node.hardware.cpus == 0 && queue.has(node)) silent = &node;
        if (!scheduler::may_use(node, resources, queue)) continue;
        rooms.push_back(scheduler::Room::whole(node));
        // On a large cluster, the first few nodes nearly always hold the request.
        if (std::ssize(rooms) != resources.hosts() || resources.exclusive || resources.all_memory)
            continue;
        if (auto whole = scheduler::place(resources, queue, rooms)) return std::move(*whole);
    }
    if (auto whole = scheduler::place(resources, queue, rooms)) return std::move(*whole);

    if (silent != nullptr) {
        fail(Code::unreachable,
             formatted("the node {} has not reported its hardware", silent->name),
             "start it there with: berth up");
    }
    if (!scheduler::place(only(Kind::nothing, resources), queue, rooms)) {
        std::string fix = "ask for fewer";
        if (has_script) fix += ", or put a script on one node with: berth run --cpus N SCRIPT";
        if (rooms.empty()) fix = "check its hosts and features against 'berth nodes'";
        fail(Code::short_of_nodes,
             formatted("the job can never run in queue '{}': it needs {}, but only {} there can be "
                       "used for it",
                       queue.name, counted(resources.hosts().value_or(1), "node"), rooms.size()),
             fix);
    }
    refuse_shortages(resources, queue, rooms, has_script);
}

}  // namespace berth::admission
