// How a supervisor passes the records of its job's steps on. It keeps each until the controller has
// stored it, so steps that run during an outage are recorded too.
#include <algorithm>

#include "base/utf8.h"
#include "node/supervisor/supervisor.h"

namespace berth::node {
namespace {

// With these, a report stays under 2 MiB whatever the job's owner sends.
constexpr std::size_t kMostUnstoredSteps = 1000;
constexpr std::size_t kLongestStepName = 128;
constexpr std::size_t kLongestStepText = 768;
// Each report repeats the unstored steps, so with many the next sample's report will do.
constexpr std::size_t kMostStepsSentAtOnce = 50;

void cut_to(std::size_t bytes, std::string& text) {
    while (text.size() > bytes)
        text = std::string(first_characters(text, std::min(bytes, count_characters(text) - 1)));
}

}  // namespace

void Supervisor::on_step(StepRecord step) {
    if (report_.outcome) return;
    cut_to(kLongestStepName, step.name);
    cut_to(kLongestStepText, step.submit_line);
    cut_to(kLongestStepText, step.nodes);
    step.revision = ++steps_revision_;

    std::vector<StepRecord>& unstored = report_.steps;
    std::erase_if(unstored, [&](const StepRecord& other) { return other.number == step.number; });
    if (unstored.size() == kMostUnstoredSteps) {
        // A step that has failed is worth more than an older one that has not.
        const auto has_succeeded = [](const StepRecord& other) {
            return other.outcome && other.outcome->status.shell_code() == 0;
        };
        const auto dropped = std::ranges::find_if(unstored, has_succeeded);
        unstored.erase(dropped == unstored.end() ? unstored.begin() : dropped);
    }
    unstored.push_back(std::move(step));
    if (has_news() && unstored.size() <= kMostStepsSentAtOnce) host_.send_to_agent(report_);
}

void Supervisor::on_steps_stored(std::int64_t revision) {
    const bool has_held_back = report_.steps.size() > kMostStepsSentAtOnce;
    std::erase_if(report_.steps, [&](const StepRecord& step) { return step.revision <= revision; });
    if (has_held_back && !report_.steps.empty() && !report_.outcome) host_.send_to_agent(report_);
}

}  // namespace berth::node
