// Attributes as text: in blocks, or with delimiters.
#include <algorithm>

#include "base/format.h"
#include "base/interface.h"
#include "base/suggest.h"
#include "dialects/pbs/status.h"

namespace berth::pbs {

std::string Attribute::text() const {
    const auto assignments_text = [](const Variables& variables) {
        Strings assignments;
        for (const auto& [key, content] : variables)
            assignments.push_back(key + "=" + replaced(content, ",", "\\,"));
        return join(assignments, ",");
    };
    return std::visit(
        Overloaded{[](const std::string& plain) { return plain; },
                   [](std::int64_t number) { return std::to_string(number); },
                   [](const Strings& list) { return join(list, ", "); }, assignments_text},
        value);
}

BlockFormat block_format(const Settings& settings) {
    return settings
        .read("F",
              [](std::string_view text) {
                  require_one_of(lower(text), {"json", "dsv"}, "a format");
                  return lower(text) == "json" ? BlockFormat::json : BlockFormat::dsv;
              })
        .value_or(BlockFormat::text);
}

std::string blocks_text(const Blocks& blocks, std::string_view heading, const Settings& settings) {
    const bool delimited = block_format(settings) == BlockFormat::dsv;
    const std::string delimiter = settings.text("D").value_or("|");
    std::string text;
    for (const Block& block : blocks) {
        if (heading.empty()) {
            text += (delimited ? "Name=" : "") + block.name;
        } else {
            text += formatted("{}: {}", heading, block.name);
        }
        for (const Attribute& attribute : block.attributes) {
            const std::string value = attribute.text();
            text += delimited ? formatted("{}{}={}", delimiter, attribute.name,
                                          delimited_value(value, delimiter))
                              : formatted("\n    {}{} = {}", heading.empty() ? " " : "",
                                          attribute.name, printable(value));
        }
        text += delimited ? "\n" : "\n\n";
    }
    return text;
}

std::string size_text(Mib size) {
    return size % 1024 == 0 && size > 0 ? formatted("{}gb", size / 1024) : formatted("{}mb", size);
}

}  // namespace berth::pbs
