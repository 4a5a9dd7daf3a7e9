#include "dialects/native/features.h"

#include <algorithm>
#include <array>

#include "base/suggest.h"

namespace berth::native {
namespace {

constexpr auto kFeatures = std::to_array<std::string_view>({
    "gpu-share",
    "if-hung",
});

HangAction parse_hang_action(std::string_view text) {
    require_one_of(text, {"report", "restart"}, "what can be done about a hung job");
    return text == "restart" ? HangAction::restart : HangAction::report;
}

}  // namespace

bool is_feature(std::string_view option) { return std::ranges::count(kFeatures, option) > 0; }

void apply_features(const Settings& options, Draft& draft) {
    if (!options.knows("if-hung")) return;

    // The rest are only for batch jobs.
    if (const auto action = options.read("if-hung", parse_hang_action)) draft.spec.if_hung = action;
}

}  // namespace berth::native
