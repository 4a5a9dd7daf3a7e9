// fmt's formatting through its light header. The formatter itself is compiled once, in
// format.cpp, so the commands do not load a shared library for it.
#pragma once

#include <fmt/core.h>

#include <string>

namespace berth {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string formatted(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
#if FMT_VERSION >= 100000
    return format_arguments(pattern.get(), fmt::make_format_args(arguments...));
#else
    return format_arguments(pattern, fmt::make_format_args(arguments...));
#endif
}

}  // namespace berth
