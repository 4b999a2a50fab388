#pragma once

#include <functional>
#include <string>

#include "schedule/plan.h"

namespace texc::schedule {

/// A stage that holds an integer of a reduction's operand, several steps of one reduce axis to each
/// word. Steps past the end of the axis are 0.
class WordTable {
 public:
  struct Form {
    int count;  ///< Of steps in a word.
    /// Makes a word of the `int32` values of its steps.
    std::function<Expr(std::vector<Expr>)> pack;
    /// Where the axis slides along another, as a filter's taps do, there may be a word that starts
    /// at each element. Steps past the end then hold anything.
    bool may_slide = false;
    /// How many words are read at a time. The table has a multiple of that.
    int group = 1;
  };

  WordTable(Plan& plan, const LoopId& loop, const std::string& name, const Expr& value,
            const Form& form);

  /// The word with this number along the axis.
  Expr operator[](const Expr& number) const;
  bool slides() const { return slides_; }

 private:
  Expr load_;
  Expr number_;
  bool slides_ = false;
};

}  // namespace texc::schedule
