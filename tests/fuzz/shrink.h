#pragma once

#include <functional>
#include <string>

namespace texc::fuzz {

/// A trial that `still_fails`, from which no line, setting, operand or part of a size can be taken
/// without changing that. It knows only brackets and words, so most of its attempts are malformed.
std::string shrink(const std::string& trial,
                   const std::function<bool(const std::string&)>& still_fails);

}  // namespace texc::fuzz
