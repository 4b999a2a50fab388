#include "driver/folding.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "ir/walk.h"
#include "schedule/folding_limit.h"

namespace texc::driver {

using namespace ir;
using lowering::function_of;
using schedule::fixed_bytes;

namespace {

using BufferSet = std::unordered_set<const Buffer*>;

bool uses_sizes(const Function& function) {
  std::vector<Expr> used = expressions_in(function.body);
  for (const Expr& load : collect(used, Op::Load)) {
    const std::vector<Expr>& shape = buffer_of(load)->shape;
    used.insert(used.end(), shape.begin(), shape.end());
  }
  return std::ranges::any_of(collect(used, Op::Var), [&](const Expr& e) {
    return position(function.parameters.sizes, e) >= 0;
  });
}

/// Finds the buffers whose contents are known when the kernel is built.
class KnownBuffers {
 public:
  explicit KnownBuffers(const lowering::Module& module) : module_(module) {
    // A scatter's results are written twice, so they may turn out to vary after all.
    for (bool is_settled = false; !is_settled;) {
      known_.clear();
      for (const BufferPtr& constant : module.entry.parameters.constants)
        known_.insert(constant.get());
      for_each_statement(module.entry.body, [&](const Statement& statement) {
        if (const auto* call = statement.as<CallFunction>(); call != nullptr && function_of(*call))
          follow(*call);
      });
      is_settled = std::ranges::none_of(varying_, [&](auto* b) { return known_.contains(b); });
    }
  }

  bool contains(const BufferPtr& buffer) const { return known_.contains(buffer.get()); }

 private:
  void follow(const CallFunction& call) {
    const Function& function = module_.functions[function_of(call).value()];
    const std::span<const BufferPtr> buffers(call.buffers);
    const auto inputs = buffers.first(function.parameters.inputs.size());
    const auto outputs = buffers.subspan(inputs.size());
    const auto is_open = [&](const BufferPtr& output) {
      return output->kind == Buffer::Kind::Scratch && !varying_.contains(output.get());
    };
    const bool folds = std::ranges::all_of(inputs, [&](const auto& b) { return contains(b); }) &&
                       std::ranges::all_of(outputs, is_open) && !uses_sizes(function) &&
                       schedule::is_worth_folding(bytes_of(outputs), bytes_of(inputs));
    for (const BufferPtr& output : outputs) (folds ? known_ : varying_).insert(output.get());
  }

  static double bytes_of(std::span<const BufferPtr> buffers) {
    double bytes = 0;
    for (const BufferPtr& buffer : buffers) bytes += fixed_bytes(*buffer).value();
    return bytes;
  }

  const lowering::Module& module_;
  BufferSet known_;
  BufferSet varying_;
};

bool is_foldable(const Statement& statement, const KnownBuffers& known) {
  const auto* call = statement.as<CallFunction>();
  return call != nullptr && function_of(*call) &&
         std::ranges::all_of(call->buffers, [&](const auto& b) { return known.contains(b); });
}

/// Moves the calls that use nothing but known buffers from `block` to `calls`.
void take_calls(Block& block, const KnownBuffers& known, std::vector<CallFunction>& calls) {
  Block rest;
  for (Statement& statement : block) {
    for_each_block(statement, [&](Block& inner) { take_calls(inner, known, calls); });
    const auto is_known = [&](const BufferPtr& buffer) { return known.contains(buffer); };
    const auto* allocate = statement.as<Allocate>();
    const auto* free = statement.as<Free>();
    if (is_foldable(statement, known)) {
      calls.push_back(std::get<CallFunction>(statement));
    } else if ((allocate == nullptr || !is_known(allocate->buffer)) &&
               (free == nullptr || !is_known(free->buffer))) {
      rest.push_back(std::move(statement));
    }
  }
  block = std::move(rest);
}

using Replacements = std::unordered_map<BufferPtr, BufferPtr>;

void replace_buffers(CallFunction& call, const Replacements& replacements) {
  for (BufferPtr& buffer : call.buffers) {
    if (const auto found = replacements.find(buffer); found != replacements.end())
      buffer = found->second;
  }
}

/// Drops each call that runs the same function on the same inputs as an earlier one. Returns the
/// buffer that stands for each of their outputs.
Replacements drop_repeats(std::vector<CallFunction>& calls, const lowering::Module& module) {
  const auto outputs_of = [&](const CallFunction& call) {
    const Parameters& parameters = module.functions[function_of(call).value()].parameters;
    return std::span(call.buffers).subspan(parameters.inputs.size());
  };
  // A scatter's results are written by two calls, so neither alone decides them.
  std::unordered_map<BufferPtr, int> writers;
  for (const CallFunction& call : calls) {
    for (const BufferPtr& output : outputs_of(call)) ++writers[output];
  }

  Replacements replacements;
  std::map<std::pair<std::size_t, std::vector<BufferPtr>>, std::size_t> positions;
  for (CallFunction& call : std::exchange(calls, {})) {
    replace_buffers(call, replacements);
    const std::span<const BufferPtr> outputs = outputs_of(call);
    if (std::ranges::all_of(outputs, [&](const auto& b) { return writers.at(b) == 1; })) {
      const std::vector inputs(call.buffers.begin(), call.buffers.end() - std::ssize(outputs));
      const auto [first, is_new] =
          positions.try_emplace({function_of(call).value(), inputs}, calls.size());
      if (!is_new) {
        for (std::size_t i = 0; i < outputs.size(); ++i)
          replacements[outputs[i]] = outputs_of(calls[first->second])[i];
        continue;
      }
    }
    calls.push_back(std::move(call));
  }
  return replacements;
}

}  // namespace

Folding::Folding(lowering::Module& module)
    : given_(module.entry.parameters.constants), size_count_(module.entry.parameters.sizes.size()) {
  const KnownBuffers known(module);
  lowering::for_each_group(module.entry.body, [&](const Statement& group) {
    is_taken_.push_back(is_foldable(group, known));
  });
  take_calls(module.entry.body, known, calls_);
  const Replacements replacements = drop_repeats(calls_, module);
  BufferSet listed;
  for_each_statement(module.entry.body, [&](Statement& statement) {
    auto* call = statement.as<CallFunction>();
    if (call == nullptr) return;
    replace_buffers(*call, replacements);
    for (const BufferPtr& buffer : call->buffers) {
      if (known.contains(buffer) && listed.insert(buffer.get()).second) kept_.push_back(buffer);
    }
  });
  module.entry.parameters.constants = kept_;
}

std::vector<std::size_t> Folding::functions() const {
  std::set<std::size_t> used;
  for (const CallFunction& call : calls_) used.insert(function_of(call).value());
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
  const std::vector<std::size_t> used = functions();
  for (const CallFunction& call : calls_) {
    const auto object = std::ranges::lower_bound(used, function_of(call).value()) - used.begin();
    plan.steps.push_back({static_cast<std::size_t>(object), {}});
    for (const BufferPtr& buffer : call.buffers)
      plan.steps.back().buffers.push_back(number_of(buffer));
  }
  for (const BufferPtr& buffer : kept_) plan.kept.push_back(number_of(buffer));
  return plan;
}

}  // namespace texc::driver
