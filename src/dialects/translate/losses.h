// What a translation does not carry over.
#pragma once

#include <map>

#include "dialects/translate/prologue.h"

namespace berth::translation {

// Each side of a request in words, by its name. Two requests are the same if all of these are.
using Aspects = std::map<std::string, std::string>;
Aspects aspects_of(const PortableSpec& portable);

// The finding, with no line yet, for an aspect that is `wanted` and has become `got`.
Finding changed_aspect(const std::string& name, const std::string& wanted, const std::string& got,
                       Dialect to);

// Whether the finding says that a part of a directive means nothing to berth.
bool is_about_unread_part(const Finding& finding);
Finding as_loss(const Finding& finding);

// What options say beyond the request, and so beyond any writer.
Findings unmodelled_parts(const Settings& settings, Dialect from, Dialect to);
// What is said in other words, or only by the prologue.
Findings adaptations(const Stage& stage);
// The variables and commands in the script that the new scheduler and the prologue lack.
Findings unserved_lines(std::string_view script, const Stage& stage);

}  // namespace berth::translation
