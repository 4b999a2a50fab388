#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/random.h"
#include "texc/tensor.h"

namespace texc::fuzz {

using Words = std::vector<std::string>;

/// A tensor that a draft has defined.
struct Named {
  std::string name;
  DType dtype;
  Shape shape;
};

/// The text of a random program so far, over sizes whose values are already chosen.
class Draft {
 public:
  /// No loop nest should have many more than `budget` points.
  Draft(Random& source, std::int64_t budget);

  Random& random;

  const Sizes& sizes() const { return sizes_; }
  const std::vector<Named>& tensors() const { return tensors_; }
  std::string text() const { return text_; }

  /// Mostly the program's main type.
  DType draw_type();
  /// An extent for a further loop inside loops over `outer`, within the budget.
  Expr draw_extent(const Shape& outer);
  Shape draw_shape(std::int64_t rank);
  bool can_afford(const Shape& loops) const;
  /// Mostly the latest stage, so that stages form chains.
  Named draw_tensor();

  Named add_input(DType dtype, const Shape& shape);
  /// An input of indices into one dimension of the tensor that has, or will have, this name.
  Named add_indices(const Shape& shape, const std::string& tensor, std::size_t dimension);
  /// Declares one of the user's reducers, unless it is declared or built in. Returns its name.
  std::string use_reducer(const std::string& name);
  std::string new_name(const std::string& prefix) { return prefix + std::to_string(names_++); }

  /// Adds a statement that defines `names`, unless the compiler refuses it or the result is
  /// unreasonably large.
  bool add_stage(const std::string& statement, const Words& names);

 private:
  bool declare(const Named& input);

  std::int64_t budget_;
  DType main_type_;
  Sizes sizes_;
  std::map<std::string, Expr> variables_;
  std::string text_ = "var n, m, l\n";
  std::vector<Named> tensors_;
  std::size_t latest_ = 0;
  int names_ = 0;
};

/// "n, m + 2".
std::string spelled(const Shape& shape);
inline std::string spelled(DType dtype) { return std::string(to_string(dtype)); }

}  // namespace texc::fuzz
