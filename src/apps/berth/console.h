// Standard output and standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/finding.h"
#include "os/diagnostic.h"

namespace berth::cli {

// Fails if the text cannot be written, so that a full disk is not taken for success.
void print(std::string_view text);
void print_error(std::string_view text);
void print_diagnosis(const Error& error, std::string_view program);
// A line of progress on stderr, only if that is a terminal.
void remark(std::string_view text);

// On stderr, and only if that is a terminal, since tools parse that stream.
void remark_on(const Findings& findings, std::string_view file);

Palette output_palette();

// Prints a text that is too long to hold, in large pieces. Call flush() at the end.
class LongOutput {
public:
    void add(std::string_view text);
    void flush();

private:
    std::string unprinted_;
};

}  // namespace berth::cli
