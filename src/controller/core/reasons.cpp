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
        std::max({entry.opens_at.value_or(now), view.spec().not_before.value_or(now),
                  job.pause_until.value_or(now)});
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
          extra_(schedule_.backlog().shape_of(candidate).extra),
          explanation_(explanation),
          now_(now) {}

    void run() {
        const scheduler::Calendar& calendar = schedule_.calendar();
        // The window may use every reservation, since add_reservations() explains those separately.
        const Strings every = names_in(state_.reservations());
        scheduler::Window present = window_until(now_);
        present.reservations = &every;
        const bool has_room = calendar.fit(demand_, present).has_value();
        if (!has_room) {
            add_shortages(present);
            add_absent_nodes();
        }

        const scheduler::Window whole_run =
            window_until(scheduler::end_after(now_, candidate_.limit));
        const bool is_clear = calendar.fit(demand_, whole_run).has_value();
        if (!is_clear) add_reservations();
        if (is_clear || !has_room) add_bookings(is_clear);
    }

private:
    using HoldersByEnd = std::set<std::pair<Instant, JobId>>;

    void add(Wait cause, std::string text) {
        explanation_.view.reasons.push_back({std::string(name_of(cause)), std::move(text)});
    }

    scheduler::Window window_until(Instant end) const {
        return schedule_.backlog().window_of(candidate_, scheduler::kPresent, end);
    }

    void add_shortages(scheduler::Window present) {
        // A node that is short of a count would seem to be short of everything.
        scheduler::ExtraNeeds without_counts = extra_;
        without_counts.counts.clear();
        present.extra = &without_counts;

        const scheduler::Need& need = demand_.need;
        const bool needs_whole = need.once.whole_node || need.once.whole_memory;
        HoldersByEnd holders;
        for (const Scarce resource :
             {Scarce::gpus, Scarce::cpus, Scarce::memory, Scarce::whole_node}) {
            if (resource == Scarce::whole_node && !needs_whole) continue;
            Shortage shortage = supply_of(resource, present);
            if (shortage.nodes.empty() || shortage.free >= shortage.needed) continue;

            find_holders(shortage.nodes, holders, [&](const scheduler::Hold& hold) {
                return resource != Scarce::gpus || hold.gpus.any();
            });
            if (resource == Scarce::gpus && extra_.share) {
                add_share_shortage(*extra_.share, std::move(shortage), present);
            } else {
                add(Wait::resources, describe_shortage(resource, shortage, need));
                explanation_.shortages.push_back(std::move(shortage));
            }
        }
        for (const auto& [name, amount] : extra_.counts)
            add_count_shortage(name, amount, present, holders);
        for (const auto& [name, amount] : demand_.resources.licenses)
            add_license_shortage(name, amount, present, holders);
        add_holders(holders);
    }

    // `cards` is the shortage of cards that have room for the share.
    void add_share_shortage(const GpuShare& share, Shortage cards, scheduler::Window present) {
        // Looks at every card that no job holds whole, whoever is on it.
        present.extra = &scope_.extra;
        Shortage memory{.resource = "gpu_memory", .nodes = cards.nodes, .on_each = true};
        int closed_with_room = 0;
        for (const std::string& node : cards.nodes) {
            for (const auto& card : schedule_.calendar().find(node)->open_cards(present)) {
                const Mib needed = memory_taken(share, *card.gpu);
                if (card.group != scheduler::kNoSharing && card.group != extra_.group) {
                    closed_with_room += card.free >= needed ? 1 : 0;
                } else if (card.free >= memory.free) {
                    memory.free = card.free;
                    memory.needed = needed;
                }
            }
        }

        const std::string nodes = compress_hosts(cards.nodes);
        const bool is_short_of_memory = cards.needed == 1 && memory.needed > memory.free;
        if (is_short_of_memory) {
            add(Wait::resources,
                formatted(
                    "it needs {} of a GPU, and no card of {} that it may share has over {} free",
                    format_size(memory.needed), nodes, format_size(memory.free)));
        } else {
            add(Wait::resources,
                formatted("it needs a share of {} on {}, and {} can offer it {}", describe(share),
                          counted(cards.needed, "GPU"), nodes,
                          cards.free == 0 ? "none" : formatted("only {}", cards.free)));
        }
        if (closed_with_room > 0)
            add(Wait::resources,
                formatted("there is room on {} with jobs that it may not share with: {}",
                          counted(closed_with_room, "card"), sharing_rule()));
        explanation_.shortages.push_back(std::move(is_short_of_memory ? memory : cards));
    }

    const char* sharing_rule() const {
        if (extra_.group == scheduler::kSharingQueues)
            return "its queue's jobs share only with those of queues that share their GPUs";
        if (extra_.group == scheduler::kAllUsers)
            return "a share is kept apart from the jobs of queues that share their GPUs";
        return "only one user's shares are on a card at a time";
    }

    void add_count_shortage(const std::string& name, std::int64_t amount,
                            const scheduler::Window& present, HoldersByEnd& holders) {
        Shortage shortage{.resource = "count:" + name, .needed = amount, .on_each = true};
        for (const auto node : demand_.nodes) {
            const scheduler::Lane& lane = schedule_.calendar().lanes()[node];
            const std::int64_t left = lane.count_left(name, present);
            if (lane.capacity().cpus < 0 || left >= amount) continue;
            shortage.nodes.push_back(lane.node().name);
            shortage.free = std::max(shortage.free, left);
        }
        if (shortage.nodes.empty()) return;

        const bool is_size = name == kScratch || is_among(name, state_.site().sized_counts);
        const auto text_of = [&](std::int64_t number) {
            return is_size ? format_size(number) : std::to_string(number);
        };
        add(Wait::resources,
            formatted("it needs {} of {}, and {} {} {} free", text_of(amount), name,
                      compress_hosts(shortage.nodes),
                      shortage.nodes.size() > 1 ? "have at most" : "has", text_of(shortage.free)));
        find_holders(shortage.nodes, holders, [&](const scheduler::Hold& hold) {
            return hold.node_allocation->counts.contains(name);
        });
        explanation_.shortages.push_back(std::move(shortage));
    }

    void add_license_shortage(const std::string& name, std::int64_t amount,
                              const scheduler::Window& present, HoldersByEnd& holders) {
        const scheduler::LicensePool& pool = schedule_.calendar().licenses();
        const std::int64_t free = pool.free_in(name, present);
        if (free >= amount) return;

        add(Wait::resources,
            formatted("it needs {}, and the cluster has {} free of {}",
                      counted(amount, name + " licence"), free, pool.totals().at(name)));
        for (const scheduler::Hold& hold : pool.holds()) {
            if (hold.node_allocation->licenses.contains(name))
                holders.emplace(hold.until, hold.owner);
        }
        explanation_.shortages.push_back(
            {.resource = "license:" + name, .needed = amount, .free = free});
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

    template <class Test>
    void find_holders(const Strings& nodes, HoldersByEnd& holders, const Test& is_in_way) const {
        for (const auto& node : nodes) {
            for (const scheduler::Hold& hold : schedule_.calendar().find(node)->holds()) {
                if (is_in_way(hold)) holders.emplace(hold.until, hold.owner);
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
                if (held.gpu_share) holder.gpu_share = held.gpu_share;
                holder.licenses.insert(held.licenses.begin(), held.licenses.end());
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

    // In words, those of the booking's licences that this job needs too.
    Strings licenses_booked_by(const scheduler::Booking& booking) const {
        Strings booked;
        if (booking.opening.allocation.empty()) return booked;
        for (const auto& [name, amount] : booking.opening.allocation.front().licenses) {
            if (demand_.resources.licenses.contains(name))
                booked.push_back(counted(amount, name + " licence"));
        }
        return booked;
    }

    void add_bookings(bool has_room) {
        for (const scheduler::Booking& booking : schedule_.bookings()) {
            if (booking.job == candidate_.job) return;
            const auto is_booked = [&](std::uint32_t node) {
                return std::ranges::find(booking.opening.allocation, state_.nodes()[node].name,
                                         &NodeAllocation::node) != booking.opening.allocation.end();
            };
            const Strings licenses = licenses_booked_by(booking);
            const bool is_on_its_nodes = std::ranges::any_of(demand_.nodes, is_booked);
            if (!is_on_its_nodes && licenses.empty()) continue;

            Strings booked = licenses;
            if (is_on_its_nodes)
                booked.insert(booked.begin(), compress_hosts(nodes_of(booking.opening.allocation)));
            const Instant start = booking.opening.start;
            add(Wait::priority,
                formatted("{}job {} is ahead of it, and has booked {} {}",
                          has_room ? "there is room now, but " : "", std::abs(booking.job),
                          join(booked, " and "),
                          start < scheduler::kNever ? "from " + describe_moment(start, now_)
                                                    : "for when the jobs there end"));
        }
    }

    const State& state_;
    const Schedule& schedule_;
    const Candidate& candidate_;
    const scheduler::Scope& scope_;
    scheduler::Demand demand_;
    const scheduler::ExtraNeeds& extra_;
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
                state.schedule().backlog().shape_of(candidate), candidate.cost),
            std::back_inserter(view.reasons));
        NodeObstacles(state, candidate, explanation, now).run();
    }
    if (view.reasons.empty())
        view.reasons.push_back({std::string(name_of(view.wait)), explain_wait(view)});
}

}  // namespace berth::controller
