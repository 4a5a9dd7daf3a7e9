#include "replay/trace.h"

#include <zlib.h>

#include <cmath>

#include "base/encoding.h"
#include "base/error.h"
#include "base/format.h"
#include "os/files.h"
#include "replay/cells.h"

namespace berth::replay {
namespace {

// The Standard Workload Format: 18 numbers on a line, with -1 for what is not known.
void add_swf_job(std::string_view line, int number, Trace& trace) {
    constexpr std::size_t kFieldsNeeded = 9;
    const Strings fields = items(line, " \t");
    const auto refuse = [&](std::string problem) {
        fail({.code = Code::bad_value,
              .message = std::move(problem),
              .fix = "an SWF line has 18 numbers; a CSV file needs a header",
              .place = {number}});
    };
    if (fields.size() < kFieldsNeeded)
        refuse(formatted("this line has only {}", counted(std::ssize(fields), "field")));
    const auto field = [&](std::size_t position) -> std::int64_t {
        if (position > fields.size() || fields[position - 1].starts_with('-') ||
            is_absent(fields[position - 1]))
            return -1;
        const auto value = to_decimal(fields[position - 1]);
        if (!value || *value > 4e9)
            refuse(formatted("field {} is {}, which is not a likely number", position,
                             in_quotes(fields[position - 1])));
        return std::llround(value.value_or(0));
    };

    const std::int64_t size = field(8) > 0 ? field(8) : field(5);
    if (field(2) < 0 || field(4) < 0 || size <= 0 || size > kMaxCount) {
        ++trace.skipped;
        return;
    }
    const auto name = [&](std::size_t position) {
        return field(position) < 0 ? "" : std::to_string(field(position));
    };
    trace.jobs.push_back({.submitted = Seconds{field(2)},
                          .run = Seconds{field(4)},
                          .limit = field(9) > 0 ? std::optional(Seconds{field(9)}) : std::nullopt,
                          .cpus = static_cast<int>(size),
                          .user = name(12),
                          .account = name(13),
                          .queue = name(15)});
}

Trace parse_swf(std::string_view text) {
    Trace trace;
    int number = 0;
    for (const auto whole : split(text, "\n")) {
        const std::string_view line = trim(whole);
        ++number;
        if (!line.starts_with(';')) {
            if (!line.empty()) add_swf_job(line, number, trace);
            continue;
        }
        const auto [key, value, found] = cut(line.substr(1), ':');
        const auto count = to_number(cut(trim(value), ' ').before).value_or(0);
        if ((trim(key) == "MaxProcs" || (trim(key) == "MaxNodes" && trace.processors == 0)) &&
            count <= kMaxCount)
            trace.processors = static_cast<int>(count);
    }
    return trace;
}

// A share that only guides placement is the queue's doing, and not what the job asked for.
std::optional<GpuShare> limited_share_of(const Resources& resources) {
    if (resources.gpu_share && !resources.gpu_share->is_limit) return std::nullopt;
    return resources.gpu_share;
}

}  // namespace

std::string read_trace_file(const std::string& path) {
    const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
        is_folder(path) ? nullptr : gzopen(path == "-" ? "/dev/stdin" : path.c_str(), "rb"),
        gzclose);
    if (is_folder(path)) errno = EISDIR;
    if (!file) fail_errno("read the trace", path);

    std::string bytes;
    std::string block(std::size_t{1} << 20U, '\0');
    for (;;) {
        const int got = gzread(file.get(), block.data(), static_cast<unsigned>(block.size()));
        if (got <= 0) break;
        bytes.append(block, 0, static_cast<std::size_t>(got));
        if (bytes.size() > kLargestTrace)
            fail(Code::too_large, "the trace is over 1 GiB", "replay a part of it");
    }

    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status != Z_OK)
        fail(Code::bad_value, in_quotes(path) + " is damaged or cut short", "fetch it again");
    return decode_text(bytes, path);
}

Trace parse_trace(std::string_view text) {
    const std::string_view first = cut(trim(text, " \t\n"), '\n').before;
    const bool is_swf = first.starts_with(';') ||
                        first.find_first_not_of("0123456789.- \t") == std::string_view::npos;
    return is_swf ? parse_swf(text) : parse_table(text);
}

Trace trace_of(const std::vector<JobView>& history) {
    Trace trace;
    for (const JobView& view : history) {
        const Job& job = view.job;
        if (!job.attempt.started || !job.outcome) {
            ++trace.skipped;
            continue;
        }
        const Instant started = *job.attempt.started;
        const Instant ended = job.outcome->at;
        const JobSpec& spec = view.spec();
        Mib memory = 0;
        for (const NodeAllocation& node_allocation : job.attempt.allocation)
            memory += node_allocation.memory;
        const Instant ready =
            std::min(view.submission->eligible.value_or(view.submission->submitted), started);
        trace.jobs.push_back(
            {.submitted = std::chrono::floor<Seconds>(ready.time_since_epoch()),
             .run = std::chrono::ceil<Seconds>(std::max(ended - started, Millis{0})),
             .limit = spec.time_limit,
             .cpus = view.cpus(),
             .gpus = view.gpus(),
             .gpu_share = limited_share_of(spec.resources),
             .nodes = view.nodes(),
             .memory = memory,
             .user = view.submission->owner.name,
             .name = spec.name,
             .account = spec.account,
             .queue = spec.queue,
             .qos = spec.qos});
    }
    return trace;
}

}  // namespace berth::replay
