#include "ir/dot_products.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/integer_ops.h"

namespace texc::ir {
namespace {

constexpr auto instruction_count = static_cast<std::int64_t>(dot_instructions.size());

Expr as(DType dtype, const Expr& e) {
  return e.dtype() == dtype ? e : make(Op::Cast, e->type.with(dtype), {e});
}

Expr shifted(Op op, const Expr& e, std::size_t bits) {
  return bits == 0 ? e : make(op, e->type, {e, make_const(e->type, static_cast<int>(bits))});
}

Expr join_parts(const Expr& word) {
  const std::size_t bytes = size_of(word->operands.front().dtype());
  Expr joined;
  for (std::size_t i = 0; i < word->operands.size(); ++i) {
    const Expr bits = as(word.dtype(), as(bytes == 1 ? UInt8 : UInt16, word->operands[i]));
    joined = i == 0 ? bits
                    : make(Op::BitOr, word->type, {joined, shifted(Op::Shl, bits, 8 * bytes * i)});
  }
  return joined;
}

Expr part_of(const Expr& word, DType part, int number) {
  const DType stored = word.dtype() == UInt16 ? Int8 : part;
  return as(Int32, as(stored, shifted(Op::Shr, word, 8 * size_of(stored) * number)));
}

}  // namespace

const DotInstruction& dot_instruction(std::string_view name) {
  const auto found = std::ranges::find(dot_instructions, name, &DotInstruction::name);
  if (found != dot_instructions.end()) return *found;
  std::vector<std::string> names;
  for (const DotInstruction& each : dot_instructions) names.emplace_back(each.name);
  throw Error(fmt::format("there is no dot-product instruction called {}", name),
              "the instructions are " + listed(names, "and"));
}

Expr make_word(std::vector<Expr> parts) {
  const DType dtype = parts.size() * size_of(parts.front().dtype()) == 2 ? UInt16 : UInt32;
  return make(Op::Word, dtype, std::move(parts));
}

Dot Dot::of(const Expr& dot) {
  return {&dot_instructions[dot->value % instruction_count],
          static_cast<int>(dot->value / instruction_count),
          dot->operands.front(),
          {dot->operands.begin() + 1, dot->operands.end()}};
}

Expr Dot::expr() const {
  std::vector<Expr> operands = words;
  operands.insert(operands.begin(), addend);
  return make(Op::Dot, addend->type, std::move(operands),
              run * instruction_count + (instruction - dot_instructions.data()));
}

int Dot::multiplications() const {
  return pairs() + (instruction->sums_in_int16 ? static_cast<int>(ceil_div(pairs(), run)) : 0);
}

Expr add_dot(const Expr& total, const Expr& dot) {
  Dot sum = Dot::of(dot);
  sum.addend = total;
  if (total->op == Op::Dot && total->value == dot->value) {
    sum.addend = total->operands.front();
    sum.words.insert(sum.words.begin(), total->operands.begin() + 1, total->operands.end());
  }
  return sum.expr();
}

Expr expand_dot_product(const Expr& e, const Target& target) {
  if (e->op == Op::Word) return join_parts(e);
  if (e->op != Op::Dot) return e;
  const auto [instruction, run, addend, words] = Dot::of(e);
  if (!target.gpu && std::ranges::count(target.dot_instructions, instruction->name) > 0) return e;
  Expr total = addend;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    for (int part = 0; part < instruction->parts(); ++part) {
      const Expr product = make(Op::Mul, e->type,
                                {part_of(words[i], instruction->left, part),
                                 part_of(words[i + 1], instruction->right, part)});
      total = make(Op::Add, e->type, {total, product});
    }
  }
  return total;
}

}  // namespace texc::ir
