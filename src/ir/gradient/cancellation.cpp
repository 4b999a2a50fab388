#include "ir/gradient/cancellation.h"

#include <algorithm>
#include <limits>
#include <map>

#include "ir/gradient/domain.h"
#include "ir/math_function.h"
#include "ir/tensor_key.h"

namespace texc::ir {
namespace {

/// What happens to a value when the tensor's element `at` grows by d, for any d.
struct Response {
  enum class Kind : std::uint8_t {
    None,
    Shift,  ///< It grows by `rate * d`.
    Scale,  ///< It is multiplied by `exp(rate * d)`.
    Unknown,
  };
  Kind kind = Kind::None;
  int rate = 0;
  std::vector<Expr> at = {};

  bool is(Kind other) const { return kind == other; }
  bool same_as(const Response& other) const {
    return kind == other.kind && rate == other.rate && same(at, other.at);
  }
};
using enum Response::Kind;

/// Adds `sign` times the rate of `b` to that of `a`, if each is of `kind` or has no response.
Response combined(Response::Kind kind, const Response& a, const Response& b, int sign) {
  if (!(a.is(kind) || a.is(None)) || !(b.is(kind) || b.is(None))) return {Unknown};
  if (a.is(kind) && b.is(kind) && !same(a.at, b.at)) return {Unknown};
  const int rate = a.rate + sign * b.rate;
  // Rates double with each squaring; those of real programs are tiny.
  constexpr int max_rate = 1 << 10;
  if (std::abs(rate) > max_rate) return {Unknown};
  return rate == 0 ? Response{} : Response{kind, rate, a.is(kind) ? a.at : b.at};
}

bool is_number(const Expr& e, double number) { return is_const(e) && e->float_value() == number; }

class Responses {
 public:
  void set(const Tensor& tensor, const std::vector<Expr>& axes, const Response& response) {
    if (!response.is(None)) tensors_[key_of(tensor)] = {axes, response};
  }
  bool responds(const Tensor& tensor) const { return tensors_.contains(key_of(tensor)); }

  Response operator()(const Expr& e) {
    if (!e->reads_memory) return {};
    if (const auto known = done_.find(e); known != done_.end()) return known->second;
    Response response = derive(e);
    return done_[e] = std::move(response);
  }

 private:
  Response derive(const Expr& e) {
    std::vector<Response> in;
    in.reserve(e->operands.size());
    for (const Expr& operand : e->operands) in.push_back((*this)(operand));
    const auto responding =
        std::ranges::count_if(in, [](const Response& r) { return !r.is(None); });
    if (responding == 0) return e->op == Op::Read ? of_read(e) : Response{};
    // No factor makes a number 0, or changes one that is.
    if (e->op == Op::Eq && in[0].is(Scale) && is_number(e->operands[1], 0)) return {};
    if (!is_float(e.dtype())) return {Unknown};
    switch (e->op) {
      case Op::Cast: return in[0];
      case Op::Neg: return in[0].is(Scale) ? in[0] : combined(Shift, {}, in[0], -1);
      case Op::Add:
      case Op::Sub:
        if (in[0].is(Scale) && in[0].same_as(in[1])) return in[0];
        return combined(Shift, in[0], in[1], e->op == Op::Add ? 1 : -1);
      case Op::Mul:
      case Op::Div: return combined(Scale, in[0], in[1], e->op == Op::Mul ? 1 : -1);
      case Op::Math:
        if (math_function(e) == MathFunction::Exp && in[0].is(Shift))
          return {Scale, in[0].rate, in[0].at};
        if (math_function(e) == MathFunction::Log && in[0].is(Scale))
          return {Shift, in[0].rate, in[0].at};
        return {Unknown};
      case Op::Select: {
        const bool is_fixed_point =
            is_number(e->operands[1], 0) ||
            is_number(e->operands[1], std::numeric_limits<double>::infinity());
        return in[0].is(None) && is_fixed_point && in[2].is(Scale) ? in[2] : Response{Unknown};
      }
      case Op::Reduce:
        return responding == 1 ? of_reduction(Reduction::of(e), in.back()) : Response{Unknown};
      default: return {Unknown};
    }
  }

  Response of_read(const Expr& read) const {
    const auto found = tensors_.find(key_of(tensor_of(read)));
    if (found == tensors_.end()) return {};
    auto [axes, response] = found->second;
    if (response.is(Unknown)) return response;
    response.at = Substituter(ir::bind(axes, read->operands))(response.at);
    // Substitution might capture an axis that such an index reduces over.
    const auto reduces = [](const Expr& index) { return index->reduces; };
    return std::ranges::any_of(response.at, reduces) ? Response{Unknown} : response;
  }

  /// A factor that all terms share passes through a sum.
  static Response of_reduction(const Reduction& reduction, const Response& term) {
    const auto varies = [&](const Expr& index) {
      return uses_any(index, variables_of(reduction.axes));
    };
    const bool shared = term.is(Scale) && std::ranges::none_of(term.at, varies);
    return shared && reduction.combiner->kind == ReducerKind::Sum ? term : Response{Unknown};
  }

  std::map<TensorKey, std::pair<std::vector<Expr>, Response>> tensors_;
  ExprMap<Response> done_;
};

}  // namespace

bool cancels(const Tensor& tensor, std::span<const TapeEntry> later,
             const std::vector<Tensor>& outputs) {
  Responses responses;
  const auto responds = [&](const Tensor& t) { return responses.responds(t); };
  const std::vector<Expr> own_axes = variables_of(tensor.stage()->axes);
  responses.set(tensor, own_axes, {Shift, 1, own_axes});
  for (const TapeEntry& entry : later) {
    if (std::ranges::none_of(entry.inputs, responds)) continue;
    if (entry.call || entry.stage->kind != StageKind::Compute) return false;
    for (int i = 0; i < std::ssize(entry.stage->values); ++i) {
      const Response response = responses(entry.stage->values[i]);
      if (response.is(Unknown)) return false;
      responses.set({entry.stage, i}, variables_of(entry.stage->axes), response);
    }
  }
  return std::ranges::none_of(outputs, responds);
}

}  // namespace texc::ir
