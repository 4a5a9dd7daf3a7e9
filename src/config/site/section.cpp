#include "config/site/section.h"

#include "base/encoding.h"
#include "base/suggest.h"

namespace berth {
namespace {

[[noreturn]] void refuse_region(const toml::source_region& region, std::string message,
                                std::string fix) {
    const auto& [begin, end, path] = region;
    const auto length =
        end.line == begin.line && end.column > begin.column ? end.column - begin.column : 0;
    fail({.code = Code::bad_site,
          .message = std::move(message),
          .fix = std::move(fix),
          .place = {static_cast<int>(begin.line), static_cast<int>(begin.column) - 1,
                    static_cast<int>(length)}});
}

// toml++ recurses for each part of a dotted key.
void refuse_endless_keys(std::string_view text) {
    constexpr int kMostDots = 10'000;
    toml::source_position at{1, 1};
    int dots = 0;
    for (const char letter : text) {
        if (letter == '\n') {
            ++at.line;
            dots = 0;
        }
        if (letter == '.') ++dots;
        if (dots > kMostDots) {
            refuse_region({at, at, {}}, formatted("this line has more than {} dots", kMostDots),
                          "break it into several");
        }
    }
}

}  // namespace

toml::table parse_toml(const std::string& text) {
    refuse_endless_keys(text);
    try {
        return toml::parse(text);
    } catch (const toml::parse_error& error) {
        const std::string plain = plain_punctuation(text);
        if (plain != text) return parse_toml(plain);
        refuse_region(
            error.source(), std::string(error.description()),
            R"(write each line as key = value, with text and sizes in double quotes: memory = "64G")");
    }
}

Strings keys_of(const toml::node& node) {
    Strings keys;
    if (const auto* table = node.as_table()) {
        for (const auto& [key, value] : *table) keys.emplace_back(key.str());
    }
    return keys;
}

Section::Section(const toml::node& node, std::string_view what, const Strings& keys)
    : table_(node.as_table()), what_(what) {
    if (table_ == nullptr) {
        refuse_region(node.source(), formatted("{} must be a table", what),
                      "see reference/site-file.md in the manual");
    }
    for (const auto& [key, value] : *table_) {
        if (is_among(key.str(), keys)) continue;
        refuse_region(key.source(), formatted("{} has no key {}", what, in_quotes(key.str())),
                      suggestion(key.str(), keys));
    }
}

void Section::refuse_key(std::string_view key, std::string message, std::string fix) const {
    refuse_region(get(key) == nullptr ? table_->source() : get(key)->source(), std::move(message),
                  std::move(fix));
}

void Section::require(std::string_view key, std::string_view example) const {
    if (get(key) != nullptr) return;
    refuse_key(key, formatted("{} needs '{}'", what_, key), formatted("add {} = {}", key, example));
}

std::optional<Strings> Section::list(std::string_view key) const {
    return read(key, [](std::string_view text) { return items(text); });
}

bool Section::flag(std::string_view key, bool otherwise) const {
    if (get(key) == nullptr) return otherwise;
    if (const auto value = get(key)->value_exact<bool>()) return *value;
    refuse_key(key, formatted("{} must be true or false", key),
               formatted("write {} = true, without quotes", key));
}

std::vector<const toml::node*> Section::tables(std::string_view key) const {
    std::vector<const toml::node*> found;
    if (get(key) == nullptr) return found;
    if (!get(key)->is_array()) {
        refuse_key(key, formatted("{} must be a list of tables", key),
                   formatted("write [[{}]], with two brackets", key));
    }
    for (const auto& element : *get(key)->as_array()) found.push_back(&element);
    return found;
}

std::string Section::text_of(std::string_view key, const toml::node& node) const {
    if (auto text = node.value_exact<std::string>()) return *text;
    if (const auto number = node.value_exact<std::int64_t>()) return std::to_string(*number);
    if (const auto number = node.value_exact<double>()) return formatted("{}", *number);
    if (!node.is_array()) {
        refuse_key(key, formatted("{} must be a string or a number", key),
                   "put text in double quotes");
    }
    Strings parts;
    for (const auto& element : *node.as_array()) parts.push_back(text_of(key, element));
    return join(parts, ",");
}

}  // namespace berth
