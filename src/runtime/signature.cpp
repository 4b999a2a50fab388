#include "runtime/signature.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/fill_in.h"

namespace texc::runtime {

std::string Signature::Condition::text(const std::function<std::int64_t(Formula)>& value_of) const {
  std::vector<std::string> shown;
  shown.reserve(values.size());
  for (const Formula value : values) shown.push_back(std::to_string(value_of(value)));
  return fill_in(message, shown);
}

std::optional<std::int64_t> evaluate(const Term& term, std::int64_t a, std::int64_t b,
                                     std::int64_t c) {
  std::int64_t result = 0;
  const auto unless = [&](bool overflow) {
    return overflow ? std::nullopt : std::optional(result);
  };
  const auto rounds_up = [&] { return a % b != 0 && (a < 0) != (b < 0); };
  using enum Term::Op;
  switch (term.op) {
    case Size: break;
    case Constant: return term.constant;
    case Add: return unless(__builtin_add_overflow(a, b, &result));
    case Sub: return unless(__builtin_sub_overflow(a, b, &result));
    case Mul: return unless(__builtin_mul_overflow(a, b, &result));
    case FloorDiv:
      if (b == 0 || b == -1) return unless(__builtin_mul_overflow(a, b, &result));
      return a / b - (rounds_up() ? 1 : 0);
    case Mod: return b == 0 || b == -1 ? 0 : a % b + (rounds_up() ? b : 0);
    case Min: return std::min(a, b);
    case Max: return std::max(a, b);
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case Shl: return unless(__builtin_mul_overflow(a, std::uint64_t{1} << (b & 63), &result));
    case Shr: return a >> (b & 63);
    case Equal: return a == b ? 1 : 0;
    case Less: return a < b ? 1 : 0;
    case Select: return a != 0 ? b : c;
  }
  bug("a size has no formula");
}

std::size_t find_size(const std::vector<Signature::Size>& sizes, const std::string& name,
                      std::int64_t value) {
  const auto found = std::ranges::find(sizes, name, &Signature::Size::name);
  if (found == sizes.end()) {
    std::vector<std::string> names;
    names.reserve(sizes.size());
    for (const Signature::Size& size : sizes) names.push_back(size.name);
    std::string note = names.empty() ? "it has no symbolic sizes" : suggestion(name, names);
    if (note.empty()) note = "it has " + listed(names, "and");
    throw Error(fmt::format("the program has no size called {}", name), note);
  }
  if (found->is_computed) fail("the size {} cannot be given: the program computes it", name);
  if (value < 0) fail("the size {} is given as {}, but a size cannot be negative", name, value);
  return static_cast<std::size_t>(found - sizes.begin());
}

}  // namespace texc::runtime
