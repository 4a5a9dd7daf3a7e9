// The daemons' log. It goes to stderr, and under systemd to the journal too.
#pragma once

#include <string>
#include <string_view>

namespace berth {

// Points stderr at the file, which is rotated at 10 MiB, to FILE.1 and so on up to FILE.4. If
// stderr led to systemd's journal until now, each line still goes there as well, with its level.
void start_log_file(const std::string& path);

// Points stderr back at the journal, if it led there, for a daemon that is about to replace itself.
void stop_log_file();
// For a log that is opened afresh for each write.
void rotate_if_full(const std::string& path);

void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

}  // namespace berth
