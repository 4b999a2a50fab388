#include "schedule/plan.h"

#include <algorithm>
#include <unordered_set>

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
  maybe_misplaced_.insert(id);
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

NestId Plan::root_of(NestId id) const {
  while (const std::optional<LoopLevel>& level = (*this)[id].level) id = level->nest;
  return id;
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
  maybe_misplaced_.erase(id);
  // Its name stays, for errors about nests that are still attached to it.
  std::string name = std::move(entries_[id].nest.name);
  entries_[id] = {.removed = true};
  entries_[id].nest.name = std::move(name);
}

std::vector<NestId> Plan::prerequisites(NestId id) const {
  std::vector<NestId> all;
  for (const BufferPtr& input : entries_[id].inputs) {
    if (const std::optional<NestId> source = producer(input)) all.push_back(*source);
  }
  if (const std::optional<NestId> fill = (*this)[id].fill()) all.push_back(*fill);
  return all;
}

void Plan::restore_order() {
  std::vector<std::size_t> places(entries_.size());
  for (std::size_t i = 0; i < order_.size(); ++i) places[order_[i]] = i;

  // Sorting only the stretch that is out of order keeps a long chain of rewrites quick.
  std::size_t begin = order_.size();
  std::size_t end = 0;
  const auto check = [&](NestId earlier, NestId later) {
    if (places[earlier] <= places[later]) return;
    begin = std::min(begin, places[later]);
    end = std::max(end, places[earlier] + 1);
  };
  for (const NestId id : std::exchange(maybe_misplaced_, {})) {
    for (const NestId source : prerequisites(id)) check(source, id);
    for (const NestId reader : readers(id)) check(id, reader);
  }
  if (begin < end) sort_by_prerequisites(std::span(order_).subspan(begin, end - begin));
}

void Plan::sort_by_prerequisites(std::span<NestId> nests) const {
  std::unordered_set<NestId> unplaced(nests.begin(), nests.end());
  std::unordered_set<NestId> have_waited;
  std::vector<NestId> pending(nests.rbegin(), nests.rend());
  auto next = nests.begin();
  while (!pending.empty()) {
    const NestId id = pending.back();
    const std::size_t waiting = pending.size();
    std::ranges::copy_if(prerequisites(id), std::back_inserter(pending),
                         [&](NestId source) { return unplaced.contains(source); });
    if (pending.size() > waiting) {
      ensure(have_waited.insert(id).second, "the nests of a plan need each other");
      continue;
    }
    pending.pop_back();
    if (unplaced.erase(id) > 0) *next++ = id;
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
