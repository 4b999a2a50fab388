#include "schedule/lower/outline_layers.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

/// Spells out a nest with numbers in place of names, so that the same code gives the same text.
class Fingerprint {
 public:
  Fingerprint(Statement& nest, const Parameters& program) : program_(program) { add(nest); }

  const std::string& text() const { return text_; }

  /// The buffers that it does not allocate itself, in order of first use.
  Parameters parameters() const {
    Parameters own{.sizes = program_.sizes};
    for (const BufferPtr& buffer : buffers_) {
      if (allocated_.contains(buffer.get())) continue;
      (written_.contains(buffer.get()) ? own.outputs : own.inputs).push_back(buffer);
    }
    for (const auto& [output, input] : program_.aliases) {
      const auto out = std::ranges::find(own.outputs, program_.outputs[output]);
      const auto in = std::ranges::find(own.inputs, program_.inputs[input]);
      if (out == own.outputs.end() || in == own.inputs.end()) continue;
      own.aliases.push_back({static_cast<std::size_t>(out - own.outputs.begin()),
                             static_cast<std::size_t>(in - own.inputs.begin())});
    }
    return own;
  }

 private:
  template <typename... Numbers>
  void note(Numbers... numbers) {
    for (const std::int64_t number : {static_cast<std::int64_t>(numbers)...})
      text_.append(std::to_string(number)).push_back(' ');
  }

  void add(const BufferPtr& buffer) {
    const auto [known, is_new] = buffer_numbers_.try_emplace(buffer.get(), buffers_.size());
    note(known->second);
    if (!is_new) return;
    buffers_.push_back(buffer);
    note(buffer->kind, buffer->dtype);
    add(buffer->shape);
  }

  void add(const Expr& e) {
    const auto [known, is_new] = numbers_.try_emplace(e, numbers_.size());
    note(known->second);
    if (!is_new) return;
    note(e->op, e.dtype(), e->value);
    if (e->op == Op::Var) note(e->variable().kind, position(program_.sizes, e));
    if (e->op == Op::Load) add(buffer_of(e));
    if (e->op == Op::Bounded) {
      note(e->payload_as<std::string>().size());
      text_ += e->payload_as<std::string>();
    }
    add(e->operands);
  }

  void add(const std::vector<Expr>& list) {
    note(list.size());
    for (const Expr& e : list) add(e);
  }

  void add(const Store& store) {
    note(store.targets.size(), store.combiner != nullptr);
    for (const Expr& target : store.targets) written_.insert(buffer_of(target).get());
    if (store.combiner == nullptr) return;
    const Combiner& combiner = *store.combiner;
    note(combiner.kind, combiner.commutative);
    for (const auto* list :
         {&combiner.earlier, &combiner.later, &combiner.results, &combiner.identity}) {
      add(*list);
    }
  }

  void add(Statement& statement) {
    note(statement.index());
    if (const auto* loop = statement.as<For>()) {
      note(loop->kind);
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
    }
    for_each_expression(statement, [&](const Expr& e) { add(e); });
    for_each_block(statement, [&](Block& block) {
      note(block.size());
      for (Statement& inner : block) add(inner);
    });
  }

  const Parameters& program_;
  std::string text_;
  ExprMap<std::size_t> numbers_;
  std::unordered_map<const Buffer*, std::size_t> buffer_numbers_;
  std::vector<BufferPtr> buffers_;
  std::unordered_set<const Buffer*> allocated_;
  std::unordered_set<const Buffer*> written_;
};

class Outliner {
 public:
  explicit Outliner(const Function& program) : layers_{program, {}} {}

  Layers run() && {
    outline(layers_.entry.body);
    return std::move(layers_);
  }

 private:
  /// A nest is a branch with one side; the versions of a schedule are the sides of another.
  void outline(Block& block) {
    for (Statement& statement : block) {
      auto* branch = statement.as<If>();
      if (branch == nullptr) continue;
      if (!branch->otherwise.empty()) {
        outline(branch->body);
        outline(branch->otherwise);
      } else if (branch->body.empty() || branch->body.front().as<CallHost>() == nullptr) {
        statement = call_for(std::move(statement));
      }
    }
  }

  CallHost call_for(Statement nest) {
    const Fingerprint fingerprint(nest, layers_.entry.parameters);
    const Parameters parameters = fingerprint.parameters();
    std::string key = fingerprint.text();
    for (const auto& [output, input] : parameters.aliases)
      key += "," + std::to_string(output) + "=" + std::to_string(input);
    const auto [known, is_new] = numbers_.try_emplace(std::move(key), std::ssize(numbers_));
    if (is_new) layers_.functions.push_back({parameters, block_of(std::move(nest))});
    return {first_layer + known->second, parameters.buffers()};
  }

  Layers layers_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace

Layers outline_layers(const Function& program) { return Outliner(program).run(); }

}  // namespace texc::schedule
