// Every reason for which a job waits.
#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/host_list.h"
#include "controller/admission/entitlement.h"
#include "controller/core/forecast.h"
#include "model/wording.h"

namespace berth::controller {
namespace {

constexpr std::size_t kMostHolders = 10;

void add_own_reasons(const Entry& entry, JobView& view, Instant now) {
    const auto add = [&](bool applies, Wait wait, const std::string& detail = {}) {
        if (!applies) return;
        JobView as = view;
        as.wait = wait;
        view.reasons.push_back({std::string(name_of(wait)), explain_wait(as) + detail});
    };
    const Job& job = view.job;
    add(job.held, job.operator_hold.empty() ? Wait::held : Wait::held_by_operator);
    add(!view.submission->awaited.empty(), Wait::approval,
        ", by the rule " + join(view.submission->awaited, " and "));
    add(entry.dependency != Truth::yes || !entry.free_tasks(job),
        entry.dependency == Truth::no || view.wait == Wait::dependency_never
            ? Wait::dependency_never
            : Wait::dependency);
    const Instant opens =
        std::max(entry.opens_at.value_or(now), view.spec().not_before.value_or(now));
    add(opens > now, Wait::start_time, ", " + describe_moment(opens, now));
    add(entry.at_array_limit(), Wait::array_limit,
        formatted(", which is {}", view.spec().array_limit));
}

enum class Scarce : std::uint8_t { gpus, cpus, memory, whole_node };

// For Shortage::resource, which users see in JSON.
const char* json_name(Scarce resource) {
    constexpr std::array kNames{"gpus", "cpus", "memory", "whole_node"};
    return kNames.at(static_cast<std::size_t>(resource));
}

std::int64_t measure(Scarce resource, const scheduler::Amount& amount,
                     const scheduler::Need& need) {
    switch (resource) {
    case Scarce::gpus: return amount.gpus;
    case Scarce::cpus: return amount.cpus;
    case Scarce::memory: return amount.memory;
    case Scarce::whole_node: break;
    }
    const scheduler::Amount whole{.whole_node = need.once.whole_node,
                                  .whole_memory = need.once.whole_memory};
    return amount.covers(whole) ? 1 : 0;
}

// Explains what keeps a job off the nodes that it may use in one of its queues.
class NodeObstacles {
public:
    NodeObstacles(const State& state, const Candidate& candidate, Explanation& explanation,
                  Instant now)
        : state_(state),
          schedule_(state.schedule()),
          candidate_(candidate),
          scope_(schedule_.backlog().scope_of(candidate)),
          demand_(schedule_.backlog().demand_of(candidate)),
          explanation_(explanation),
          now_(now) {}

    void run() {
        const scheduler::Calendar& calendar = schedule_.calendar();
        // The window may use every reservation, since add_reservations() explains those separately.
        const Strings every = names_in(state_.reservations());
        const scheduler::Window present{scheduler::kPresent, now_, scope_.shares_gpus, &every};
        const bool has_room = calendar.fit(demand_, present).has_value();
        if (!has_room) {
            add_shortages(present);
            add_absent_nodes();
        }

        const bool is_clear =
            calendar
                .fit(demand_, scope_.window(scheduler::kPresent,
                                            scheduler::end_after(now_, candidate_.limit)))
                .has_value();
        if (!is_clear) add_reservations();
        if (is_clear || !has_room) add_bookings(is_clear);
    }

private:
    using HoldersByEnd = std::set<std::pair<Instant, JobId>>;

    void add(Wait cause, std::string text) {
        explanation_.view.reasons.push_back({std::string(name_of(cause)), std::move(text)});
    }

    void add_shortages(const scheduler::Window& present) {
        const scheduler::Need& need = demand_.need;
        const bool needs_whole = need.once.whole_node || need.once.whole_memory;
        HoldersByEnd holders;
        for (const Scarce resource :
             {Scarce::gpus, Scarce::cpus, Scarce::memory, Scarce::whole_node}) {
            if (resource == Scarce::whole_node && !needs_whole) continue;
            Shortage shortage = supply_of(resource, present);
            if (shortage.nodes.empty() || shortage.free >= shortage.needed) continue;

            add(Wait::resources, describe_shortage(resource, shortage, need));
            find_holders(resource, shortage.nodes, holders);
            explanation_.shortages.push_back(std::move(shortage));
        }
        add_holders(holders);
    }

    // What the job needs of the resource, and what the nodes that fall short of that have free.
    Shortage supply_of(Scarce resource, const scheduler::Window& present) const {
        const scheduler::Need& need = demand_.need;
        Shortage shortage{
            .resource = json_name(resource),
            .needed = measure(resource, need.one_each ? need.largest : need.total, need),
            .on_each = need.one_each};
        for (const auto node : demand_.nodes) {
            const scheduler::Lane& lane = schedule_.calendar().lanes()[node];
            const std::int64_t free = measure(resource, lane.free_in(present), need);
            if (lane.capacity().cpus < 0 || (need.one_each && free >= shortage.needed)) continue;
            shortage.nodes.push_back(lane.node().name);
            shortage.free = need.one_each ? std::max(shortage.free, free) : shortage.free + free;
        }
        return shortage;
    }

    static std::string describe_shortage(Scarce resource, const Shortage& shortage,
                                         const scheduler::Need& need) {
        const std::string nodes = compress_hosts(shortage.nodes);
        const bool several = shortage.nodes.size() > 1;
        if (resource == Scarce::whole_node)
            return formatted("it needs {} to itself, and {} {} jobs", counted(need.pieces, "node"),
                             nodes, several ? "have" : "has");
        const bool is_memory = resource == Scarce::memory;
        const char* how_many = shortage.on_each ? "have at most" : "together have";
        return formatted(
            "it needs {}{}, and {} {} {} free",
            is_memory ? format_size(shortage.needed) + " of memory"
                      : counted(shortage.needed, resource == Scarce::gpus ? "GPU" : "CPU"),
            shortage.on_each && need.pieces > 1 ? formatted(" on each of {} nodes", need.pieces)
                                                : "",
            nodes, several ? how_many : "has",
            is_memory ? format_size(shortage.free) : std::to_string(shortage.free));
    }

    void find_holders(Scarce resource, const Strings& nodes, HoldersByEnd& holders) const {
        for (const auto& node : nodes) {
            for (const scheduler::Hold& hold : schedule_.calendar().find(node)->holds()) {
                if (resource != Scarce::gpus || hold.gpus.any())
                    holders.emplace(hold.until, hold.owner);
            }
        }
    }

    void add_holders(const HoldersByEnd& holders) {
        for (const auto& [until, id] : holders) {
            if (explanation_.holders.size() == kMostHolders) {
                ++explanation_.more_holders;
                continue;
            }
            const Job& job = state_.job(id);
            Holder holder{.job = job.ref(),
                          .user = state_.owner_of(job).name,
                          .nodes = nodes_of(job.attempt.allocation),
                          .gpus = gpus_in(job.attempt.allocation)};
            for (const NodeAllocation& held : job.attempt.allocation) {
                holder.cpus += held.cpus;
                holder.memory += held.memory;
            }
            if (until < scheduler::kNever) holder.until = until;
            explanation_.holders.push_back(std::move(holder));
        }
    }

    void add_absent_nodes() {
        std::map<std::string, Strings> by_trouble;
        for (const auto index : demand_.nodes) {
            const scheduler::Lane& lane = schedule_.calendar().lanes()[index];
            const Node& node = lane.node();
            const auto lacking = std::ssize(node.hardware.gpus) - lane.capacity().gpus;
            if (!node.online) {
                by_trouble["out of contact"].push_back(node.name);
            } else if (node.drained) {
                by_trouble["drained: " + *node.drained].push_back(node.name);
            } else if (node.is_out_for_reboot()) {
                by_trouble[describe_reboot(node)].push_back(node.name);
            } else if (!node.hardware.problem.empty()) {
                by_trouble["not healthy: " + node.hardware.problem].push_back(node.name);
            } else if (node.has_strays) {
                by_trouble["still ending jobs that were given up"].push_back(node.name);
            } else if (lacking > 0 && demand_.need.total.gpus > 0) {
                by_trouble[counted(lacking, "GPU") + " faulty or in outside use"].push_back(
                    node.name);
            }
        }

        for (const auto& [trouble, nodes] : by_trouble)
            add(Wait::nodes_unavailable, formatted("{}: {}", compress_hosts(nodes), trouble));
        if (demand_.nodes.empty())
            add(Wait::nodes_unavailable,
                formatted("no node of queue {} suits it any more", scope_.queue));
    }

    void add_reservations() {
        for (const NodeReservation& one : state_.reservations()) {
            const auto is_among_them = [&](std::uint32_t node) {
                return is_among(state_.nodes()[node].name, one.nodes);
            };
            if (is_among(one.name, scope_.reservations) ||
                one.from >= scheduler::end_after(now_, candidate_.limit) ||
                std::ranges::none_of(demand_.nodes, is_among_them))
                continue;
            add(Wait::reserved,
                formatted("{}{} reserved {} ({}{}{}) {}until {}",
                          one.from > now_ ? "it might not end in time: " : "",
                          compress_hosts(one.nodes) + (one.nodes.size() > 1 ? " are" : " is"),
                          one.is_for_maintenance() ? "for maintenance" : "for others", one.name,
                          one.reason.empty() ? "" : ": ", one.reason,
                          one.from > now_ ? "from " + describe_moment(one.from, now_) + " " : "",
                          describe_moment(one.until, now_)));
        }
    }

    void add_bookings(bool has_room) {
        for (const scheduler::Booking& booking : schedule_.bookings()) {
            if (booking.job == candidate_.job) return;
            const auto is_booked = [&](std::uint32_t node) {
                return std::ranges::find(booking.opening.allocation, state_.nodes()[node].name,
                                         &NodeAllocation::node) != booking.opening.allocation.end();
            };
            if (std::ranges::none_of(demand_.nodes, is_booked)) continue;
            const Instant start = booking.opening.start;
            add(Wait::priority,
                formatted("{}job {} is ahead of it, and has booked {} {}",
                          has_room ? "there is room now, but " : "", std::abs(booking.job),
                          compress_hosts(nodes_of(booking.opening.allocation)),
                          start < scheduler::kNever ? "from " + describe_moment(start, now_)
                                                    : "for when the jobs there end"));
        }
    }

    const State& state_;
    const Schedule& schedule_;
    const Candidate& candidate_;
    const scheduler::Scope& scope_;
    scheduler::Demand demand_;
    Explanation& explanation_;
    Instant now_;
};

}  // namespace

void find_reasons(State& state, Explanation& explanation, Instant now) {
    JobView& view = explanation.view;
    const Entry& entry = state.entry(view.job.submission);
    add_own_reasons(entry, view, now);
    const Submission& request = *view.submission;
    for (const std::string& name : request.queues()) {
        const Queue* queue = state.site().find_queue(name);
        if (queue == nullptr || queue->starts_jobs()) continue;
        view.reasons.push_back(
            {.cause = std::string(name_of(Wait::queue_stopped)),
             .text = formatted("the queue {} has been stopped{}{}", name,
                               queue->state_reason.empty() ? "" : ": ", queue->state_reason)});
    }
    for (Candidate& candidate : state.schedule().candidates_for(request, 1)) {
        candidate.job = backlog_id_of(state.job(view.job.id));
        if (candidate.option >= admission::kFirstGuestOption) continue;
        std::ranges::copy(
            state.schedule().caps().obstacles(
                state.site(), admission::under_option(request, state.site(), candidate.option),
                candidate.cost),
            std::back_inserter(view.reasons));
        NodeObstacles(state, candidate, explanation, now).run();
    }
    if (view.reasons.empty())
        view.reasons.push_back({std::string(name_of(view.wait)), explain_wait(view)});
}

}  // namespace berth::controller
