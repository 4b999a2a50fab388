#include "ops/einsum.h"

#include <algorithm>
#include <map>

#include "ops/contraction_order.h"
#include "ops/shapes.h"
#include "ops/types.h"

namespace texc::ops {
namespace {

struct Operand {
  Tensor tensor;
  Labels labels;
};

constexpr std::string_view ellipsis = "...";

/// What a symbolic extent counts as, in choosing the order of the products.
constexpr std::int64_t unknown_extent = 256;

std::string name_of(int label) {
  return label < 0 ? fmt::format("batch{}", -label) : std::string(1, static_cast<char>(label));
}

int letters_in(const std::string& term) {
  return static_cast<int>(term.size() - (term.find(ellipsis) != std::string::npos ? 3 : 0));
}

/// The labels of `term`, whose `...` stands for `hidden` dimensions.
Labels parse_term(const std::string& term, int hidden) {
  const std::size_t dots = term.find(ellipsis);
  Labels labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    const char c = term[i];
    if (i == dots) {
      for (int label = -hidden; label < 0; ++label) labels.push_back(label);
      i += ellipsis.size() - 1;
    } else if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      labels.push_back(c);
    } else {
      fail(R"(the term "{}" may hold only letters and one "...")", term);
    }
  }
  return labels;
}

std::vector<Operand> parse_operands(const std::string& text, const Tensors& tensors) {
  std::vector<std::string> terms(1);
  for (const char c : text) {
    if (c == ',') {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  if (terms.size() != tensors.size()) {
    fail("the equation has {}, but there {}", counted(terms.size(), "operand", "operands"),
         tensors.size() == 1 ? "is 1 tensor" : fmt::format("are {} tensors", tensors.size()));
  }
  std::vector<Operand> operands;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Tensor& tensor = tensors[i];
    expect_numbers(tensor);
    Labels labels = parse_term(terms[i], std::max(tensor.rank() - letters_in(terms[i]), 0));
    if (std::ssize(labels) != tensor.rank()) {
      fail(R"({} has {}, which "{}" does not match)", tensor.name(),
           counted(tensor.shape().size(), "dimension", "dimensions"), terms[i]);
    }
    operands.push_back({tensor, std::move(labels)});
  }
  return operands;
}

/// Without a term of its own, the result has `...` and then each letter that occurs once, sorted.
Labels parse_result(const std::optional<std::string>& term, const std::vector<Operand>& operands) {
  std::map<int, int> uses;
  for (const Operand& operand : operands) {
    for (const int label : operand.labels) ++uses[label];
  }
  Labels labels;
  if (!term) {
    for (const auto& [label, count] : uses) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }
  labels = parse_term(*term, uses.empty() ? 0 : std::max(-uses.begin()->first, 0));
  for (const int label : labels) {
    if (!uses.contains(label)) fail("the result has the label {}, but no operand", name_of(label));
    if (std::ranges::count(labels, label) > 1) fail("the result has {} twice", name_of(label));
  }
  return labels;
}

std::map<int, Expr> extents_of(const Call& call, const std::vector<Operand>& operands) {
  std::map<int, Expr> extents;
  std::map<int, std::pair<const Tensor*, int>> sources;
  for (const auto& [tensor, labels] : operands) {
    for (int d = 0; d < tensor.rank(); ++d) {
      const Expr& extent = tensor.shape()[d];
      extents.try_emplace(labels[d], extent);
      // A diagonal does not broadcast.
      if (is_constant(extent, 1) && std::ranges::count(labels, labels[d]) == 1) continue;
      const auto [source, is_first] = sources.try_emplace(labels[d], &tensor, d);
      if (is_first) extents[labels[d]] = extent;
      require_same_extent(call, *source->second.first, source->second.second, tensor, d);
    }
  }
  return extents;
}

/// The product of `operands`, summed over each label that `result` lacks.
Tensor contract(const std::vector<Operand>& operands, const Labels& result,
                const std::map<int, Expr>& extents, DType dtype, std::string name) {
  std::map<int, Expr> index;
  const auto declare = [&](std::vector<Axis>& axes, int label) {
    if (!index.contains(label))
      index[label] = axes.emplace_back(axis(extents.at(label), name_of(label)));
  };
  std::vector<Axis> kept;
  std::vector<Axis> summed;
  for (const int label : result) declare(kept, label);
  Expr product;
  for (const auto& [tensor, labels] : operands) {
    Indices at;
    for (const int label : labels) {
      declare(summed, label);
      at.push_back(index[label]);
    }
    const Expr factor = widened(read_broadcast(tensor, at), dtype);
    product = product.defined() ? product * factor : factor;
  }
  return compute(kept, cast(summed.empty() ? product : sum(product, summed), dtype),
                 std::move(name));
}

}  // namespace

Tensors einsum(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::vector<Operand> operands = parse_operands(equation.substr(0, arrow), call.inputs());
  const Labels result = parse_result(
      arrow == std::string::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)),
      operands);
  const std::map<int, Expr> extents = extents_of(call, operands);
  const DType dtype = common_type(call.inputs());

  std::map<int, double> guesses;
  for (const auto& [label, extent] : extents)
    guesses[label] = static_cast<double>(to_integer(extent).value_or(unknown_extent));

  // In pairs, a chain of matrix products takes cubic time; all at once it would take more.
  for (int step = 1; operands.size() > 2; ++step) {
    std::vector<Labels> labels(operands.size());
    std::ranges::transform(operands, labels.begin(), &Operand::labels);
    const auto [first, second] = next_pair(labels, result, guesses);
    const Labels needed = labels_of_product(labels, first, second, result);
    operands[first] = {
        contract({operands[first], operands[second]}, needed, extents, ir::accumulator_type(dtype),
                 call.name(fmt::format("step{}", step))),
        needed};
    operands.erase(operands.begin() + static_cast<std::ptrdiff_t>(second));
  }
  return {contract(operands, result, extents, dtype, call.name())};
}

}  // namespace texc::ops
