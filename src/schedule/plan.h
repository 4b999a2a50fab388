#pragma once

#include <deque>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/unique_names.h"
#include "ir/stage.h"
#include "schedule/nest.h"

namespace texc::schedule {

/// A program under a schedule: its nests, and who reads whom. Primitives change a plan; lowering
/// reads one. It is a value, so `specialize` forks it by copying.
class Plan {
 public:
  ir::Parameters parameters;
  /// The stages behind `parameters.constants` and behind each `CallFunction`.
  std::vector<ir::StagePtr> constants;
  std::vector<ir::StagePtr> externs;
  /// Each size by name: its variable, or the constant that is compiled in.
  std::unordered_map<std::string, Expr> size_values;
  /// What must hold of the sizes before anything runs, or as soon as they are computed.
  std::vector<ir::Assert> preconditions;
  /// The outputs that must be able to take an input's place.
  std::vector<ir::Alias> updates;

  /// The nests, producers before their readers.
  const std::vector<NestId>& order() const { return order_; }
  const Nest& operator[](NestId id) const { return entries_[id].nest; }
  /// After changing what a nest computes, call `redefined`.
  Nest& operator[](NestId id) { return entries_[id].nest; }
  void redefined(NestId id);

  /// The loop at this position in a nest, outermost first, and the other way round.
  LoopId loop_at(NestId id, std::size_t position) const {
    return {id, (*this)[id].loops[position].axis};
  }
  std::size_t position_of(const LoopId& loop) const {
    return (*this)[loop.nest].loop_of(loop.axis).value();
  }
  /// As "Stage.axis".
  std::string name_of(const LoopId& loop) const {
    return (*this)[loop.nest].name + "." + loop.name();
  }

  /// The nest that is computed whole and that this one is attached within, or else itself.
  NestId root_of(NestId id) const;

  /// Adds a nest before `reader`, or last.
  NestId add(Nest nest, std::optional<NestId> reader = std::nullopt);
  void remove(NestId id);
  /// Puts producers before their readers again, after a nest has gained inputs.
  void restore_order();

  /// The nest's distinct loads.
  const std::vector<Expr>& loads(NestId id) const { return entries_[id].loads; }
  /// The other nests that read a buffer, or any result of a nest.
  std::vector<NestId> readers(const ir::BufferPtr& buffer) const;
  std::vector<NestId> readers(NestId id) const;
  /// The nest that gives the buffer its final contents, unless it is an input or a constant.
  std::optional<NestId> producer(const ir::BufferPtr& buffer) const;

  /// The nest whose loops write the buffer's memory. That differs from its producer for a tensor
  /// that a recurrence keeps.
  std::optional<NestId> writer(ir::BufferPtr buffer) const;

  /// A name that no nest or buffer has yet.
  std::string claim_name(const std::string& wanted) { return names_.claim(wanted); }
  bool has_name(const std::string& name) const { return names_.taken(name); }
  /// A buffer with a name of its own.
  ir::BufferPtr add_buffer(const std::string& wanted_name, DType dtype, std::vector<Expr> shape,
                           ir::Buffer::Kind kind);
  /// A scratch buffer with a dimension for each of `axes`.
  ir::BufferPtr add_scratch(const std::string& wanted_name, DType dtype,
                            const std::vector<Axis>& axes);

  /// Look-ups for directives. A name that is not there is an `Error` that says what is.
  NestId nest_named(const std::string& name) const;
  ir::BufferPtr buffer_named(const std::string& name) const;

 private:
  struct Entry {
    Nest nest;
    std::vector<Expr> loads;
    std::vector<ir::BufferPtr> inputs;
    bool removed = false;
  };

  void forget_reads(NestId id);
  /// The nests that must run before this one.
  std::vector<NestId> prerequisites(NestId id) const;
  void sort_by_prerequisites(std::span<NestId> nests) const;
  bool is_in_step(const ir::BufferPtr& buffer) const;
  [[noreturn]] void refuse_name(const std::string& name) const;

  std::deque<Entry> entries_;
  std::vector<NestId> order_;
  /// Those that have been redefined since the order was last restored.
  std::set<NestId> maybe_misplaced_;
  std::unordered_map<const ir::Buffer*, std::set<NestId>> readers_;
  std::unordered_map<const ir::Buffer*, NestId> producers_;
  /// For what a recurrence keeps, from its earlier steps and from its result to the present one.
  std::unordered_map<const ir::Buffer*, ir::BufferPtr> present_steps_;
  std::unordered_map<std::string, NestId> nests_by_name_;
  std::unordered_map<std::string, ir::BufferPtr> buffers_by_name_;
  UniqueNames names_;
};

}  // namespace texc::schedule
