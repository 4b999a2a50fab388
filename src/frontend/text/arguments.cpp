#include "frontend/text/arguments.h"

#include <algorithm>

#include "base/diagnostics.h"

namespace texc::text {

Arguments::Arguments(const Syntax& call, const Source& source)
    : source_(source), callee_(call.text) {
  for (const Syntax& argument : call.children) {
    if (argument.kind == Syntax::Kind::Keyword) {
      if (find(argument.text) != nullptr) {
        source.fail(argument.text, fmt::format("{} is given {}= twice", callee_, argument.text));
      }
      keywords_.push_back(&argument);
    } else if (keywords_.empty()) {
      positional_.push_back(&argument);
    } else {
      source.fail(start_of(argument), "an argument without a name cannot follow one with a name",
                  fmt::format("to give several values, write {}=(a, b)", keywords_.back()->text));
    }
  }
}

const Syntax* Arguments::find(std::string_view keyword) const {
  const auto found = std::ranges::find(keywords_, keyword, &Syntax::text);
  return found != keywords_.end() ? &(*found)->children.front() : nullptr;
}

const Syntax& Arguments::require(std::string_view keyword, std::string_view example) const {
  if (const Syntax* value = find(keyword)) return *value;
  source_.fail(callee_, fmt::format("{} needs {}=", callee_, keyword),
               fmt::format("write it as in {}(..., {}={})", callee_, keyword, example));
}

void Arguments::expect(std::size_t count, const std::vector<std::string>& keywords,
                       std::string note) const {
  for (const Syntax* keyword : keywords_) {
    if (std::ranges::find(keywords, keyword->text) != keywords.end()) continue;
    std::string advice = suggestion(keyword->text, keywords);
    if (advice.empty() && !keywords.empty()) advice = "it takes " + listed(keywords, "and");
    source_.fail(keyword->text, fmt::format("{} has no argument called {}", callee_, keyword->text),
                 advice);
  }
  if (positional_.size() == count) return;
  source_.fail(callee_,
               fmt::format("{} takes {}, but is given {}", callee_,
                           counted(count, "operand", "operands"), positional_.size()),
               std::move(note));
}

std::vector<const Syntax*> elements_of(const Syntax& syntax) {
  if (syntax.kind != Syntax::Kind::Tuple) return {&syntax};
  std::vector<const Syntax*> elements;
  elements.reserve(syntax.children.size());
  for (const Syntax& child : syntax.children) elements.push_back(&child);
  return elements;
}

}  // namespace texc::text
