#include "runtime/binding.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/size_limits.h"
#include "runtime/view_checks.h"

namespace texc::runtime {
namespace {

using Parameter = Signature::Parameter;

// The origins of a size that no argument gave.
constexpr std::int32_t unknown = -1;
constexpr std::int32_t from_caller = -2;
constexpr std::int32_t from_compiler = -3;
constexpr std::int32_t from_kernel = -4;
constexpr std::int32_t yet_to_compute = -5;

/// A formula as `slope * size + offset`, in one size that is still unknown. It is not `valid` if
/// the formula has no such form.
struct Affine {
  bool valid;
  Formula size;
  std::int64_t slope;
  std::int64_t offset;

  bool constant() const { return valid && slope == 0; }
};

/// The form of a term, given those of its operands.
Affine affine_of(const Term& term, const Affine& a, const Affine& b, const Affine& c) {
  const auto form = [&](std::optional<std::int64_t> slope) {
    const std::optional<std::int64_t> offset = evaluate(term, a.offset, b.offset, c.offset);
    return slope && offset ? Affine{true, a.constant() ? b.size : a.size, *slope, *offset}
                           : Affine{};
  };
  if (a.constant() && b.constant() && c.constant()) return form(0);
  if (!a.valid || !b.valid) return {};
  const bool one_varies = a.constant() || b.constant();
  if ((term.op == Term::Op::Add || term.op == Term::Op::Sub) && (one_varies || a.size == b.size)) {
    return form(evaluate(term, a.slope, b.slope, 0));
  }
  if (term.op == Term::Op::Mul && one_varies) {
    return form(a.constant() ? evaluate(term, a.offset, b.slope, 0)
                             : evaluate(term, a.slope, b.offset, 0));
  }
  return {};
}

}  // namespace

Binding::Binding(const Signature& signature, std::span<const View> inputs, const Sizes& given)
    : signature_(signature),
      inputs_(inputs),
      values_(signature.terms.size()),
      origins_(signature.sizes.size()),
      unknown_sizes_(signature.sizes.size()) {
  check_arguments(signature.inputs, inputs, signature.device, "input");
  bind(given);
}

Binding::Binding(const Signature& signature, std::span<const View> inputs,
                 std::span<const View> outputs, const Sizes& given)
    : signature_(signature),
      inputs_(inputs),
      outputs_(outputs),
      values_(signature.terms.size()),
      origins_(signature.sizes.size()),
      unknown_sizes_(signature.sizes.size()) {
  check_arguments(signature.inputs, inputs, signature.device, "input");
  check_arguments(signature.outputs, outputs, signature.device, "output");
  bind(given);
  check_writable(signature, inputs, outputs);
}

const View& Binding::argument(std::size_t i) const {
  return i < inputs_.size() ? inputs_[i] : outputs_[i - inputs_.size()];
}

const Parameter& Binding::parameter(std::size_t i) const {
  return i < inputs_.size() ? signature_.inputs[i] : signature_.outputs[i - inputs_.size()];
}

void Binding::take_size(std::size_t size, std::int64_t value, std::int32_t origin) {
  values_[size] = value;
  origins_[size] = origin;
  --unknown_sizes_;
}

void Binding::take_plain_sizes(const std::vector<Parameter>& parameters,
                               std::span<const View> views, std::size_t first) {
  const std::size_t sizes = signature_.sizes.size();
  for (std::size_t i = 0; i < views.size() && unknown_sizes_ > 0; ++i) {
    const std::int64_t* actual = views[i].shape().data();
    for (const Signature::Extent& extent : parameters[i].shape) {
      if (extent.formula < sizes && origins_[extent.formula] == unknown) {
        take_size(extent.formula, *actual, static_cast<std::int32_t>(first + i));
      }
      ++actual;
    }
  }
}

void Binding::bind(const Sizes& given) {
  const std::size_t sizes = signature_.sizes.size();
  for (std::size_t s = 0; s < sizes; ++s) {
    origins_[s] = unknown;
    if (const auto& value = signature_.sizes[s].compiled_in) take_size(s, *value, from_compiler);
    if (signature_.sizes[s].is_computed) take_size(s, 0, yet_to_compute);
  }
  for (const auto& [name, value] : given) {
    const std::size_t s = find_size(signature_.sizes, name, value);
    if (origins_[s] == unknown) take_size(s, value, from_caller);
    if (values_[s] == value) continue;
    fail("the size {} is given as {}, but the kernel is compiled for {}", name, value, values_[s]);
  }
  take_plain_sizes(signature_.inputs, inputs_, 0);
  take_plain_sizes(signature_.outputs, outputs_, inputs_.size());
  if (unknown_sizes_ > 0) solve_formulas();
  evaluate_terms();
  check();
}

void Binding::take_computed_size(std::size_t size, std::int64_t value) {
  if (value < 0 || value > max_size) {
    fail("the program computes {} for the size {}, which must lie from 0 to 2^40", value,
         signature_.sizes[size].name);
  }
  values_[size] = value;
  origins_[size] = from_kernel;
  evaluate_terms();
  check();
}

/// In this order, the first cause is the one that is reported.
void Binding::check() const {
  check_extents(signature_.inputs, inputs_, 0);
  for (const Signature::Condition& condition : signature_.conditions) {
    if (values_[condition.holds] == 0 && !uses_size_from(condition.holds, yet_to_compute))
      fail_condition(condition);
  }
  check_extents(signature_.outputs, outputs_, inputs_.size());
  for (Formula s = 0; s < signature_.sizes.size(); ++s) {
    if (values_[s] > max_size) fail("a size may be at most 2^40{}", describe_sizes_in(s));
  }
}

/// Each round solves the first extent that is linear in a single unknown size.
void Binding::solve_formulas() {
  const SmallBuffer<Affine, inline_terms> forms(signature_.terms.size());
  const auto solve_one = [&] {
    for (std::size_t i = 0; i < arguments(); ++i) {
      for (std::size_t d = 0; d < parameter(i).shape.size(); ++d) {
        const Affine& form = forms[parameter(i).shape[d].formula];
        if (!form.valid || form.constant()) continue;
        std::int64_t rest = 0;
        if (__builtin_sub_overflow(argument(i).shape()[d], form.offset, &rest) ||
            rest % form.slope != 0 || rest / form.slope < 0) {
          fail_extent(i, d, "which no value of " + signature_.sizes[form.size].name + " gives");
        }
        take_size(form.size, rest / form.slope, static_cast<std::int32_t>(i));
        return true;
      }
    }
    return false;
  };

  while (unknown_sizes_ > 0) {
    for (Formula t = 0; t < signature_.terms.size(); ++t) {
      const Term& term = signature_.terms[t];
      const auto [a, b, c] = term.operands;
      if (term.op == Term::Op::Size && origins_[t] == yet_to_compute) {
        forms[t] = {};
      } else if (term.op == Term::Op::Size) {
        forms[t] = origins_[t] == unknown ? Affine{true, t, 1, 0} : Affine{true, t, 0, values_[t]};
      } else if (term.op == Term::Op::Constant) {
        forms[t] = {true, t, 0, term.constant};
      } else {
        forms[t] = affine_of(term, forms[a], forms[b], forms[c]);
      }
    }
    if (solve_one()) continue;
    std::vector<std::string> names;
    for (std::size_t s = 0; s < signature_.sizes.size(); ++s) {
      if (origins_[s] == unknown) names.push_back(signature_.sizes[s].name);
    }
    throw Error(fmt::format("the arguments do not decide the size{} {}",
                            names.size() > 1 ? "s" : "", listed(names, "and")),
                fmt::format("give it with the call, as in --size {}=8", names.front()));
  }
}

void Binding::evaluate_terms() {
  for (std::size_t t = signature_.sizes.size(); t < signature_.terms.size(); ++t) {
    const Term& term = signature_.terms[t];
    const auto [a, b, c] = term.operands;
    const std::optional<std::int64_t> value =
        term.op == Term::Op::Constant ? term.constant
                                      : evaluate(term, values_[a], values_[b], values_[c]);
    if (!value) fail("an extent overflows int64{}", describe_sizes_in(static_cast<Formula>(t)));
    values_[t] = *value;
  }
}

void Binding::check_extents(const std::vector<Parameter>& parameters, std::span<const View> views,
                            std::size_t first) const {
  for (std::size_t i = 0; i < views.size(); ++i) {
    const std::span<const std::int64_t> actual = views[i].shape();
    const Signature::Extent* wanted = parameters[i].shape.data();
    for (std::size_t d = 0; d < actual.size(); ++d) {
      if (actual[d] != values_[wanted[d].formula]) check_mismatch(first + i, d);
    }
  }
}

void Binding::check_mismatch(std::size_t i, std::size_t dimension) const {
  const Formula formula = parameter(i).shape[dimension].formula;
  if (uses_size_from(formula, yet_to_compute)) return;
  if (!uses_size_from(formula, from_kernel))
    fail_extent(i, dimension, fmt::format("but must have {}", values_[formula]));
  if (argument(i).shape()[dimension] < values_[formula])
    fail_extent(i, dimension, fmt::format("but needs room for {}", values_[formula]));
}

void Binding::fail_condition(const Signature::Condition& condition) const {
  throw Error(condition.text([&](Formula value) { return values_[value]; }) +
              describe_sizes_in(condition.holds));
}

std::vector<bool> Binding::sizes_in(Formula formula) const {
  std::vector<bool> used(signature_.terms.size());
  used[formula] = true;
  for (std::size_t t = formula + 1; t-- > signature_.sizes.size();) {
    if (!used[t] || signature_.terms[t].op == Term::Op::Constant) continue;
    for (const Formula operand : signature_.terms[t].operands) used[operand] = true;
  }
  used.resize(signature_.sizes.size());
  return used;
}

bool Binding::uses_size_from(Formula formula, std::int32_t origin) const {
  const std::vector<bool> used = sizes_in(formula);
  for (std::size_t s = 0; s < used.size(); ++s) {
    if (used[s] && origins_[s] == origin) return true;
  }
  return false;
}

bool Binding::is_known(const Parameter& parameter) const {
  return !signature_.computes_sizes() ||
         std::ranges::none_of(parameter.shape, [&](const Signature::Extent& extent) {
           return uses_size_from(extent.formula, yet_to_compute);
         });
}

/// ", where n is 3 (from A)", for the known sizes within `formula`.
std::string Binding::describe_sizes_in(Formula formula) const {
  const std::vector<bool> used = sizes_in(formula);
  std::vector<std::string> parts;
  for (std::size_t s = 0; s < signature_.sizes.size(); ++s) {
    if (!used[s] || origins_[s] == unknown || origins_[s] == yet_to_compute) continue;
    std::string origin = origins_[s] == from_caller ? "as given" : "compiled in";
    if (origins_[s] == from_kernel) origin = "computed";
    if (origins_[s] >= 0) origin = "from " + parameter(static_cast<std::size_t>(origins_[s])).name;
    parts.push_back(fmt::format("{} is {} ({})", signature_.sizes[s].name, values_[s], origin));
  }
  return parts.empty() ? "" : ", where " + listed(parts, "and");
}

void Binding::fail_extent(std::size_t i, std::size_t dimension, std::string_view why) const {
  fail("{} has the extent {} in dimension {}, {}: its shape is {}{}", parameter(i).name,
       argument(i).shape()[dimension], dimension, why, shape_text(parameter(i)),
       describe_sizes_in(parameter(i).shape[dimension].formula));
}

Sizes Binding::named_sizes(bool are_computed) const {
  Sizes named;
  for (std::size_t s = 0; s < signature_.sizes.size(); ++s) {
    if (signature_.sizes[s].is_computed == are_computed)
      named.emplace(signature_.sizes[s].name, values_[s]);
  }
  return named;
}

std::vector<std::int64_t> Binding::shape_of(const Parameter& parameter) const {
  std::vector<std::int64_t> shape;
  shape.reserve(parameter.shape.size());
  for (const Signature::Extent& extent : parameter.shape) shape.push_back(values_[extent.formula]);
  return shape;
}

}  // namespace texc::runtime
