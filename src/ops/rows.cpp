#include "ops/rows.h"

namespace texc::ops {

Rows::Rows(Shape shape, const std::vector<int>& reduced)
    : shape_(std::move(shape)), reduced_(shape_.size()) {
  for (const int d : reduced) reduced_[d] = true;
}

Indices Rows::pick(const Indices& list, bool reduced) const {
  Indices picked;
  for (std::size_t d = 0; d < list.size(); ++d) {
    if (reduced_[d] == reduced) picked.push_back(list[d]);
  }
  return picked;
}

Expr Rows::read(const Tensor& per_row, const Indices& at) const { return per_row(pick(at, false)); }

Expr Rows::length() const { return product_of(pick(shape_, true)); }

Tensor Rows::reduce(std::string name, const std::function<Expr(const Indices&, const Axes&)>& body,
                    bool keepdims) const {
  Shape shape;
  for (std::size_t d = 0; d < shape_.size(); ++d) {
    if (!reduced_[d] || keepdims) shape.push_back(reduced_[d] ? 1 : shape_[d]);
  }
  std::vector<Axis> along = axes_over(pick(shape_, true), "k");
  if (along.empty()) along.push_back(axis(1, "k"));
  return tabulate(shape, std::move(name), [&](const Indices& result) {
    const Indices kept = keepdims ? pick(result, false) : result;
    auto next_kept = kept.begin();
    auto next_reduced = along.begin();
    Indices at;
    for (const bool reduced : reduced_)
      at.push_back(reduced ? Expr(*next_reduced++) : *next_kept++);
    return body(at, along);
  });
}

}  // namespace texc::ops
