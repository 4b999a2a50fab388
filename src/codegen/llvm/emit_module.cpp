#include "codegen/llvm/emit_module.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <limits>

#include "base/diagnostics.h"
#include "codegen/llvm/machine.h"
#include "codegen/llvm/value_emitter.h"
#include "codegen/llvm/vector_access.h"
#include "ir/walk.h"
#include "lower/loops/module.h"
#include "lower/loops/probes.h"

namespace texc::codegen {

using namespace ir;
using llvm::Value;

namespace {

/// Buffers of constant size go on the stack until a function has this much there.
constexpr std::int64_t max_stack_bytes = 64 << 10;

llvm::Function* declare(ModuleState& state, const llvm::Twine& name,
                        llvm::ArrayRef<llvm::Type*> parameters,
                        llvm::GlobalValue::LinkageTypes linkage) {
  auto* type =
      llvm::FunctionType::get(llvm::Type::getInt32Ty(state.module.getContext()), parameters, false);
  llvm::Function* function = llvm::Function::Create(type, linkage, name, state.module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("probe-stack", "inline-asm");
  function->addFnAttr("prefer-vector-width", std::to_string(8 * state.target.vector_bytes));
  return function;
}

llvm::Function* declare_entry(ModuleState& state, const llvm::Twine& name) {
  llvm::Type* pointer = llvm::PointerType::get(state.module.getContext(), 0);
  return declare(state, name, {pointer, pointer, pointer}, llvm::Function::ExternalLinkage);
}

llvm::Function* outlined_function(ModuleState& state, std::size_t number) {
  const std::string name = function_symbol(number);
  if (llvm::Function* known = state.module.getFunction(name)) return known;
  llvm::Function* function = declare_entry(state, name);
  function->setVisibility(llvm::GlobalValue::HiddenVisibility);
  return function;
}

/// The buffers allocated within `block`, other than inside parallel loops.
void find_allocations(const Block& block, std::vector<BufferPtr>& found) {
  for (const Statement& statement : block) {
    if (const auto* allocate = statement.as<Allocate>()) {
      found.push_back(allocate->buffer);
    } else if (const auto* branch = statement.as<If>()) {
      find_allocations(branch->body, found);
      find_allocations(branch->otherwise, found);
    } else if (const auto* loop = statement.as<For>();
               loop != nullptr && loop->kind != LoopKind::Parallel) {
      find_allocations(loop->body, found);
    }
  }
}

/// Emits the statements of one function: the entry, an outlined function or a task.
class StatementEmitter {
 public:
  StatementEmitter(ModuleState& state, llvm::Function* function)
      : b_(state, function), values_(b_) {}

  void emit_entry(const Block& body);

 private:
  void emit(const Block& block);
  void emit(const For& loop);
  void emit(const If& branch);
  void emit(const Store& store);
  void emit(const Let& let);
  void emit(const Allocate& allocate);
  void emit(const Free& free);
  void emit(const Assert& check);
  void emit(const Prefetch& prefetch);
  void emit(const SortRow& sort);
  void emit(const CallFunction& call);
  template <typename OnGpu>
  void emit(const OnGpu& /*statement*/) {
    bug("a GPU's statement is in code for the CPU");
  }
  void emit_steps(const For& loop, Value* begin, Value* end);
  void emit_parallel(const For& loop);
  void allocate(const BufferPtr& buffer);
  void release(const BufferPtr& buffer);
  void call_outlined(std::size_t number, const std::vector<BufferPtr>& buffers);
  void emit_probe(std::size_t step);
  void take_size(std::size_t number, const BufferPtr& source);

  FunctionBuilder b_;
  ValueEmitter values_;
  std::unordered_map<const Buffer*, std::size_t> argument_positions_;
  /// For the buffers of an outlined function's call, by their number. All such calls share these.
  std::unordered_map<std::size_t, Value*> argument_lists_;
  std::vector<BufferPtr> on_heap_;
  std::int64_t stack_bytes_ = 0;
  int loop_depth_ = 0;
};

void StatementEmitter::emit_entry(const Block& body) {
  const std::vector<BufferPtr> arguments = b_.state().parameters.buffers();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Value* data = b_.buffers[arguments[i].get()] = b_.unpack(b_.buffer_list(), i, b_.getPtrTy());
    data->setName(arguments[i]->name);
    argument_positions_[arguments[i].get()] = i;
  }
  const std::vector<Expr>& sizes = b_.state().parameters.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    values_.remember(sizes[i], b_.unpack(b_.size_list(), i, b_.getInt64Ty()));
    values_.value(sizes[i])->setName(name_of(sizes[i]));
  }
  emit(body);
  b_.finish();
}

void StatementEmitter::emit(const Block& block) {
  const std::size_t outer_buffers = on_heap_.size();
  values_.forget_reads();
  values_.in_scope([&] {
    for (const Statement& statement : block) {
      const auto* store = statement.as<Store>();
      const bool is_straight = store != nullptr || statement.as<Let>() != nullptr;
      if (!is_straight) values_.forget_reads();
      std::visit([&](const auto& s) { emit(s); },
                 static_cast<const Statement::variant&>(statement));
      const auto was_read = [&](const Expr& target) { return values_.has_read(buffer_of(target)); };
      if (!is_straight || (store != nullptr && std::ranges::any_of(store->targets, was_read)))
        values_.forget_reads();
    }
  });
  while (on_heap_.size() > outer_buffers) release(on_heap_.back());
}

/// A buffer's size never depends on a loop, so the outermost loop allocates for all inside it.
void StatementEmitter::emit_steps(const For& loop, Value* begin, Value* end) {
  const std::size_t outer_buffers = on_heap_.size();
  std::vector<BufferPtr> inner;
  if (loop_depth_ == 0) find_allocations(loop.body, inner);
  for (const BufferPtr& buffer : inner) allocate(buffer);
  ++loop_depth_;
  b_.repeat(begin, end, name_of(loop.variable), [&](Value* step) {
    values_.in_scope([&] {
      values_.remember(loop.variable, step);
      emit(loop.body);
    });
  });
  --loop_depth_;
  while (on_heap_.size() > outer_buffers) release(on_heap_.back());
}

void StatementEmitter::emit(const For& loop) {
  if (loop.kind == LoopKind::Parallel) return emit_parallel(loop);
  Value* begin = values_.value(loop.begin);
  emit_steps(loop, begin, values_.value(loop.end));
}

void StatementEmitter::emit_parallel(const For& loop) {
  std::vector<Expr> used = expressions_in(loop.body);
  std::vector<BufferPtr> own;
  find_allocations(loop.body, own);
  for (const BufferPtr& buffer : own)
    used.insert(used.end(), buffer->shape.begin(), buffer->shape.end());

  llvm::Function* task = declare(b_.state(), name_of(loop.variable) + ".task",
                                 {b_.getPtrTy(), b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty()},
                                 llvm::Function::InternalLinkage);
  task->addFnAttr(llvm::Attribute::NoInline);
  StatementEmitter inner(b_.state(), task);
  std::vector<Value*> closure;
  const auto capture = [&](Value* outer) {
    closure.push_back(outer);
    Value* captured = inner.b_.unpack(task->getArg(1), closure.size() - 1, outer->getType());
    captured->setName(outer->getName());
    return captured;
  };
  visit(used, [&](const Expr& e) {
    if (e->op == Op::Var && values_.knows(e)) inner.values_.remember(e, capture(values_.value(e)));
    if (e->op != Op::Load) return;
    const Buffer* buffer = buffer_of(e).get();
    if (b_.buffers.contains(buffer) && !inner.b_.buffers.contains(buffer)) {
      inner.b_.buffers[buffer] = capture(b_.buffers.at(buffer));
    }
  });
  inner.emit_steps(loop, task->getArg(2), task->getArg(3));
  inner.b_.finish();

  const std::vector<Value*> steps{b_.pack(closure), values_.value(loop.begin),
                                  values_.value(loop.end)};
  const auto fork = [&] {
    b_.check_status(b_.call_runtime(Service::ParallelFor, b_.getInt32Ty(),
                                    {task, steps[0], steps[1], steps[2]}));
  };
  if (is_const(loop.is_worth_forking, 1)) return fork();

  llvm::BasicBlock* shared = b_.new_block("fork");
  llvm::BasicBlock* alone = b_.new_block("alone");
  llvm::BasicBlock* after = b_.new_block("joined");
  b_.CreateCondBr(values_.value(loop.is_worth_forking), shared, alone);
  b_.SetInsertPoint(shared);
  fork();
  b_.CreateBr(after);
  b_.SetInsertPoint(alone);
  b_.check_status(b_.CreateCall(task, {b_.runtime_table(), steps[0], steps[1], steps[2]}));
  b_.CreateBr(after);
  b_.SetInsertPoint(after);
}

void StatementEmitter::emit(const If& branch) {
  Value* condition = values_.value(branch.condition);
  llvm::BasicBlock* body = b_.new_block("then");
  llvm::BasicBlock* otherwise = b_.new_block("else");
  llvm::BasicBlock* after = b_.new_block("endif");
  // Edges are rare, but not so rare that they should be compiled as cold code.
  constexpr unsigned whole_tiles_per_edge = 8;
  b_.CreateCondBr(
      condition, body, otherwise,
      branch.kind == If::Kind::Edge
          ? llvm::MDBuilder(b_.getContext()).createBranchWeights(whole_tiles_per_edge, 1)
          : nullptr);
  for (const auto& [start, block] :
       {std::pair(body, &branch.body), std::pair(otherwise, &branch.otherwise)}) {
    start->moveAfter(b_.GetInsertBlock());
    b_.SetInsertPoint(start);
    emit(*block);
    b_.CreateBr(after);
  }
  after->moveAfter(b_.GetInsertBlock());
  b_.SetInsertPoint(after);
}

void StatementEmitter::emit(const Store& store) {
  struct Pending {
    Value* stored;
    Value* place;
    Value* mask;
  };
  std::vector<Pending> pending;
  for (std::size_t i = 0; i < store.targets.size(); ++i) {
    const std::vector<Expr>& operands = store.targets[i]->operands;
    pending.push_back({values_.value(store.values[i]), values_.locate(store.targets[i]),
                       operands.size() > 1 ? values_.value(operands[1]) : nullptr});
  }
  for (std::size_t i = 0; i < pending.size(); ++i) {
    const Expr& target = store.targets[i];
    Value* stored = b_.CreateZExtOrBitCast(pending[i].stored, b_.stored_type(target->type));
    store_lanes(b_, target, pending[i].place, pending[i].mask, stored,
                [&](const Expr& e) { return values_.value(e); });
  }
}

void StatementEmitter::emit(const Let& let) {
  values_.remember(let.variable, values_.value(let.value));
}

void StatementEmitter::emit(const Allocate& allocate) {
  if (loop_depth_ == 0) this->allocate(allocate.buffer);
}

void StatementEmitter::emit(const Free& free) { release(free.buffer); }

void StatementEmitter::allocate(const BufferPtr& buffer) {
  // Each copy of an unrolled body allocates the same buffer.
  if (b_.buffers.contains(buffer.get())) return;
  constexpr std::int64_t too_large = std::numeric_limits<std::int64_t>::max();
  const bool is_register = buffer->kind == Buffer::Kind::Register;
  const auto element_bytes = static_cast<std::int64_t>(size_of(buffer->dtype));
  double estimate = static_cast<double>(element_bytes);
  for (const Expr& extent : buffer->shape) {
    estimate *=
        is_const(extent) ? static_cast<double>(extent->value) : static_cast<double>(too_large);
  }
  if (is_register || static_cast<double>(stack_bytes_) + estimate <= max_stack_bytes) {
    const std::int64_t bytes =
        static_cast<std::int64_t>(estimate) + (is_register ? 0 : overhang_bytes);
    auto* slot = llvm::cast<llvm::AllocaInst>(
        b_.stack_slot(b_.stored_type(buffer->dtype), bytes / element_bytes, buffer->name));
    slot->setAlignment(llvm::Align(b_.target().vector_bytes));
    if (!is_register) stack_bytes_ += bytes;
    b_.buffers[buffer.get()] = slot;
    return;
  }

  // In floating point, which cannot wrap, to see whether the exact product would.
  Value* bytes = b_.getInt64(element_bytes);
  Value* rough = llvm::ConstantFP::get(b_.getDoubleTy(), static_cast<double>(element_bytes));
  for (const Expr& extent : buffer->shape) {
    bytes = b_.CreateMul(bytes, values_.value(extent));
    rough = b_.CreateFMul(rough, b_.CreateSIToFP(values_.value(extent), b_.getDoubleTy()));
  }
  Value* fits = b_.CreateFCmpOLT(rough, llvm::ConstantFP::get(b_.getDoubleTy(), 0x1p62));
  bytes = b_.CreateSelect(fits, b_.CreateAdd(bytes, b_.getInt64(overhang_bytes)),
                          b_.getInt64(too_large));
  Value* memory = b_.buffers[buffer.get()] =
      b_.call_runtime(Service::Allocate, b_.getPtrTy(), {bytes});
  memory->setName(buffer->name);
  b_.fail_if(b_.CreateIsNull(memory));
  on_heap_.push_back(buffer);
}

void StatementEmitter::release(const BufferPtr& buffer) {
  const auto held = std::ranges::find(on_heap_, buffer);
  if (held == on_heap_.end()) return;
  b_.call_runtime(Service::Release, b_.getVoidTy(), {b_.buffers.at(buffer.get())});
  b_.buffers.erase(buffer.get());
  on_heap_.erase(held);
}

void StatementEmitter::emit(const Assert& check) {
  values_.fail_if(b_.CreateNot(values_.value(check.condition)), [&] {
    std::vector<Value*> values;
    values.reserve(check.values.size());
    for (const Expr& e : check.values) values.push_back(values_.value(e));
    b_.report(b_.text_of(check.message), values);
  });
}

void StatementEmitter::emit(const Prefetch& prefetch) {
  Value* read = b_.getInt32(0);
  Value* into_l1 = b_.getInt32(3);
  Value* data = b_.getInt32(1);
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                     {values_.locate(prefetch.target), read, into_l1, data});
}

void StatementEmitter::emit(const SortRow& sort) {
  Value* request =
      b_.pack({values_.locate(sort.row), values_.value(sort.length), values_.locate(sort.values),
               values_.locate(sort.positions), values_.value(sort.count),
               b_.getInt64(static_cast<std::uint64_t>(sort.row.dtype())),
               b_.getInt64(sort.is_descending ? 1 : 0)});
  b_.check_status(b_.call_runtime(Service::Sort, b_.getInt32Ty(), {request}));
}

void StatementEmitter::emit(const CallFunction& call) {
  if (const auto* size = std::get_if<TakeSize>(&call.callee))
    return take_size(size->number, call.buffers.front());
  if (const auto number = lowering::function_of(call)) return call_outlined(*number, call.buffers);
  if (const auto step = lowering::probe_step(call)) return emit_probe(*step);
  std::vector<Value*> buffers;
  std::vector<Value*> extents;
  for (const BufferPtr& buffer : call.buffers) {
    buffers.push_back(b_.buffers.at(buffer.get()));
    for (const Expr& extent : buffer->shape) extents.push_back(values_.value(extent));
  }
  b_.check_status(b_.call_runtime(Service::CallHost, b_.getInt32Ty(),
                                  {b_.getInt32(std::get<HostFunctionId>(call.callee).number),
                                   b_.pack(buffers), b_.pack(extents)}));
}

void StatementEmitter::call_outlined(std::size_t number, const std::vector<BufferPtr>& buffers) {
  Value*& list = argument_lists_[buffers.size()];
  if (list == nullptr) list = b_.stack_slot(b_.getPtrTy(), std::ssize(buffers));
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    // Thousands of constants, each held in a register from the start, would be slow to compile.
    const auto position = argument_positions_.find(buffers[i].get());
    b_.CreateStore(position == argument_positions_.end()
                       ? b_.buffers.at(buffers[i].get())
                       : b_.unpack(b_.buffer_list(), position->second, b_.getPtrTy()),
                   b_.CreateConstGEP1_64(b_.getPtrTy(), list, i));
  }
  b_.check_status(b_.CreateCall(outlined_function(b_.state(), number),
                                {b_.runtime_table(), list, b_.size_list()}));
}

void StatementEmitter::emit_probe(std::size_t step) {
  llvm::BasicBlock* profiled = b_.new_block("profiled");
  llvm::BasicBlock* group = b_.new_block("group");
  Value* probe =
      b_.unpack(b_.runtime_table(), static_cast<std::size_t>(Service::Probe), b_.getPtrTy());
  b_.CreateCondBr(b_.CreateIsNotNull(probe), profiled, group, b_.unlikely());
  b_.SetInsertPoint(profiled);
  b_.call_runtime(Service::Probe, b_.getVoidTy(), {b_.getInt64(step)});
  b_.CreateBr(group);
  b_.SetInsertPoint(group);
}

void StatementEmitter::take_size(std::size_t number, const BufferPtr& source) {
  Value* computed = values_.value(make_load(source, {make_index(0)}));
  b_.check_status(
      b_.call_runtime(Service::TakeSize, b_.getInt32Ty(), {b_.getInt64(number), computed}));
  values_.remember(b_.state().parameters.sizes[number], computed);
  for (const BufferPtr& output : b_.state().parameters.outputs) {
    b_.buffers[output.get()] =
        b_.unpack(b_.buffer_list(), argument_positions_.at(output.get()), b_.getPtrTy());
  }
}

}  // namespace

void emit_module(const Unit& unit, const Target& target, llvm::Module& module) {
  for (const auto& [number, function] : unit.functions) {
    ModuleState state{module, target, function->parameters};
    StatementEmitter(state, outlined_function(state, number)).emit_entry(function->body);
  }
  if (unit.entry == nullptr) return;
  ModuleState state{module, target, unit.entry->parameters};
  StatementEmitter(state, declare_entry(state, entry_symbol)).emit_entry(unit.entry->body);
}

}  // namespace texc::codegen
