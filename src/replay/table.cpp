// Traces with a header line: CSV as spreadsheets save it, and what `sacct -P` prints.
#include <algorithm>
#include <cmath>
#include <map>

#include <array>
#include <functional>
#include <set>
#include "base/error.h"
#include "base/format.h"
#include "replay/cells.h"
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
        {"gpus", items("gpus numgpu numgpus ngpus gpu gpunum allocgres reqgres", " ")},
        {"share", items("gpushare", " ")},
        {"milli", items("gpumilli", " ")},
        {"nodes", items("nnodes allocnodes nodes", " ")},
        {"tres", items("alloctres reqtres", " ")},
        {"id", items("jobid jobidraw", " ")},
        {"name", items("jobname", " ")},
        {"user", items("user username userid uid", " ")},
        {"account", items("account project group", " ")},
        {"queue", items("partition queue", " ")},
        {"qos", items("qos", " ")},
        {"cluster", items("cluster", " ")}};
    return kNames;
}

struct TableFormat {
    char delimiter = ',';
    bool has_quotes = true;  // sacct quotes nothing, so a quotation mark in its cells is plain text
    bool is_one_cell =
        false;  // each record is quoted as a whole, as a spreadsheet saves one column
};

// Takes one record off the front.
Strings take_cells(std::string_view& text, char delimiter, bool has_quotes, int& line) {
    Strings cells(1);
    bool is_quoted = false;
    std::size_t at = 0;
    for (; at < text.size() && (is_quoted || text[at] != '\n'); ++at) {
        const char c = text[at];
        line += c == '\n' ? 1 : 0;
        if (c == '"' && has_quotes &&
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

Strings take_record(std::string_view& text, const TableFormat& format, int& line) {
    if (!format.is_one_cell) return take_cells(text, format.delimiter, format.has_quotes, line);
    const Strings whole = take_cells(text, '\n', true, line);
    std::string_view inner = whole.front();
    int inner_line = 0;
    return take_cells(inner, format.delimiter, format.has_quotes, inner_line);
}

TableFormat format_of(std::string_view header) {
    const char delimiter = *std::ranges::max_element(
        std::string_view(",|;\t"), {}, [&](char c) { return std::ranges::count(header, c); });
    const bool starts_quoted = trim(header).starts_with('"');

    int line = 0;
    const bool is_one_cell = starts_quoted && take_cells(header, delimiter, true, line).size() == 1;
    return {.delimiter = delimiter,
            .has_quotes = delimiter != '|' || (starts_quoted && !is_one_cell),
            .is_one_cell = is_one_cell};
}

using Columns = std::map<std::string_view, std::size_t>;

class Record {
public:
    Record(const Columns& columns, Strings cells) : columns_(columns), cells_(std::move(cells)) {}

    bool has(std::string_view column) const { return columns_.contains(column); }

    std::string_view cell(std::string_view column) const {
        const auto at = columns_.find(column);
        return at == columns_.end() || at->second >= cells_.size() ? "" : trim(cells_[at->second]);
    }

    std::string text(std::string_view column) const {
        return std::string(is_absent(cell(column)) ? "" : cell(column));
    }

    std::optional<Seconds> moment(std::string_view column, const DateStyle& style) const {
        if (is_absent(cell(column))) return std::nullopt;
        return read_moment(cell(column), column, style);
    }

    std::optional<Seconds> duration(std::string_view column, const DateStyle& style) const {
        if (is_absent(cell(column))) return std::nullopt;
        return read_duration(cell(column), column, style);
    }

private:
    const Columns& columns_;
    Strings cells_;
};

int read_count(std::string_view cell, std::string_view what) {
    if (is_absent(cell)) return 0;
    const std::string column = formatted("number of {}", what);
    const double number = read_number(cell, column);
    if (number > kMaxCount)
        fail(Code::bad_value, formatted("the {} is {}", column, in_quotes(cell)),
             "give a number up to 1000000");
    return static_cast<int>(std::ceil(number));
}

// A count, or a list such as "gpu:a100:8".
int read_gpu_count(std::string_view cell) {
    if (!contains(cell, ":")) return cell == "gpu" ? 1 : read_count(cell, "gpus");
    std::int64_t total = 0;
    for (const auto& item : items(replaced(replaced(cell, "gres/", ""), "gres:", ""))) {
        const auto parts = split(cut(item, '(').before, ":=");
        if (parts.front() == "gpu")
            total += all_digits(parts.back()) ? read_count(parts.back(), "gpus") : 1;
    }
    return static_cast<int>(std::min<std::int64_t>(total, kMaxCount));
}

// Empty for none of a card, and for all of one or more.
std::optional<GpuShare> fraction_of_card(double fraction) {
    if (fraction <= 0 || fraction >= 1) return std::nullopt;
    return GpuShare{.thousandths = std::max(static_cast<int>(std::lround(fraction * 1000)), 1)};
}

// A share has a column of its own, or is a number of GPUs below 1.
std::optional<GpuShare> read_share(const Record& record) {
    if (const std::string share = record.text("share"); !share.empty()) {
        if (is_digit(share.back())) return fraction_of_card(read_number(share, "GPU share"));
        const Mib memory = parse_size(share, SizeUnit::mib);
        return memory > 0 ? std::optional(GpuShare{.memory = memory}) : std::nullopt;
    }
    if (const std::string milli = record.text("milli"); !milli.empty())
        return fraction_of_card(read_number(milli, "GPU share") / 1000);

    const std::string gpus = record.text("gpus");
    if (gpus.empty() || gpus == "gpu" || contains(gpus, ":")) return std::nullopt;
    return fraction_of_card(read_number(gpus, "number of gpus"));
}

// A site may record a job's GPUs in all, by model, or both ways.
void read_tres(std::string_view list, TraceJob& job) {
    std::optional<int> all_gpus;
    int gpus_by_model = 0;
    for (const auto& item : items(list)) {
        const auto [name, amount, found] = cut(item, '=');
        if (name == "gres/gpu") all_gpus = read_count(amount, "gpus");
        if (name.starts_with("gres/gpu:"))
            gpus_by_model = std::min(gpus_by_model + read_count(amount, "gpus"), kMaxCount);
        if (name == "gres/shard") job.shards = read_count(amount, "shards");
        if (name == "gres/mps") job.gpu_share = fraction_of_card(read_count(amount, "mps") / 100.0);
        if (name == "gres/mps" || name == "gres/shard") job.gpus = std::max(job.gpus, 1);
        if (name == "cpu") job.cpus = read_count(amount, "cpus");
        if (name == "node") job.nodes = read_count(amount, "nodes");
        if (name == "mem") job.memory = parse_size(amount, SizeUnit::mib);
    }
    if (all_gpus || gpus_by_model > 0) job.gpus = all_gpus.value_or(gpus_by_model);
}

// Tells the rows of sacct's steps from those of its jobs. Without an id, it goes by what sacct
// leaves blank for a step.
class StepFilter {
public:
    explicit StepFilter(bool is_from_sacct) : is_from_sacct_(is_from_sacct) {}

    // Call it for every row first.
    void learn(const Record& record) {
        has_jobs_own_ = has_jobs_own_ || has_jobs_own_cell(record);
        if (!is_from_sacct_ && record.has("id")) ids_.emplace(record.cell("id"));
    }

    bool is_step(const Record& record) const {
        static const Strings kStepNames{"batch", "extern", "interactive"};
        if (record.has("id")) {
            // Elsewhere an id may well have a dot, as in "12.server" and "12.0".
            const Cut id = cut(record.cell("id"), '.');
            return id.found &&
                   (is_among(id.after, kStepNames) || ids_.contains(std::string(id.before)) ||
                    (is_from_sacct_ && is_digit((std::string(id.after) + " ")[0])));
        }
        if (!is_from_sacct_) return false;
        return has_jobs_own_ ? !has_jobs_own_cell(record)
                             : is_among(record.cell("name"), kStepNames);
    }

    bool may_miss_steps(const Columns& columns) const {
        return is_from_sacct_ && !has_jobs_own_ && !columns.contains("id");
    }

private:
    static bool has_jobs_own_cell(const Record& record) {
        const auto is_filled = [&](const char* column) { return !record.cell(column).empty(); };
        return std::ranges::any_of(std::array{"user", "queue", "limit", "minutes", "qos"},
                                   is_filled) ||
               contains(record.cell("tres"), "billing=");
    }

    bool is_from_sacct_;
    bool has_jobs_own_ = false;
    std::set<std::string> ids_;
};

void add_job(const Record& record, const DateStyle& style, Trace& trace) {
    const auto submitted = record.moment("submit", style);
    const auto start = record.moment("start", style);
    const auto end = record.moment("end", style);
    auto run = record.duration("run", style);
    if (!run && start && end) run = *end - *start;

    TraceJob job{.limit = record.duration("limit", style),
                 .cpus = read_count(record.cell("cpus"), "cpus"),
                 .gpus = read_gpu_count(record.cell("gpus")),
                 .gpu_share = read_share(record),
                 .nodes = read_count(record.cell("nodes"), "nodes"),
                 .user = record.text("user"),
                 .name = record.text("name"),
                 .account = record.text("account"),
                 .queue = record.text("queue"),
                 .qos = record.text("qos"),
                 .cluster = record.text("cluster")};
    if (const auto minutes = record.duration("minutes", {})) job.limit = *minutes * 60;
    if (job.limit == Seconds{0}) job.limit.reset();
    read_tres(record.text("tres"), job);
    if (job.gpu_share) job.gpus = std::max(job.gpus, 1);

    if (!submitted || !run || *run < Seconds{0} || (record.has("start") && !start) ||
        job.cpus + job.gpus + job.nodes == 0) {
        ++trace.skipped;
        return;
    }
    job.cpus = std::max(job.cpus, job.nodes);
    job.submitted = *submitted;
    job.run = *run;
    trace.jobs.push_back(std::move(job));
}

Columns find_columns(Strings header) {
    for (std::string& name : header) name = replaced(replaced(lower(trim(name)), "_", ""), " ", "");
    Columns columns;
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

// Whether the header has a name that only sacct gives a column.
bool has_sacct_name(const Strings& header) {
    return std::ranges::any_of(header, [](const std::string& name) {
        return is_among(trim(name), {"AllocTRES", "ReqTRES", "AllocCPUS", "NCPUS", "NNodes",
                                     "Elapsed", "ElapsedRaw"});
    });
}

// Visits each row that is not blank. A failure gets the row's line.
void each_record(std::string_view rows, int line, const TableFormat& format, const Columns& columns,
                 const std::function<void(const Record&)>& visit) {
    int start = line;
    try {
        for (; !rows.empty(); start = line) {
            Strings cells = take_record(rows, format, line);
            const auto is_blank = [](const std::string& cell) { return trim(cell).empty(); };
            if (!std::ranges::all_of(cells, is_blank)) visit({columns, std::move(cells)});
        }
    } catch (const Failure& failure) {
        failure.error().place = {start};
        throw;
    }
}

}  // namespace

// The rows are read twice, since the meaning of one row may depend on all the others.
Trace parse_table(std::string_view text) {
    int line = 1;
    for (; text.starts_with('#') || text.starts_with('\n') || text.starts_with("sep="); ++line)
        text = cut(text, '\n').after;

    TableFormat format;
    Strings header;
    Columns columns;
    const int header_line = line;
    try {
        format = format_of(cut(text, '\n').before);
        header = take_record(text, format, line);
        columns = find_columns(header);
    } catch (const Failure& failure) {
        failure.error().place = {header_line};
        throw;
    }

    StepFilter steps(has_sacct_name(header));
    Strings dates;
    each_record(text, line, format, columns, [&](const Record& record) {
        steps.learn(record);
        for (const char* column : {"submit", "start", "end"}) {
            const std::string_view cell = record.cell(column);
            // An ISO date tells nothing of the others, and most traces have only those.
            if (!is_absent(cell) && cell.find('-') != 4) dates.emplace_back(cell);
        }
    });

    Trace trace;
    const DateStyle style = date_style_of(dates);
    each_record(text, line, format, columns, [&](const Record& record) {
        if (!steps.is_step(record)) add_job(record, style, trace);
    });

    if (style.counts_days)
        trace.notes.emplace_back("the dates were read as a spreadsheet's counts of days");
    if (steps.may_miss_steps(columns))
        trace.notes.emplace_back(
            "no column tells a job from its steps; if sacct was run without -X, add its JobID");
    return trace;
}

}  // namespace berth::replay
