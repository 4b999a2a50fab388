#include "driver/folding.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ir/walk.h"
#include "schedule/folding_limit.h"

namespace texc::driver {

using namespace ir;
using lowering::layer_of;
using schedule::fixed_bytes;

namespace {

using BufferSet = std::unordered_set<const Buffer*>;

bool uses_sizes(const Function& layer) {
  std::vector<Expr> used = expressions_in(layer.body);
  for (const Expr& load : collect(used, Op::Load)) {
    const std::vector<Expr>& shape = buffer_of(load)->shape;
    used.insert(used.end(), shape.begin(), shape.end());
  }
  return std::ranges::any_of(collect(used, Op::Var), [&](const Expr& e) {
    return position(layer.parameters.sizes, e) >= 0;
  });
}

/// Finds the buffers whose contents are known when the kernel is built.
class KnownBuffers {
 public:
  explicit KnownBuffers(const lowering::Layers& program) : program_(program) {
    // A scatter's results are written twice, so they may turn out to vary after all.
    for (bool is_settled = false; !is_settled;) {
      known_.clear();
      for (const BufferPtr& constant : program.entry.parameters.constants)
        known_.insert(constant.get());
      for_each_statement(program.entry.body, [&](const Statement& statement) {
        if (const auto* call = statement.as<CallFunction>(); call != nullptr && layer_of(*call))
          follow(*call);
      });
      is_settled = std::ranges::none_of(varying_, [&](auto* b) { return known_.contains(b); });
    }
  }

  bool contains(const BufferPtr& buffer) const { return known_.contains(buffer.get()); }

 private:
  void follow(const CallFunction& call) {
    const Function& layer = program_.functions[layer_of(call).value()];
    const std::span<const BufferPtr> buffers(call.buffers);
    const auto inputs = buffers.first(layer.parameters.inputs.size());
    const auto outputs = buffers.subspan(inputs.size());
    const auto is_open = [&](const BufferPtr& output) {
      return output->kind == Buffer::Kind::Scratch && !varying_.contains(output.get());
    };
    const bool folds = std::ranges::all_of(inputs, [&](const auto& b) { return contains(b); }) &&
                       std::ranges::all_of(outputs, is_open) && !uses_sizes(layer) &&
                       schedule::is_worth_folding(bytes_of(outputs), bytes_of(inputs));
    for (const BufferPtr& output : outputs) (folds ? known_ : varying_).insert(output.get());
  }

  static double bytes_of(std::span<const BufferPtr> buffers) {
    double bytes = 0;
    for (const BufferPtr& buffer : buffers) bytes += fixed_bytes(*buffer).value();
    return bytes;
  }

  const lowering::Layers& program_;
  BufferSet known_;
  BufferSet varying_;
};

/// Moves the calls that use nothing but known buffers from `block` to `calls`.
void take_calls(Block& block, const KnownBuffers& known, std::vector<CallFunction>& calls) {
  Block rest;
  for (Statement& statement : block) {
    for_each_block(statement, [&](Block& inner) { take_calls(inner, known, calls); });
    const auto is_known = [&](const BufferPtr& buffer) { return known.contains(buffer); };
    const auto* call = statement.as<CallFunction>();
    const auto* allocate = statement.as<Allocate>();
    const auto* free = statement.as<Free>();
    if (call != nullptr && layer_of(*call) && std::ranges::all_of(call->buffers, is_known)) {
      calls.push_back(*call);
    } else if ((allocate == nullptr || !is_known(allocate->buffer)) &&
               (free == nullptr || !is_known(free->buffer))) {
      rest.push_back(std::move(statement));
    }
  }
  block = std::move(rest);
}

}  // namespace

Folding::Folding(lowering::Layers& program)
    : given_(program.entry.parameters.constants),
      size_count_(program.entry.parameters.sizes.size()) {
  const KnownBuffers known(program);
  take_calls(program.entry.body, known, calls_);
  BufferSet listed;
  for_each_statement(program.entry.body, [&](const Statement& statement) {
    const auto* call = statement.as<CallFunction>();
    if (call == nullptr) return;
    for (const BufferPtr& buffer : call->buffers) {
      if (known.contains(buffer) && listed.insert(buffer.get()).second) kept_.push_back(buffer);
    }
  });
  program.entry.parameters.constants = kept_;
}

std::vector<std::size_t> Folding::layers() const {
  std::set<std::size_t> used;
  for (const CallFunction& call : calls_) used.insert(layer_of(call).value());
  return {used.begin(), used.end()};
}

FoldingPlan Folding::plan(std::vector<std::string> objects) const {
  FoldingPlan plan{.objects = std::move(objects), .size_count = size_count_};
  std::unordered_map<const Buffer*, std::size_t> numbers;
  const auto number_of = [&](const BufferPtr& buffer) {
    const auto [entry, is_new] = numbers.try_emplace(buffer.get(), numbers.size());
    if (is_new) plan.bytes.push_back(static_cast<std::int64_t>(fixed_bytes(*buffer).value()));
    return entry->second;
  };
  for (const BufferPtr& buffer : given_) number_of(buffer);
  const std::vector<std::size_t> used = layers();
  for (const CallFunction& call : calls_) {
    const auto object = std::ranges::lower_bound(used, layer_of(call).value()) - used.begin();
    plan.steps.push_back({static_cast<std::size_t>(object), {}});
    for (const BufferPtr& buffer : call.buffers)
      plan.steps.back().buffers.push_back(number_of(buffer));
  }
  for (const BufferPtr& buffer : kept_) plan.kept.push_back(number_of(buffer));
  return plan;
}

}  // namespace texc::driver
