//     register E[16, 64]                      register E[2, 16]
//     for i in 0..16: warp.rows               for r in 0..2:
//       for j in 0..64: warp.columns    ->      for c in 0..8:
//         E[i, j] = exp(X[i, j])                  for e in 0..2:
//                                                   E[r, 2 * c + e] =
//                                                     exp(X[8 * r + group, 8 * c + 2 * pair + e])
//
// A thread has only its own columns. Where a plain loop walks all of them, as a product that is not
// on tensor cores does, it gets the others from its group by shuffles.

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "lower/gpu/launches.h"
#include "lower/gpu/tile_loops.h"
#include "lower/gpu/warp_lanes.h"
#include "lower/loops/any_statement.h"
#include "lower/loops/replace_statements.h"
#include "lower/nests/thread_block.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;

namespace {

constexpr std::int64_t square = WarpLanes::square;

bool is_in_registers(const Expr& load) { return buffer_of(load)->kind == Buffer::Kind::Register; }

std::vector<Expr> loads_in(const Block& block) { return collect(expressions_in(block), Op::Load); }

std::vector<Expr> targets_in(const Block& block) {
  std::vector<Expr> targets;
  for_each_statement(block, [&](const Statement& statement) {
    if (const auto* store = statement.as<Store>())
      targets.insert(targets.end(), store->targets.begin(), store->targets.end());
  });
  return targets;
}

/// For each buffer that is a warp tile, the kind of loop that stores along each of its dimensions.
class Tiles {
 public:
  explicit Tiles(const Block& block) {
    for_each_statement(block, [&](const Statement& statement) {
      const auto* loop = statement.as<For>();
      if (loop == nullptr || !is_of_warp(loop->kind)) return;
      if (loop->kind == LoopKind::WarpColumns) columns_.push_back(loop->variable);
      for (const Expr& target : targets_in(loop->body)) {
        if (!is_in_registers(target)) continue;
        std::vector<LoopKind>& kinds = kinds_[buffer_of(target).get()];
        kinds.resize(target->operands.size(), LoopKind::Serial);
        for (std::size_t d = 0; d < kinds.size(); ++d) {
          if (uses(target->operands[d], loop->variable)) kinds[d] = loop->kind;
        }
      }
    });
  }

  /// Null for any other buffer.
  const std::vector<LoopKind>* kinds_of(const BufferPtr& buffer) const {
    const auto found = kinds_.find(buffer.get());
    return found == kinds_.end() ? nullptr : &found->second;
  }

  /// Whether the load takes one column of a tile after another as `step` grows.
  bool walks_columns(const Expr& load, const Expr& step, const WarpLanes& lanes) const {
    const std::vector<LoopKind>* kinds = kinds_of(buffer_of(load));
    for (std::size_t d = 0; kinds != nullptr && d < kinds->size(); ++d) {
      const Expr& index = load->operands[d];
      if ((*kinds)[d] == LoopKind::WarpColumns && Linear::of(index).coefficient_of(step) == 1)
        return !uses_any(index, columns_) && !uses(index, lanes.pair);
    }
    return false;
  }

 private:
  std::unordered_map<const Buffer*, std::vector<LoopKind>> kinds_;
  std::vector<Expr> columns_;  ///< The counters of all loops over columns.
};

/// The steps of `loop` go by pairs of columns, and the thread that has a pair passes it round. If
/// the loop is not unrolled, that thread chooses among its registers.
Block pass_columns_round(For loop, const std::vector<Expr>& loads, const WarpLanes& lanes) {
  const std::int64_t squares = loop.end->value / square;
  const TileLoop number = TileLoop::named(name_of(loop.variable), squares, loop.kind);
  const TileLoop owner = TileLoop::named("owner", WarpLanes::pairs, LoopKind::Serial);
  const TileLoop which = TileLoop::named("of_pair", 2, loop.kind);
  TileLoops inner;
  for_each_statement(loop.body, [&](const Statement& statement) {
    const auto* each = statement.as<For>();
    if (each != nullptr && is_tile(each->kind)) inner.push_back(TileLoop::of(*each));
  });

  Block body;
  Substitution passed;
  for (const Expr& load : loads) {
    const auto at = [&](const Expr& in_square, const Expr& in_pair) {
      return substitute(load, {{loop.variable, lanes.column(in_square, in_pair)}});
    };
    Expr own = at(number.variable, which.variable);
    for (std::int64_t i = 0; loop.kind == LoopKind::Serial && i < 2 * squares; ++i) {
      const Expr candidate = at(make_index(i / 2), make_index(i % 2));
      own = i == 0 ? candidate : select(number.variable * 2 + which.variable == i, candidate, own);
    }
    const TileLoops loops = loops_used(inner, load);
    const Expr copy = passed[load] =
        declare_registers(buffer_of(load)->name + ".passed", load.dtype(), loops, body);
    const Expr value = other_thread(own, make(Op::BitXor, Int64, {lanes.pair, owner.variable}));
    append(body, within(loops, block_of(Store{{copy}, {value}})));
  }
  transform_expressions(loop.body, Substituter(std::move(passed)));
  const Expr step = number.variable * square + owner.variable * 2 + which.variable;
  transform_expressions(loop.body, Substituter(Substitution{{loop.variable, step}}));
  append(body, std::move(loop.body));
  return within({number, owner, which}, std::move(body));
}

class Distributor {
 public:
  Distributor(Launch& launch, const WarpLanes& lanes)
      : launch_(launch), lanes_(lanes), tiles_(launch.body) {}

  void run() {
    check_memory();
    replace_loops(launch_.body, [&](For& loop) { return with_columns_passed(loop); });
    tiles_ = Tiles(launch_.body);
    distribute_loops(launch_.body);
    for_each_statement(launch_.body, [&](Statement& statement) {
      if (const auto* loop = statement.as<For>(); loop != nullptr && is_const(loop->end, 2))
        pairs_.insert(loop->variable);
      if (auto* allocate = statement.as<Allocate>()) allocate->buffer = share_of(allocate->buffer);
    });
    transform_expressions(
        launch_.body, Rewriter([&](const Expr& e) { return e->op == Op::Load ? place(e) : e; }));
  }

 private:
  [[noreturn]] static void refuse(const std::string& name, const std::string& reason,
                                  const std::string& note) {
    throw Error(fmt::format("cannot keep {} in the registers of a warp: {}", name, reason), note);
  }

  /// Nothing orders a warp's accesses to the device's memory, so the launch must not read back what
  /// a warp tile has stored there.
  void check_memory() const {
    std::vector<Expr> values;
    std::set<BufferPtr> written;
    for_each_statement(launch_.body, [&](const Statement& statement) {
      if (const auto* store = statement.as<Store>())
        values.insert(values.end(), store->values.begin(), store->values.end());
      if (const auto* loop = statement.as<For>(); loop != nullptr && is_of_warp(loop->kind)) {
        for (const Expr& target : targets_in(loop->body)) written.insert(buffer_of(target));
      }
    });
    for (const Expr& load : collect(values, Op::Load)) {
      const BufferPtr buffer = buffer_of(load);
      if (!written.contains(buffer) || is_in_registers(load) ||
          buffer->kind == Buffer::Kind::Shared)
        continue;
      refuse(buffer->name, "it is too large, or is needed after the launch",
             "give each warp fewer rows, and use compute_with for what reads it");
    }
  }

  std::optional<Block> with_columns_passed(For& loop) const {
    if ((loop.kind != LoopKind::Unrolled && loop.kind != LoopKind::Serial) ||
        !is_const(loop.begin, 0) || !is_const(loop.end) || loop.end->value % square != 0)
      return std::nullopt;
    std::vector<Expr> loads = loads_in(loop.body);
    std::erase_if(loads,
                  [&](const Expr& e) { return !tiles_.walks_columns(e, loop.variable, lanes_); });
    if (loads.empty()) return std::nullopt;
    return pass_columns_round(std::move(loop), loads, lanes_);
  }

  /// Whether the block only sets elements of tiles from tiles, and stays within them whatever the
  /// conditions around it. What it would set past an edge is never used.
  bool needs_no_edge(const Block& block) const {
    std::vector<Axis> axes = around_;
    bool only_sets = collect(expressions_in(block), Op::Bounded).empty();
    for_each_statement(block, [&](const Statement& statement) {
      if (const auto* loop = statement.as<For>())
        axes.emplace_back(loop->variable, loop->begin, loop->end);
      if (const auto* store = statement.as<Store>()) only_sets &= store->combiner == nullptr;
    });
    Simplifier simplifier;
    const auto stays_within = [&](const Expr& load) {
      for (std::size_t d = 0; d < load->operands.size(); ++d) {
        const Interval range = interval_of(load->operands[d], axes, simplifier);
        if (!range.bounded() ||
            !simplifier.proves(range.lowest >= 0 && range.highest < buffer_of(load)->shape[d]))
          return false;
      }
      return tiles_.kinds_of(buffer_of(load)) != nullptr;
    };
    return only_sets && std::ranges::all_of(loads_in(block), stays_within);
  }

  void drop_edges(Block& block) {
    for (Statement& statement : block) {
      const auto* loop = statement.as<For>();
      if (loop != nullptr) around_.emplace_back(loop->variable, loop->begin, loop->end);
      if (auto* guard = statement.as<If>();
          guard != nullptr && guard->kind == If::Kind::Edge && needs_no_edge(guard->body))
        guard->condition = true;
      for_each_block(statement, [&](Block& inner) { drop_edges(inner); });
      if (loop != nullptr) around_.pop_back();
    }
  }

  void distribute_loops(Block& block) {
    for (Statement& statement : block) {
      auto* loop = statement.as<For>();
      if (loop != nullptr) around_.emplace_back(loop->variable, loop->begin, loop->end);
      if (loop != nullptr && loop->kind == LoopKind::WarpRows) {
        drop_edges(loop->body);
        store_once(loop->body);
      }
      for_each_block(statement, [&](Block& inner) { distribute_loops(inner); });
      if (loop == nullptr) continue;
      around_.pop_back();
      if (is_of_warp(loop->kind)) distribute(*loop);
    }
  }

  /// All four threads of a group hold a value that is for a whole row. Only the first stores it.
  void store_once(Block& row) const {
    const auto has_columns = [](const Statement& statement) {
      const auto* loop = statement.as<For>();
      return loop != nullptr && loop->kind == LoopKind::WarpColumns;
    };
    if (std::ranges::all_of(targets_in(row), is_in_registers) || any_statement(row, has_columns))
      return;
    row = block_of(If{lanes_.pair == 0, If::Kind::Plain, std::move(row)});
  }

  void distribute(For& loop) const {
    const bool is_rows = loop.kind == LoopKind::WarpRows;
    const std::int64_t extent = loop.end->value;
    const Expr number = make_variable(name_of(loop.variable), Variable::Kind::Axis);
    // Tiles have room for whole squares, and a row too many does no harm there.
    const bool is_harmless =
        is_rows && std::ranges::all_of(loads_in(loop.body), [&](const Expr& e) {
          return tiles_.kinds_of(buffer_of(e)) != nullptr;
        });
    Block body = std::move(loop.body);
    if (extent % square != 0 && !is_harmless)
      body = block_of(If{loop.variable < extent, If::Kind::Edge, std::move(body)});
    const Expr index = is_rows ? lanes_.row(number) : lanes_.column(number, lanes_.in_pair);
    transform_expressions(body, Substituter(Substitution{{loop.variable, index}}));
    if (!is_rows) {
      const bool stores_pairs = !std::ranges::all_of(targets_in(body), is_in_registers);
      body = within({{lanes_.in_pair, 2, stores_pairs ? LoopKind::Vector : LoopKind::Unrolled}},
                    std::move(body));
    }
    loop = {number, make_index(0), make_index(ceil_div(extent, square)), LoopKind::Unrolled,
            std::move(body)};
  }

  BufferPtr share_of(const BufferPtr& buffer) {
    const std::vector<LoopKind>* kinds = tiles_.kinds_of(buffer);
    if (kinds == nullptr) return buffer;
    std::vector<Expr> shape = buffer->shape;
    for (std::size_t d = 0; d < shape.size(); ++d) {
      if ((*kinds)[d] == LoopKind::Serial || !is_const(shape[d])) continue;
      const std::int64_t squares = round_up(shape[d]->value, Gpu::fragment_side) / square;
      shape[d] = make_index((*kinds)[d] == LoopKind::WarpRows ? squares : 2 * squares);
    }
    return shares_.try_emplace(buffer, with_shape(*buffer, std::move(shape))).first->second;
  }

  /// Where in a thread's share an index lies, if it is certain to be that thread's.
  std::optional<Expr> index_in_share(const Expr& index, LoopKind kind) const {
    const Expr own = kind == LoopKind::WarpRows ? lanes_.group : lanes_.pair * 2;
    Linear rest = Linear::of(simplify(index - own));
    const std::int64_t low = rest.constant - floor_div(rest.constant, square) * square;
    rest.constant -= low;
    auto [squares, within] = divide(rest, square);
    within.constant += low;
    if (kind == LoopKind::WarpRows)
      return is_const(within.expr(), 0) ? std::optional(squares.expr()) : std::nullopt;
    Simplifier simplifier;
    Simplifier::Scope scope(simplifier);
    for (const Term& term : within.terms) {
      if (pairs_.contains(term.atom)) scope.assume_range(term.atom, make_index(0), make_index(2));
    }
    if (!simplifier.proves(within.expr() >= 0 && within.expr() < 2)) return std::nullopt;
    return squares.expr() * 2 + within.expr();
  }

  Expr place(const Expr& load) {
    const BufferPtr buffer = buffer_of(load);
    const std::vector<LoopKind>* kinds = tiles_.kinds_of(buffer);
    if (kinds == nullptr) return load;
    std::vector<Expr> indices = load->operands;
    for (std::size_t d = 0; d < indices.size(); ++d) {
      if ((*kinds)[d] == LoopKind::Serial) continue;
      const std::optional<Expr> index = index_in_share(indices[d], (*kinds)[d]);
      if (!index) {
        refuse(buffer->name, "a thread reads elements that another holds",
               "bind its readers' loops to the same rows and columns, or keep it in shared memory");
      }
      indices[d] = *index;
    }
    return make_load(share_of(buffer), std::move(indices), load->value);
  }

  Launch& launch_;
  const WarpLanes& lanes_;
  Tiles tiles_;
  std::vector<Axis> around_;
  ExprSet pairs_;  ///< The counters of loops of two steps.
  std::unordered_map<BufferPtr, BufferPtr> shares_;
};

}  // namespace

void distribute_tiles(Launch& launch, const WarpLanes& lanes) { Distributor(launch, lanes).run(); }

}  // namespace texc::lowering
