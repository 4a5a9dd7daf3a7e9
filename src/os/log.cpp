#define FMT_HEADER_ONLY
#include "os/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace berth {
namespace {

void write_line(spdlog::level::level_enum level, std::string_view message) {
    static spdlog::logger logger = [] {
        spdlog::logger made("berthd", std::make_shared<spdlog::sinks::stderr_sink_st>());
        made.set_pattern("%Y-%m-%dT%H:%M:%S.%e %l: %v");
        return made;
    }();
    const std::string text = printable(message);
    logger.log(level, spdlog::string_view_t(text));
}

}  // namespace

void log_info(std::string_view message) { write_line(spdlog::level::info, message); }
void log_warning(std::string_view message) { write_line(spdlog::level::warn, message); }

}  // namespace berth
