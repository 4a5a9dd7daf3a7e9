#include "dialects/native/features.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/suggest.h"
#include "dialects/native/container_options.h"
#include "dialects/native/repeat_options.h"

namespace berth::native {
namespace {

constexpr auto kFeatures = std::to_array<std::string_view>({
    "container",
    "container-image",
    "container-mounts",
    "container-workdir",
    "gpu-share",
    "if-hung",
    "notify",
    "env",
    "snapshot",
    "retry",
    "retry-on",
    "continue",
    "signal",
    "service",
    "health-check",
    "health-interval",
    "health-start",
});

HangAction parse_hang_action(std::string_view text) {
    require_one_of(text, {"report", "restart"}, "what can be done about a hung job");
    return text == "restart" ? HangAction::restart : HangAction::report;
}

// Not through Settings::each(), whose refusals would repeat a secret URL.
void apply_notify(const Settings& options, Draft& draft) {
    Strings texts;
    for (const Setting& setting : options.all()) {
        if (setting.option->name != "notify") continue;
        texts.push_back(setting.value);
        try {
            parse_notify_targets({setting.value});
        } catch (const Failure& failure) {
            failure.error().message = formatted("--notify: {}", failure.what());
            failure.error().place = setting.place;
            throw;
        }
    }
    if (texts.empty()) return;

    draft.payload.notify = parse_notify_targets(texts);
    draft.spec.notifies = !draft.payload.notify.empty();
}

// A login shell could not pass on a variable with any other name.
void add_variable(const std::string& item, Draft& draft) {
    const auto [name, value, has_value] = cut(item, '=');
    if (!has_value || !is_variable_name(name)) {
        fail(Code::bad_value, in_quotes(item) + " is not NAME=VALUE",
             "write it like WANDB_MODE=offline, with only letters, digits and _ in the name");
    }
    if (name == "CUDA_VISIBLE_DEVICES" || name.starts_with("BERTH_JOB_")) {
        fail(Code::bad_value, formatted("berth sets {} in every job", name),
             "leave it out; a job gets its GPUs by --gpus");
    }
    draft.payload.environment[std::string(name)] = value;
    draft.own_exports.push_back(item);
}

}  // namespace

bool is_feature(std::string_view option) { return std::ranges::count(kFeatures, option) > 0; }

void apply_features(const Settings& options, Draft& draft) {
    apply_container_options(options, draft);
    if (!options.knows("if-hung")) return;

    // The rest are only for batch jobs.
    apply_notify(options, draft);
    if (const auto action = options.read("if-hung", parse_hang_action)) draft.spec.if_hung = action;
    if (options.has("snapshot")) draft.spec.snapshot = Snapshot{};
    options.each("env",
                 [&](std::string_view, const Setting& given) { add_variable(given.value, draft); });
    apply_repeat_options(options, draft.spec);
}

}  // namespace berth::native
