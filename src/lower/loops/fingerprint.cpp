#include "lower/loops/fingerprint.h"

#include <algorithm>

#include "base/match.h"
#include "ir/walk.h"

namespace texc::lowering {

using namespace ir;

namespace {

std::vector<Expr> parts_of(const Combiner& combiner) {
  std::vector<Expr> parts;
  for (const auto* list :
       {&combiner.earlier, &combiner.later, &combiner.results, &combiner.identity})
    parts.insert(parts.end(), list->begin(), list->end());
  return parts;
}

/// Adds the constants that lowering must know: those that shape tiles, and those of reducers.
void find_structural(Statement& statement, ExprSet& found) {
  std::vector<Expr> roots;
  if (const auto* loop = statement.as<For>(); loop != nullptr && is_tile(loop->kind)) {
    roots = {loop->begin, loop->end};
  } else if (const auto* store = statement.as<Store>(); store != nullptr && store->combiner) {
    roots = parts_of(*store->combiner);
  } else if (const auto* allocate = statement.as<Allocate>();
             allocate != nullptr && allocate->buffer->kind == Buffer::Kind::Register) {
    roots = allocate->buffer->shape;
  }
  for (const Expr& constant : collect(roots, Op::Const)) found.insert(constant);
  for_each_block(statement, [&](Block& block) {
    for (Statement& inner : block) find_structural(inner, found);
  });
}

}  // namespace

Fingerprint::Fingerprint(Statement& nest, const Parameters& program, Detail detail)
    : detail_(detail), parameters_{.sizes = program.sizes} {
  if (detail == Detail::Outline) find_structural(nest, structural_);
  add(nest);
  find_parameters(program);
}

template <typename... Numbers>
void Fingerprint::note(Numbers... numbers) {
  for (const std::int64_t number : {static_cast<std::int64_t>(numbers)...})
    text_.append(std::to_string(number)).push_back(' ');
}

void Fingerprint::find_parameters(const Parameters& program) {
  Parameters& own = parameters_;
  for (const BufferPtr& buffer : buffers_) {
    if (allocated_.contains(buffer.get())) continue;
    (written_.contains(buffer.get()) ? own.outputs : own.inputs).push_back(buffer);
  }
  for (const auto& [output, input] : program.aliases) {
    const auto out = std::ranges::find(own.outputs, program.outputs[output]);
    if (out == own.outputs.end()) continue;
    const auto in = std::ranges::find(own.inputs, program.inputs[input]);
    if (in == own.inputs.end()) continue;
    own.aliases.push_back({static_cast<std::size_t>(out - own.outputs.begin()),
                           static_cast<std::size_t>(in - own.inputs.begin())});
    note(own.aliases.back().output, own.aliases.back().input);
  }
}

/// An `int64` from the table is treated as a size, so it must be in a size's range. 0 and 1
/// simplify too much to be left out.
bool Fingerprint::leaves_out(const Expr& e) const {
  if (detail_ == Detail::Exact) return false;
  if (is_computed_size(e)) return true;
  if (!is_const(e) || structural_.contains(e)) return false;
  constexpr std::int64_t largest = std::int64_t{1} << 31;
  if (is_float(e.dtype())) return true;
  return e->value < largest &&
         (e.dtype() == Int64 || e.dtype() == UInt64 ? e->value > 1 : e.dtype() != Bool);
}

void Fingerprint::add_message(const std::string& message) {
  if (detail_ == Detail::Exact) {
    note(message.size());
    text_ += message;
    return;
  }
  const auto known = std::ranges::find(messages_, message);
  note(known - messages_.begin());
  if (known == messages_.end()) messages_.push_back(message);
}

void Fingerprint::add(const BufferPtr& buffer) {
  const auto [known, is_new] = buffer_numbers_.try_emplace(buffer.get(), buffers_.size());
  note(known->second);
  if (!is_new) return;
  buffers_.push_back(buffer);
  note(buffer->kind, buffer->dtype, buffer->is_swizzled);
  add(buffer->shape);
}

void Fingerprint::add(const Expr& e) {
  const auto [known, is_new] = numbers_.try_emplace(e, numbers_.size());
  note(known->second);
  if (!is_new) return;
  if (leaves_out(e)) {
    note(-1, e->op, e.dtype());
    constants_.push_back(e);
    return;
  }
  note(e->op, e.dtype(), e->value);
  if (e->op == Op::Var) {
    note(e->variable().kind, is_size(e) ? position(parameters_.sizes, e) : -1);
  }
  if (e->op == Op::Load) add(buffer_of(e));
  if (e->op == Op::Bounded) add_message(e->payload_as<std::string>());
  add(e->operands);
}

void Fingerprint::add(const std::vector<Expr>& list) {
  note(list.size());
  for (const Expr& e : list) add(e);
}

void Fingerprint::add(const Store& store) {
  note(store.targets.size(), store.combiner != nullptr, store.is_atomic);
  for (const Expr& target : store.targets) written_.insert(buffer_of(target).get());
  if (store.combiner == nullptr) return;
  note(store.combiner->kind, store.combiner->commutative);
  add(parts_of(*store.combiner));
}

void Fingerprint::add(Statement& statement) {
  note(statement.index());
  if (const auto* loop = statement.as<For>()) {
    note(loop->kind, loop->is_of_recurrence);
    add(loop->variable);
  } else if (const auto* branch = statement.as<If>()) {
    note(branch->kind);
  } else if (const auto* store = statement.as<Store>()) {
    add(*store);
  } else if (const auto* let = statement.as<Let>()) {
    note(let->extent.defined());
    add(let->variable);
  } else if (const auto* allocate = statement.as<Allocate>()) {
    allocated_.insert(allocate->buffer.get());
    add(allocate->buffer);
    note(allocate->initial.defined());
    if (allocate->initial.defined()) add(allocate->initial);
  } else if (const auto* free = statement.as<Free>()) {
    add(free->buffer);
  } else if (const auto* call = statement.as<CallFunction>()) {
    const std::size_t number = match(
        call->callee, [](const SortUpdates&) { return std::size_t{0}; },
        [](const SortRows& sort) { return std::size_t{sort.is_descending ? 1U : 0U}; },
        [](const auto& function) { return function.number; });
    note(call->callee.index(), number, call->buffers.size());
    for (const BufferPtr& buffer : call->buffers) add(buffer);
  } else if (const auto* sort = statement.as<SortRow>()) {
    note(sort->is_descending);
    written_.insert({buffer_of(sort->values).get(), buffer_of(sort->positions).get()});
  } else if (const auto* launch = statement.as<Launch>()) {
    for (const Axis& thread : launch->threads) add({thread, thread.lo(), thread.hi()});
  } else if (const auto* fill = statement.as<Fill>()) {
    note(fill->kind, fill->stages, fill->buffers.size());
    for (const BufferPtr& buffer : fill->buffers) add(buffer);
  } else if (const auto* collective = statement.as<Collective>()) {
    note(collective->kind, collective->operands.size());
  } else if (const auto* check = statement.as<Assert>()) {
    note(check->values.size());
    add_message(*check->message);
  }
  for_each_expression(statement, [&](const Expr& e) { add(e); });
  for_each_block(statement, [&](Block& block) {
    note(block.size());
    for (Statement& inner : block) add(inner);
  });
}

}  // namespace texc::lowering
