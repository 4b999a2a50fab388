#include "codegen/llvm/emit_module.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "codegen/llvm/emitter.h"
#include "codegen/llvm/machine.h"
#include "ir/walk.h"
#include "lower/loops/module.h"
#include "lower/loops/probes.h"

namespace texc::codegen {

using namespace ir;

namespace {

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

}  // namespace

void emit_module(const Unit& unit, const Target& target, llvm::Module& module) {
  for (const auto& [number, function] : unit.functions) {
    ModuleState state{module, target, function->parameters};
    Emitter(state, outlined_function(state, number)).emit_entry(function->body);
  }
  if (unit.entry == nullptr) return;
  ModuleState state{module, target, unit.entry->parameters};
  Emitter(state, declare_entry(state, entry_symbol)).emit_entry(unit.entry->body);
}

Emitter::Emitter(ModuleState& state, llvm::Function* function)
    : state_(state), function_(function), b_(new_block("entry")) {
  // This keeps the prologue first. LLVM would move it past an early return, where on x86-64 the
  // loop that probes a large frame overwrites r11, even if that holds a value.
  b_.CreateStore(b_.getInt8(0), stack_slot(b_.getInt8Ty()), /*isVolatile=*/true);
}

void Emitter::emit_entry(const Block& body) {
  const std::vector<BufferPtr> arguments = state_.parameters.buffers();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    Value* data = buffers_[arguments[i].get()] = unpack(buffer_list(), i, b_.getPtrTy());
    data->setName(arguments[i]->name);
    argument_positions_[arguments[i].get()] = i;
  }
  const std::vector<Expr>& sizes = state_.parameters.sizes;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    remember(sizes[i], unpack(size_list(), i, b_.getInt64Ty()));
    value(sizes[i])->setName(name_of(sizes[i]));
  }
  emit(body);
  finish();
}

void Emitter::finish() {
  b_.CreateRet(b_.getInt32(0));
  if (failure_ != nullptr) failure_->moveAfter(&function_->back());
}

void Emitter::emit(const Block& block) {
  const std::size_t outer_buffers = on_heap_.size();
  forget_reads();
  in_scope([&] {
    for (const Statement& statement : block) {
      const auto* store = statement.as<Store>();
      const bool is_straight = store != nullptr || statement.as<Let>() != nullptr;
      if (!is_straight) forget_reads();
      std::visit([&](const auto& s) { emit(s); },
                 static_cast<const Statement::variant&>(statement));
      const auto was_read = [&](const Expr& target) {
        return memories_read_.contains(memory_of(buffer_of(target)));
      };
      if (!is_straight || (store != nullptr && std::ranges::any_of(store->targets, was_read)))
        forget_reads();
    }
  });
  while (on_heap_.size() > outer_buffers) release(on_heap_.back());
}

void Emitter::repeat(Value* begin, Value* end, const llvm::Twine& name,
                     const std::function<void(Value*)>& body) {
  llvm::BasicBlock* before = b_.GetInsertBlock();
  llvm::BasicBlock* head = new_block(name + ".loop");
  llvm::BasicBlock* after = new_block(name + ".done");
  b_.CreateCondBr(b_.CreateICmpSLT(begin, end), head, after);
  b_.SetInsertPoint(head);
  llvm::PHINode* step = b_.CreatePHI(b_.getInt64Ty(), 2, name);
  step->addIncoming(begin, before);
  in_scope([&] { body(step); });
  Value* next = b_.CreateNSWAdd(step, b_.getInt64(1));
  step->addIncoming(next, b_.GetInsertBlock());
  // Told that a straight inner loop is where the time goes, the register allocator spills
  // elsewhere.
  constexpr unsigned inner_steps = 500;
  constexpr unsigned outer_steps = 8;
  b_.CreateCondBr(
      b_.CreateICmpNE(next, end), head, after,
      llvm::MDBuilder(b_.getContext())
          .createBranchWeights(b_.GetInsertBlock() == head ? inner_steps : outer_steps, 1));
  after->moveAfter(b_.GetInsertBlock());
  b_.SetInsertPoint(after);
}

/// A buffer's size never depends on a loop, so the outermost loop allocates for all inside it.
void Emitter::emit_steps(const For& loop, Value* begin, Value* end) {
  const std::size_t outer_buffers = on_heap_.size();
  std::vector<BufferPtr> inner;
  if (loop_depth_ == 0) find_allocations(loop.body, inner);
  for (const BufferPtr& buffer : inner) allocate(buffer);
  ++loop_depth_;
  repeat(begin, end, name_of(loop.variable), [&](Value* step) {
    remember(loop.variable, step);
    emit(loop.body);
  });
  --loop_depth_;
  while (on_heap_.size() > outer_buffers) release(on_heap_.back());
}

void Emitter::emit(const For& loop) {
  if (loop.kind == LoopKind::Parallel) return emit_parallel(loop);
  Value* begin = value(loop.begin);
  emit_steps(loop, begin, value(loop.end));
}

void Emitter::emit_parallel(const For& loop) {
  std::vector<Expr> used = expressions_in(loop.body);
  std::vector<BufferPtr> own;
  find_allocations(loop.body, own);
  for (const BufferPtr& buffer : own)
    used.insert(used.end(), buffer->shape.begin(), buffer->shape.end());

  llvm::Function* task = declare(state_, name_of(loop.variable) + ".task",
                                 {b_.getPtrTy(), b_.getPtrTy(), b_.getInt64Ty(), b_.getInt64Ty()},
                                 llvm::Function::InternalLinkage);
  task->addFnAttr(llvm::Attribute::NoInline);
  Emitter inner(state_, task);
  std::vector<Value*> closure;
  const auto capture = [&](Value* outer) {
    closure.push_back(outer);
    Value* captured = inner.unpack(task->getArg(1), closure.size() - 1, outer->getType());
    captured->setName(outer->getName());
    return captured;
  };
  visit(used, [&](const Expr& e) {
    if (e->op == Op::Var && values_.contains(e)) inner.remember(e, capture(values_.at(e)));
    if (e->op != Op::Load) return;
    const Buffer* buffer = buffer_of(e).get();
    if (buffers_.contains(buffer) && !inner.buffers_.contains(buffer)) {
      inner.buffers_[buffer] = capture(buffers_.at(buffer));
    }
  });
  inner.emit_steps(loop, task->getArg(2), task->getArg(3));
  inner.finish();

  const std::vector<Value*> steps{pack(closure), value(loop.begin), value(loop.end)};
  const auto fork = [&] {
    check_status(
        call_runtime(Service::ParallelFor, b_.getInt32Ty(), {task, steps[0], steps[1], steps[2]}));
  };
  if (is_const(loop.is_worth_forking, 1)) return fork();

  llvm::BasicBlock* shared = new_block("fork");
  llvm::BasicBlock* alone = new_block("alone");
  llvm::BasicBlock* after = new_block("joined");
  b_.CreateCondBr(value(loop.is_worth_forking), shared, alone);
  b_.SetInsertPoint(shared);
  fork();
  b_.CreateBr(after);
  b_.SetInsertPoint(alone);
  check_status(b_.CreateCall(task, {runtime_table(), steps[0], steps[1], steps[2]}));
  b_.CreateBr(after);
  b_.SetInsertPoint(after);
}

void Emitter::emit(const If& branch) {
  Value* condition = value(branch.condition);
  llvm::BasicBlock* body = new_block("then");
  llvm::BasicBlock* otherwise = new_block("else");
  llvm::BasicBlock* after = new_block("endif");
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

void Emitter::emit(const Store& store) {
  struct Pending {
    Value* stored;
    Value* place;
    Value* mask;
  };
  std::vector<Pending> pending;
  for (std::size_t i = 0; i < store.targets.size(); ++i) {
    const std::vector<Expr>& operands = store.targets[i]->operands;
    pending.push_back({value(store.values[i]), locate(store.targets[i]),
                       operands.size() > 1 ? value(operands[1]) : nullptr});
  }
  for (std::size_t i = 0; i < pending.size(); ++i) {
    this->store(store.targets[i], pending[i].place, pending[i].mask, pending[i].stored);
  }
}

void Emitter::emit(const Let& let) { remember(let.variable, value(let.value)); }

void Emitter::emit(const Allocate& allocate) {
  if (loop_depth_ == 0) this->allocate(allocate.buffer);
}

void Emitter::emit(const Free& free) { release(free.buffer); }

void Emitter::emit(const Assert& check) {
  fail_if(b_.CreateNot(value(check.condition)), [&] {
    std::vector<Value*> values;
    values.reserve(check.values.size());
    for (const Expr& e : check.values) values.push_back(value(e));
    report(text_of(check.message), values);
  });
}

void Emitter::emit(const Prefetch& prefetch) {
  Value* read = b_.getInt32(0);
  Value* into_l1 = b_.getInt32(3);
  Value* data = b_.getInt32(1);
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                     {locate(prefetch.target), read, into_l1, data});
}

void Emitter::call_outlined(std::size_t number, const std::vector<BufferPtr>& buffers) {
  Value*& list = argument_lists_[buffers.size()];
  if (list == nullptr) list = stack_slot(b_.getPtrTy(), std::ssize(buffers));
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    // Thousands of constants, each held in a register from the start, would be slow to compile.
    const auto position = argument_positions_.find(buffers[i].get());
    b_.CreateStore(position == argument_positions_.end()
                       ? buffers_.at(buffers[i].get())
                       : unpack(buffer_list(), position->second, b_.getPtrTy()),
                   b_.CreateConstGEP1_64(b_.getPtrTy(), list, i));
  }
  check_status(
      b_.CreateCall(outlined_function(state_, number), {runtime_table(), list, size_list()}));
}

void Emitter::emit_probe(std::size_t step) {
  llvm::BasicBlock* profiled = new_block("profiled");
  llvm::BasicBlock* group = new_block("group");
  Value* probe = unpack(runtime_table(), static_cast<std::size_t>(Service::Probe), b_.getPtrTy());
  b_.CreateCondBr(b_.CreateIsNotNull(probe), profiled, group, unlikely());
  b_.SetInsertPoint(profiled);
  call_runtime(Service::Probe, b_.getVoidTy(), {b_.getInt64(step)});
  b_.CreateBr(group);
  b_.SetInsertPoint(group);
}

void Emitter::emit(const SortRow& sort) {
  Value* request =
      pack({locate(sort.row), value(sort.length), locate(sort.values), locate(sort.positions),
            value(sort.count), b_.getInt64(static_cast<std::uint64_t>(sort.row.dtype())),
            b_.getInt64(sort.is_descending ? 1 : 0)});
  check_status(call_runtime(Service::Sort, b_.getInt32Ty(), {request}));
}

void Emitter::take_size(std::size_t number, const BufferPtr& source) {
  Value* computed = value(make_load(source, {make_index(0)}));
  check_status(call_runtime(Service::TakeSize, b_.getInt32Ty(), {b_.getInt64(number), computed}));
  remember(state_.parameters.sizes[number], computed);
  for (const BufferPtr& output : state_.parameters.outputs) {
    buffers_[output.get()] =
        unpack(buffer_list(), argument_positions_.at(output.get()), b_.getPtrTy());
  }
}

void Emitter::emit(const CallFunction& call) {
  if (const auto* size = std::get_if<TakeSize>(&call.callee))
    return take_size(size->number, call.buffers.front());
  if (const auto number = lowering::function_of(call)) return call_outlined(*number, call.buffers);
  if (const auto step = lowering::probe_step(call)) return emit_probe(*step);
  std::vector<Value*> buffers;
  std::vector<Value*> extents;
  for (const BufferPtr& buffer : call.buffers) {
    buffers.push_back(buffers_.at(buffer.get()));
    for (const Expr& extent : buffer->shape) extents.push_back(value(extent));
  }
  check_status(call_runtime(
      Service::CallHost, b_.getInt32Ty(),
      {b_.getInt32(std::get<HostFunctionId>(call.callee).number), pack(buffers), pack(extents)}));
}

llvm::BasicBlock* Emitter::new_block(const llvm::Twine& name) {
  return llvm::BasicBlock::Create(function_->getContext(), name, function_);
}

void Emitter::fail_if(Value* condition, const std::function<void()>& report) {
  if (failure_ == nullptr) {
    failure_ = new_block("failure");
    llvm::ReturnInst::Create(b_.getContext(), b_.getInt32(1), failure_);
  }
  llvm::BasicBlock* failed = report ? new_block("failed") : failure_;
  llvm::BasicBlock* passed = new_block("passed");
  b_.CreateCondBr(condition, failed, passed, unlikely());
  if (report) {
    b_.SetInsertPoint(failed);
    in_scope(report);
    b_.CreateBr(failure_);
  }
  b_.SetInsertPoint(passed);
}

void Emitter::check_status(Value* status) { fail_if(b_.CreateIsNotNull(status)); }

llvm::MDNode* Emitter::unlikely() {
  return llvm::MDBuilder(b_.getContext()).createUnlikelyBranchWeights();
}

llvm::Value* Emitter::text_of(const Message& message) {
  llvm::Constant*& text = state_.messages[message.get()];
  if (text == nullptr) text = b_.CreateGlobalString(*message, "message");
  return text;
}

void Emitter::report(Value* text, const std::vector<Value*>& values) {
  call_runtime(Service::Fail, b_.getVoidTy(), {text, pack(values)});
}

llvm::Value* Emitter::call_runtime(Service service, llvm::Type* result,
                                   std::vector<Value*> arguments) {
  arguments.insert(arguments.begin(), runtime_table());
  std::vector<llvm::Type*> types(arguments.size());
  std::ranges::transform(arguments, types.begin(), &Value::getType);
  return b_.CreateCall(llvm::FunctionType::get(result, types, false),
                       unpack(runtime_table(), static_cast<std::size_t>(service), b_.getPtrTy()),
                       arguments);
}

llvm::Value* Emitter::pack(const std::vector<Value*>& values) {
  Value* array = stack_slot(b_.getInt64Ty(), std::ssize(values));
  for (std::size_t i = 0; i < values.size(); ++i) {
    b_.CreateStore(values[i], b_.CreateConstGEP1_64(b_.getInt64Ty(), array, i));
  }
  return array;
}

llvm::Value* Emitter::unpack(Value* array, std::size_t position, llvm::Type* type) {
  return b_.CreateLoad(type, b_.CreateConstGEP1_64(b_.getInt64Ty(), array, position));
}

llvm::Value* Emitter::stack_slot(llvm::Type* type, std::int64_t count, const llvm::Twine& name) {
  llvm::BasicBlock& entry = function_->getEntryBlock();
  return llvm::IRBuilder<>(&entry, entry.begin())
      .CreateAlloca(llvm::ArrayType::get(type, count), nullptr, name);
}

llvm::Value* Emitter::spill(Value* held) {
  Value* slot = stack_slot(held->getType());
  b_.CreateStore(held, slot);
  return slot;
}

}  // namespace texc::codegen
