// Puts pipes between a job and its log files. A program that opens /dev/stdout would otherwise
// open the file itself, and empty it.
#pragma once

namespace berth::node {

// Turns stdout and stderr into pipes, which a new process copies to the files that they were
// before. That process blocks signals, and ends by itself once the job has ended.
void relay_streams(bool separate);

}  // namespace berth::node
