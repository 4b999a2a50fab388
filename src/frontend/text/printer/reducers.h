#pragma once

#include <map>
#include <string>

#include "frontend/text/printer/names.h"

namespace texc::text {

/// The `reducer` statements of a program: one for each combiner that is written differently.
class Reducers {
 public:
  explicit Reducers(const Names& names);

  /// What to call for `combiner`. Its first use adds a statement, unless it is built in.
  std::string name_of(const ir::Combiner& combiner);
  /// The statements that have been added since this was last called.
  std::string take_statements();

 private:
  std::string definition_of(const ir::Combiner& combiner);

  const Names& names_;
  UniqueNames claimed_;
  /// By the combiner's own name and its definition.
  std::map<std::pair<std::string, std::string>, std::string> defined_;
  std::string statements_;
};

}  // namespace texc::text
