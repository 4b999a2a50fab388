//     vectorized for e in 0..4:            X.lanes[0..4] = X[at..at + 4]
//       Y[to + e] = 2 * X[at + e]     ->   unrolled for e in 0..4:
//                                            Y.lanes[e] = 2 * X.lanes[e]
//                                          Y[to..to + 4] = Y.lanes[0..4]
//
// A GPU has vector loads and stores, but no vector arithmetic. Where it is not known that an
// address is aligned, the kernel tests that, and otherwise moves the elements one by one.

#include <algorithm>

#include "ir/linear.h"
#include "ir/simplify.h"
#include "ir/vectors.h"
#include "ir/walk.h"
#include "lower/gpu/passes.h"
#include "lower/loops/replace_statements.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

/// The loads that may be carried out ahead of the statement: all but those that a select guards.
std::vector<Expr> eager_loads(const std::vector<Expr>& values) {
  ExprSet certain;
  for (std::vector<Expr> pending = values; !pending.empty();) {
    const Expr e = pending.back();
    pending.pop_back();
    if (!e->needs_guard || !certain.insert(e).second) continue;
    pending.insert(pending.end(), e->operands.begin(),
                   is_choice(e) ? e->operands.begin() + 1 : e->operands.end());
  }
  std::vector<Expr> loads = collect(values, Op::Load);
  std::erase_if(loads, [&](const Expr& e) { return e->needs_guard && !certain.contains(e); });
  return loads;
}

class Stager {
 public:
  explicit Stager(const For& loop) : loop_(loop), lanes_(loop.end->value) {}

  Block run() {
    For staged = loop_;
    Store& store = *staged.body.front().as<Store>();
    Block after;
    Substitution in_registers;
    for (const Expr& load : eager_loads(store.values)) {
      if (const Expr lane = stage(load, /*stores=*/false, block_); lane.defined())
        in_registers[load] = lane;
    }
    store.values = Substituter(std::move(in_registers))(store.values);
    for (Expr& target : store.targets) {
      if (const Expr lane = stage(target, /*stores=*/true, after); lane.defined()) target = lane;
    }
    block_.emplace_back(std::move(staged));
    append(block_, std::move(after));
    return std::move(block_);
  }

 private:
  /// Adds the moves between an access and registers, and returns this lane's register. Nothing, if
  /// the access is better left as it is.
  Expr stage(const Expr& access, bool stores, Block& moves) {
    const BufferPtr buffer = buffer_of(access);
    const Expr& offset = access->operands.front();
    // The greatest power of two that divides the lanes and fits.
    const std::int64_t width = std::min(
        lanes_ & -lanes_, Gpu::vector_bytes / static_cast<std::int64_t>(size_of(buffer->dtype)));
    const std::optional<Linear> stride = stride_of(offset, loop_.variable);
    if (buffer->kind == Buffer::Kind::Register || width < 2 || !stride || !stride->is_constant() ||
        stride->constant != 1)
      return {};
    const Expr first = simplify(substitute(offset, {{loop_.variable, make_index(0)}}));
    const Expr is_aligned = simplify(first % width == 0);
    if (is_const(is_aligned, 0) || reads_data(is_aligned)) return {};

    const BufferPtr registers =
        make_buffer(buffer->name + ".lanes", buffer->dtype, {loop_.end}, Buffer::Kind::Register);
    block_.emplace_back(Allocate{registers});
    const auto piece = [&](const BufferPtr& of, const Expr& start) {
      return make_load(of, {make_ramp(simplify(start), make_index(1), static_cast<int>(width))},
                       of == buffer ? access->value : 0);
    };
    const auto move = [&](const Expr& in_registers, const Expr& in_memory) {
      return stores ? Store{{in_memory}, {in_registers}} : Store{{in_registers}, {in_memory}};
    };
    Block pieces;
    for (std::int64_t lane = 0; lane < lanes_; lane += width)
      pieces.emplace_back(move(piece(registers, make_index(lane)), piece(buffer, first + lane)));
    Expr own = make_load(registers, {loop_.variable});
    if (!is_const(is_aligned)) {
      For one_by_one = loop_;
      one_by_one.body = block_of(move(own, access));
      pieces = block_of(
          If{is_aligned, If::Kind::Plain, std::move(pieces), block_of(std::move(one_by_one))});
    }
    append(moves, std::move(pieces));
    return own;
  }

  const For& loop_;
  std::int64_t lanes_;
  Block block_;
};

}  // namespace

void stage_vectors(Block& block) {
  replace_loops(block, [](For& loop) -> std::optional<Block> {
    if (loop.kind != LoopKind::Vector) return std::nullopt;
    loop.kind = LoopKind::Unrolled;
    const auto* store = loop.body.size() == 1 ? loop.body.front().as<Store>() : nullptr;
    if (store == nullptr || store->is_atomic || store->copied_asynchronously != 0)
      return std::nullopt;
    return Stager(loop).run();
  });
}

}  // namespace texc::lowering
