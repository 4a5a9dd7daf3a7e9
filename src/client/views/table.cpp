#include "client/views/table.h"

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"

namespace berth::views {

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
        std::size_t padding = 0;  // written only if text follows, so no line ends in blanks
        for (std::size_t i = 0; i < row.size(); ++i) {
            if (!row[i].text.empty()) {
                text.append(padding, ' ');
                text += palette.paint(row[i].colour, row[i].text);
                padding = 0;
            }
            if (widths[i] > 0) padding += widths[i] - display_width(row[i].text) + 2;
        }
        text += '\n';
    }
    return text;
}

}  // namespace berth::views
