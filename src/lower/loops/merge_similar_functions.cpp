// Functions that differ only in numbers make a *family*, which is compiled once:
//
//     function 0(A; B): for i in 0..30: B[i] = A[i] * 2
//     function 1(A; B): for i in 0..70: B[i] = A[i] * 5
//
// become, with a table (30, 2) or (70, 5) for each call,
//
//     function 2(A, table; B): for i in 0..table[0]: B[i] = A[i] * table[1]

#include <algorithm>
#include <functional>
#include <map>
#include <unordered_map>

#include "ir/walk.h"
#include "lower/loops/fingerprint.h"
#include "lower/loops/module.h"

namespace texc::lowering {

using namespace ir;

namespace {

/// Up to this many functions compile in a few seconds, and run a little faster with all numbers
/// known.
constexpr std::size_t most_exact_functions = 128;
/// Among fewer functions, a family with this many stores in all takes seconds by itself.
constexpr std::size_t heavy_family = 256;
/// Code for unknown numbers takes about as long to compile as two functions with known ones.
constexpr std::size_t least_family = 3;

struct Member {
  std::size_t number;
  Fingerprint outline;
};
/// Functions with one outline.
using Family = std::vector<Member>;

/// The positions at which the members' lists differ.
template <typename List, typename Equal>
std::vector<std::size_t> differences(const Family& family, List list, Equal equal) {
  const auto& first = std::invoke(list, family.front().outline);
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < first.size(); ++i) {
    const auto agrees = [&](const Member& m) {
      return equal(std::invoke(list, m.outline)[i], first[i]);
    };
    if (!std::ranges::all_of(family, agrees)) found.push_back(i);
  }
  return found;
}

/// It is declared with one element, as the real length would give equal calls different
/// fingerprints.
BufferPtr table(DType dtype) {
  return make_buffer("table", dtype, {make_index(1)}, Buffer::Kind::Argument);
}

/// The size at position `i` of the member with this `number`, which lies from `first` up to `end`.
Expr size_of_member(const Family& family, std::size_t i, const Expr& number, std::size_t first,
                    std::size_t end) {
  const std::size_t middle = (first + end) / 2;
  if (middle == first) return family[first].outline.constants()[i];
  return select(number < static_cast<std::int64_t>(middle),
                size_of_member(family, i, number, first, middle),
                size_of_member(family, i, number, middle, end));
}

/// One function for a family. What differs between its members comes in further inputs: a table of
/// the numbers, and then each message. For a computed size, the table has the member's own number.
class Generalisation {
 public:
  explicit Generalisation(const Family& family)
      : family_(family),
        model_(family.front().outline),
        numbers_(differences(family, &Fingerprint::constants, ExprEqual())),
        messages_(differences(family, &Fingerprint::messages, std::equal_to())) {}

  /// `function` is that of the family's first member.
  Function of(Function function) {
    std::vector<BufferPtr> tables{table(Float64)};
    Block body;
    for (const std::size_t i : numbers_) {
      const Expr& constant = model_.constants()[i];
      const auto kind = constant.dtype() == Int64 ? Variable::Kind::Size : Variable::Kind::Value;
      const Expr stored =
          cast(make_load(tables.front(), {make_index(std::ssize(body))}), constant.dtype());
      body.emplace_back(
          Let{variables_[constant] = make_variable("number", kind, constant->type),
              is_const(constant) ? stored : size_of_member(family_, i, stored, 0, family_.size())});
    }
    for (const std::size_t i : messages_)
      texts_[model_.messages()[i]] = tables.emplace_back(table(UInt8));

    transform_expressions(function.body, std::ref(rewrite_));
    for_each_statement(function.body, [&](Statement& statement) {
      if (auto* allocate = statement.as<Allocate>()) allocate->buffer = reshaped(allocate->buffer);
    });
    Parameters& parameters = function.parameters;
    for (auto* list : {&parameters.inputs, &parameters.outputs}) {
      for (BufferPtr& buffer : *list) buffer = reshaped(buffer);
    }
    parameters.inputs.insert(parameters.inputs.end(), tables.begin(), tables.end());
    append(body, std::move(function.body));
    return {std::move(parameters), std::move(body)};
  }

  /// The values of those inputs.
  std::vector<Array> tables_for(std::size_t place) const {
    const Fingerprint& member = family_[place].outline;
    std::vector<Array> tables{Array(Float64, {std::ssize(numbers_)})};
    std::ranges::transform(numbers_, tables.front().values<double>().begin(), [&](std::size_t i) {
      const Expr& e = member.constants()[i];
      if (!is_const(e)) return static_cast<double>(place);
      return is_float(e.dtype()) ? e->float_value() : static_cast<double>(e->value);
    });
    for (const std::size_t i : messages_) {
      const std::string& text = member.messages()[i];
      tables.push_back(Array::copy_of(View(text.c_str(), UInt8, {std::ssize(text) + 1})));
    }
    return tables;
  }

 private:
  Expr general(const Expr& e) {
    if (const auto variable = variables_.find(e); variable != variables_.end())
      return variable->second;
    if (e->op == Op::Load) return make_load(reshaped(buffer_of(e)), e->operands, e->value);
    if (e->op != Op::Bounded) return e;
    const auto text = texts_.find(e->payload_as<std::string>());
    return text == texts_.end() ? e : with_message_in(e, text->second);
  }

  BufferPtr reshaped(const BufferPtr& buffer) {
    if (const auto known = buffers_.find(buffer); known != buffers_.end()) return known->second;
    std::vector<Expr> shape = buffer->shape;
    for (Expr& extent : shape) extent = rewrite_(extent);
    return buffers_[buffer] = make_buffer(buffer->name, buffer->dtype, shape, buffer->kind);
  }

  const Family& family_;
  const Fingerprint& model_;
  std::vector<std::size_t> numbers_;
  std::vector<std::size_t> messages_;
  Substitution variables_;
  std::map<std::string, BufferPtr> texts_;
  std::unordered_map<BufferPtr, BufferPtr> buffers_;
  Rewriter rewrite_{[this](const Expr& e) { return general(e); }};
};

std::size_t stores_in(const Function& function) {
  std::size_t count = 0;
  for_each_statement(function.body,
                     [&](const Statement& s) { count += s.as<Store>() != nullptr ? 1 : 0; });
  return count;
}

std::vector<Family> families_of(Module& module) {
  std::vector<Family> families;
  std::unordered_map<std::string, std::size_t> by_outline;
  for (std::size_t number = 0; number < module.functions.size(); ++number) {
    Function& function = module.functions[number];
    Fingerprint outline(function.body.front(), function.parameters, Fingerprint::Detail::Outline);
    const auto [known, is_new] = by_outline.try_emplace(outline.text(), families.size());
    if (is_new) families.emplace_back();
    families[known->second].push_back({number, std::move(outline)});
  }
  return families;
}

}  // namespace

void merge_similar_functions(Module& module, std::vector<Array>& constants) {
  if (module.functions.size() < least_family) return;
  const bool has_many = module.functions.size() > most_exact_functions;
  std::size_t stores = 0;
  for (const Function& function : module.functions) stores += stores_in(function);
  if (!has_many && stores < heavy_family) return;

  struct Replacement {
    std::size_t number;
    std::vector<BufferPtr> tables;
  };
  std::unordered_map<std::size_t, Replacement> replacements;
  for (const Family& family : families_of(module)) {
    const std::size_t weight = family.size() * stores_in(module.functions[family.front().number]);
    if (family.size() < least_family || (!has_many && weight < heavy_family)) continue;
    Generalisation generalisation(family);
    module.functions.push_back(generalisation.of(module.functions[family.front().number]));
    for (std::size_t place = 0; place < family.size(); ++place) {
      Replacement& replacement =
          replacements[family[place].number] = {module.functions.size() - 1, {}};
      for (const Array& values : generalisation.tables_for(place)) {
        replacement.tables.push_back(table(values.dtype()));
        module.entry.parameters.constants.push_back(replacement.tables.back());
        constants.push_back(values);
      }
    }
  }

  for_each_statement(module.entry.body, [&](Statement& statement) {
    auto* call = statement.as<CallFunction>();
    const std::optional<std::size_t> number = call != nullptr ? function_of(*call) : std::nullopt;
    if (!number || !replacements.contains(*number)) return;
    const auto& [shared, tables] = replacements.at(*number);
    const auto outputs =
        call->buffers.end() - std::ssize(module.functions[shared].parameters.outputs);
    call->buffers.insert(outputs, tables.begin(), tables.end());
    call->callee = FunctionId{shared};
  });
}

}  // namespace texc::lowering
