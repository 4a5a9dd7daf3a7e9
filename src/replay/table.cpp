// Traces with a header line: CSV as spreadsheets save it, and what `sacct -P` prints.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <ctime>
#include <map>

#include "base/error.h"
#include "base/format.h"
#include "replay/trace.h"

namespace berth::replay {
namespace {

// Each column's names, in order of preference, in lower case and without _ or blanks.
const std::map<std::string_view, Strings>& column_names() {
    static const std::map<std::string_view, Strings> kNames{
        {"submit",
         items("submit submitted submittime submissiontime submits arrival arrivaltime", " ")},
        {"run", items("elapsedraw elapsed elapseds duration durations run runtime runtimes", " ")},
        {"start", items("start started starttime", " ")},
        {"end", items("end ended endtime", " ")},
        {"limit", items("timelimit limit limits walltime walltimes requestedtime estimate", " ")},
        {"minutes", items("timelimitraw", " ")},
        {"cpus", items("alloccpus ncpus reqcpus cpus numcpu numcpus processors procs cores", " ")},
        {"gpus", items("gpus numgpu numgpus ngpus gpu gpunum", " ")},
        {"nodes", items("nnodes allocnodes nodes", " ")},
        {"tres", items("alloctres reqtres", " ")},
        {"id", items("jobid jobidraw", " ")},
        {"user", items("user username userid uid", " ")},
        {"account", items("account project group", " ")},
        {"queue", items("partition queue", " ")},
        {"qos", items("qos", " ")},
        {"cluster", items("cluster", " ")}};
    return kNames;
}

// Takes one record off the front. sacct quotes nothing.
Strings take_record(std::string_view& text, char delimiter, int& line) {
    Strings cells(1);
    bool is_quoted = false;
    std::size_t at = 0;
    for (; at < text.size() && (is_quoted || text[at] != '\n'); ++at) {
        const char c = text[at];
        line += c == '\n' ? 1 : 0;
        if (c == '"' && delimiter != '|' &&
            (is_quoted || trim(cells.back()).empty() || text[at - 1] == '"')) {
            if (!is_quoted && at > 0 && text[at - 1] == '"') cells.back() += c;
            is_quoted = !is_quoted;
        } else if (c == delimiter && !is_quoted) {
            cells.emplace_back();
        } else {
            cells.back() += c;
        }
    }
    if (is_quoted)
        fail(Code::bad_value, "a quotation mark here is never closed", "close it, or remove it");
    ++line;
    text.remove_prefix(std::min(at + 1, text.size()));
    return cells;
}

class Record {
public:
    Record(const std::map<std::string_view, std::size_t>& columns, Strings cells)
        : columns_(columns), cells_(std::move(cells)) {}

    std::string text(std::string_view column) const {
        const auto at = columns_.find(column);
        const std::string value(
            at == columns_.end() || at->second >= cells_.size() ? "" : trim(cells_[at->second]));
        static const Strings kAbsent =
            items("Unknown None UNLIMITED Partition_Limit INVALID NA N/A null -1", " ");
        return is_among(value, kAbsent) ? "" : value;
    }

    // Seconds, [DAYS-]HH:MM:SS, or a date and time.
    std::optional<Seconds> time(std::string_view column) const {
        const std::string value = text(column);
        if (value.empty()) return std::nullopt;
        if (const auto number = to_decimal(value); number && *number < 1e11)
            return Seconds{std::llround(*number)};

        std::tm calendar{};
        const std::string date = replaced(value, " ", "T");
        if (const char* rest = strptime(date.c_str(), "%Y-%m-%dT%H:%M:%S", &calendar)) {
            std::tm zone{};
            if (const char* offset = std::strpbrk(rest, "+-")) strptime(offset, "%z", &zone);
            return Seconds{timegm(&calendar) - zone.tm_gmtoff};
        }

        // After days come hours, however few fields there are.
        std::string clock = replaced(value, "-", ":");
        while (contains(value, "-") && std::ranges::count(clock, ':') < 3) clock += ":0";
        if (const auto length = to_clock(clock, Seconds{1}, 4)) return length;
        fail(Code::bad_value,
             formatted("the {} is {}, which is not a time", column, in_quotes(value)),
             "give seconds, HH:MM:SS or 2027-01-30T14:00:00");
    }

    int count(std::string_view column) const {
        const std::string value = text(column);
        const auto number = value.empty() ? 0 : to_decimal(value);
        if (!number || *number > kMaxCount)
            fail(Code::bad_value, formatted("the number of {} is {}", column, in_quotes(value)),
                 "give a number up to 1000000; with sacct, use --noconvert");
        return static_cast<int>(std::ceil(*number));
    }

private:
    const std::map<std::string_view, std::size_t>& columns_;
    Strings cells_;
};

void add_job(const Record& record, bool has_starts, Trace& trace) {
    if (contains(record.text("id"), ".")) return;  // a step
    const auto [submitted, start, end] =
        std::tuple(record.time("submit"), record.time("start"), record.time("end"));
    auto run = record.time("run");
    if (!run && start && end) run = *end - *start;

    TraceJob job{.limit = record.time("limit"),
                 .cpus = record.count("cpus"),
                 .gpus = record.count("gpus"),
                 .nodes = record.count("nodes"),
                 .user = record.text("user"),
                 .account = record.text("account"),
                 .queue = record.text("queue"),
                 .qos = record.text("qos"),
                 .cluster = record.text("cluster")};
    if (const auto minutes = record.time("minutes")) job.limit = *minutes * 60;
    if (job.limit == Seconds{0}) job.limit.reset();
    for (const auto& item : items(record.text("tres"))) {
        const auto [name, amount, found] = cut(item, '=');
        if (name == "gres/gpu") job.gpus = parse_count(amount);
        if (name == "cpu") job.cpus = parse_count(amount);
        if (name == "node") job.nodes = parse_count(amount);
        if (name == "mem") job.memory = parse_size(amount, SizeUnit::mib);
    }

    if (!submitted || !run || *run < Seconds{0} || (has_starts && !start) ||
        job.cpus + job.gpus + job.nodes == 0) {
        ++trace.skipped;
        return;
    }
    job.cpus = std::max(job.cpus, job.nodes);
    job.submitted = *submitted;
    job.run = *run;
    trace.jobs.push_back(std::move(job));
}

std::map<std::string_view, std::size_t> find_columns(Strings header) {
    for (std::string& name : header) name = replaced(replaced(lower(trim(name)), "_", ""), " ", "");
    std::map<std::string_view, std::size_t> columns;
    for (const auto& [column, names] : column_names()) {
        const auto name = std::ranges::find_first_of(names, header);
        if (name != names.end())
            columns[column] =
                static_cast<std::size_t>(std::ranges::find(header, *name) - header.begin());
    }

    const auto has = [&](std::string_view column) { return columns.contains(column); };
    if (!has("submit") || !(has("run") || (has("start") && has("end"))) ||
        !(has("cpus") || has("gpus") || has("tres") || has("nodes")))
        fail(Code::bad_value,
             "the header does not name a time of submission, a run time and a size",
             "name columns submit, duration, and gpus or cpus; or use: sacct -aXP --noconvert -o "
             "User,Account,Partition,Submit,Start,Elapsed,Timelimit,AllocTRES");
    return columns;
}

}  // namespace

Trace parse_table(std::string_view text) {
    int line = 1;
    for (; text.starts_with('#') || text.starts_with('\n') || text.starts_with("sep="); ++line)
        text = cut(text, '\n').after;
    const std::string_view header = cut(text, '\n').before;
    const char delimiter = *std::ranges::max_element(
        std::string_view(",|;\t"), {}, [&](char c) { return std::ranges::count(header, c); });

    Trace trace;
    int start = line;
    try {
        const auto columns = find_columns(take_record(text, delimiter, line));
        for (start = line; !text.empty(); start = line) {
            Strings cells = take_record(text, delimiter, line);
            if (!std::ranges::all_of(cells,
                                     [](const std::string& cell) { return trim(cell).empty(); }))
                add_job({columns, std::move(cells)}, columns.contains("start"), trace);
        }
    } catch (const Failure& failure) {
        failure.error().place = {start};
        throw;
    }
    return trace;
}

}  // namespace berth::replay
