// Follows files that are read on another host, and that may appear only later.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "apps/berth/tails.h"
#include "model/repeats.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

class RemoteTails final : public Tails {
public:
    RemoteTails(LogSource& source, int interrupts) : source_(source), interrupts_(interrupts) {}

    void open(const Job& job, const LogStyle& style) override {
        const Logs logs = logs_so_far(job).value_or(Logs{});
        for (const auto& [log, stream] :
             {std::pair(logs.output, STDOUT_FILENO), {logs.error, STDERR_FILENO}}) {
            if (log.path.empty()) continue;
            if (!files_.contains(log.path)) {
                files_.emplace(log.path, File{.output = {stream, job, style, interrupts_},
                                              .shown = first_to_show(log, style.last_lines)});
            }
            ++files_.at(log.path).writers;
        }
        quiet_ = {};
    }

    void close(const Job& job) override {
        const Logs logs = logs_so_far(job).value_or(Logs{});
        Strings paths{logs.output.path, logs.error.path};
        std::erase_if(paths, [&](const std::string& path) { return !files_.contains(path); });
        while (fetch(paths).has_more) {
        }
        for (const auto& path : paths) {
            File& file = files_.at(path);
            --file.writers;
            if (file.writers == 0) file.output.flush();
        }
    }

    bool copy() override {
        if (!due_.passed()) return false;
        Strings paths;
        for (const auto& [path, file] : files_) {
            if (file.writers > 0) paths.push_back(path);
        }
        Fetched fetched;
        try {
            fetched = fetch(paths);
        } catch (const Failure& failure) {
            if (failure.error().code != Code::unreachable) throw;
        }
        if (fetched.any) quiet_ = {};
        due_ = Deadline(fetched.has_more
                            ? Millis{0}
                            : std::clamp<Millis>(quiet_.elapsed() / 4, Millis{250}, Seconds{5}));
        return fetched.has_more;
    }

private:
    struct File {
        LogOutput output;
        int writers = 0;
        std::int64_t shown = 0;
    };
    struct Fetched {
        bool any = false;
        bool has_more = false;
    };

    std::int64_t first_to_show(const LogFile& log, std::optional<int> last_lines) {
        if (!last_lines) return log.offset;
        const auto read = [&](std::int64_t offset) {
            return source_.read({{log.path, offset}}).at(0);
        };
        return start_of_last_lines(*last_lines, log.offset, read(-1).size,
                                   [&](std::int64_t offset) { return read(offset).bytes; });
    }

    Fetched fetch(const Strings& paths) {
        std::vector<LogFile> wanted;
        wanted.reserve(paths.size());
        for (const auto& path : paths) wanted.push_back({path, files_.at(path).shown});
        const auto pieces = wanted.empty() ? std::vector<LogPiece>{} : source_.read(wanted);
        Fetched fetched;
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            File& file = files_.at(paths[i]);
            if (pieces[i].bytes.empty()) continue;
            file.shown = pieces[i].offset + std::ssize(pieces[i].bytes);
            if (!file.output.show(pieces[i].bytes)) return {};
            fetched = {true, fetched.has_more || file.shown < pieces[i].size};
        }
        return fetched;
    }

    LogSource& source_;
    int interrupts_;
    std::map<std::string, File> files_;
    Deadline due_{Millis{0}};
    Stopwatch quiet_;
};

}  // namespace

std::unique_ptr<Tails> remote_tails(LogSource& source, int interrupts) {
    return std::make_unique<RemoteTails>(source, interrupts);
}

}  // namespace berth::cli
