#include "ir/verify.h"

#include <algorithm>
#include <unordered_set>

#include "base/diagnostics.h"
#include "ir/walk.h"

namespace texc::ir {
namespace {

std::size_t bytes_in(Type type) { return size_of(type.dtype) * type.lanes; }

class Verifier {
 public:
  Verifier(const Parameters& parameters, Level level) : level_(level) {
    variables_.insert(parameters.sizes.begin(), parameters.sizes.end());
    for (const BufferPtr& buffer : parameters.buffers()) buffers_.insert(buffer.get());
  }

  void check(const Block& block) {
    for (const Statement& statement : block) {
      std::visit([&](const auto& s) { check(s); },
                 static_cast<const Statement::variant&>(statement));
    }
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) variables_.erase(let->variable);
      if (const auto* allocate = statement.as<Allocate>()) buffers_.erase(allocate->buffer.get());
    }
  }

 private:
  static void require(bool holds, std::string_view rule, const Expr& e) {
    if (!holds) bug(fmt::format("malformed IR: {}, in {}", rule, texc::to_string(e)));
  }

  bool is_well_typed(const Expr& e) const {
    const std::vector<Expr>& in = e->operands;
    const auto all_are = [&](Type type, std::size_t from = 0) {
      return std::all_of(in.begin() + static_cast<std::ptrdiff_t>(from), in.end(),
                         [&](const Expr& operand) { return operand->type == type; });
    };
    const Type type = e->type;
    switch (e->op) {
      case Op::Literal:
      case Op::Read:
      case Op::StopGradient:
      case Op::Reduce: return false;
      case Op::Eq:
      case Op::Ne:
      case Op::Lt:
      case Op::Le: return all_are(in[0]->type) && type == in[0]->type.with(Bool);
      case Op::Select:
        return all_are(type, 1) && (in[0]->type == Bool || in[0]->type == type.with(Bool));
      case Op::Cast: return in[0]->type.lanes == type.lanes;
      case Op::Bitcast: return bytes_in(in[0]->type) == bytes_in(type);
      case Op::Word:
        return all_are(in[0]->type) && in.size() * bytes_in(in[0]->type) == bytes_in(type);
      case Op::Dot: return in[0]->type == type && type.dtype == Int32 && in.size() % 2 == 1;
      case Op::Load:
        if (level_ == Level::Loops)
          return all_are(Int64) && in.size() == buffer_of(e)->shape.size();
        return in[0]->type == type.with(Int64) && all_are(type.with(Bool), 1);
      case Op::Bounded: return in[0]->type == type && in[1]->type == Int64;
      case Op::Ramp:
      case Op::Broadcast: return all_are(type.dtype);
      case Op::Shuffle: return all_are(in[0]->type) && in[0].dtype() == type.dtype;
      case Op::SamePlace: return in[0]->op == Op::Load && in[1]->op == Op::Load;
      case Op::OtherThread: return in[0]->type == type && in[1]->type == Int64;
      case Op::AnyLane: return type == Bool && in[0].dtype() == Bool;
      default: return all_are(type);
    }
  }

  void check(const std::vector<Expr>& roots) const {
    visit(roots, [&](const Expr& e) {
      require(is_well_typed(e) && !is_complex(e.dtype()), "types disagree", e);
      require(level_ == Level::Flat || !e->type.is_vector(), "a vector comes too early", e);
      require(e->op != Op::Var || variables_.contains(e), "a variable is out of scope", e);
      require(e->op != Op::Load || buffers_.contains(buffer_of(e).get()),
              "a buffer is out of scope", e);
    });
  }

  void check(const For& loop) {
    check(std::vector{loop.begin, loop.end});
    const bool is_constant = is_const(loop.begin, 0) && is_const(loop.end);
    // CUDA C keeps its unrolled loops, for NVRTC to write out.
    const bool may_remain =
        level_ == Level::Loops || (in_launch_ && loop.kind == LoopKind::Unrolled);
    require(!is_tile(loop.kind) || (may_remain && is_constant), "a tile loop is amiss",
            loop.variable);
    require(!is_bound(loop.kind) || (in_launch_ && is_block(loop.kind)), "a bound loop is amiss",
            loop.variable);
    require(variables_.insert(loop.variable).second, "a loop hides itself", loop.variable);
    check(loop.body);
    variables_.erase(loop.variable);
  }

  void check(const If& branch) {
    check(std::vector{branch.condition});
    require(branch.condition->type == Bool, "a condition is not one bool", branch.condition);
    check(branch.body);
    check(branch.otherwise);
  }

  void check(const Store& store) {
    check(store.targets);
    check(store.values);
    require(level_ == Level::Loops || !store.combiner, "a store still combines", store.targets[0]);
    for (std::size_t i = 0; i < store.targets.size(); ++i) {
      require(
          store.targets[i]->op == Op::Load && store.targets[i]->type == store.values.at(i)->type,
          "a value does not suit its target", store.targets[i]);
    }
  }

  void check(const Let& let) {
    check(std::vector{let.value});
    require(variables_.insert(let.variable).second, "a name hides itself", let.variable);
  }

  void check(const Allocate& allocate) {
    check(allocate.buffer->shape);
    buffers_.insert(allocate.buffer.get());
  }

  void check(const Free& free) { ensure(buffers_.erase(free.buffer.get()) == 1, "a stray free"); }

  void check(const Assert& assertion) {
    check(std::vector{assertion.condition});
    check(assertion.values);
  }

  void check(const Prefetch& prefetch) { check(std::vector{prefetch.target}); }

  void check(const SortRow& sort) {
    check(std::vector{sort.row, sort.length, sort.values, sort.positions, sort.count});
  }

  void check(const CallFunction& call) {
    for (const BufferPtr& buffer : call.buffers) {
      ensure(buffers_.contains(buffer.get()), "a buffer of a call is out of scope");
    }
  }

  void check(const Launch& launch) {
    check(std::vector(launch.blocks.begin(), launch.blocks.end()));
    ensure(!std::exchange(in_launch_, true), "a launch is within another");
    variables_.insert(launch.threads.begin(), launch.threads.end());
    check(launch.body);
    for (const Axis& thread : launch.threads) variables_.erase(thread);
    in_launch_ = false;
  }

  void check(const Fill& fill) { check(fill.body); }
  void check(const Collective& collective) { check(collective.operands); }

  Level level_;
  bool in_launch_ = false;
  ExprSet variables_;
  std::unordered_set<const Buffer*> buffers_;
};

}  // namespace

void verify(const Function& function, Level level) {
  Verifier(function.parameters, level).check(function.body);
}

}  // namespace texc::ir
