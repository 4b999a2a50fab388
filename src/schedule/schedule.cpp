// The schedule as a value: building, parsing and printing its directives.

#include "texc/schedule.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/diagnostics.h"
#include "base/unique_names.h"
#include "ir/limits.h"
#include "ir/typing.h"
#include "ir/walk.h"
#include "schedule/directive.h"

namespace texc {

using schedule::Directive;

namespace {

/// Each block makes a version, and there may be no more of those.
constexpr int max_schedule_nesting = 16;

/// The form of a primitive's line. Each letter of `arguments` is a word: a `n`ame, a `l`oop,
/// `e`ither, a `p`ositive number or any `w`ord; `*` stands for any number of further words.
struct Syntax {
  std::string_view name;
  std::string_view arguments;
  std::size_t new_names;
  std::string_view example;
};

constexpr auto syntaxes = std::to_array<Syntax>({
    {"split", "lp", 2, "split C.i 8 [as outer inner]"},
    {"partition", "lp", 2, "partition C.i 4 [as outer inner]"},
    {"tile", "llpp", 0, "tile C.i C.j 4 16"},
    {"fuse", "ll", 1, "fuse C.i C.j [as ij]"},
    {"reorder", "nn*", 0, "reorder C k i j"},
    {"unroll", "l", 0, "unroll C.i_inner"},
    {"vectorize", "l", 0, "vectorize C.j_inner"},
    {"parallel", "l", 0, "parallel C.i_outer"},
    {"prefetch", "nlp", 0, "prefetch A C.k 8"},
    {"compute_inline", "n", 0, "compute_inline P"},
    {"compute_at", "nl", 0, "compute_at P C.i"},
    {"cache_read", "ne", 1, "cache_read B C [as B_packed]"},
    {"cache_write", "n", 1, "cache_write C [as C_tile]"},
    {"layout", "n*", 0, "layout B_packed j/16 k j%16"},
    {"rfactor", "l", 1, "rfactor C.k_outer [as C_parts]"},
    {"merge", "nn", 0, "merge mean mean_square"},
    {"winograd", "l", 0, "winograd Y.y"},
    {"pad", "np", 0, "pad A_tile 4"},
    {"bind", "lw", 0, "bind C.j_inner threadIdx.x"},
    {"scope", "nn", 0, "scope A_tile shared"},
    {"double_buffer", "n", 0, "double_buffer A_tile"},
    {"tensorize", "l", 0, "tensorize C.i_inner"},
    {"sort", "n", 0, "sort S"},
});

bool fits(const std::string& word, char kind) {
  if (kind == 'w') return true;
  if (kind == 'n') return is_identifier(word);
  if (kind == 'e') return fits(word, 'n') || fits(word, 'l');
  if (kind == 'l') {
    const std::size_t dot = word.find('.');
    return dot != std::string::npos && is_identifier(word.substr(0, dot)) &&
           is_identifier(word.substr(dot + 1));
  }
  return word.size() <= 9 && word.find_first_not_of("0123456789") == std::string::npos &&
         std::stoi(word) > 0;
}

const Syntax& syntax_of(const std::string& name) {
  const auto* found = std::ranges::find(syntaxes, name, &Syntax::name);
  if (found != syntaxes.end()) return *found;
  std::vector<std::string> names{"specialize"};
  for (const Syntax& syntax : syntaxes) names.emplace_back(syntax.name);
  const std::string near = suggestion(name, names);
  throw Error(fmt::format("there is no schedule directive called {}", name),
              near.empty() ? "the directives are " + listed(names, "and") : near);
}

void check_form(const Directive& directive) {
  const Syntax& syntax = syntax_of(directive.name);
  const auto refuse = [&](const std::string& reason) {
    throw Error(fmt::format("{} {}", directive.name, reason),
                fmt::format("write it as in: {}", syntax.example));
  };
  const bool open = syntax.arguments.ends_with('*');
  const std::size_t count = syntax.arguments.size() - (open ? 1 : 0);
  if (directive.arguments.size() < count || (!open && directive.arguments.size() > count)) {
    refuse(fmt::format("takes {}{}, but is given {}", open ? "at least " : "",
                       counted(count, "argument", "arguments"), directive.arguments.size()));
  }
  for (std::size_t i = 0; i < count; ++i) {
    const char kind = syntax.arguments[i];
    if (fits(directive.arguments[i], kind)) continue;
    std::string_view wanted = "a positive number below 10^9";
    if (kind != 'p') wanted = kind == 'l' ? "a loop, written Stage.axis" : "a name";
    refuse(fmt::format("needs {} where it is given {}", wanted, directive.arguments[i]));
  }
  if (!directive.new_names.empty() && (directive.new_names.size() != syntax.new_names ||
                                       !std::ranges::all_of(directive.new_names, is_identifier))) {
    refuse(fmt::format("takes {} after as", counted(syntax.new_names, "name", "names")));
  }
}

std::string named(std::string_view first, std::string_view second = {}) {
  return first.empty() && second.empty() ? "" : fmt::format(" as {} {}", first, second);
}

/// How deep the schedule's blocks nest, its own included.
int nesting_of(const Schedule& schedule) {
  int deepest = 0;
  for (const Directive& directive : schedule.directives()) {
    if (directive.kind == Directive::Kind::Specialize)
      deepest = std::max(deepest, nesting_of(directive.alternative));
  }
  return deepest + 1;
}

void print(const Schedule& schedule, const std::string& indent, std::string& text) {
  for (const Directive& directive : schedule.directives()) {
    if (directive.kind == Directive::Kind::Comment) {
      text += fmt::format("{}# {}\n", indent, directive.name);
    } else if (directive.kind == Directive::Kind::Primitive) {
      text += fmt::format("{}{}\n", indent, spelling(directive));
    } else {
      text += fmt::format("{}specialize {} {{\n", indent, to_string(directive.condition));
      print(directive.alternative, indent + "  ", text);
      text += indent + "}\n";
    }
  }
}

}  // namespace

std::string schedule::spelling(const Directive& directive) {
  const std::string text = directive.name + " " + join(directive.arguments, " ");
  return directive.new_names.empty() ? text : text + " as " + join(directive.new_names, " ");
}

Schedule::Schedule() = default;
Schedule::Schedule(const Schedule&) = default;
Schedule::Schedule(Schedule&&) noexcept = default;
Schedule& Schedule::operator=(const Schedule&) = default;
Schedule& Schedule::operator=(Schedule&&) noexcept = default;
Schedule::~Schedule() = default;

Schedule& Schedule::add(std::string_view directive) {
  Directive parsed;
  std::istringstream words{std::string(directive)};
  words >> parsed.name;
  const Syntax& syntax = syntax_of(parsed.name);
  bool naming = false;
  for (std::string word; words >> word;) {
    // Until the arguments are complete, "as" is somebody's name.
    const bool complete = parsed.arguments.size() >= syntax.arguments.size();
    if (word == "as" && syntax.new_names > 0 && complete && !naming) {
      naming = true;
    } else {
      (naming ? parsed.new_names : parsed.arguments).push_back(word);
    }
  }
  if (naming && parsed.new_names.empty()) parsed.new_names.emplace_back();
  check_form(parsed);
  directives_.push_back(std::move(parsed));
  return *this;
}

Schedule& Schedule::comment(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  Directive& directive = directives_.emplace_back();
  directive.kind = Directive::Kind::Comment;
  directive.name = std::move(text);
  return *this;
}

Schedule& Schedule::specialize(const Expr& condition, const Schedule& alternative) {
  Directive directive;
  directive.kind = Directive::Kind::Specialize;
  directive.condition = ir::as_condition(condition, "the condition of specialize");
  ir::check_depth(condition, "the condition of specialize");
  if (nesting_of(alternative) >= max_schedule_nesting) {
    fail("the blocks of a schedule may nest at most {} deep", max_schedule_nesting);
  }
  ir::visit({condition}, [](const Expr& e) {
    const bool is_size = e->op == ir::Op::Var && e->variable().kind == ir::Variable::Kind::Size;
    if (e->op == ir::Op::Read || e->op == ir::Op::Reduce || (e->op == ir::Op::Var && !is_size)) {
      fail("the condition of specialize may use only sizes, but uses {}", to_string(e));
    }
  });
  directive.alternative = alternative;
  directives_.push_back(std::move(directive));
  return *this;
}

Schedule& Schedule::split(std::string_view loop, std::int64_t factor, std::string_view outer,
                          std::string_view inner) {
  return add(fmt::format("split {} {}{}", loop, factor, named(outer, inner)));
}

Schedule& Schedule::partition(std::string_view loop, std::int64_t parts, std::string_view outer,
                              std::string_view inner) {
  return add(fmt::format("partition {} {}{}", loop, parts, named(outer, inner)));
}

Schedule& Schedule::tile(std::string_view first, std::string_view second, std::int64_t first_factor,
                         std::int64_t second_factor) {
  return add(fmt::format("tile {} {} {} {}", first, second, first_factor, second_factor));
}

Schedule& Schedule::fuse(std::string_view outer, std::string_view inner, std::string_view fused) {
  return add(fmt::format("fuse {} {}{}", outer, inner, named(fused)));
}

Schedule& Schedule::reorder(std::string_view stage, const std::vector<std::string>& axes) {
  return add(fmt::format("reorder {} {}", stage, join(axes, " ")));
}

Schedule& Schedule::unroll(std::string_view loop) { return add(fmt::format("unroll {}", loop)); }

Schedule& Schedule::vectorize(std::string_view loop) {
  return add(fmt::format("vectorize {}", loop));
}

Schedule& Schedule::parallel(std::string_view loop) {
  return add(fmt::format("parallel {}", loop));
}

Schedule& Schedule::prefetch(std::string_view tensor, std::string_view loop,
                             std::int64_t distance) {
  return add(fmt::format("prefetch {} {} {}", tensor, loop, distance));
}

Schedule& Schedule::compute_inline(std::string_view stage) {
  return add(fmt::format("compute_inline {}", stage));
}

Schedule& Schedule::compute_at(std::string_view stage, std::string_view loop) {
  return add(fmt::format("compute_at {} {}", stage, loop));
}

Schedule& Schedule::cache_read(std::string_view tensor, std::string_view reader,
                               std::string_view name) {
  return add(fmt::format("cache_read {} {}{}", tensor, reader, named(name)));
}

Schedule& Schedule::cache_write(std::string_view stage, std::string_view name) {
  return add(fmt::format("cache_write {}{}", stage, named(name)));
}

Schedule& Schedule::layout(std::string_view stage, const std::vector<std::string>& dimensions) {
  return add(fmt::format("layout {} {}", stage, join(dimensions, " ")));
}

Schedule& Schedule::rfactor(std::string_view loop, std::string_view name) {
  return add(fmt::format("rfactor {}{}", loop, named(name)));
}

Schedule& Schedule::merge(std::string_view stage, std::string_view sibling) {
  return add(fmt::format("merge {} {}", stage, sibling));
}

Schedule& Schedule::winograd(std::string_view loop) {
  return add(fmt::format("winograd {}", loop));
}

Schedule& Schedule::pad(std::string_view stage, std::int64_t elements) {
  return add(fmt::format("pad {} {}", stage, elements));
}

Schedule& Schedule::bind(std::string_view loop, std::string_view gpu_axis) {
  return add(fmt::format("bind {} {}", loop, gpu_axis));
}

Schedule& Schedule::scope(std::string_view stage, std::string_view memory) {
  return add(fmt::format("scope {} {}", stage, memory));
}

Schedule& Schedule::double_buffer(std::string_view stage) {
  return add(fmt::format("double_buffer {}", stage));
}

Schedule& Schedule::tensorize(std::string_view loop) {
  return add(fmt::format("tensorize {}", loop));
}

Schedule& Schedule::sort(std::string_view scatter) { return add(fmt::format("sort {}", scatter)); }

std::string to_string(const Schedule& schedule) {
  std::string text = "schedule {\n";
  print(schedule, "  ", text);
  return text + "}\n";
}

}  // namespace texc
