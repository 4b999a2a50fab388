//     for i: warp.rows                           for each slice of k, 32 bytes long:
//       for j: warp.columns                        load_matrices(A.words[a], A[..]) for each a
//         for k: tensorized                 ->     load_matrices(B.words[b], B[..]) for each b
//           total[i, j] += A[i, k] * B[k, j]       multiply(total[..], A.words[a], B.words[b])
//
// Each factor is cut into *fragments* of 16 rows or columns by one slice, of which a thread holds
// four words. The right factor is in shared memory. The left may be any expression, which the
// threads then evaluate and pack into words.
//
// Terms that a condition leaves out get a left factor of zero. That is wrong if the right factor is
// infinite or NaN there, so such a tile is tested for those, and summed term by term if it has any.

#include <algorithm>
#include <array>

#include "base/diagnostics.h"
#include "ir/dot_products.h"
#include "ir/integer_ops.h"
#include "ir/interval.h"
#include "ir/linear.h"
#include "ir/matrix_instructions.h"
#include "ir/offset.h"
#include "lower/gpu/tile_loops.h"
#include "lower/gpu/warp_lanes.h"
#include "lower/nests/thread_block.h"
#include "schedule/guarded.h"
#include "schedule/product.h"
#include "texc/maths.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t side = Gpu::fragment_side;
constexpr std::int64_t words_per_slice = 8;

bool is_shared_load(const Expr& e) {
  return e->op == Op::Load && buffer_of(e)->kind == Buffer::Kind::Shared;
}

/// A tensorized sum, with the unrolled loops around it that only choose among its totals.
struct Product {
  TileLoops outer;
  TileLoop rows;
  TileLoop columns;
  TileLoop steps;
  std::vector<Expr> conditions;
  Store store;

  static std::optional<Product> at(const Statement& statement) {
    TileLoops loops;
    std::vector<Expr> conditions;
    const Statement* inner = &statement;
    if (statement.as<For>() == nullptr) return std::nullopt;
    while (inner->as<Store>() == nullptr) {
      const auto* loop = inner->as<For>();
      const auto* guard = inner->as<If>();
      if (loop != nullptr && is_tile(loop->kind) && loop->body.size() == 1) {
        loops.push_back(TileLoop::of(*loop));
        inner = &loop->body.front();
      } else if (guard != nullptr && guard->otherwise.empty() && guard->body.size() == 1) {
        conditions.push_back(guard->condition);
        inner = &guard->body.front();
      } else {
        return std::nullopt;
      }
    }
    if (loops.size() < 3 || loops.back().kind != LoopKind::Tensorized) return std::nullopt;
    const auto last = loops.end();
    Product product{{loops.begin(), last - 3}, last[-3], last[-2], last[-1], conditions,
                    *inner->as<Store>()};
    // A condition on columns is the edge of the result, past which totals may hold anything.
    std::erase_if(product.conditions,
                  [&](const Expr& e) { return uses(e, product.columns.variable); });
    const bool has_one_sum = loops_used(product.outer, product.total()).size() + 3 == loops.size();
    return has_one_sum ? std::optional(product) : std::nullopt;
  }

  const Expr& total() const { return store.targets.front(); }
};

class Multiplier {
 public:
  Multiplier(Product product, const WarpLanes& lanes, const Gpu& gpu)
      : product_(std::move(product)),
        lanes_(lanes),
        factors_(left_and_right(product_)),
        instruction_(*matrix_instruction(gpu, factors_[0].dtype(), factors_[1].dtype())),
        slice_length_(words_per_slice * instruction_.steps_per_word()),
        slice_(TileLoop::named("slice", product_.steps.extent / slice_length_)),
        fragments_{TileLoop::named("row_fragment", ceil_div(product_.rows.extent, side)),
                   TileLoop::named("column_fragment", product_.columns.extent / side)},
        evaluates_left_(!product_.conditions.empty() || !is_shared_load(factors_[0])) {
    if (uses(factors_[Right], product_.rows.variable)) {
      throw Error(fmt::format("cannot use tensor cores for {}: both factors depend on the rows",
                              name().substr(0, name().find('.'))));
    }
  }

  Block run() const {
    if (product_.conditions.empty() || !is_float(instruction_.total)) return multiply();
    Block block;
    const Expr probe = declare_registers("probe", Float32, {}, block);
    block.emplace_back(If{!has_all_terms(), If::Kind::Plain, times_zero(probe)});
    block.emplace_back(If{probe == 0, If::Kind::Plain, multiply(), term_by_term()});
    return block;
  }

 private:
  enum Side : std::uint8_t { Left, Right };

  /// A thread's words of a factor, by the half of the fragment and the half of the slice.
  struct Words {
    Expr load;
    TileLoop own_half = TileLoop::named("half", 2);
    TileLoop slice_half = TileLoop::named("word", 2);

    Expr at(const Expr& own, const Expr& in_slice) const {
      return substitute(load, {{own_half.variable, own}, {slice_half.variable, in_slice}});
    }
  };

  static std::array<Expr, 2> left_and_right(const Product& product) {
    std::array<Expr, 2> factors = factors_in(product.store.values.front()).value();
    if (uses(factors[0], product.columns.variable)) std::swap(factors[0], factors[1]);
    return factors;
  }
  const TileLoop& own_loop(Side which) const {
    return which == Left ? product_.rows : product_.columns;
  }
  const std::string& name() const { return buffer_of(product_.total())->name; }

  /// Holds if the conditions do throughout the tile.
  Expr has_all_terms() const {
    std::vector<Axis> axes;
    for (const TileLoop& loop : product_.outer + TileLoops{product_.rows, product_.steps})
      axes.push_back(loop.axis());
    Simplifier simplifier;
    std::vector<Expr> all;
    for (const Expr& condition : product_.conditions) {
      const Expr throughout = holds_throughout(condition, axes, simplifier);
      all.push_back(throughout.defined() ? throughout : Expr(false));
    }
    return conjunction(all);
  }

  /// The left factor where it counts, and zero elsewhere.
  Expr masked_left() const {
    std::vector<Expr> conditions = product_.conditions;
    if (const TileLoop& rows = product_.rows; rows.extent % side != 0)
      conditions.insert(conditions.begin(), rows.variable < rows.extent);
    return conditions.empty() ? factors_[Left]
                              : zero_unless(conjunction(conditions), factors_[Left]);
  }

  Expr element(const Expr& factor, Side which, const Expr& own, const Expr& step) const {
    return substitute(factor, {{own_loop(which).variable, fragments_[which].variable * side + own},
                               {product_.steps.variable, slice_.variable * slice_length_ + step}});
  }

  /// The step of the slice that a thread has in this part of a word. The factors need only agree on
  /// that, so where the left is a warp tile, both take the order of its columns.
  Expr step_in(const Expr& word, std::int64_t part) const {
    const std::int64_t parts = instruction_.steps_per_word();
    if (!evaluates_left_) return (word * WarpLanes::pairs + lanes_.pair) * parts + part;
    if (parts == 1) return lanes_.column(make_index(0), word);
    return lanes_.column(word * (parts / 2) + part / 2, make_index(part % 2));
  }

  /// The loop of the product along which 16 aligned bytes of a factor lie, if `ldmatrix` can read
  /// it.
  const TileLoop* contiguous_loop(Side which) const {
    const Expr& factor = factors_[which];
    const bool is_half = instruction_.steps_per_word() == 2;
    if (evaluates_left_ && (which == Left || !is_half)) return nullptr;
    const Expr offset = simplify(offset_of(factor));
    for (const TileLoop* loop : {&product_.steps, &own_loop(which)}) {
      const bool transposes = loop != &product_.steps;
      if (transposes && (!is_half || loop->extent % side != 0)) continue;
      const Expr start = offset - loop->variable;
      if (!uses(simplify(start), loop->variable) &&
          is_const(simplify(start % (slice_length_ / 2)), 0))
        return loop;
    }
    return nullptr;
  }

  /// Each 8 threads name the rows of one matrix.
  Collective load_matrices(Side which, const Words& words, bool transposes) const {
    const Expr row = lanes_.lane % WarpLanes::square;
    std::array halves{floordiv(lanes_.lane, WarpLanes::square) % 2, floordiv(lanes_.lane, side)};
    if (which == Right) std::swap(halves[0], halves[1]);
    Expr own = halves[0] * WarpLanes::square;
    Expr step = halves[1] * (slice_length_ / 2);
    (transposes ? step : own) = (transposes ? step : own) + row;
    if (const std::int64_t extent = own_loop(which).extent; extent % side != 0)
      own = minimum(own, extent - 1 - fragments_[which].variable * side);

    Collective load{transposes ? Collective::Kind::LoadTransposedMatrices
                               : Collective::Kind::LoadMatrices};
    for (std::int64_t matrix = 0; matrix < 4; ++matrix) {
      const Expr fast = make_index(matrix % 2);
      const Expr slow = make_index(matrix / 2);
      load.operands.push_back(which == Left ? words.at(fast, slow) : words.at(slow, fast));
    }
    load.operands.push_back(element(factors_[which], which, own, step));
    return load;
  }

  Store pack(const Expr& factor, Side which, const Words& words) const {
    const Expr own = lanes_.row(words.own_half.variable);
    const DType bits = size_of(factor.dtype()) == 4   ? UInt32
                       : size_of(factor.dtype()) == 2 ? UInt16
                                                      : UInt8;
    std::vector<Expr> parts;
    for (std::int64_t part = 0; part < instruction_.steps_per_word(); ++part) {
      const Expr value = element(factor, which, own, step_in(words.slice_half.variable, part));
      parts.push_back(make(Op::Bitcast, bits, {value}));
    }
    return {{words.load}, {parts.size() == 1 ? parts.front() : make_word(std::move(parts))}};
  }

  /// Adds the statements that fetch a factor's words, in each step of `around` too.
  Words fetch(Side which, const TileLoops& around, Block& block) const {
    const TileLoop* contiguous = contiguous_loop(which);
    const Expr factor = which == Left && contiguous == nullptr ? masked_left() : factors_[which];
    const TileLoops loops =
        around + loops_used(product_.outer, factor) + TileLoops{fragments_[which]};
    Words words;
    const TileLoops all = loops + TileLoops{words.own_half, words.slice_half};
    words.load = declare_registers(which == Left ? "left" : "right", UInt32, all, block);
    append(
        block,
        contiguous == nullptr
            ? within(all, block_of(pack(factor, which, words)))
            : within(loops, block_of(load_matrices(which, words, contiguous != &product_.steps))));
    return words;
  }

  /// The instructions for one slice of a fragment of each factor. `total` gives the register for a
  /// half of the rows, a half of the columns, and one of a pair of those.
  template <typename Total, typename LeftWord>
  Block multiply_fragments(Total total, LeftWord left, const Words& right) const {
    const TileLoop half = TileLoop::named("half", 2);
    const std::int64_t words = 2 * instruction_.depth / slice_length_;
    Block block;
    for (std::int64_t first = 0; first < 2; first += words) {
      Collective multiply{Collective::Kind::MultiplyMatrices, {}, &instruction_};
      for (std::int64_t i = 0; i < 4; ++i)
        multiply.operands.push_back(total(i / 2, half.variable, i % 2));
      for (std::int64_t i = 0; i < 2 * words; ++i)
        multiply.operands.push_back(left(make_index(i % 2), make_index(first + i / 2)));
      for (std::int64_t i = 0; i < words; ++i)
        multiply.operands.push_back(right.at(half.variable, make_index(first + i)));
      block.emplace_back(std::move(multiply));
    }
    return within({half}, std::move(block));
  }

  Block multiply() const {
    Block block;
    Block slice;
    // A tile that is evaluated can be dropped once it is packed.
    const Words left = evaluates_left_ ? fetch(Left, {slice_}, block) : fetch(Left, {}, slice);
    const Words right = fetch(Right, {}, slice);
    const bool has_one_row = !uses(product_.total(), product_.rows.variable);
    const TileLoop in_pair{lanes_.in_pair, 2};
    const Expr unused =
        has_one_row ? declare_registers("unused", instruction_.total, {in_pair}, block) : Expr();
    const auto total = [&](std::int64_t row_half, const Expr& column_half, std::int64_t which) {
      if (has_one_row && row_half > 0)
        return substitute(unused, {{in_pair.variable, make_index(which)}});
      const Expr row = lanes_.row(fragments_[Left].variable * 2 + row_half);
      const Expr column =
          lanes_.column(fragments_[Right].variable * 2 + column_half, make_index(which));
      return substitute(product_.total(),
                        {{product_.rows.variable, row}, {product_.columns.variable, column}});
    };
    const auto left_word = [&](const Expr& own, const Expr& word) { return left.at(own, word); };
    append(slice, within(product_.outer + TileLoops{fragments_[Right], fragments_[Left]},
                         multiply_fragments(total, left_word, right)));
    append(block, within({slice_}, std::move(slice)));
    return block;
  }

  /// Adds zero times each element of the right factor to `probe`.
  Block times_zero(const Expr& probe) const {
    Block block;
    const TileLoop each = TileLoop::named("total", 4);
    const Expr totals = declare_registers("zeros", Float32, {each}, block);
    const auto total = [&](std::int64_t row_half, const Expr&, std::int64_t which) {
      return substitute(totals, {{each.variable, make_index(2 * row_half + which)}});
    };
    const auto zero = [](const Expr&, const Expr&) { return make_const(UInt32, 0); };
    Block slice;
    const Words right = fetch(Right, {}, slice);
    append(slice, within(loops_used(product_.outer, right.load) + TileLoops{fragments_[Right]},
                         multiply_fragments(total, zero, right)));
    append(block, within({{slice_.variable, slice_.extent, LoopKind::Serial}}, std::move(slice)));
    block.emplace_back(Store{{probe}, {total(0, {}, 0) + total(0, {}, 1)}});
    for (const std::int64_t bits : {1, 2})
      block.emplace_back(Store{{probe}, {probe + other_thread(probe, make_index(bits))}});
    return block;
  }

  /// The sum without tensor cores. It rarely runs, so it is written to be small.
  Block term_by_term() const {
    const TileLoop step = TileLoop::named("step", product_.steps.extent, LoopKind::WarpColumns);
    const Expr value = substitute(masked_left(), {{product_.steps.variable, step.variable}});
    const TileLoops loops = loops_used(product_.outer, value) + TileLoops{product_.rows, step};
    Block block;
    const Expr left = declare_registers(name() + ".left", Float32, loops, block);
    append(block, within(loops, block_of(Store{{left}, {cast(value, Float32)}})));

    Store add = product_.store;
    add.values = {substitute(left, {{step.variable, product_.steps.variable}}) *
                  cast(factors_[Right], Float32)};
    const If guarded{conjunction(product_.conditions), If::Kind::Plain, block_of(std::move(add))};
    const TileLoops steps{{product_.steps.variable, step.extent, LoopKind::Serial}};
    append(block, within(steps + product_.outer + TileLoops{product_.columns, product_.rows},
                         block_of(guarded)));
    return block;
  }

  Product product_;
  const WarpLanes& lanes_;
  std::array<Expr, 2> factors_;
  const MatrixInstruction& instruction_;
  std::int64_t slice_length_;
  TileLoop slice_;
  std::array<TileLoop, 2> fragments_;
  bool evaluates_left_;
};

void replace_products(Block& block, const WarpLanes& lanes, const Gpu& gpu,
                      Simplifier& simplifier) {
  Simplifier::Scope names(simplifier);
  Block out;
  for (Statement& statement : block) {
    if (const auto* let = statement.as<Let>(); let != nullptr && let->extent.defined())
      names.assume_range(let->variable, make_index(0), let->extent);
    Simplifier::Scope scope(simplifier);
    if (std::optional<Product> product = Product::at(statement)) {
      for (const TileLoop& loop :
           product->outer + TileLoops{product->rows, product->columns, product->steps})
        scope.assume_range(loop.variable, make_index(0), make_index(loop.extent));
      product->conditions = simplifier(product->conditions);
      std::erase_if(product->conditions, [](const Expr& e) { return is_const(e, 1); });
      // The rows of `K[h // 4, j]` may all be within one group, which only their ranges show.
      product->store.values = {rewrite(product->store.values.front(), [&](const Expr& e) {
        return is_shared_load(e) ? simplifier(e) : e;
      })};
      append(out, Multiplier(std::move(*product), lanes, gpu).run());
      continue;
    }
    if (const auto* loop = statement.as<For>())
      scope.assume_range(loop->variable, loop->begin, loop->end);
    for_each_block(statement,
                   [&](Block& inner) { replace_products(inner, lanes, gpu, simplifier); });
    out.push_back(std::move(statement));
  }
  block = std::move(out);
}

}  // namespace

void use_tensor_cores(Launch& launch, const WarpLanes& lanes, const Gpu& gpu) {
  Simplifier simplifier;
  Simplifier::Scope scope(simplifier);
  for (const Axis& thread : launch.threads) scope.assume_range(thread, thread.lo(), thread.hi());
  replace_products(launch.body, lanes, gpu, simplifier);
}

}  // namespace texc::lowering
