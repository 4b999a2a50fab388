#include "ir/node.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "base/diagnostics.h"
#include "base/float_mode.h"
#include "base/half.h"

namespace texc::ir {
namespace {

std::size_t mix(std::size_t seed, std::uint64_t value) {
  seed = (seed ^ value) * 0x9E3779B97F4A7C15U;
  return seed ^ (seed >> 29U);
}

bool is_index(const Node& node) {
  constexpr std::int64_t largest_index = std::int64_t{1} << 56;  // Leaves room for sums.
  if (node.type != Type(Int64)) return false;
  const auto index = [](const Expr& e) { return e->is_index; };
  switch (node.op) {
    case Op::Const: return node.value > -largest_index && node.value < largest_index;
    case Op::Bounded: return true;
    case Op::Var: return node.variable().kind != Variable::Kind::Value;
    case Op::Neg:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::FloorDiv:
    case Op::Mod:
    case Op::Min:
    case Op::Max: return std::ranges::all_of(node.operands, index);
    case Op::Select: return index(node.operands[1]) && index(node.operands[2]);
    default: return false;
  }
}

void derive_summaries(Node& node) {
  node.reads_memory = node.op == Op::Read || node.op == Op::Load;
  node.reduces = node.op == Op::Reduce;
  node.needs_guard = (node.op == Op::Load && node.value == Mark::Guarded) || node.op == Op::Bounded;
  node.is_index = is_index(node);
  if (node.op == Op::Var) {
    node.rank = node.variable().rank;
    node.variable_bits = std::uint64_t{1} << (node.rank % 64);
    node.has_computed_size = node.variable().source != nullptr;
  }
  for (const Expr& operand : node.operands) {
    node.variable_bits |= operand->variable_bits;
    node.rank = std::max(node.rank, operand->rank);
    node.depth = std::max(node.depth, operand->depth + 1);
    node.reads_memory |= operand->reads_memory;
    node.reduces |= operand->reduces;
    node.needs_guard |= operand->needs_guard;
    node.has_computed_size |= operand->has_computed_size;
  }
}

/// Takes a reference, unless the last one is gone and another thread is about to free the node.
bool try_retain(const Node& node) {
  std::uint32_t count = node.references.load(std::memory_order_relaxed);
  while (count != 0) {
    if (node.references.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

/// All live nodes, chained through `Node::next`.
struct Table {
  std::mutex mutex;
  std::vector<const Node*> buckets = std::vector<const Node*>(1024);
  std::size_t count = 0;

  const Node*& bucket(std::size_t hash) { return buckets[hash & (buckets.size() - 1)]; }

  void link(const Node* node) { node->next = std::exchange(bucket(node->hash), node); }

  /// This comes first, as it may throw.
  void make_room() {
    if (count < buckets.size()) return;
    for (const Node* chain : std::exchange(buckets, std::vector<const Node*>(count * 4))) {
      while (chain != nullptr) link(std::exchange(chain, chain->next));
    }
  }

  void insert(const Node* node) {
    link(node);
    ++count;
  }

  void erase(const Node* node) {
    const Node** link = &bucket(node->hash);
    while (*link != node) link = &(*link)->next;
    *link = node->next;
    --count;
  }
};

/// Never destroyed, since expressions in static storage may outlive it.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

std::uint64_t next_rank(Variable::Kind kind) {
  static std::atomic<std::uint64_t> created = 0;
  const std::uint64_t after_sizes = kind == Variable::Kind::Size ? 0 : std::uint64_t{1} << 62U;
  return after_sizes + ++created;
}

}  // namespace

Expr Node::intern(Op op, Type type, std::vector<Expr> operands, std::int64_t value,
                  std::shared_ptr<const void> payload) {
  std::size_t hash = mix(static_cast<std::size_t>(op) << 8U | static_cast<std::size_t>(type.dtype),
                         static_cast<std::uint64_t>(type.lanes) << 16U);
  hash = mix(mix(hash, static_cast<std::uint64_t>(value)), std::hash<const void*>()(payload.get()));
  for (const Expr& operand : operands) hash = mix(hash, operand->hash);

  Expr result;
  Table& nodes = table();
  const std::scoped_lock lock(nodes.mutex);
  for (const Node* node = nodes.bucket(hash); node != nullptr; node = node->next) {
    if (node->hash == hash && node->op == op && node->type == type && node->value == value &&
        node->payload == payload && same(node->operands, operands) && try_retain(*node)) {
      result.node_ = node;
      return result;
    }
  }
  nodes.make_room();
  auto* node = new Node{op, type, value, std::move(payload), std::move(operands), hash};
  derive_summaries(*node);
  nodes.insert(node);
  result.node_ = node;
  return result;
}

Expr make_const(Type type, std::int64_t value) {
  if (is_float(type.dtype)) {
    const FloatModeScope standard;
    return make_float(type, static_cast<double>(value));
  }
  if (type.dtype == Bool) return make(Op::Const, type, {}, value != 0 ? 1 : 0);
  const std::size_t spare_bits = 64 - 8 * size_of(type.dtype);
  const std::uint64_t high = static_cast<std::uint64_t>(value) << spare_bits;
  return make(Op::Const, type, {},
              is_signed_integer(type.dtype) ? static_cast<std::int64_t>(high) >> spare_bits
                                            : static_cast<std::int64_t>(high >> spare_bits));
}

Expr make_float(Type type, double value) {
  const FloatModeScope standard;
  return make(Op::Const, type, {}, std::bit_cast<std::int64_t>(round_to(type.dtype, value)));
}

Expr make_variable(std::string name, Variable::Kind kind, Type type) {
  return make(Op::Var, type, {}, 0,
              std::make_shared<Variable>(Variable{std::move(name), kind, next_rank(kind)}));
}

Expr make_computed_size(std::string name, std::shared_ptr<const Stage> source) {
  constexpr auto kind = Variable::Kind::Size;
  return make(Op::Var, Int64, {}, 0,
              std::make_shared<Variable>(
                  Variable{std::move(name), kind, next_rank(kind), std::move(source)}));
}

bool same(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  return std::ranges::equal(a, b, ExprEqual());
}

}  // namespace texc::ir

namespace texc {

Expr::Expr(bool value) : Expr(ir::make_const(Bool, value ? 1 : 0)) {}

Expr::Expr(double value)
    : Expr(ir::make(ir::Op::Literal, Float32, {}, std::bit_cast<std::int64_t>(value))) {}

Expr Expr::signed_literal(std::int64_t value) {
  return ir::make(ir::Op::Literal, Int64, {}, value);
}

Expr Expr::unsigned_literal(std::uint64_t value) {
  const bool huge = value > std::numeric_limits<std::int64_t>::max();
  return ir::make(ir::Op::Literal, huge ? UInt64 : Int64, {}, static_cast<std::int64_t>(value));
}

Expr::Expr(const Expr& other) noexcept : node_(other.node_) {
  if (node_ != nullptr) node_->references.fetch_add(1, std::memory_order_relaxed);
}

void Expr::release(const ir::Node* node) noexcept {
  if (node->references.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  {
    const std::scoped_lock lock(ir::table().mutex);
    ir::table().erase(node);
  }
  // Freeing a node releases its operands and stages. They wait in a list, so that a long chain
  // cannot overflow the stack.
  thread_local const ir::Node* waiting = nullptr;
  thread_local bool freeing = false;
  node->next = std::exchange(waiting, node);
  if (std::exchange(freeing, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next);
  freeing = false;
}

DType Expr::dtype() const {
  if (node_ == nullptr) fail("an empty Expr was used as a value");
  return node_->type.dtype;
}

}  // namespace texc
