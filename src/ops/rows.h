#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/shapes.h"

namespace texc::ops {

/// The dimensions of a shape, parted into those that a reduction keeps and those that it runs over.
class Rows {
 public:
  Rows(Shape shape, const std::vector<int>& reduced);

  /// The element of a stage made by `reduce` for the row in which `at` lies.
  Expr read(const Tensor& per_row, const Indices& at) const;
  /// The number of elements in a row.
  Expr length() const;
  /// A stage with an element for each row. `body` gets an index into the whole shape, and the axes
  /// in it to reduce over. With `keepdims`, the reduced dimensions stay, with extent 1.
  Tensor reduce(std::string name, const std::function<Expr(const Indices&, const Axes&)>& body,
                bool keepdims = false) const;

 private:
  Indices pick(const Indices& list, bool reduced) const;

  Shape shape_;
  std::vector<bool> reduced_;
};

}  // namespace texc::ops
