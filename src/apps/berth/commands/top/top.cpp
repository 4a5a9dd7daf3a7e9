// berth top. What is on the screen, and what each key does.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "apps/berth/cluster.h"
#include "apps/berth/command.h"
#include "apps/berth/commands/catalogue.h"
#include "apps/berth/commands/top/panes.h"
#include "apps/berth/commands/top/screen.h"
#include "apps/berth/console.h"
#include "base/format.h"
#include "base/utf8.h"
#include "client/connection/cluster.h"
#include "client/operations/change.h"
#include "client/operations/explain.h"
#include "client/views/terminal_text.h"
#include "client/views/why.h"
#include "client/views/wording.h"
#include "os/clock.h"
#include "os/environment.h"

namespace berth::cli {
namespace {

constexpr std::array kTopOptions{
    kOnSite, Option{"once", 0, "", "print one screen and leave, as when stdout is no terminal"},
    kHelp};

bool speaks_unicode() {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        if (const std::string value = own_variable(name); !value.empty())
            return contains(lower(replaced(value, "-", "")), "utf8");
    }
    return false;
}

// The text as printable lines, wrapped to the screen's width.
Strings page_lines(std::string_view text, std::size_t columns) {
    Strings lines;
    for (const std::string_view line : split(trim_end(text, "\n"), "\n")) {
        const std::string shown = printable(replaced(line, "\t", "    "));
        std::string_view rest = shown;
        do {
            rest.remove_prefix(
                lines.emplace_back(first_columns(rest, std::max<std::size_t>(columns, 2))).size());
        } while (!rest.empty());
    }
    return lines;
}

struct Cursor {
    std::size_t row = 0;
    std::size_t top = 0;
    std::optional<JobRef> job;  // the selected job, which the cursor stays on as the list changes

    void follow(const Pane& pane) {
        const auto is_it = [&](const std::optional<JobRef>& one) {
            return job && one && one->id == job->id && one->tasks == job->tasks;
        };
        const auto found = std::ranges::find_if(pane.jobs, is_it);
        if (found != pane.jobs.end() && !is_it(job_at(pane, row)))
            row = pane.first + static_cast<std::size_t>(found - pane.jobs.begin());
        row = std::min(row, std::max<std::size_t>(pane.total, 1) - 1);
        job = job_at(pane, row);
    }

    static std::optional<JobRef> job_at(const Pane& pane, std::size_t row) {
        return pane.has(row) ? pane.jobs[row - pane.first] : std::nullopt;
    }
};

// False if the key is not one that moves.
bool move_by_key(const std::string& key, std::size_t page, std::size_t& row) {
    constexpr std::size_t kFar = std::size_t{1} << 30U;
    for (const auto& [back, forth, step] : {std::tuple("up", "down", std::size_t{1}),
                                            {"k", "j", 1},
                                            {"page-up", "page-down", page},
                                            {"home", "end", kFar}}) {
        if (key == back) row -= std::min(row, step);
        if (key == forth) row += step;
        if (key == back || key == forth) return true;
    }
    return false;
}

class Top {
public:
    Top(Cluster& cluster, std::unique_ptr<Source> source)
        : cluster_(cluster), source_(std::move(source)) {
        look_.is_unicode = speaks_unicode();
    }

    void refresh() {
        look_.filter.words = items(filter_, " ");
        // The screen will have the cursor on it, and so lies within a screenful on either side.
        const std::size_t row = std::min(cursors_[1].row, snapshot_.total);
        source_->update(
            {.filter = look_.filter, .first = row - std::min(row, room_), .count = 2 * room_},
            snapshot_);

        if ((mode_ == Mode::log || mode_ == Mode::why) && page_due_.passed()) read_page();
    }

    void run() {
        Screen screen;
        for (std::string key; key != "quit" && (key != "q" || mode_ != Mode::lists);) {
            try {
                if (!key.empty()) press(key);
                refresh();
                if (is_cut_off_) notice_.clear();
                is_cut_off_ = false;
            } catch (const Failure& failure) {
                notice_ = failure.what();
                is_cut_off_ = failure.error().code == Code::unreachable;
            }
            screen.draw(frame(Screen::size()));
            key = screen.next_key(source_->time_to_update(), source_->descriptor());
        }
    }

    std::vector<ScreenLine> frame(ScreenSize size, bool is_live = true) {
        look_.columns = size.columns;
        std::vector<ScreenLine> lines = summary_lines(snapshot_);
        room_ = std::max(size.rows, lines.size() + 6) - lines.size() - 1;
        if (mode_ == Mode::log || mode_ == Mode::why) {
            add_page(lines);
        } else {
            add_lists(lines, is_live);
        }

        if (!is_live) return lines;
        lines.resize(std::max<std::size_t>(size.rows, 2) - 1);
        lines.push_back(footer());
        return lines;
    }

private:
    enum class Mode : std::uint8_t { lists, filtering, confirming, log, why };

    void add_lists(std::vector<ScreenLine>& lines, bool is_live) {
        const Pane jobs = job_pane(snapshot_, look_);
        Pane gpus = gpu_pane(snapshot_, look_);
        // Two headings and a gap. Each list may have what the other does not need.
        const std::size_t rows = room_ - 3;
        const std::size_t upper =
            std::max(rows / 2, rows - std::min(rows, std::max<std::size_t>(jobs.total, 2)));
        is_detailed_ = wants_detail_.value_or(!gpus.jobs.empty() && gpus.jobs.size() <= upper);
        if (!is_detailed_) gpus = node_pane(snapshot_, look_);
        const std::size_t first = std::min(upper, gpus.jobs.size());
        add_pane(gpus, cursors_[0], first, is_live && focus_ == 0, lines);
        lines.emplace_back();
        add_pane(jobs, cursors_[1], rows - first, is_live && focus_ == 1, lines);
        if (jobs.total == 0)
            lines.push_back(ScreenLine().add(filter_.empty() && !look_.filter.only_own
                                                 ? "No job is running or waiting."
                                                 : "No job fits the filter.",
                                             Colour::dim));
    }

    static void add_pane(const Pane& pane, Cursor& cursor, std::size_t rows, bool has_focus,
                         std::vector<ScreenLine>& lines) {
        const std::size_t count = pane.total;
        cursor.follow(pane);
        rows = std::min(rows, count);
        cursor.top =
            std::min({std::max(cursor.top, cursor.row + 1 - std::min(cursor.row + 1, rows)),
                      cursor.row, count - rows});
        lines.push_back(pane.heading);
        if (rows < count)
            lines.back().add(formatted("  {}-{} of {}", cursor.top + 1, cursor.top + rows, count),
                             Colour::cyan);
        for (std::size_t row = cursor.top; row < cursor.top + rows; ++row) {
            lines.push_back(pane.has(row) ? pane.line(row - pane.first) : ScreenLine());
            lines.back().is_selected = has_focus && row == cursor.row;
        }
    }

    // A log is scrolled from its end, and an explanation from its start.
    void add_page(std::vector<ScreenLine>& lines) {
        const Strings text = page_lines(page_, look_.columns);
        const std::size_t rows = std::min(room_ - 1, text.size());
        scrolled_ = std::min(scrolled_, text.size() - rows);
        const std::size_t first = mode_ == Mode::log ? text.size() - rows - scrolled_ : scrolled_;
        lines.push_back(ScreenLine().add(
            formatted("{} {}", mode_ == Mode::log ? "Log of job" : "Why: job", subject_.text()),
            Colour::cyan));
        for (std::size_t row = first; row < first + rows; ++row)
            lines.push_back(ScreenLine().add(text[row]));
    }

    ScreenLine footer() const {
        ScreenLine line;
        if (mode_ == Mode::filtering) return line.add("Filter: ", Colour::cyan).add(filter_ + "_");
        if (mode_ == Mode::confirming)
            return line.add(formatted("Cancel job {}? y/n", subject_.text()), Colour::yellow);
        if (!notice_.empty()) return line.add(notice_, Colour::yellow);
        if (mode_ != Mode::lists) return line.add("arrows scroll  q back", Colour::dim);
        if (!filter_.empty() || look_.filter.only_own)
            line.add(formatted("[{}] ", trim(formatted("{} {}", look_.filter.only_own ? "mine" : "",
                                                       filter_))),
                     Colour::cyan);
        return line.add(
            formatted("/ filter  m mine  l log  w why  c cancel  tab list  g {}  q quit",
                      is_detailed_ ? "nodes" : "GPUs"),
            Colour::dim);
    }

    // Explaining a job at the back of a long queue takes a forecast, so a slow page is read less
    // often.
    void read_page() {
        constexpr int kRestForEachReading = 20;
        const Seconds pause = polling_pause(cluster_);
        const Stopwatch taken;
        page_due_ = Deadline(pause);
        page_ = page_text();
        page_due_ = Deadline(std::max<Millis>(pause, kRestForEachReading * taken.elapsed()));
    }

    std::string page_text() {
        const operations::LogReader read_log = operations::own_log_reader(cluster_);
        if (mode_ == Mode::why) {
            const operations::Why why = operations::explain(cluster_, subject_, read_log);
            return views::why_text(why.explanation, why.cause, cluster_.site_option(), {});
        }

        const auto tasks = cluster_.list({.jobs = {subject_}}).jobs;
        if (!tasks.empty() && tasks[0].restricted)
            return "It belongs to " + tasks[0].submission->owner.name + ".";
        if (tasks.empty() || !tasks[0].job.attempt.logs) return "It has no output yet.";
        // Rendered apart, so that a progress bar in stderr cannot move up into stdout's lines.
        const auto text_of = [&](operations::Stream stream) {
            return join(views::terminal_lines(read_log(tasks[0].job, stream).value_or("")), "\n");
        };
        const std::string errors = text_of(operations::Stream::error);
        return text_of(operations::Stream::output) +
               (errors.empty() ? "" : "\n--- stderr ---\n" + errors);
    }

    void press(const std::string& key) {
        notice_.clear();
        switch (mode_) {
        case Mode::lists: press_in_lists(key); break;
        case Mode::filtering: type(key); break;
        case Mode::confirming: confirm_cancel(key); break;
        case Mode::log:
        case Mode::why: press_in_page(key); break;
        }
    }

    void confirm_cancel(const std::string& key) {
        mode_ = Mode::lists;
        if (key != "y") return;

        const auto error = operations::act(cluster_, Verb::cancel, {subject_}).at(0).error;
        notice_ = error ? error->message : "cancelled job " + subject_.text();
    }

    void press_in_page(const std::string& key) {
        // A log scrolls from its end, so its position is mirrored for the keys.
        constexpr std::size_t kMiddle = std::size_t{1} << 31U;
        std::size_t place = mode_ == Mode::log ? kMiddle - scrolled_ : scrolled_;
        const bool moved = move_by_key(key, room_ - 1, place);
        if (!moved && is_among(key, {"q", "escape", "l", "w", "enter"})) mode_ = Mode::lists;
        scrolled_ = mode_ == Mode::log ? kMiddle - std::min(place, kMiddle) : place;
    }

    void type(const std::string& key) {
        if (key == "enter" || key == "escape") mode_ = Mode::lists;
        if (key == "escape") filter_.clear();
        if (key == "erase" && !filter_.empty())
            filter_.resize(first_characters(filter_, count_characters(filter_) - 1).size());
        if (count_characters(key) == 1 && printable(key) == key) filter_ += key;
    }

    void press_in_lists(const std::string& key) {
        Cursor& cursor = cursors_.at(focus_);
        const bool moved = move_by_key(key, room_ / 2, cursor.row);
        if (moved) {
            cursor.job.reset();
            return;
        }

        if (key == "tab") focus_ = 1 - focus_;
        if (key == "g") wants_detail_ = !is_detailed_;
        if (key == "m") look_.filter.only_own = !look_.filter.only_own;
        if (key == "/") mode_ = Mode::filtering;
        if (key == "escape") filter_.clear();
        if (!is_among(key, {"l", "w", "c", "enter"})) return;

        if (!cursor.job) {
            notice_ = "move to a job first; tab changes list";
            return;
        }
        subject_ = *cursor.job;
        scrolled_ = 0;
        page_.clear();
        if (key == "c") {
            mode_ = Mode::confirming;
        } else {
            mode_ = key == "l" ? Mode::log : Mode::why;
            read_page();
        }
    }

    Cluster& cluster_;
    std::unique_ptr<Source> source_;
    Snapshot snapshot_;
    Deadline page_due_{Millis{0}};
    Look look_;
    Mode mode_ = Mode::lists;
    std::array<Cursor, 2> cursors_;
    std::size_t focus_ = 1;
    std::size_t room_ = 0;  // the rows between the summary and the footer
    std::optional<bool> wants_detail_;
    bool is_detailed_ = false;
    bool is_cut_off_ = false;
    std::string filter_;
    std::string notice_;
    JobRef subject_;  // of the page or the question
    std::string page_;
    std::size_t scrolled_ = 0;
};

int top_command(const CommandLine& line) {
    require_operands(line, 0, 0);
    const auto cluster = open_cluster(line.settings);
    const bool is_live = !line.settings.has("once") && isatty(STDIN_FILENO) == 1 &&
                         isatty(STDOUT_FILENO) == 1 && own_variable("TERM") != "dumb";
    Top top(*cluster, is_live ? live_source(*cluster) : polling_source(*cluster));
    // Before the screen is taken, so that an error or ssh's prompt can be seen.
    top.refresh();
    if (is_live) {
        report_delays_to(nullptr);  // a line on stderr would spoil the screen
        top.run();
        return 0;
    }

    const ScreenSize size{std::size_t{1} << 20U,
                          isatty(STDOUT_FILENO) == 1 ? Screen::size().columns : 120};
    std::string text;
    for (const ScreenLine& shown : top.frame(size, false))
        text += shown.render(size.columns, output_palette()) + "\n";
    print(text);
    return 0;
}

}  // namespace

const Command kTopCommand{
    "top",
    {.command = "berth top",
     .summary = "Watch the GPUs and the queue.\nKeys: arrows or j and k move, Tab changes list, g "
                "shows every GPU or every node, / filters,\n"
                "m shows your own, l reads the log, w asks why, c cancels, q leaves.",
     .options = kTopOptions,
     .examples = "berth top\nberth top --site hpc"},
    top_command};

}  // namespace berth::cli
