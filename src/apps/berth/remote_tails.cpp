// Follows files that are read through a foreign site's shell, and that may appear only later.
#include <unistd.h>

#include <algorithm>
#include <map>

#include "apps/berth/tails.h"
#include "os/clock.h"

namespace berth::cli {
namespace {

class RemoteTails final : public Tails {
public:
    RemoteTails(LogSource& source, int interrupts) : source_(source), interrupts_(interrupts) {}

    void open(const Job& job) override {
        const Logs logs = job.attempt.logs.value_or(Logs{});
        for (const auto& [path, stream] :
             {std::pair(logs.output.path, STDOUT_FILENO), {logs.error.path, STDERR_FILENO}}) {
            if (path.empty()) continue;
            files_.try_emplace(path, File{stream});
            ++files_.at(path).writers;
        }
        quiet_ = {};
    }

    void close(const Job& job) override {
        const Logs logs = job.attempt.logs.value_or(Logs{});
        Strings paths{logs.output.path, logs.error.path};
        std::erase_if(paths, [&](const std::string& path) { return !files_.contains(path); });
        while (fetch(paths).has_more) {
        }
        for (const auto& path : paths) --files_.at(path).writers;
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
        int stream = 0;
        int writers = 0;
        std::int64_t shown = 0;
    };
    struct Fetched {
        bool any = false;
        bool has_more = false;
    };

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
            if (!show_output(file.stream, pieces[i].bytes, interrupts_)) return {};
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
