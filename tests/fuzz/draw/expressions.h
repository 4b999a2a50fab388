#pragma once

#include <string>
#include <vector>

#include "fuzz/draw/draft.h"

namespace texc::fuzz {

/// Writes the random expressions of one stage. Each operation has its own brackets, which is all
/// the structure that the shrinker sees.
class Expressions {
 public:
  /// An axis that stays within `0..extent`.
  struct Loop {
    std::string name;
    Expr extent;
  };

  explicit Expressions(Draft& draft) : draft_(draft), random_(draft.random) {}

  /// The axes in scope, outermost first.
  std::vector<Loop> loops;
  Shape extents() const;
  /// Whether to favour reductions that steer others: in conditions, filters and bounds.
  bool tangles = false;

  /// Brings an axis into scope, and returns its declaration in a stage's header: "i0: n".
  std::string open_axis(const Expr& extent);
  /// The same for a reduction: "k1: 0..n". A `ragged` one may have other bounds.
  std::string open_range(const Expr& extent, bool ragged = false, int depth = 0);

  std::string value(DType dtype, int depth);
  std::string condition(int depth);
  /// A float whose parts cancel only if each operation is rounded as it is written.
  std::string cancellation(DType dtype, int depth);
  /// An element of `tensor`, guarded where it may be out of range.
  std::string read(const Named& tensor, DType dtype);
  /// An element of a new input that varies along `along`.
  std::string read_new(DType dtype, const std::vector<Loop>& along);
  /// An index into one dimension of a tensor, read from a new input.
  std::string gathered(const std::string& tensor, std::size_t dimension);
  /// Some of the axes in scope, mostly in order.
  std::vector<Loop> some_loops();

  /// The name of a reducer of single values of this type.
  std::string reducer(DType dtype);
  /// A tuple reducer and its operands, as "name((a, b)". Its results are of `dtype`.
  std::string tuple_call(DType dtype, int depth);
  /// Nothing, or ", where=...".
  std::string filter(int depth = 0);

 private:
  std::string literal(DType dtype);
  std::string leaf(DType dtype);
  std::string index_arithmetic(int depth);
  std::string index(const Named& tensor, std::size_t dimension, Words& used, Words& guards);
  std::string reduction(DType dtype, int depth);
  std::string operation(DType dtype, int depth);

  Draft& draft_;
  Random& random_;
};

/// `e`, which is a `from`, as a `to`.
std::string converted(const std::string& e, DType from, DType to);

}  // namespace texc::fuzz
