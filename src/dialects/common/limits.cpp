#include "dialects/common/limits.h"

#include "base/text.h"

namespace berth {

ProcessLimits finite_among(ProcessLimits limits) {
    for (auto* limit : {&limits.cpu_seconds, &limits.address_space_bytes, &limits.data_bytes,
                        &limits.file_bytes, &limits.core_bytes}) {
        if (limit->value_or(0) < 0) limit->reset();
    }
    return limits;
}

std::int64_t parse_bytes(std::string_view text, SizeUnit bare) {
    constexpr std::int64_t kMib = std::int64_t{1} << 20U;
    const Mib rounded = parse_size(text, bare);

    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    const std::string suffix = lower(trim(text.substr(digits.size())));
    const std::optional<std::int64_t> number = to_number(digits);
    if (!number) return rounded * kMib;
    if (suffix.empty() ? bare == SizeUnit::bytes : suffix == "b") return *number;
    if (suffix.empty() ? bare == SizeUnit::kib : is_among(suffix, {"k", "kb", "kib"}))
        return *number * 1024;
    return rounded * kMib;
}

}  // namespace berth
