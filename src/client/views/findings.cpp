#include "client/views/findings.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"

namespace berth::views {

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

std::string render_unchecked(const Findings& unchecked, std::string_view file) {
    std::string text;
    for (const Finding& one : unchecked) {
        const std::string where =
            one.line > 0 ? formatted("{}:{}", printable(file), one.line) : "berth";
        text += formatted("{}: not checked: {}{}{}\n", where, printable(one.message),
                          one.fix.empty() ? "" : "; ", printable(one.fix));
    }
    return text;
}

}  // namespace berth::views
