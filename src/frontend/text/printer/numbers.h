#pragma once

#include <string>

#include "frontend/text/printer/names.h"

namespace texc::text {

/// The literal that gives back exactly the constant `e`, once it takes the type of `e`.
std::string literal_for(const Expr& e, const Names& names);

/// Whether the text lists the elements of a constant. One that is too large becomes an input.
bool is_listed(const Array& array);

/// The elements of a host array, as a `constant` statement lists them.
std::vector<std::string> numbers_in(const Array& array, const Names& names);

}  // namespace texc::text
