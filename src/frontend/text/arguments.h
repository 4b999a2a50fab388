#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "frontend/text/source.h"
#include "frontend/text/syntax.h"

namespace texc::text {

/// The arguments of a call: positional ones, then `name=value` ones with distinct names.
class Arguments {
 public:
  Arguments(const Syntax& call, const Source& source);

  const std::vector<const Syntax*>& positional() const { return positional_; }
  /// The `Keyword` nodes.
  const std::vector<const Syntax*>& keywords() const { return keywords_; }
  /// The value of a keyword, or null.
  const Syntax* find(std::string_view keyword) const;
  /// The same, but an error if it is missing. `example` shows a value.
  const Syntax& require(std::string_view keyword, std::string_view example) const;

  /// An error unless there are `count` positional arguments, and no other keywords than these.
  void expect(std::size_t count, const std::vector<std::string>& keywords,
              std::string note = {}) const;

 private:
  const Source& source_;
  std::string_view callee_;
  std::vector<const Syntax*> positional_;
  std::vector<const Syntax*> keywords_;
};

/// The elements of a tuple; anything else is its own one element.
std::vector<const Syntax*> elements_of(const Syntax& syntax);

}  // namespace texc::text
