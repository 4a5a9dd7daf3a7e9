#include "apps/berth/console.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/fd.h"

namespace berth {

void print(std::string_view text) {
    if (!write_all(STDOUT_FILENO, text)) fail_errno("write to standard output");
}

void print_error(std::string_view text) { write_all(STDERR_FILENO, text); }

void print_diagnosis(const Error& error, std::string_view program) {
    print_error(render(error, program, Palette::for_stream(STDERR_FILENO)));
}

void remark(std::string_view text) {
    if (isatty(STDERR_FILENO) != 1) return;
    print_error(Palette::for_stream(STDERR_FILENO).paint(Colour::dim, "berth: " + printable(text)) +
                "\n");
}

std::string render_findings(const Findings& findings, std::string_view file, Palette palette) {
    std::string text;
    for (const Finding& finding : findings) {
        const std::string where =
            finding.line > 0 ? formatted("{}:{}:", printable(file), finding.line) : "berth:";
        const Colour colour = std::array{Colour::dim, Colour::yellow, Colour::red}.at(
            std::min(static_cast<std::size_t>(finding.severity), std::size_t{2}));
        text += formatted("{} {} {} [{}]\n{}", palette.paint(Colour::bold, where),
                          palette.paint(colour, formatted("{}:", name_of(finding.severity))),
                          printable(finding.message), printable(finding.rule),
                          render_fix(finding.fix, palette));
    }
    return text;
}

void remark_on(const Findings& findings, std::string_view file) {
    if (findings.empty() || isatty(STDERR_FILENO) != 1) return;
    print_error(render_findings(findings, file, Palette::for_stream(STDERR_FILENO)));
}

void Table::add(std::vector<Cell> row) {
    for (Cell& cell : row) cell.text = printable(cell.text);
    rows_.push_back(std::move(row));
}

void Table::add_header(const std::vector<std::string>& names) {
    std::vector<Cell>& row = rows_.emplace_back();
    for (const auto& name : names) row.push_back({name, Colour::bold});
}

void Table::add_field(std::string name, std::string value, Colour colour) {
    if (!value.empty()) add({{std::move(name), Colour::dim}, {std::move(value), colour}});
}

std::string Table::render(Palette palette) const {
    std::vector<std::size_t> widths;
    for (const auto& row : rows_) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], display_width(row[i].text));
    }
    std::string text;
    for (const auto& row : rows_) {
        std::size_t padding = 0;  // owed by the cells so far, and paid only if text follows
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (!row[i].text.empty())
                text.append(std::exchange(padding, 0), ' ') +=
                    palette.paint(row[i].colour, row[i].text);
            if (widths[i] > 0) padding += widths[i] - display_width(row[i].text) + 2;
        }
        text += '\n';
    }
    return text;
}

Palette output_palette() { return Palette::for_stream(STDOUT_FILENO); }

}  // namespace berth
