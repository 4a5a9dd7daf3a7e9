#include "dialects/slurm/status/columns.h"

#include <cstdlib>

#include "base/units.h"
#include "base/utf8.h"
#include "dialects/common/listings.h"

namespace berth::slurm {
namespace {

constexpr std::int64_t kWidestColumn = 4096;

// Reads "[.][WIDTH]" from the front of `text`.
Field take_layout(std::string_view& text) {
    const bool right = text.starts_with('.');
    if (right || text.starts_with('-')) text.remove_prefix(1);
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return {
        .width = static_cast<std::size_t>(std::min(to_number(digits).value_or(0), kWidestColumn)),
        .right = right};
}

std::size_t find_heading(const std::vector<RuledTable::Heading>& known, std::string_view typed) {
    const std::string wanted = lower(typed);
    for (const bool exact : {true, false}) {
        for (std::size_t at = 0; at < known.size(); ++at) {
            const std::string name = replaced(lower(known[at].name), " ", "");
            if (!wanted.empty() && (exact ? name == wanted : name.starts_with(wanted))) return at;
        }
    }
    fail(Code::bad_value, formatted("Invalid field requested: \"{}\"", typed));
}

}  // namespace

void Field::append(std::string& line, std::string_view value, bool may_cut) const {
    // Nearly every value is plain ASCII, which needs no decoding, and a long listing has many.
    const bool is_plain = std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; });
    const std::string escaped = is_plain ? "" : printable(value);
    std::string_view shown = is_plain ? value : escaped;
    if (width > 0 && may_cut && shown.size() > width) shown = first_characters(shown, width);

    const std::size_t blanks =
        width - std::min(width, is_plain ? shown.size() : count_characters(shown));
    line.append(right ? blanks : 0, ' ').append(shown).append(right ? 0 : blanks, ' ');
}

std::vector<Field> parse_letters(std::string_view format) {
    std::vector<Field> fields;
    for (std::string_view part : split(format, "%")) {
        Field field;
        if (!fields.empty()) {
            field = take_layout(part);
            field.letter = part.empty() ? '%' : part.front();
            part.remove_prefix(part.empty() ? 0 : 1);
        }
        field.suffix = part;
        fields.push_back(std::move(field));
    }
    return fields;
}

std::vector<Field> parse_names(std::string_view format) {
    std::vector<Field> fields;
    for (const auto item : split(format, ",")) {
        if (item.empty()) continue;
        auto [name, layout, has_layout] = cut(item, ':');
        Field field = has_layout ? take_layout(layout) : Field{.width = 20};
        field.name = name;
        field.suffix = layout;
        fields.push_back(std::move(field));
    }
    return fields;
}

SortOrder::SortOrder(std::string_view letters) {
    bool is_reversed = false;
    for (const char letter : letters) {
        if (!contains(", +-", {&letter, 1})) keys_.push_back({letter, is_reversed});
        is_reversed = letter == '-';
    }
}

SortOrder::Values SortOrder::values(const std::function<std::string(char)>& value_of) const {
    Values values;
    for (const Key& key : keys_) {
        std::string value = value_of(key.letter);
        // Numbers and durations go by their length first, and after them come words like UNLIMITED.
        const bool is_amount = value.find_first_not_of("0123456789:-") == std::string::npos;
        values.emplace_back(is_amount ? value.size() : std::string::npos, std::move(value));
    }
    return values;
}

std::weak_ordering SortOrder::compare(const Values& left, const Values& right) const {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
        if (left[i] != right[i])
            return keys_[i].is_reversed ? right[i] <=> left[i] : left[i] <=> right[i];
    }
    return std::weak_ordering::equivalent;
}

RuledTable::RuledTable(const std::vector<Heading>& known, std::string_view format,
                       const Settings& settings) {
    if (const Setting* parsable = settings.last_of({"parsable", "parsable2"})) {
        delimiter_ = settings.knows("delimiter") ? settings.text("delimiter").value_or("") : "";
        if (delimiter_.empty()) delimiter_ = "|";
        ends_with_delimiter_ = parsable->option->name == "parsable";
    }

    for (const auto& item : items(format, ", ")) {
        const auto [name, layout, has_layout] = cut(item, '%');
        const bool every = lower(name) == "all";
        const std::size_t first = every ? 0 : find_heading(known, name);
        const auto given =
            static_cast<int>(std::min(to_number(trim(layout, "-")).value_or(0), kWidestColumn));
        for (std::size_t at = first; at < (every ? known.size() : first + 1); ++at) {
            chosen_.push_back(at);
            widths_.push_back(given == 0 ? known[at].width
                                         : given * (layout.starts_with('-') ? -1 : 1));
        }
    }

    if (settings.has("noheader")) return;
    Strings names;
    Strings rules;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
        names.emplace_back(known[chosen_[i]].name);
        rules.emplace_back(static_cast<std::size_t>(std::abs(widths_[i])), '-');
    }
    append(names, false);
    if (delimiter_.empty()) append(rules, false);
}

void RuledTable::add(const Strings& values) { append(values, true); }

void RuledTable::append(const Strings& values, bool marks_cuts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::string shown = delimited_value(values[i], delimiter_);
        if (!delimiter_.empty()) {
            text_ += shown + (i + 1 < values.size() || ends_with_delimiter_ ? delimiter_ : "");
            continue;
        }
        const auto columns = static_cast<std::size_t>(std::abs(widths_[i]));
        if (count_characters(shown) > columns)
            shown = marks_cuts ? formatted("{}+", first_characters(shown, columns - 1))
                               : std::string(first_characters(shown, columns));
        text_ +=
            (widths_[i] < 0 ? left_aligned(shown, columns) : right_aligned(shown, columns)) + " ";
    }
    text_ += '\n';
}

}  // namespace berth::slurm
