#include "controller/scheduler/fit_filter.h"

#include <algorithm>
#include <limits>

namespace berth::scheduler {

FitFilter::FitFilter(Backlog& backlog, const Calendar& calendar, Instant now)
    : backlog_(backlog),
      calendar_(calendar),
      now_(now),
      verdicts_(backlog.shapes().size()),
      outlines_(backlog.scopes().size()) {}

void FitFilter::add_gap(std::vector<Gap>& gaps, const Gap& gap) {
    const auto beats = [](const Gap& better, const Gap& worse) {
        return better.free.covers(worse.free) && better.lasts >= worse.lasts;
    };
    if (gap.free.cpus < 0 ||
        std::ranges::any_of(gaps, [&](const Gap& one) { return beats(one, gap); }))
        return;
    std::erase_if(gaps, [&](const Gap& one) { return beats(gap, one); });
    gaps.push_back(gap);
}

void FitFilter::add_open_cards(Outline& outline, const Lane& lane, Window window) const {
    window.end = now_;
    for (const OpenCard& card : lane.open_cards(window)) {
        LargestShare& largest = outline.largest_shares[card.group];
        if (card.free == card.gpu->memory) {
            largest = {.memory = std::numeric_limits<Mib>::max(), .thousandths = 1000};
        } else {
            // Rounded up, since a share is rounded down to a whole MiB.
            const std::int64_t thousandths = (card.free + 1) * 1000 / card.gpu->memory;
            largest = {.memory = std::max(largest.memory, card.free),
                       .thousandths = std::max(largest.thousandths, thousandths)};
        }
    }
}

bool FitFilter::has_card_for(const Outline& outline, const ExtraNeeds& extra) {
    if (!extra.share) return true;
    const GpuShare& share = *extra.share;
    const auto has_room = [&](SharingGroup group) {
        const auto largest = outline.largest_shares.find(group);
        return largest != outline.largest_shares.end() && largest->second.memory >= share.memory &&
               largest->second.thousandths >= share.thousandths;
    };
    return has_room(kNoSharing) || has_room(extra.group);
}

const FitFilter::Outline& FitFilter::outline_of(std::uint32_t scope) {
    Outline& outline = outlines_[scope];
    if (outline.round == round_) return outline;
    outline = {.round = round_};

    const Scope& terms = backlog_.scopes()[scope];
    Window window = terms.window(kPresent, Instant::max());
    window.evicts = terms.evicts;
    for (const auto node : terms.nodes) {
        const Lane& lane = calendar_.lanes()[node];
        if (lane.capacity().cpus < 0) continue;
        ++outline.nodes_in_service;
        add_gap(outline.idle_gaps, {lane.capacity(), Seconds::max()});
        if (terms.shares_gpus) add_open_cards(outline, lane, window);

        window.end = Instant::max();
        Amount most = lane.free_in(window);
        add_gap(outline.gaps, {most, Seconds::max()});
        for (const Instant end : lane.narrowings()) {
            if (end <= now_) continue;
            window.end = end;
            const Amount free = lane.free_in(window);
            add_gap(outline.gaps, {free, std::chrono::floor<Seconds>(end - now_)});
            most = {std::max(most.cpus, free.cpus), std::max(most.gpus, free.gpus)};
        }
        outline.free_gpus += most.gpus;
        outline.free_cpus += std::max(most.cpus, 0);
    }
    return outline;
}

void FitFilter::judge(std::uint32_t shape) {
    Shape& judged = backlog_.shapes()[shape];
    const Need& need = judged.need;
    const Outline& outline = outline_of(judged.scope);
    Verdict& verdict = verdicts_[shape];
    const bool is_first_look = verdict.round == 0;
    verdict.round = round_;
    if (is_first_look) {
        verdict.scope = judged.scope;
        const auto holds_it = [&](const Gap& gap) { return gap.free.covers(need.largest); };
        verdict.is_stranded = verdict.is_stranded ||
                              std::ranges::none_of(outline.idle_gaps, holds_it) ||
                              (need.one_each && need.pieces > outline.nodes_in_service);
        judged.is_stranded = verdict.is_stranded;
    }

    Seconds longest{-1};
    if (outline.free_gpus >= need.total.gpus && outline.free_cpus >= need.total.cpus &&
        has_card_for(outline, judged.extra)) {
        for (const Gap& gap : outline.gaps) {
            if (gap.lasts > longest && gap.free.covers(need.largest)) longest = gap.lasts;
        }
    }
    verdict.longest = std::min(verdict.longest, longest);
    verdict.longest_early = std::min(verdict.longest_early, longest);
}

void FitFilter::rule_out(const Candidate& candidate) {
    Verdict& verdict = verdicts_[candidate.shape];
    verdict.longest = std::min(verdict.longest, candidate.limit - Seconds{1});
    if (candidate.estimate.allows_early_start)
        verdict.longest_early =
            std::min(verdict.longest_early, candidate.likely_run() - Seconds{1});
}

void FitFilter::strand(const Candidate& candidate) {
    backlog_.shapes()[candidate.shape].is_stranded = true;
    verdicts_[candidate.shape].is_stranded = true;
}

}  // namespace berth::scheduler
