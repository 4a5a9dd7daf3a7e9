// Says what is short, by placing the request again with one kind of resource at a time.
#include <algorithm>

#include "base/error.h"
#include "base/format.h"
#include "controller/admission/admission.h"
#include "controller/admission/countable.h"
#include "controller/scheduler/placement.h"
#include "model/site_resources.h"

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
        chunk.counts.clear();
    }
    resources.counts_per_host.clear();
    resources.licenses.clear();
    resources.memory_per_host += resources.memory_per_gpu * resources.gpus_per_host;
    resources.memory_per_cpu = resources.memory_per_gpu = 0;
    if (kept != Kind::gpus) {
        resources.gpus_per_host = 0;
        resources.gpu_share.reset();
    }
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
        return std::ranges::count_if(room.gpus, [&](const Gpu* gpu) {
            return is_of_kind(*gpu, gpu_kind_) && (!gpu->slice || names_slices(gpu_kind_.model));
        });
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
        if (amount > 0) return std::to_string(amount) + remark_on_slices();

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

    std::string remark_on_slices() const {
        const auto has_slices = [](const scheduler::Room& room) {
            return std::ranges::any_of(room.gpus,
                                       [](const Gpu* gpu) { return gpu->slice.has_value(); });
        };
        const bool are_left_out = kind_ == Kind::gpus && !names_slices(gpu_kind_.model) &&
                                  std::ranges::any_of(rooms_, has_slices);
        return are_left_out ? ", beside MIG slices, which must be asked for by profile" : "";
    }

    Kind kind_;
    Resources resources_;
    const scheduler::Rooms& rooms_;
    GpuKind gpu_kind_;
};

std::int64_t count_of(const Counts& counts, const std::string& name) {
    return counts.contains(name) ? counts.at(name) : 0;
}

// The request with nothing but one of the nodes' countable resources.
Resources only_count(const std::string& name, const Resources& resources) {
    Resources reduced = only(Kind::nothing, resources);
    if (const auto amount = count_of(resources.counts_per_host, name); amount > 0)
        reduced.counts_per_host[name] = amount;
    for (std::size_t i = 0; i < resources.chunks.size(); ++i) {
        if (const auto amount = count_of(resources.chunks[i].counts, name); amount > 0)
            reduced.chunks[i].counts[name] = amount;
    }
    return reduced;
}

// `resources` has only the countable resource `name`.
std::string count_shortage(const std::string& name, const Resources& resources,
                           const scheduler::Rooms& rooms, bool is_size) {
    const auto words = [&](std::int64_t amount) {
        return is_size ? format_size(amount) : std::to_string(amount);
    };
    std::int64_t largest = 0;
    for (const scheduler::Room& room : rooms)
        largest = std::max(largest, count_of(room.node->counts, name));

    const std::int64_t total =
        count_of(node_counts_of(resources, resources.hosts().value_or(1)), name);
    std::int64_t on_one_node = 0;
    for (const Chunk& chunk : resources.chunks)
        on_one_node = std::max(on_one_node, count_of(chunk.counts, name));
    on_one_node =
        resources.hosts() == 1 ? total : on_one_node + count_of(resources.counts_per_host, name);

    const std::string what = name == kScratch ? "scratch space" : name;
    if (on_one_node <= largest)
        return formatted("needs {} of {} in pieces that too few nodes can hold", words(total),
                         what);
    return formatted("needs {} of {} on one node, but {}", words(on_one_node), what,
                     largest == 0 ? "no node that it may use has any"
                                  : "the most that a node has is " + words(largest));
}

void require_counts(const Resources& resources, const Queue& queue, const scheduler::Rooms& rooms,
                    const Strings& sized_counts) {
    for (const auto& [name, total] : node_counts_of(resources, 1)) {
        const Resources reduced = only_count(name, resources);
        if (scheduler::place(reduced, queue, rooms)) continue;
        const bool is_size = name == kScratch || is_among(name, sized_counts);
        fail({.code = refusal_about(name),
              .message = formatted("the job can never run in queue '{}': it {}", queue.name,
                                   count_shortage(name, reduced, rooms, is_size)),
              .fix = "ask for less, or use a queue whose nodes have enough",
              .subject = name});
    }
}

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
                       const std::vector<Node>& nodes, bool has_script,
                       const Strings& sized_counts) {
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
    require_counts(resources, queue, rooms, sized_counts);
    refuse_shortages(resources, queue, rooms, has_script);
}

}  // namespace berth::admission
