#include "schedule/plan.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "ir/simplify.h"
#include "ir/walk.h"

namespace texc::schedule {

using namespace ir;

void Plan::forget_reads(NestId id) {
  for (const BufferPtr& input : std::exchange(entries_[id].inputs, {})) {
    readers_[input.get()].erase(id);
  }
}

bool Plan::is_in_step(const BufferPtr& buffer) const {
  const std::optional<NestId> id = producer(buffer);
  return id ? (*this)[*id].is_in_step : present_steps_.contains(buffer.get());
}

void Plan::redefined(NestId id) {
  forget_reads(id);
  Entry& entry = entries_[id];
  entry.loads = collect(entry.nest.expressions(), Op::Load);
  const auto note_read = [&](const BufferPtr& buffer) {
    if (!entry.nest.writes(buffer) && readers_[buffer.get()].insert(id).second) {
      entry.inputs.push_back(buffer);
    }
  };
  for (const Expr& load : entry.loads) note_read(buffer_of(load));
  for (const Expr& load : collect({entry.nest.condition}, Op::Load)) note_read(buffer_of(load));
  if (const auto* stage = std::get_if<Extern>(&entry.nest.kind))
    std::ranges::for_each(stage->call.buffers, note_read);
  for (const BufferPtr& result : entry.nest.results) present_steps_.erase(result.get());
  if (const auto* recurrence = std::get_if<Recurrence>(&entry.nest.kind)) {
    for (std::size_t i = 0; i < recurrence->members.size(); ++i) {
      const auto& [earlier, present, dimensions] = recurrence->members[i];
      note_read(present);
      present_steps_[entry.nest.results[i].get()] = present;
      if (earlier) present_steps_[earlier.get()] = present;
    }
  } else if (!present_steps_.empty()) {
    entry.nest.is_in_step |= std::ranges::any_of(
        entry.inputs, [&](const BufferPtr& input) { return is_in_step(input); });
  }
  for (const BufferPtr& result : entry.nest.results) {
    // A scatter stays the producer of what its fill writes too.
    NestId& producer = producers_.try_emplace(result.get(), id).first->second;
    if (entries_[producer].nest.fill() != id) producer = id;
  }
}

NestId Plan::add(Nest nest, std::optional<NestId> reader) {
  const NestId id = entries_.size();
  nests_by_name_[nest.name] = id;
  if (reader) nest.phase = (*this)[*reader].phase;
  if (!reader && !order_.empty()) {
    const Nest& last = (*this)[order_.back()];
    nest.phase = last.phase + (last.takes_size() ? 1 : 0);
  }
  entries_.push_back({std::move(nest), {}, {}});
  order_.insert(reader ? std::ranges::find(order_, *reader) : order_.end(), id);
  redefined(id);
  return id;
}

void Plan::remove(NestId id) {
  forget_reads(id);
  std::erase(order_, id);
  entries_[id] = {{}, {}, {}, true};
}

void Plan::restore_order() {
  std::vector<bool> placed(entries_.size());
  std::vector<bool> has_waited(entries_.size());
  std::vector<NestId> pending(order_.rbegin(), order_.rend());
  order_.clear();
  while (!pending.empty()) {
    const NestId id = pending.back();
    const std::size_t waiting = pending.size();
    for (const BufferPtr& input : entries_[id].inputs) {
      if (const auto source = producer(input); source && !placed[*source])
        pending.push_back(*source);
    }
    if (const auto fill = (*this)[id].fill(); fill && !placed[*fill]) pending.push_back(*fill);
    if (pending.size() > waiting) {
      ensure(!has_waited[id], "the nests of a plan need each other");
      has_waited[id] = true;
      continue;
    }
    pending.pop_back();
    if (!placed[id]) order_.push_back(id);
    placed[id] = true;
  }
}

std::vector<NestId> Plan::readers(const BufferPtr& buffer) const {
  const auto found = readers_.find(buffer.get());
  if (found == readers_.end()) return {};
  return {found->second.begin(), found->second.end()};
}

std::vector<NestId> Plan::readers(NestId id) const {
  std::set<NestId> all;
  for (const BufferPtr& result : (*this)[id].results) {
    for (const NestId reader : readers(result)) all.insert(reader);
  }
  return {all.begin(), all.end()};
}

std::optional<NestId> Plan::producer(const BufferPtr& buffer) const {
  const auto found = producers_.find(buffer.get());
  return found == producers_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<NestId> Plan::writer(BufferPtr buffer) const {
  while (present_steps_.contains(buffer.get())) buffer = present_steps_.at(buffer.get());
  return producer(buffer);
}

BufferPtr Plan::add_buffer(const std::string& wanted_name, DType dtype, std::vector<Expr> shape,
                           Buffer::Kind kind) {
  const std::string name = claim_name(wanted_name);
  return buffers_by_name_[name] = make_buffer(name, dtype, std::move(shape), kind);
}

BufferPtr Plan::add_scratch(const std::string& wanted_name, DType dtype,
                            const std::vector<Axis>& axes) {
  std::vector<Expr> shape;
  shape.reserve(axes.size());
  for (const Axis& axis : axes) shape.push_back(simplify(axis.hi() - axis.lo()));
  return add_buffer(wanted_name, dtype, std::move(shape), Buffer::Kind::Scratch);
}

void Plan::refuse_name(const std::string& name) const {
  if (has_name(name))
    fail("{} is no longer a stage: an earlier directive put it into another", name);
  std::vector<std::string> stages;
  for (const NestId id : order_) stages.push_back((*this)[id].name);
  std::vector<std::string> all = stages;
  for (const BufferPtr& input : parameters.inputs) all.push_back(input->name);
  const std::string near = suggestion(name, all);
  constexpr std::size_t most_listed = 20;
  if (stages.size() > most_listed) {
    stages.resize(most_listed);
    stages.back() = "others";
  }
  throw Error(fmt::format("the outputs need no stage called {}", name),
              near.empty() ? "the stages are " + listed(stages, "and") : near);
}

BufferPtr Plan::buffer_named(const std::string& name) const {
  const auto found = buffers_by_name_.find(name);
  if (found == buffers_by_name_.end()) refuse_name(name);
  const std::optional<NestId> id = producer(found->second);
  if (id && entries_[*id].removed) refuse_name(name);
  return found->second;
}

NestId Plan::nest_named(const std::string& name) const {
  if (const auto found = nests_by_name_.find(name);
      found != nests_by_name_.end() && !entries_[found->second].removed) {
    return found->second;
  }
  if (const std::optional<NestId> id = producer(buffer_named(name))) return *id;
  throw Error(fmt::format("{} is an input, so it has no loops or storage to schedule", name),
              fmt::format("cache_read {} makes a copy that has", name));
}

}  // namespace texc::schedule
