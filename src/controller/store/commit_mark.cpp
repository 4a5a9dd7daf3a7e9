#include "controller/store/commit_mark.h"

#include <fcntl.h>

#include "base/format.h"
#include "base/units.h"
#include "os/files.h"

namespace berth {

CommitMark CommitMark::read(const std::string& path) {
    const Strings words = items(try_read_file(path).value_or(""), " \n");
    if (words.size() != 2) return {};
    return {.commits = to_number(words[0]).value_or(0), .last_id = to_number(words[1]).value_or(0)};
}

void CommitMark::write(const std::string& path) const {
    const Fd file = Fd::try_open(path, O_WRONLY | O_CREAT);
    if (file) write_all(file.get(), formatted("{:19} {:19}\n", commits, last_id));
}

}  // namespace berth
