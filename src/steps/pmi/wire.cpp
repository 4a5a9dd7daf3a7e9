#include "steps/pmi/wire.h"

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "base/units.h"

namespace berth::steps {
namespace {

constexpr std::size_t kLengthColumns = 6;
constexpr std::size_t kLongestCommand = std::size_t{1} << 20U;

[[noreturn]] void refuse_pmi_text(std::string_view text) {
    fail(Code::bad_value, in_quotes(text) + " is not a PMI command");
}

// A value or a message may have blanks, so it is always the line's last field.
Environment fields_of_line(std::string_view line) {
    Environment fields;
    while (!line.empty()) {
        const Cut word = cut(line, ' ');
        const Cut field = cut(word.before, '=');
        const bool is_last = field.found && (field.before == "value" || field.before == "message");
        fields[std::string(field.before)] = is_last ? cut(line, '=').after : field.after;
        line = is_last ? "" : word.after;
    }
    return fields;
}

// A semicolon in a value is doubled. It stays so, since the value only goes back to a client.
Environment fields_of_list(std::string_view list) {
    Environment fields;
    while (!list.empty()) {
        std::size_t end = list.find(';');
        while (end != std::string_view::npos && list.substr(end).starts_with(";;"))
            end = list.find(';', end + 2);

        const Cut field = cut(list.substr(0, end), '=');
        fields[std::string(field.before)] = field.after;
        list = end == std::string_view::npos ? "" : list.substr(end + 1);
    }
    return fields;
}

PmiCommand command_of(int version, Environment fields) {
    std::string name = variable(fields, "cmd");
    return {.version = version, .name = std::move(name), .fields = std::move(fields)};
}

}  // namespace

std::optional<PmiCommand> PmiReader::next() {
    if (unread_.size() < kLengthColumns) return std::nullopt;

    std::optional<PmiCommand> command;
    if (unread_.starts_with("cmd=")) {
        command = next_line();
    } else if (unread_.starts_with("mcmd=")) {
        command = next_spawn();
    } else {
        command = next_counted();
    }
    if (!command && unread_.size() > kLongestCommand) refuse_pmi_text(unread_);
    return command;
}

std::optional<PmiCommand> PmiReader::next_line() {
    const Cut line = cut(unread_, '\n');
    if (!line.found) return std::nullopt;
    PmiCommand command = command_of(1, fields_of_line(line.before));
    unread_.erase(0, line.before.size() + 1);
    return command;
}

// PMI-1's spawn has a field on each line, and ends with "endcmd".
std::optional<PmiCommand> PmiReader::next_spawn() {
    constexpr std::string_view kEnd = "\nendcmd\n";
    const std::size_t end = unread_.find(kEnd);
    if (end == std::string::npos) return std::nullopt;

    PmiCommand command{.name = "spawn"};
    for (const auto& line : items(std::string_view(unread_).substr(0, end), "\n")) {
        const Cut field = cut(line, '=');
        command.fields[std::string(field.before)] = field.after;
    }
    unread_.erase(0, end + kEnd.size());
    return command;
}

std::optional<PmiCommand> PmiReader::next_counted() {
    const std::string_view text = unread_;
    const auto count = to_number(trim(text.substr(0, kLengthColumns)));
    if (!count) refuse_pmi_text(text);
    const auto length = static_cast<std::size_t>(*count);
    if (text.size() < kLengthColumns + length) return std::nullopt;

    PmiCommand command = command_of(2, fields_of_list(text.substr(kLengthColumns, length)));
    unread_.erase(0, kLengthColumns + length);
    return command;
}

std::string pmi_reply(const PmiCommand& command, std::string_view name, PmiFields fields) {
    std::string text = formatted("cmd={}", name);
    if (command.version == 1) {
        for (const auto& [key, value] : fields) text += formatted(" {}={}", key, value);
        return text + "\n";
    }

    // A client with threads finds the caller by this.
    if (command.fields.contains("thrid"))
        fields.emplace(fields.begin(), "thrid", variable(command.fields, "thrid"));
    for (const auto& [key, value] : fields) text += formatted(";{}={}", key, value);
    return formatted("{:<{}}{};", text.size() + 1, kLengthColumns, text);
}

}  // namespace berth::steps
