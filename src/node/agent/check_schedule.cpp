#include "node/agent/check_schedule.h"

#include <algorithm>

namespace berth::node {
namespace {

// A check costs a few processes, so it is repeated less often once the fault has lasted.
constexpr int kTicksOfEagerChecks = 60;
constexpr int kTicksBetweenLateChecks = 10;
// An account, a home or a mount may since have been removed on purpose, as with a user who has
// left. So the node returns after this long, and the next job that needs the thing finds out again.
constexpr int kTicksWithoutSomething = 600;
constexpr int kTicksOfAnswer = 5;

bool is_about_absence(const NodeCheck& check) {
    return check.kind != NodeCheck::Kind::launch && check.kind != NodeCheck::Kind::file_system;
}

}  // namespace

void CheckSchedule::add_fault(const LaunchFault& fault) {
    const auto is_same = [&](const Fault& known) { return known.fault.check == fault.check; };
    if (std::ranges::none_of(faults_, is_same)) faults_.push_back({.fault = fault});
}

bool CheckSchedule::ask(const NodeCheck& check) {
    if (std::ranges::find(questions_, check, &Question::check) != questions_.end()) return false;
    questions_.push_back({.check = check});
    return true;
}

std::vector<CheckAnswer> CheckSchedule::answers() const {
    std::vector<CheckAnswer> answers;
    for (const Question& question : questions_) {
        if (question.passed)
            answers.push_back({.check = question.check, .passed = *question.passed});
    }
    return answers;
}

std::vector<NodeCheck> CheckSchedule::tick() {
    for (Question& question : questions_) {
        if (question.passed) ++question.age;
    }
    std::erase_if(questions_,
                  [](const Question& question) { return question.age > kTicksOfAnswer; });
    std::erase_if(faults_, [](const Fault& known) {
        return is_about_absence(known.fault.check) && known.age >= kTicksWithoutSomething;
    });

    std::vector<NodeCheck> due;
    for (Fault& known : faults_) {
        ++known.age;
        const bool is_due =
            known.age <= kTicksOfEagerChecks || known.age % kTicksBetweenLateChecks == 0;
        if (known.is_being_checked || !is_due) continue;
        known.is_being_checked = true;
        due.push_back(known.fault.check);
    }
    return due;
}

void CheckSchedule::checked(const NodeCheck& check, const std::string& problem) {
    for (Question& question : questions_) {
        if (question.check == check) question.passed = problem.empty();
    }

    const auto known = std::ranges::find_if(faults_, [&](const Fault& candidate) {
        return candidate.is_being_checked && candidate.fault.check == check;
    });
    if (known == faults_.end()) return;
    if (problem.empty()) {
        faults_.erase(known);
    } else {
        known->fault.problem = problem;
        known->is_being_checked = false;
    }
}

}  // namespace berth::node
