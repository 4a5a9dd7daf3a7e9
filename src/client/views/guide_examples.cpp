#include "client/views/guide_examples.h"

#include "base/format.h"
#include "controller/admission/admission.h"
#include "dialects/common/phrases.h"
#include "dialects/dispatch/dispatch.h"

namespace berth::views {
namespace {

struct Candidate {
    Example example;
    bool interactive = false;
};

// From the most typical to the most modest.
std::vector<Candidate> candidates_for(const SiteView& view, const Queue& queue) {
    Strings accounts{queue.default_account};
    for (const Account& account : view.site.accounts) accounts.push_back(account.name);
    accounts.emplace_back("my-project");
    std::vector<Candidate> candidates;
    for (const bool interactive : {false, true}) {
        for (const auto& [cpus, memory] : {std::pair(4, 32768), {4, 8192}, {1, 1024}, {1, 256}}) {
            for (const int minutes : {60, 10, 1}) {
                for (const int gpus : {1, 2, 0, 4, 8}) {
                    for (const auto& account : accounts)
                        candidates.push_back({{queue.name, account, std::chrono::minutes{minutes},
                                               cpus, gpus, memory},
                                              interactive});
                }
            }
        }
    }
    return candidates;
}

// The number of findings; empty if the rules would refuse or hold the job.
std::optional<std::size_t> objections_to(const Candidate& candidate, const SiteView& view) {
    const Site& site = view.site;
    const Dialect dialect = site.guide.dialect;
    const Script script{.text =
                            example_script(dialect, candidate.example, site.lsf.memory_per_slot)};
    Submission submission{.spec = draft_job(dialect, script, {.lsf = site.lsf}).spec};
    if (candidate.interactive) submission.spec.session.emplace();
    try {
        admission::admit(submission, site, view.nodes, site.everyone_allowed());
        return submission.awaited.empty() ? std::optional(submission.findings.size())
                                          : std::nullopt;
    } catch (const Failure&) {
        return std::nullopt;
    }
}

}  // namespace

std::string queue_example(const SiteView& view, const Queue& queue) {
    std::optional<std::pair<std::size_t, Candidate>> best;
    for (const Candidate& candidate : candidates_for(view, queue)) {
        const auto objections = objections_to(candidate, view);
        if (objections && (!best || *objections < best->first)) best = {*objections, candidate};
        if (objections == 0U) break;
    }
    if (!best) return "The rules let no small job run here unasked.\n";
    const Dialect dialect = view.site.guide.dialect;
    const auto& [example, interactive] = best->second;
    if (interactive)
        return formatted("For a shell:\n\n```sh\n{}```\n",
                         example_shell(dialect, example, view.site.lsf.memory_per_slot));
    return formatted("Save this as `job.sh`, and run `{}`:\n\n```sh\n{}```\n",
                     submit_command(dialect),
                     example_script(dialect, example, view.site.lsf.memory_per_slot));
}

}  // namespace berth::views
