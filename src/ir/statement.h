#pragma once

// Loop IR. The same statements serve from the readable loop nest down to flat vector code.

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ir/buffer.h"
#include "ir/node.h"
#include "ir/reduction.h"

namespace texc::ir {

struct Statement;
/// A scope: what a `Let` or an `Allocate` introduces lasts to its end.
using Block = std::vector<Statement>;

enum class LoopKind : std::uint8_t {
  Serial,
  Unrolled,
  Vector,
  Parallel,
  // The 32 threads of a warp share the rows and the columns of a tile (lower/gpu/warp_lanes.h).
  WarpRows,
  WarpColumns,
  Tensorized,  ///< The steps of a sum that tensor cores add to such a tile.
  // Each block takes every so many steps.
  BlockX,
  BlockY,
  BlockZ,
  // In a schedule only: lowering puts a `Launch`'s thread numbers in place of these.
  ThreadX,
  ThreadY,
  ThreadZ,
};

constexpr bool is_of_warp(LoopKind kind) {
  return kind >= LoopKind::WarpRows && kind <= LoopKind::Tensorized;
}
/// These loops run from 0 to a constant. Together they make a *tile*.
constexpr bool is_tile(LoopKind kind) {
  return kind == LoopKind::Unrolled || kind == LoopKind::Vector || is_of_warp(kind);
}
constexpr bool is_bound(LoopKind kind) { return kind >= LoopKind::BlockX; }
constexpr bool is_thread(LoopKind kind) { return kind >= LoopKind::ThreadX; }
constexpr bool is_block(LoopKind kind) { return is_bound(kind) && !is_thread(kind); }
/// Of a bound loop: 0, 1 or 2 for x, y or z.
constexpr std::size_t dimension_of(LoopKind kind) {
  return (static_cast<std::size_t>(kind) - static_cast<std::size_t>(LoopKind::BlockX)) % 3;
}
/// Such as "unrolled" or "threadIdx.x".
std::string_view to_string(LoopKind kind);

struct For {
  Expr variable;
  Expr begin;
  Expr end;
  LoopKind kind;
  Block body;
  /// Of a parallel loop: in a call where this does not hold, the calling thread runs all the steps.
  Expr is_worth_forking = true;
  /// It holds the steps of a recurrence: each may read all that those before it have stored.
  bool is_of_recurrence = false;
};

struct If {
  enum class Kind : std::uint8_t {
    Plain,
    /// Holds throughout most tiles.
    Edge,
    /// An edge past which stores may go on, since they land in padding.
    Overhang,
  };
  Expr condition;
  Kind kind;
  Block body;
  Block otherwise;
};

/// Evaluates all `values`, then stores each at the place that its target, an `Op::Load`, names.
struct Store {
  std::vector<Expr> targets;
  std::vector<Expr> values;
  /// If set, the values are combined with what the targets hold.
  std::shared_ptr<const Combiner> combiner = nullptr;
  /// No other thread comes between reading the one target and writing it.
  bool is_atomic = false;
  /// If not 0, the store starts a copy of so many neighbours from a GPU's memory to shared memory.
  /// The value is the first of them, or a select between that and zero.
  std::int64_t copied_asynchronously = 0;
};

struct Let {
  Expr variable;
  Expr value;
  Expr extent = {};  ///< If defined, the value is known to lie in `0..extent`.
};

/// The buffer's shape depends on sizes alone.
struct Allocate {
  BufferPtr buffer;
  Expr initial = {};  ///< On a GPU, a constant that each element starts as.
};

/// Ends a buffer's life before its block does.
struct Free {
  BufferPtr buffer;
};

/// Stops the kernel unless `condition` holds; `values` fill the message.
struct Assert {
  Expr condition;
  Message message;
  std::vector<Expr> values;
};

/// Asks the cache for the place that an `Op::Load` names, which need not exist.
struct Prefetch {
  Expr target;
};

/// Writes the first `count` elements of a row in sorted order, and their positions. `row`, `values`
/// and `positions` are `Op::Load`s, which name where each starts.
struct SortRow {
  Expr row;
  Expr length;
  Expr values;
  Expr positions;
  Expr count;
  bool is_descending;
};

/// The host's function for an extern stage.
struct HostFunctionId {
  std::size_t number;
};
/// Sorts a scatter's updates on the GPU. The buffers are each update's row; the updates' numbers by
/// row; as much room again; and where each row starts.
struct SortUpdates {};
/// Does on the GPU what `SortRow` does, for all rows. The buffers are the rows, the values, the
/// positions, and twice room for a position of each element.
struct SortRows {
  bool is_descending;
};
/// Gives a size the value in its one buffer. Outputs whose shapes use it exist from then on.
struct TakeSize {
  std::size_t number;
};
/// A function that has been outlined from the program.
struct FunctionId {
  std::size_t number;
};

/// Tells a profiler that the fused group so many further on starts.
struct Probe {
  std::size_t number;
};

struct CallFunction {
  std::variant<HostFunctionId, SortUpdates, SortRows, TakeSize, FunctionId, Probe> callee;
  std::vector<BufferPtr> buffers;

  template <typename Callee>
  bool calls() const {
    return std::holds_alternative<Callee>(callee);
  }
};

/// Runs `body` in every thread of a grid of blocks, on the GPU.
struct Launch {
  std::string name;
  std::array<Expr, 3> blocks;
  std::vector<Axis> threads;  ///< Each thread's number along x, y and z. The ranges are constant.
  Block body;
};

/// All the threads of a block write these shared buffers, and none uses what another has written
/// until the end.
struct Fill {
  enum class Kind : std::uint8_t {
    Plain,
    /// It is to run a step ahead of the loop around it.
    DoubleBuffered,
    /// It is to run `stages - 1` steps ahead, by asynchronous copies.
    Pipelined,
    /// It writes a buffer of several, which no thread is reading.
    Ahead,
  };
  Kind kind;
  std::vector<BufferPtr> buffers;
  Block body;
  std::int64_t stages = 1;
  /// Its copies need not have arrived until a `Collective::Kind::AwaitCopies`.
  bool is_asynchronous = false;
};

struct MatrixInstruction;

/// What all threads of a block, or of a warp, must reach together. An `Op::Load` among the operands
/// names a place.
struct Collective {
  enum class Kind : std::uint8_t {
    Barrier,
    /// Ends a group of asynchronous copies.
    CommitCopies,
    /// (count): waits until just so many of the latest groups are under way.
    AwaitCopies,
    /// (four words, row): loads four matrices of 8 rows of 16 bytes. Each thread names one row.
    LoadMatrices,
    /// The same, and transposes each as 8 x 8 halves.
    LoadTransposedMatrices,
    /// (four totals, the words of the left factor, those of the right)
    MultiplyMatrices,
    /// (ticket, counter): gives a block's threads the number of blocks that have asked before it.
    TakeTicket,
    /// (state, value): sets a part's state, after which other blocks see what this thread wrote.
    Publish,
    /// (distance, state, limit): finds how far back, within `limit` parts, the nearest part with a
    /// prefix lies, and waits until those between have their totals (lower/nests/shared_scan.cpp).
    LookBack,
  };
  Kind kind;
  std::vector<Expr> operands = {};
  const MatrixInstruction* instruction = nullptr;
};

struct Statement : std::variant<For, If, Store, Let, Allocate, Free, Assert, Prefetch, SortRow,
                                CallFunction, Launch, Fill, Collective> {
  using variant::variant;

  template <typename T>
  T* as() {
    return std::get_if<T>(this);
  }
  template <typename T>
  const T* as() const {
    return std::get_if<T>(this);
  }
};

/// An output that the caller may pass in an input's memory.
struct Alias {
  std::size_t output;
  std::size_t input;

  bool operator==(const Alias&) const = default;
};

/// What a caller passes to a kernel.
struct Parameters {
  std::vector<BufferPtr> inputs;
  std::vector<BufferPtr> outputs;
  std::vector<BufferPtr> constants;
  std::vector<Expr> sizes;
  std::vector<Alias> aliases;

  /// The inputs, the outputs, then the constants.
  std::vector<BufferPtr> buffers() const;
};

struct Function {
  Parameters parameters;
  Block body;
};

/// A block of one statement. Braces would copy it.
Block block_of(Statement statement);
void append(Block& block, Block more);

/// Calls `f` on each expression that the statement itself holds, but not on the variable it
/// defines.
void for_each_expression(Statement& statement, const std::function<void(Expr&)>& f);
/// Calls `f` on each block directly within the statement.
void for_each_block(Statement& statement, const std::function<void(Block&)>& f);
/// Calls `f` on each statement at any depth, outer ones first.
void for_each_statement(Block& block, const std::function<void(Statement&)>& f);
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& f);

/// Replaces each expression at any depth with `f` of it.
void transform_expressions(Block& block, const std::function<Expr(const Expr&)>& f);
/// All expressions at any depth.
std::vector<Expr> expressions_in(const Block& block);

}  // namespace texc::ir
