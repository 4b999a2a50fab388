#pragma once

// Declaring an operator's attributes, and checking their values in its definition.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "texc/ops.h"

namespace texc::ops {

using Kind = Operator::Parameter::Kind;

/// The fallback of an attribute that may be left out.
inline std::optional<Attribute> none() { return Attribute(); }

/// An integer attribute that must be at least 1.
std::int64_t positive_integer(const Call& call, std::string_view attribute);

/// The position in `choices` of a text attribute; an error that lists them if it is none of those.
std::size_t choice_of(std::string_view attribute, const std::string& given,
                      const std::vector<std::string>& choices);

/// The same as an enumerator. `Enum` has one for each choice, in the same order.
template <typename Enum>
Enum choice_as(std::string_view attribute, const std::string& given,
               const std::vector<std::string>& choices) {
  return static_cast<Enum>(choice_of(attribute, given, choices));
}

}  // namespace texc::ops
