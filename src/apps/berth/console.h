// Standard output and standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/finding.h"
#include "os/diagnostic.h"

namespace berth {

// Fails if the text cannot be written, so that a full disk is not taken for success.
void print(std::string_view text);
void print_error(std::string_view text);
void print_diagnosis(const Error& error, std::string_view program);
// A line of progress on stderr, only if that is a terminal.
void remark(std::string_view text);

std::string render_findings(const Findings& findings, std::string_view file, Palette palette);
// On stderr, and only if that is a terminal, since tools parse that stream.
void remark_on(const Findings& findings, std::string_view file);

// Columns as wide as their content. Cells are made printable.
class Table {
public:
    struct Cell {
        std::string text;
        Colour colour = Colour::plain;
    };

    void add(std::vector<Cell> row);
    void add_header(const std::vector<std::string>& names);
    // One row of a two-column description; nothing if the value is empty.
    void add_field(std::string name, std::string value, Colour colour = Colour::plain);
    std::string render(Palette palette) const;

private:
    std::vector<std::vector<Cell>> rows_;
};

Palette output_palette();

}  // namespace berth
