// A warp holds a 16 x 16 *fragment* in its threads' registers, in an order that only the hardware
// knows. The marked loops appear three times: to clear the totals, to add products to them, and to
// run the epilogue, which gets each fragment back in order through shared memory.

#include <algorithm>
#include <ranges>

#include "base/diagnostics.h"
#include "ir/linear.h"
#include "ir/offset.h"
#include "ir/simplify.h"
#include "ir/walk.h"
#include "lower/gpu/launches.h"
#include "lower/gpu/memory_use.h"
#include "lower/gpu/passes.h"
#include "schedule/product.h"

namespace texc::lowering {

using namespace ir;
using namespace schedule;

namespace {

constexpr std::int64_t side = Gpu::fragment_side;
/// A thread's part of a fragment of totals. A factor takes at most as many registers.
constexpr std::int64_t registers_per_fragment = side * side / Gpu::warp;

/// Loops directly within each other, and the store within them all if that is all there is.
struct Chain {
  std::vector<For*> loops;
  Store* store = nullptr;

  static Chain from(Statement& statement) {
    Chain chain;
    Statement* inner = &statement;
    for (For* loop = nullptr; (loop = inner->as<For>()) != nullptr && is_tile(loop->kind);) {
      chain.loops.push_back(loop);
      if (loop->body.size() != 1) return chain;
      inner = &loop->body.front();
    }
    chain.store = inner->as<Store>();
    return chain;
  }
};

Block within(const std::vector<For*>& loops, Block body) {
  for (const For* loop : std::views::reverse(loops))
    body = block_of(For{loop->variable, loop->begin, loop->end, loop->kind, std::move(body)});
  return body;
}

/// A buffer with a dimension for each loop and then a fragment's registers, and the first of those.
Expr fragments_over(const std::vector<For*>& loops, const std::string& name, Block& block) {
  std::vector<Expr> shape;
  std::vector<Expr> indices;
  for (const For* loop : loops) {
    shape.push_back(loop->end);
    indices.push_back(loop->variable);
  }
  shape.push_back(make_index(registers_per_fragment));
  indices.push_back(make_index(0));
  const BufferPtr buffer = make_buffer(name, UInt32, std::move(shape), Buffer::Kind::Register);
  block.emplace_back(Allocate{buffer});
  return make_load(buffer, std::move(indices));
}

class Tensorizer {
 public:
  explicit Tensorizer(Launch& launch) : launch_(launch) {
    for_each_statement(launch.body, [&](Statement& statement) {
      if (const auto* loop = statement.as<For>(); loop != nullptr && is_fragment(loop))
        find_totals(statement);
    });
  }

  void run(Block& block) {
    Block out;
    for (Statement& statement : block) {
      const Chain chain = Chain::from(statement);
      const auto* allocate = statement.as<Allocate>();
      if (allocate != nullptr && totals_.contains(allocate->buffer.get())) {
        out.emplace_back(Allocate{totals_.at(allocate->buffer.get())});
      } else if (is_product(chain)) {
        append(out, multiply(chain));
      } else if (!chain.loops.empty() && is_fragment(chain.loops.front())) {
        append(out, chain.store != nullptr && is_total(chain.store->targets.front())
                        ? clear(chain.store->targets.front())
                        : finish(*chain.loops.front()));
      } else {
        for_each_block(statement, [&](Block& inner) { run(inner); });
        out.push_back(std::move(statement));
      }
    }
    block = std::move(out);
  }

 private:
  static bool is_fragment(const For* loop) { return loop->kind == LoopKind::Fragment; }
  bool is_total(const Expr& load) const { return totals_.contains(buffer_of(load).get()); }

  [[noreturn]] void refuse(const std::string& reason, const std::string& note) const {
    throw Error(fmt::format("cannot use tensor cores for {}: {}", launch_.name, reason), note);
  }

  /// The totals are what a marked loop clears.
  void find_totals(Statement& statement) {
    const Chain chain = Chain::from(statement);
    if (chain.loops.size() != 2 || chain.store == nullptr || chain.store->combiner) return;
    const BufferPtr buffer = buffer_of(chain.store->targets.front());
    if (buffer->kind != Buffer::Kind::Register) return;
    std::vector<Expr> shape(buffer->shape.begin(), buffer->shape.end() - 2);
    shape.push_back(make_index(registers_per_fragment));
    totals_.emplace(buffer.get(), make_buffer(buffer->name, Float32, shape, buffer->kind));
  }

  /// One of this thread's registers of the fragment that holds `total`.
  Expr register_of(const Expr& total, const Expr& which = make_index(0)) const {
    std::vector<Expr> indices(total->operands.begin(), total->operands.end() - 2);
    indices.push_back(which);
    return make_load(totals_.at(buffer_of(total).get()), std::move(indices));
  }

  Block clear(const Expr& total) const {
    const Expr which = make_variable("register", Variable::Kind::Axis);
    return block_of(For{which, make_index(0), make_index(registers_per_fragment),
                        LoopKind::Unrolled,
                        block_of(Store{{register_of(total, which)}, {make_float(Float32, 0)}})});
  }

  /// Whether the chain is a product, within loops that pick its fragment of totals.
  static bool is_product(const Chain& chain) {
    const auto picks_total = [&](const For* loop) {
      return uses(chain.store->targets.front(), loop->variable);
    };
    return chain.store != nullptr && std::ranges::count_if(chain.loops, is_fragment) == 3 &&
           std::all_of(chain.loops.begin(), chain.loops.end() - 3, picks_total);
  }

  /// Loads each fragment of both factors once, and then multiplies all pairs.
  Block multiply(const Chain& chain) const {
    const std::vector<For*> outer(chain.loops.begin(), chain.loops.end() - 3);
    const Expr row = chain.loops[outer.size()]->variable;
    const Expr column = chain.loops[outer.size() + 1]->variable;
    const Expr step = chain.loops.back()->variable;
    std::array<Expr, 2> factors = factors_in(chain.store->values.front()).value();
    if (uses(factors[0], column)) std::swap(factors[0], factors[1]);

    Block block;
    std::vector<Expr> operands{register_of(chain.store->targets.front()), {}, {}, {}, {}};
    for (const std::size_t i : {0, 1}) {
      const Expr& factor = factors[i];
      std::vector<For*> used = outer;
      std::erase_if(used, [&](const For* loop) { return !uses(factor, loop->variable); });
      const Expr zero = make_index(0);
      const Expr start = simplify(substitute(factor, {{row, zero}, {column, zero}, {step, zero}}));
      const auto [stride, is_transposed] = i == 0 ? layout_of(factor, start, row, step, column)
                                                  : layout_of(factor, start, step, column, row);
      operands[1 + i] = fragments_over(used, buffer_of(factor)->name + ".fragments", block);
      operands[3 + i] = is_transposed;
      Collective load{Collective::Kind::LoadFragment,
                      {operands[1 + i], start, make_index(stride), i == 1, is_transposed},
                      factor.dtype()};
      append(block, within(used, block_of(std::move(load))));
    }
    Collective product{Collective::Kind::MultiplyFragments, operands, factors[0].dtype()};
    append(block, within(outer, block_of(std::move(product))));
    return block;
  }

  /// The distance between a factor's rows or, if it is stored transposed, between its columns.
  std::pair<std::int64_t, bool> layout_of(const Expr& factor, const Expr& start, const Expr& row,
                                          const Expr& column, const Expr& other) const {
    const std::string& name = buffer_of(factor)->name;
    const Expr offset = simplify(offset_of(factor));
    const auto stride = [&](const Expr& loop) {
      const std::optional<Linear> along = stride_of(offset, loop);
      return along && along->is_constant() ? along->constant : -1;
    };
    const auto [least, most] = std::minmax({stride(row), stride(column)});
    if (stride(other) != 0 || least != 1)
      refuse(name + " is not a matrix over two of the three loops, contiguous along one",
             "layout changes how it is stored");
    if (most % fragment_alignment != 0 ||
        !is_const(simplify(offset_of(start) % fragment_alignment), 0))
      refuse(fmt::format("each row of a fragment of {} must start at a multiple of {} elements",
                         name, fragment_alignment),
             "layout changes how it is stored");
    return {most, stride(row) == 1};
  }

  /// Each step, a warp takes two rows of the fragment.
  Block finish(const For& rows) const {
    const For* columns = nullptr;
    for_each_statement(rows.body, [&](const Statement& statement) {
      const auto* store = statement.as<Store>();
      if (store != nullptr && store->combiner)
        refuse("its sum has an edge at which the factors are not zero",
               "split the axis by multiples of 16, and sum over the whole of both tensors");
      if (statement.as<For>() != nullptr) columns = statement.as<For>();
    });
    std::vector<Expr> totals = collect(expressions_in(rows.body), Op::Load);
    std::erase_if(totals, [&](const Expr& load) { return !is_total(load); });

    const std::vector<Axis>& threads = launch_.threads;
    const BufferPtr staged =
        make_buffer(launch_.name + ".fragment", Float32,
                    {threads[2].hi(), threads[1].hi(), make_index(side), make_index(side)},
                    Buffer::Kind::Shared);
    const auto element = [&](const Expr& row, const Expr& column) {
      return make_load(staged, {threads[2], threads[1], row, column});
    };
    const Expr step = make_variable("row_pair", Variable::Kind::Axis);
    const Expr row = step * (Gpu::warp / side) + floordiv(threads[0], side);
    const Expr column = threads[0] % side;
    Block body = without_loops(rows.body);
    for (const Expr& total : totals)
      transform_expressions(body, Rewriter([&](const Expr& e) {
                              return e.same_as(total) ? element(row, column) : e;
                            }));
    Substitution place{{rows.variable, row}};
    if (columns != nullptr) place[columns->variable] = column;
    transform_expressions(body, Substituter(std::move(place)));

    Block block = block_of(Allocate{staged});
    for (const Expr& total : totals) {
      block.emplace_back(Collective{Collective::Kind::StoreFragment,
                                    {element(make_index(0), make_index(0)), register_of(total)}});
    }
    block.emplace_back(Collective{Collective::Kind::WarpBarrier});
    block.emplace_back(For{step, make_index(0), make_index(registers_per_fragment),
                           LoopKind::Unrolled, std::move(body)});
    block.emplace_back(Collective{Collective::Kind::WarpBarrier});
    return block;
  }

  static Block without_loops(Block block) {
    Block out;
    for (Statement& statement : block) {
      for_each_block(statement, [](Block& inner) { inner = without_loops(std::move(inner)); });
      auto* loop = statement.as<For>();
      append(out, loop != nullptr ? std::move(loop->body) : block_of(std::move(statement)));
    }
    return out;
  }

  const Launch& launch_;
  std::unordered_map<const Buffer*, BufferPtr> totals_;
};

}  // namespace

void use_tensor_cores(Block& block) {
  for_each_launch(block, [](Launch& launch) { Tensorizer(launch).run(launch.body); });
}

}  // namespace texc::lowering
