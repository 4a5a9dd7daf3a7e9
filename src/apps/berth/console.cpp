#include "apps/berth/console.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "base/utf8.h"
#include "client/views/findings.h"
#include "os/fd.h"

namespace berth::cli {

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

void remark_on(const Findings& findings, std::string_view file) {
    if (findings.empty() || isatty(STDERR_FILENO) != 1) return;
    print_error(views::render_findings(findings, file, Palette::for_stream(STDERR_FILENO)));
}

Palette output_palette() { return Palette::for_stream(STDOUT_FILENO); }

void LongOutput::add(std::string_view text) {
    constexpr std::size_t kPiece = std::size_t{64} << 10U;
    unprinted_ += text;
    if (unprinted_.size() >= kPiece) flush();
}

void LongOutput::flush() {
    print(unprinted_);
    unprinted_.clear();
}

}  // namespace berth::cli
