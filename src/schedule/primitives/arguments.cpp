#include "schedule/primitives/arguments.h"

#include <charconv>

#include "base/diagnostics.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

namespace {

LoopId loop_named(const Plan& plan, NestId id, const std::string& name) {
  std::vector<std::string> names;
  for (const Loop& loop : plan[id].loops) {
    if (name_of(loop.axis) == name) return {id, loop.axis};
    names.push_back(name_of(loop.axis));
  }
  throw Error(fmt::format("{} has no loop called {}", plan[id].name, name),
              names.empty() ? "it has no loops" : "its loops here are " + listed(names, "and"));
}

Expr axis_named(const Nest& nest, const std::vector<Axis>& axes, const std::string& name) {
  std::vector<std::string> names;
  for (const Axis& axis : axes) {
    if (name_of(axis) == name) return axis;
    names.push_back(name_of(axis));
  }
  throw Error(fmt::format("{} has no {}axis called {}", nest.name,
                          axes.size() == nest.axes.size() ? "output " : "", name),
              names.empty() ? "" : "its axes are " + listed(names, "and"));
}

StorageDimension parse_dimension(const Nest& nest, const std::string& word) {
  const std::size_t sign = word.find_first_of("/%");
  const Expr axis = axis_named(nest, nest.axes, word.substr(0, sign));
  StorageDimension dimension{static_cast<std::size_t>(position(nest.axis_variables(), axis))};
  if (sign == std::string::npos) return dimension;
  dimension.part =
      word[sign] == '/' ? StorageDimension::Part::Quotient : StorageDimension::Part::Remainder;
  const char* end = word.data() + word.size();
  int block = 0;
  if (std::from_chars(word.data() + sign + 1, end, block).ptr != end || block <= 0) {
    fail("{} needs a positive number after {}", word, word[sign]);
  }
  dimension.block = block;
  return dimension;
}

}  // namespace

std::int64_t Argument<std::int64_t>::read(Words& from, const Plan& /*plan*/) {
  return std::stoll(from.take());
}
void Argument<std::int64_t>::write(const std::int64_t& value, const Plan& /*plan*/, Command& to) {
  to.arguments.push_back(std::to_string(value));
}

NewName Argument<NewName>::read(Words& from, const Plan& /*plan*/) {
  if (from.new_names.empty()) return {};
  return {std::exchange(from.new_names, from.new_names.subspan(1)).front()};
}
void Argument<NewName>::write(const NewName& value, const Plan& /*plan*/, Command& to) {
  if (!value.text.empty()) to.new_names.push_back(value.text);
}

NestId Argument<NestId>::read(Words& from, const Plan& plan) {
  return plan.nest_named(from.take());
}
void Argument<NestId>::write(const NestId& value, const Plan& plan, Command& to) {
  to.arguments.push_back(plan[value].name);
}

BufferPtr Argument<BufferPtr>::read(Words& from, const Plan& plan) {
  return plan.buffer_named(from.take());
}
void Argument<BufferPtr>::write(const BufferPtr& value, const Plan& /*plan*/, Command& to) {
  to.arguments.push_back(value->name);
}

LoopId Argument<LoopId>::read(Words& from, const Plan& plan) {
  const std::string& word = from.take();
  const std::size_t dot = word.find('.');
  return loop_named(plan, plan.nest_named(word.substr(0, dot)), word.substr(dot + 1));
}
void Argument<LoopId>::write(const LoopId& value, const Plan& plan, Command& to) {
  to.arguments.push_back(plan.name_of(value));
}

Loops Argument<Loops>::read(Words& from, const Plan& plan) {
  const NestId id = plan.nest_named(from.take());
  Loops loops;
  while (!from.arguments.empty()) loops.push_back(loop_named(plan, id, from.take()));
  return loops;
}
void Argument<Loops>::write(const Loops& value, const Plan& plan, Command& to) {
  to.arguments.push_back(plan[value.front().nest].name);
  for (const LoopId& loop : value) to.arguments.push_back(loop.name());
}

Reads Argument<Reads>::read(Words& from, const Plan& plan) {
  const std::string& word = from.take();
  const std::size_t dot = word.find('.');
  const NestId id = plan.nest_named(word.substr(0, dot));
  if (dot == std::string::npos) return {id};
  return {id, axis_named(plan[id], plan[id].all_axes(), word.substr(dot + 1))};
}
void Argument<Reads>::write(const Reads& value, const Plan& plan, Command& to) {
  to.arguments.push_back(plan[value.nest].name +
                         (value.along.defined() ? "." + name_of(value.along) : ""));
}

Layout Argument<Layout>::read(Words& from, const Plan& plan) {
  Layout layout{plan.nest_named(from.take()), {}};
  while (!from.arguments.empty())
    layout.dimensions.push_back(parse_dimension(plan[layout.nest], from.take()));
  return layout;
}
void Argument<Layout>::write(const Layout& value, const Plan& plan, Command& to) {
  const Nest& nest = plan[value.nest];
  to.arguments.push_back(nest.name);
  for (const auto& [axis, part, block] : value.dimensions) {
    std::string& word = to.arguments.emplace_back(name_of(nest.axes[axis]));
    if (part == StorageDimension::Part::Whole) continue;
    word += (part == StorageDimension::Part::Quotient ? "/" : "%") + std::to_string(block);
  }
}

LoopKind Argument<LoopKind>::read(Words& from, const Plan& /*plan*/) {
  using enum LoopKind;
  const std::string& name = from.take();
  std::vector<std::string> names;
  for (const LoopKind kind :
       {BlockX, BlockY, BlockZ, ThreadX, ThreadY, ThreadZ, WarpRows, WarpColumns}) {
    if (to_string(kind) == name) return kind;
    names.emplace_back(to_string(kind));
  }
  throw Error("a GPU has no axis called " + name, "its axes are " + listed(names, "and"));
}
void Argument<LoopKind>::write(const LoopKind& value, const Plan& /*plan*/, Command& to) {
  to.arguments.emplace_back(to_string(value));
}

Buffer::Kind Argument<Buffer::Kind>::read(Words& from, const Plan& /*plan*/) {
  const std::string& memory = from.take();
  if (memory == "shared") return Buffer::Kind::Shared;
  if (memory == "registers") return Buffer::Kind::Register;
  throw Error("there is no scope called " + memory, "the scopes are shared and registers");
}
void Argument<Buffer::Kind>::write(const Buffer::Kind& value, const Plan& /*plan*/, Command& to) {
  to.arguments.emplace_back(value == Buffer::Kind::Shared ? "shared" : "registers");
}

Instruction Argument<Instruction>::read(Words& from, const Plan& /*plan*/) {
  return from.arguments.empty() ? nullptr : &dot_instruction(from.take());
}
void Argument<Instruction>::write(const Instruction& value, const Plan& /*plan*/, Command& to) {
  if (value != nullptr) to.arguments.emplace_back(value->name);
}

OptionalCount Argument<OptionalCount>::read(Words& from, const Plan& /*plan*/) {
  if (from.arguments.empty()) return {};
  const std::string& word = from.take();
  if (!is_count(word)) fail("{} is not a positive number below 10^9", word);
  return {std::stoi(word)};
}
void Argument<OptionalCount>::write(const OptionalCount& value, const Plan& /*plan*/, Command& to) {
  if (value.value != 1) to.arguments.push_back(std::to_string(value.value));
}

}  // namespace texc::schedule
