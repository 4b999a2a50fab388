// Stages that read their own earlier elements, and sizes that the program computes.

#include "base/diagnostics.h"
#include "base/fill_in.h"
#include "fuzz/draw/expressions.h"
#include "fuzz/draw/stages.h"
#include "fuzz/trial.h"

namespace texc::fuzz {
namespace {

/// The judge goes over the whole program once for each step.
constexpr std::int64_t most_steps = 49;

class Recurrence {
 public:
  Recurrence(Draft& draft, Shape shape)
      : draft_(draft), random_(draft.random), write_(draft), shape_(std::move(shape)) {
    for (const Expr& extent : shape_) header_.push_back(write_.open_axis(extent));
    for (auto count = random_.pick({1, 1, 1, 2}); count > 0; --count)
      states_.push_back(draft.new_name("T"));
  }

  bool add() {
    if (value_of(shape_[time_], draft_.sizes()) > most_steps) return false;
    Words lines;
    for (const std::string& name : states_)
      lines.push_back(fmt::format("state {}: {}[{}]", name, spelled(dtype_), spelled(shape_)));
    std::string present = write_.value(dtype_, random_.below(3));
    for (std::size_t i = 0; i < states_.size(); ++i) {
      const std::string& other = states_[(i + 1) % states_.size()];
      std::string past = earlier(other);
      if (random_.one_in(3)) {
        const std::string part = draft_.new_name("T");
        lines.push_back(definition(part, past));
        past = element(part, own_index());
      }
      if (random_.one_in(3)) past = combined(past, earlier(states_[i]));
      if (random_.one_in(5)) past = combined(past, beside(states_[i]));
      lines.push_back(definition(states_[i], combined(past, present)));
      present = element(states_[i], own_index());
    }
    return draft_.add_stage(join(lines, "\n"), states_);
  }

 private:
  Words own_index() const {
    Words index;
    for (std::size_t d = 0; d < shape_.size(); ++d) index.push_back(write_.loops[d].name);
    return index;
  }

  static std::string element(const std::string& name, const Words& index) {
    return name + "[" + join(index, ", ") + "]";
  }

  std::string definition(const std::string& name, const std::string& value) const {
    return fmt::format("compute {}[{}] = {}({})", name, join(header_, ", "), spelled(dtype_),
                       value);
  }

  std::string combined(const std::string& a, const std::string& b) {
    const char* form = is_complex(dtype_) || !random_.one_in(3)
                           ? random_.pick({"({} + {})", "({} - {})", "({} * {})"})
                           : random_.pick({"minimum({}, {})", "maximum({}, {})"});
    return fill_in(form, {a, b});
  }

  /// Moves an index some steps back along a dimension. Returns the condition that it is in range.
  std::string step_back(Words& index, std::size_t d, bool is_backward) {
    index[d] = fmt::format("({} {} {})", index[d], is_backward ? "+" : "-",
                           random_.pick({1, 1, 1, 1, 2, 3, 5}));
    return fmt::format("(0 <= {} < {})", index[d], to_string(shape_[d]));
  }

  /// Of an earlier step: the same element, a neighbour, one that data picks, or a reduction of
  /// many.
  std::string earlier(const std::string& state) {
    Words index = own_index();
    const std::string exists = step_back(index, time_, is_backward_);
    const auto d = static_cast<std::size_t>(random_.below(std::ssize(shape_)));
    const std::int64_t kind = d == time_ ? 0 : random_.below(5);
    if (kind == 1) index[d] = fmt::format("(({} + 1) % ({}))", index[d], to_string(shape_[d]));
    if (kind == 2) index[d] = write_.gathered(state, d);
    std::string value = element(state, index);
    Shape loops = shape_;
    loops.push_back(shape_[d]);
    if (kind > 2 && draft_.can_afford(loops)) {
      const std::string range = write_.open_range(shape_[d]);
      index[d] = write_.loops.back().name;
      const std::string weight = write_.read_new(dtype_, {write_.loops[d], write_.loops.back()});
      value = fill_in("{}({}, axis=({}))",
                      {write_.reducer(dtype_), combined(element(state, index), weight), range});
      write_.loops.pop_back();
    }
    return fill_in("select({}, {}, {})", {exists, value, write_.value(dtype_, 0)});
  }

  /// Of the present step, which then needs a recurrence of its own.
  std::string beside(const std::string& state) {
    Words index = own_index();
    const std::size_t d = (time_ + 1) % shape_.size();
    if (value_of(shape_[d], draft_.sizes()) > most_steps) return earlier(state);
    const std::string exists = step_back(index, d, is_backward_);
    return fmt::format("select({}, {}, 1)", exists, element(state, index));
  }

  Draft& draft_;
  Random& random_;
  Expressions write_;
  Shape shape_;
  DType dtype_ = draft_.draw_type();
  std::size_t time_ = random_.one_in(2) ? 0 : random_.below(std::ssize(shape_));
  bool is_backward_ = random_.one_in(3);
  Words header_;
  Words states_;
};

}  // namespace

bool add_recurrence(Draft& draft) {
  const Shape shape = draft.draw_tensor().shape;
  return !shape.empty() && Recurrence(draft, shape).add();
}

bool add_selection(Draft& draft) {
  const Named source = draft.draw_tensor();
  if (source.shape.empty()) return false;
  const std::string mask = draft.add_input(Bool, {source.shape.front()}).name;
  const std::string name = draft.new_name("T");
  const std::string rows = fmt::format("compress({}, {})", source.name, mask);
  const std::string use =
      draft.random.pick({"reduce_sum({}, axis=0)", "reduce_sum(cumsum({}, axis=0), axis=0)",
                         "reduce_sum(sort({}), axis=0)"});
  return draft.add_stage(fmt::format("let {} = {}", name, fill_in(use, {rows})), {name});
}

}  // namespace texc::fuzz
