#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/node.h"

namespace texc::ir {

/// Memory that lowered code loads and stores: dense and row-major. Buffers have identity.
struct Buffer {
  enum class Kind : std::uint8_t {
    Argument,  ///< The caller's, or a constant. Not a byte beyond it may be touched.
    Scratch,   ///< The kernel's own. A vector that starts within it may be loaded whole.
    Register,  ///< An accumulator, accessed only at constant places once loops are unrolled.
               ///< On a GPU, all that is private to a thread.
    Shared,    ///< On a GPU, what the threads of one block have in common.
  };
  std::string name;
  DType dtype;
  std::vector<Expr> shape;
  Kind kind;
  /// In shared memory, the 16-byte pieces of each row are permuted, differently for each of eight
  /// rows. A column of pieces is then in all the banks.
  bool is_swizzled = false;
};

using BufferPtr = std::shared_ptr<const Buffer>;

inline BufferPtr make_buffer(std::string name, DType dtype, std::vector<Expr> shape,
                             Buffer::Kind kind) {
  return std::make_shared<const Buffer>(Buffer{std::move(name), dtype, std::move(shape), kind});
}

/// Another buffer that differs from this one in its shape alone.
inline BufferPtr with_shape(Buffer buffer, std::vector<Expr> shape) {
  buffer.shape = std::move(shape);
  return std::make_shared<const Buffer>(std::move(buffer));
}

/// In loop IR a load has an index per dimension. In flat IR it has one offset, and a vector load
/// may have a mask after it: idle lanes touch no memory, and hold anything.
inline Expr make_load(const BufferPtr& buffer, std::vector<Expr> indices, std::int64_t flags = 0) {
  const int lanes = indices.empty() ? 1 : indices.front()->type.lanes;
  return make(Op::Load, {buffer->dtype, lanes}, std::move(indices), flags, buffer);
}

inline BufferPtr buffer_of(const Expr& load) {
  return std::static_pointer_cast<const Buffer>(load->payload);
}

/// What a failed check tells the user: a format whose `{}` are filled at run time.
using Message = std::shared_ptr<const std::string>;

/// `index`, which is checked to lie in `0..extent` as the kernel runs. A failure reports the index,
/// the extent and then `position`. The third operand is a mask: only its lanes are checked.
inline Expr make_bounded(const Expr& index, const Expr& extent, Message message,
                         const std::vector<Expr>& position) {
  std::vector<Expr> operands{index, extent, Expr(true)};
  operands.insert(operands.end(), position.begin(), position.end());
  return make(Op::Bounded, Int64, std::move(operands), 0, std::move(message));
}

}  // namespace texc::ir
