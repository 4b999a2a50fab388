#include "runtime/fast_call.h"

#include <algorithm>
#include <array>

#include "base/size_limits.h"

namespace texc::runtime {

FastCall::FastCall(const Signature& signature)
    : is_possible_(signature.device == Device::Cpu && signature.terms.size() <= capacity &&
                   !signature.computes_sizes()),
      inputs_(signature.inputs.size()) {
  const std::vector<Term>& terms = signature.terms;
  std::vector<bool> is_given(terms.size());
  for (Formula t = 0; t < terms.size(); ++t) {
    std::optional<std::int64_t> value;
    if (terms[t].op == Term::Op::Size) value = signature.sizes[t].compiled_in;
    if (terms[t].op == Term::Op::Constant) value = terms[t].constant;
    if (value) fixed_.push_back({t, *value});
    is_given[t] = value.has_value();
  }
  for (const auto* parameters : {&signature.inputs, &signature.outputs}) {
    for (const auto& [name, dtype, shape] : *parameters) {
      arguments_.push_back({dtype, shape.size(), size_of(dtype)});
      for (const Signature::Extent& extent : shape) {
        extents_.push_back({extent.formula, !is_given[extent.formula]});
        is_given[extent.formula] = true;
      }
    }
  }
  for (Formula t = 0; t < terms.size(); ++t) {
    if (terms[t].op == Term::Op::Size) {
      is_possible_ = is_possible_ && is_given[t];
    } else if (terms[t].op != Term::Op::Constant) {
      derived_.push_back({t, terms[t], is_given[t]});
    }
  }
  for (const Signature::Condition& condition : signature.conditions) {
    conditions_.push_back(condition.holds);
  }
}

bool FastCall::derive(std::int64_t* values) const {
  for (const auto& [formula, term, is_extent] : derived_) {
    const auto [a, b, c] = term.operands;
    const std::optional<std::int64_t> value = evaluate(term, values[a], values[b], values[c]);
    if (!value || (is_extent && *value != values[formula])) return false;
    values[formula] = *value;
  }
  return std::ranges::none_of(conditions_, [&](Formula holds) { return values[holds] == 0; });
}

bool FastCall::run(const Code& code, std::span<const View> inputs, std::span<const View> outputs,
                   std::size_t limit) const {
  const std::size_t count = inputs.size() + outputs.size();
  if (!is_possible_ || inputs.size() != inputs_ || count != arguments_.size() ||
      count + code.constants.size() > capacity) {
    return false;
  }

  std::array<void*, capacity> buffers;
  std::array<std::uintptr_t, capacity> ends;
  std::array<std::int64_t, capacity> values;
  for (const auto& [formula, value] : fixed_) values[formula] = value;
  const Extent* next = extents_.data();
  for (std::size_t i = 0; i < count; ++i) {
    const bool is_output = i >= inputs.size();
    const View& view = is_output ? outputs[i - inputs.size()] : inputs[i];
    const Argument& wanted = arguments_[i];
    const auto begin = reinterpret_cast<std::uintptr_t>(buffers[i] = view.data());
    if (view.dtype() != wanted.dtype || view.shape().size() != wanted.rank ||
        view.device() != Device::Cpu || !view.dense() || begin == 0 ||
        (begin & (wanted.element_bytes - 1)) != 0) {
      return false;
    }
    for (const std::int64_t extent : view.shape()) {
      const auto [formula, is_first] = *next++;
      if (is_first ? extent > max_size : values[formula] != extent) return false;
      values[formula] = extent;
    }
    ends[i] = begin + view.size() * wanted.element_bytes;
    if (__builtin_sub_overflow(limit, ends[i] - begin, &limit) || limit == 0) return false;
    if (!is_output) continue;
    if (view.read_only()) return false;
    for (std::size_t other = 0; other < i; ++other) {
      if (begin < ends[other] && reinterpret_cast<std::uintptr_t>(buffers[other]) < ends[i]) {
        return false;
      }
    }
  }

  if (!derive(values.data())) return false;
  void** next_buffer = buffers.data() + count;
  for (const Array& constant : code.constants) *next_buffer++ = constant.data();
  code.run(buffers.data(), values.data());
  return true;
}

}  // namespace texc::runtime
