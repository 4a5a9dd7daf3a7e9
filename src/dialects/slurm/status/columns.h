// The two ways in which Slurm's commands lay out columns.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <compare>
#include <functional>
#include "base/error.h"
#include "base/format.h"
#include "dialects/options/settings.h"

namespace berth::slurm {

// One column of squeue's or sinfo's format.
struct Field {
    char letter = 0;
    std::string name;  // with no letter and no name, the field is the text before the first column
    std::size_t width = 0;
    bool right = false;
    std::string suffix;

    bool is_column() const { return letter != 0 || !name.empty(); }
    void append(std::string& line, std::string_view value, bool may_cut) const;
};

// "%.18i %9P".
std::vector<Field> parse_letters(std::string_view format);
// "JobID,State:12".
std::vector<Field> parse_names(std::string_view format);

template <class Row>
struct Column {
    char letter;
    std::string_view name;
    std::string_view header;
    std::string (*value)(const Row&);
    bool is_duration = false;  // a duration is never cut short
};

template <class Row>
class Layout {
public:
    // `subject` is "job" or "node", for the refusal of an unknown column.
    Layout(std::span<const Column<Row>> known, const std::vector<Field>& fields,
           std::string_view subject) {
        if (fields.size() == 2 && fields[1].letter == 'a' && fields[1].suffix == "ll") {
            for (const Column<Row>& column : known)
                cells_.push_back({{.suffix = &column == &known.back() ? "" : "|"}, &column});
            return;
        }
        for (const Field& field : fields) {
            const auto found = std::ranges::find_if(known, [&](const Column<Row>& column) {
                return field.letter != 0 ? column.letter == field.letter
                                         : column.name == lower(field.name);
            });
            if (field.is_column() && found == known.end()) {
                fail(Code::bad_value,
                     formatted("Invalid {} format specification: {}", subject,
                               field.letter != 0 ? std::string(1, field.letter) : field.name));
            }
            cells_.push_back({field, field.is_column() ? &*found : nullptr});
        }
    }

    struct Cell {
        Field field;
        const Column<Row>* column;
    };
    const std::vector<Cell>& cells() const { return cells_; }

    // Appends the line for `row`, or the header if `row` is null.
    void append(std::string& text, const Row* row) const {
        for (const auto& [field, column] : cells_) {
            if (column != nullptr)
                field.append(text,
                             row == nullptr ? std::string(column->header) : column->value(*row),
                             row == nullptr || !column->is_duration);
            text += field.suffix;
        }
        text += '\n';
    }

private:
    std::vector<Cell> cells_;
};

// What --sort asks for: "P,-t".
class SortOrder {
public:
    // A row's values, in a form that compares numbers and durations rightly.
    using Values = std::vector<std::pair<std::size_t, std::string>>;

    explicit SortOrder(std::string_view letters);

    bool empty() const { return keys_.empty(); }
    Values values(const std::function<std::string(char letter)>& value_of) const;
    std::weak_ordering compare(const Values& left, const Values& right) const;

    // `value_of` is given a letter and a row.
    template <class Row, class ValueOf>
    void sort(std::vector<Row>& rows, const ValueOf& value_of) const {
        std::vector<std::pair<Values, Row>> keyed;
        for (Row& row : rows) {
            Values own = values([&](char letter) { return value_of(letter, row); });
            keyed.emplace_back(std::move(own), std::move(row));
        }
        std::ranges::stable_sort(keyed, [&](const auto& left, const auto& right) {
            return std::is_lt(compare(left.first, right.first));
        });
        for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = std::move(keyed[i].second);
    }

private:
    struct Key {
        char letter;
        bool is_reversed;
    };
    std::vector<Key> keys_;
};

template <class Row>
const Column<Row>& sort_column(std::span<const Column<Row>> known, char letter) {
    const auto column = std::ranges::find(known, letter, &Column<Row>::letter);
    if (column == known.end())
        fail(Code::bad_value, formatted("Invalid sort specification: {}", letter));
    return *column;
}

// The ruled tables of sacct, sstat, sacctmgr and sshare.
class RuledTable {
public:
    struct Heading {
        std::string_view name;
        int width;  // negative to align left
    };

    // `format` is "JobID,State%20", where a name may be cut short. `settings` give -n, -p and -P.
    RuledTable(const std::vector<Heading>& known, std::string_view format,
               const Settings& settings);

    // Positions in `known`.
    const std::vector<std::size_t>& chosen() const { return chosen_; }
    void add(const Strings& values);
    const std::string& text() const { return text_; }

private:
    void append(const Strings& values, bool marks_cuts);

    std::vector<std::size_t> chosen_;
    std::vector<int> widths_;
    std::string delimiter_;  // empty for aligned columns
    bool ends_with_delimiter_ = false;
    std::string text_;
};

template <class Row>
struct RuledColumn {
    RuledTable::Heading heading;
    std::string (*value)(const Row&) = nullptr;  // null for what berth does not measure
};

template <class Row>
std::string ruled_listing(std::span<const RuledColumn<Row>> columns, std::string_view format,
                          const Settings& settings, const std::vector<Row>& rows,
                          bool with_header = true) {
    std::vector<RuledTable::Heading> headings;
    for (const auto& column : columns) headings.push_back(column.heading);
    RuledTable table(headings, format, settings);
    const std::size_t start = with_header ? 0 : table.text().size();
    for (const Row& row : rows) {
        Strings values;
        for (const std::size_t at : table.chosen())
            values.push_back(columns[at].value == nullptr ? "" : columns[at].value(row));
        table.add(values);
    }
    return table.text().substr(start);
}

}  // namespace berth::slurm
