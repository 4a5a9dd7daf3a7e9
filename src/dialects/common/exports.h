// Which of the submitter's variables a job gets.
#pragma once

#include <string_view>

#include "dialects/common/draft.h"

namespace berth {

// Lists the variables that berth set in a job because the user had not.
constexpr const char* kDefaultsVariable = "BERTH_JOB_DEFAULTS";

// The submitter's variables, except any that describe another job, of any scheduler, or its GPUs.
Environment inherited_environment(const Origin& origin);
// What a fresh login starts from.
Environment fresh_environment(const Origin& origin);

// Cuts "A,B=1,C='x,y'" at the commas outside quotes, and removes the quotes.
Strings split_quoted_list(std::string_view list);
// Exports "NAME=VALUE", or "NAME" with the submitter's value.
void export_variable(std::string_view item, Place place, const Origin& origin, Draft& draft);

}  // namespace berth
