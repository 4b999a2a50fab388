#include "driver/describe_groups.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ir/count_operations.h"
#include "ir/mask_conditions.h"
#include "ir/walk.h"
#include "schedule/axis_ranges.h"

namespace texc::driver {

using namespace ir;
using namespace schedule;
using runtime::Amount;
using runtime::Group;
using runtime::Product;

namespace {

using Nests = std::vector<NestId>;

double operations_of(const std::vector<Expr>& roots) {
  double count = 0;
  visit(roots, [&](const Expr& e) { count += operations_in(e); });
  return count;
}

class GroupDescriber {
 public:
  GroupDescriber(const Plan& plain, const std::vector<Origin>& origins, const Plan& scheduled,
                 codegen::Formulas& formulas)
      : plain_(plain), origins_(origins), plan_(scheduled), formulas_(formulas) {
    for (const NestId id : plan_.order()) {
      const NestId root = plan_.root_of(id);
      roots_[id] = root;
      members_[root].push_back(id);
    }
  }

  Group describe(NestId root) {
    Group group{.id = root,
                .operations = operations(members_.at(root)),
                .is_float64 = plan_[root].results.front()->dtype == Float64};
    add_names(root, group);
    add_traffic(root, group);
    return group;
  }

 private:
  bool is_plain(NestId id) const { return id < origins_.size(); }
  bool remains(NestId id) const { return roots_.contains(id); }

  /// The nests of the plain plan that a group computes: its own, and those that have been merged
  /// with them or inlined into them.
  std::set<NestId> plain_nests_in(NestId root) const {
    std::set<NestId> found;
    Nests pending;
    const auto add_if_gone = [&](const BufferPtr& buffer) {
      const std::optional<NestId> id = plain_.producer(buffer);
      if (id && !remains(*id)) pending.push_back(*id);
    };
    for (const NestId member : members_.at(root)) {
      if (is_plain(member)) pending.push_back(member);
      std::ranges::for_each(plan_[member].results, add_if_gone);
    }
    while (!pending.empty()) {
      const NestId id = pending.back();
      pending.pop_back();
      if (!found.insert(id).second) continue;
      for (const Expr& load : plain_.loads(id)) {
        if (!source_of(buffer_of(load))) add_if_gone(buffer_of(load));
      }
    }
    return found;
  }

  /// The plain nest for whose sake a directive has made this one.
  NestId owner_of(NestId id) const {
    while (!is_plain(id)) {
      const Nest& nest = plan_[id];
      const NestId writer = plan_.producer(nest.results.front()).value();
      const Nests readers = plan_.readers(id);
      if (writer == id && readers.empty()) break;
      id = writer != id ? writer : readers.front();
    }
    return id;
  }

  void add_names(NestId root, Group& group) const {
    const NestId owner = owner_of(root);
    const std::string& last = is_plain(owner) ? origins_[owner].tensor : plan_[owner].name;
    std::unordered_set<std::string_view> named{last};
    for (const NestId id : plain_nests_in(root)) {
      if (named.insert(origins_[id].tensor).second) group.tensors.push_back(origins_[id].tensor);
    }
    group.tensors.push_back(last);
    if (!is_plain(root) || origins_[root].is_part) group.part = plan_[root].name;
  }

  /// The root of the group that writes `buffer`, if any does.
  std::optional<NestId> source_of(const BufferPtr& buffer) const {
    const std::optional<NestId> id = plan_.writer(buffer);
    return id && remains(*id) ? std::optional(roots_.at(*id)) : std::nullopt;
  }

  void add_traffic(NestId root, Group& group) {
    const Nest& nest = plan_[root];
    std::vector<BufferPtr> used;
    if (const auto* stage = std::get_if<Extern>(&nest.kind)) used = stage->call.buffers;
    for (const NestId member : members_.at(root)) {
      for (const Expr& load : plan_.loads(member)) used.push_back(buffer_of(load));
    }
    std::unordered_set<BufferPtr> counted(nest.results.begin(), nest.results.end());
    std::set<NestId> producers;
    if (const std::optional<NestId> fill = nest.fill()) producers.insert(*fill);
    for (const BufferPtr& buffer : used) {
      const std::optional<NestId> source = source_of(buffer);
      if (source == root || !counted.insert(buffer).second) continue;
      if (source) producers.insert(*source);
      add(group.bytes_read, static_cast<double>(size_of(buffer->dtype)), buffer->shape);
    }
    group.producers = {producers.begin(), producers.end()};
    for (const BufferPtr& result : nest.results) {
      const bool leaves_loop =
          result->kind == Buffer::Kind::Argument || !plan_.readers(result).empty();
      if (leaves_loop || !nest.is<Recurrence>())
        add(group.bytes_written, static_cast<double>(size_of(result->dtype)), result->shape);
    }
  }

  /// Each element of an attached nest counts once, however often the schedule computes it.
  std::optional<Amount> operations(const Nests& nests) {
    Amount total;
    for (const NestId id : nests) {
      const Nest& nest = plan_[id];
      double per_step = operations_of(nest.operands);
      if (nest.combiner) per_step += operations_of(nest.combiner->results);
      const std::vector<Axis> all_axes = nest.all_axes();
      const bool is_masked =
          !nest.demand.empty() || std::ranges::any_of(conjuncts(nest.where), is_mask);
      if (nest.is<Extern>() || nest.is<Order>() || is_masked ||
          !add_steps(total, operations_of(nest.values), nest, nest.axes) ||
          !add_steps(total, per_step, nest, all_axes)) {
        return std::nullopt;
      }
    }
    return total;
  }

  bool add_steps(Amount& total, double per_step, const Nest& nest, const std::vector<Axis>& axes) {
    if (per_step == 0) return true;
    std::vector<Expr> extents;
    if (formulas_.accepts(nest.condition)) extents.push_back(nest.condition);
    for (const Axis& axis : axes) {
      if (const Range range = range_of(axis); range == Range::Varying || range == Range::Open)
        return false;
      extents.push_back(is_const(axis.lo(), 0) ? axis.hi() : axis.hi() - axis.lo());
    }
    return add(total, per_step, extents);
  }

  /// Returns whether each extent is a formula of the sizes.
  bool add(Amount& total, double factor, const std::vector<Expr>& extents) {
    Product product{factor, {}};
    for (const Expr& extent : extents) {
      if (is_const(extent)) {
        product.factor *= static_cast<double>(std::max<std::int64_t>(extent->value, 0));
      } else if (formulas_.accepts(extent)) {
        product.extents.push_back(formulas_(extent));
      } else {
        return false;
      }
    }
    if (!total.empty() && total.back().extents == product.extents) {
      total.back().factor += product.factor;
    } else {
      total.push_back(std::move(product));
    }
    return true;
  }

  const Plan& plain_;
  const std::vector<Origin>& origins_;
  const Plan& plan_;
  codegen::Formulas& formulas_;
  std::unordered_map<NestId, NestId> roots_;
  std::unordered_map<NestId, Nests> members_;
};

}  // namespace

std::vector<Group> describe_groups(const Plan& plain, const std::vector<Origin>& origins,
                                   const Plan& scheduled, codegen::Formulas& formulas) {
  GroupDescriber describer(plain, origins, scheduled, formulas);
  std::vector<Group> groups;
  for (const NestId id : scheduled.order()) {
    if (!scheduled[id].level && !scheduled[id].takes_size())
      groups.push_back(describer.describe(id));
  }
  return groups;
}

}  // namespace texc::driver
