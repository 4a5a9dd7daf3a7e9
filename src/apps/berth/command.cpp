#include "apps/berth/command.h"

#include "apps/berth/console.h"
#include "base/format.h"
#include "client/views/json.h"

namespace berth::cli {

void require_operands(const CommandLine& line, std::size_t least, std::size_t most) {
    const Grammar& grammar = line.settings.grammar();
    if (line.operands.size() < least) {
        fail(Code::usage, formatted("{} needs {}", grammar.command, grammar.operands),
             formatted("for example: {}", cut(grammar.examples, '\n').before));
    }
    if (line.operands.size() > most) {
        fail(Code::usage,
             formatted("{} did not expect {}", grammar.command, in_quotes(line.operands[most])),
             formatted("see '{} --help'", grammar.command));
    }
}

int report_done(const CommandLine& line, const std::string& message) {
    print(line.settings.has("json") ? json::variables({{"done", message}})
                                    : printable(message) + "\n");
    return 0;
}

int report_outcome(const CommandLine& line, const std::string& message, bool has_changed) {
    print(line.settings.has("json")
              ? json::with_changed(json::variables({{"done", message}}), has_changed)
              : formatted("{}{}\n", printable(message), change_remark(has_changed)));
    return 0;
}

std::string_view change_remark(bool has_changed) { return has_changed ? "" : " (nothing changed)"; }

}  // namespace berth::cli
