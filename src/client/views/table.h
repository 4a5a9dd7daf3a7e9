// Text in aligned columns.
#pragma once

#include <string>
#include <vector>

#include "os/diagnostic.h"

namespace berth::views {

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

}  // namespace berth::views
