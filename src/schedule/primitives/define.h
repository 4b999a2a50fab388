#pragma once

// A primitive is a function of a plan and of typed arguments (arguments.h), which returns what it
// has made. One definition beside it makes it a directive:
//
//     void unroll(Plan& plan, const LoopId& loop) { ... }
//
//     const Definition<unroll> unroll_directive({.name = "unroll", .parameters = {"loop"}, ...});
//
// `.te` files, `Schedule::add` and Python then have it, and the automatic schedule can call it.

#include <tuple>
#include <type_traits>

#include "schedule/primitives/arguments.h"

namespace texc::schedule {

template <auto function>
class Definition;

template <typename Result, typename... Parameters, Result (*function)(Plan&, Parameters...)>
class Definition<function> {
 public:
  explicit Definition(DirectiveForm form) {
    primitive = &add_primitive({std::move(form), (std::string(Of<Parameters>::words) + ...), run});
  }

  /// The command that stands for a call with these arguments.
  static Command command(const Plan& plan, const std::decay_t<Parameters>&... arguments) {
    Command command{primitive};
    (Of<Parameters>::write(arguments, plan, command), ...);
    return command;
  }

 private:
  template <typename Parameter>
  using Of = Argument<std::decay_t<Parameter>>;

  static void run(const Command& command, Plan& plan) {
    Words words{command.arguments, command.new_names};
    // Braces read the arguments from left to right.
    const std::tuple arguments{Of<Parameters>::read(words, plan)...};
    std::apply([&](const auto&... each) { function(plan, each...); }, arguments);
  }

  static inline const Primitive* primitive = nullptr;
};

}  // namespace texc::schedule
