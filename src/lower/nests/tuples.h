#pragma once

// A reducer may have several accumulators, so its values, and the places that hold them, are lists.

#include <string>
#include <vector>

#include "ir/statement.h"

namespace texc::lowering {

inline std::vector<Expr> select_each(const Expr& condition, std::vector<Expr> if_true,
                                     const std::vector<Expr>& if_false) {
  for (std::size_t i = 0; i < if_true.size(); ++i)
    if_true[i] = select(condition, if_true[i], if_false[i]);
  return if_true;
}

/// Allocates in `block` a buffer for each of `values`, and returns their elements at `indices`.
inline std::vector<Expr> declare_tuple(const std::string& name, const std::vector<Expr>& values,
                                       ir::Buffer::Kind kind, const std::vector<Expr>& shape,
                                       const std::vector<Expr>& indices, ir::Block& block) {
  std::vector<Expr> loads;
  for (const Expr& value : values) {
    const std::string number = values.size() > 1 ? std::to_string(loads.size()) : "";
    const ir::BufferPtr buffer = ir::make_buffer(name + number, value.dtype(), shape, kind);
    block.emplace_back(ir::Allocate{buffer});
    loads.push_back(ir::make_load(buffer, indices));
  }
  return loads;
}

}  // namespace texc::lowering
