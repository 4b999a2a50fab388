#include "fuzz/shrink.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

#include "base/diagnostics.h"
#include "fuzz/trial.h"
#include "ir/node.h"

namespace texc::fuzz {
namespace {

using Lines = std::vector<std::string>;

bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.';
}

bool defines_stage(const std::string& line) {
  return line.starts_with("compute ") || line.starts_with("scatter ") ||
         line.starts_with("scan ") || line.starts_with("let ");
}

std::string first_name(const std::string& statement) {
  const std::size_t begin = statement.find_first_not_of('(', statement.find(' ') + 1);
  return statement.substr(begin, statement.find_first_of(" ,[:", begin) - begin);
}

/// The end of the word, call, read or bracket that starts at `begin`.
std::size_t end_of_term(const std::string& line, std::size_t begin) {
  std::size_t at = begin;
  for (int depth = 0; at < line.size(); ++at) {
    if (line[at] == '(' || line[at] == '[') ++depth;
    if (depth == 0 && !is_word(line[at])) break;
    if (line[at] == ')' || line[at] == ']') --depth;
  }
  return at;
}

/// The line with one term replaced by a term inside it or by a constant, or without an argument or
/// one side of `and`. Those that change the most come first.
Lines simpler_expressions(const std::string& line) {
  Lines found;
  const auto replace = [&](std::size_t begin, std::size_t end, const std::string& text) {
    if (text.size() < end - begin) found.push_back(line.substr(0, begin) + text + line.substr(end));
  };
  for (std::size_t begin = line.find_first_of("[="); begin < line.size(); ++begin) {
    if (line.compare(begin, 2, ", ") == 0) {
      const std::size_t word = end_of_term(line, begin + 2);
      if (line[word] == '=') replace(begin, end_of_term(line, word + 1), "");
    }
    if (is_word(line[begin - 1]) || !(is_word(line[begin]) || line[begin] == '(')) continue;
    const std::size_t end = end_of_term(line, begin);
    const std::size_t bracket = line.find_first_of("([", begin);
    if (bracket >= end) continue;
    for (std::size_t at = bracket + 1; at < end; ++at) {
      const std::size_t stop = end_of_term(line, at);
      if (stop > at) replace(begin, end, line.substr(at, stop - at));
      at = stop;
    }
    for (const char* constant : {"1", "0", "true"}) replace(begin, end, constant);
  }
  return found;
}

Lines without_one_word(const std::string& line, std::size_t from) {
  Lines found;
  for (std::size_t at = line.find(' ', from); at != std::string::npos; at = line.find(' ', at + 1))
    found.push_back(line.substr(0, at) +
                    line.substr(std::min(line.find(' ', at + 1), line.size())));
  return found;
}

Lines smaller_sizes(const std::string& line) {
  const std::size_t at = line.rfind(' ') + 1;
  const std::int64_t size = std::stoll(line.substr(at));
  Lines found;
  for (const std::int64_t smaller :
       std::set<std::int64_t>{1, 2, size / 2, size * 3 / 4, size - 1}) {
    if (smaller >= 0 && smaller < size)
      found.push_back(line.substr(0, at) + std::to_string(smaller));
  }
  return found;
}

/// An input in place of the stage that line `i` defines.
Lines as_input(const Lines& lines, std::size_t i) {
  try {
    const Lines above(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(i) + 1);
    const Tensor stage = tensor_in(join(above, "\n") + "\n", first_name(lines[i]));
    Lines extents;
    for (const Expr& extent : stage.shape()) extents.push_back(to_string(extent));
    return {fmt::format("placeholder {}: {}[{}]", stage.name(), to_string(stage.dtype()),
                        join(extents, ", "))};
  } catch (const std::exception&) {
    return {};
  }
}

/// What might stand in place of line `i`. A reducer stays as it is.
Lines replacements(const Lines& lines, std::size_t i, bool in_detail) {
  const std::string& line = lines[i];
  if (line.starts_with(settings_prefix)) return without_one_word(line, settings_prefix.size());
  if (line.starts_with(size_prefix)) return smaller_sizes(line);
  if (defines_stage(line)) return in_detail ? simpler_expressions(line) : as_input(lines, i);
  Lines found;
  for (std::size_t above = 0; line.starts_with("output ") && above < i; ++above) {
    if (!defines_stage(lines[above])) continue;
    if ("output " + first_name(lines[above]) == line) break;
    found.push_back("output " + first_name(lines[above]));
  }
  return found;
}

class Shrinker {
 public:
  Shrinker(const std::string& trial, const std::function<bool(const std::string&)>& still_fails)
      : still_fails_(still_fails) {
    std::istringstream text(trial);
    for (std::string line; std::getline(text, line);) lines_.push_back(line);
  }

  std::string run() {
    for (Lines before; before != lines_;) {
      before = lines_;
      for (const bool in_detail : {false, true}) {
        for (std::size_t i = lines_.size(); i-- > 0;) {
          if (!remove_from(i)) replace(i, in_detail);
        }
      }
    }
    return join(lines_, "\n") + "\n";
  }

 private:
  bool attempt(Lines lines) {
    const std::string text = join(lines, "\n") + "\n";
    if (!tried_.insert(text).second || !still_fails_(text)) return false;
    lines_ = std::move(lines);
    return true;
  }

  /// Removes the block that line `i` opens, or the line and later directives that need it.
  bool remove_from(std::size_t i) {
    const auto without = [&](std::size_t count) {
      Lines lines = lines_;
      const auto first = lines.begin() + static_cast<std::ptrdiff_t>(i);
      lines.erase(first, first + static_cast<std::ptrdiff_t>(count));
      return attempt(std::move(lines));
    };
    std::size_t count = 0;
    for (int depth = 0; count == 0 || depth > 0; ++count)
      depth += lines_[i + count].ends_with('{') ? 1 : lines_[i + count].ends_with('}') ? -1 : 0;
    if (without(count)) return true;
    if (!lines_[i].starts_with("  ") || count > 1) return false;

    // All directives about one stage.
    std::istringstream words(lines_[i]);
    std::string stage;
    words >> stage >> stage;
    stage = " " + stage.substr(0, stage.find('.'));
    Lines lines(lines_.begin(), lines_.begin() + static_cast<std::ptrdiff_t>(i));
    for (std::size_t later = i; later < lines_.size(); ++later) {
      const std::string& line = lines_[later];
      if (!line.starts_with("  ") || line.find(stage) == std::string::npos) lines.push_back(line);
    }
    return lines.size() < lines_.size() && attempt(std::move(lines));
  }

  void replace(std::size_t i, bool in_detail) {
    const auto works = [&](const std::string& line) {
      Lines lines = lines_;
      lines[i] = line;
      return attempt(std::move(lines));
    };
    while (std::ranges::any_of(replacements(lines_, i, in_detail), works)) {
    }
  }

  const std::function<bool(const std::string&)>& still_fails_;
  Lines lines_;
  std::set<std::string> tried_;
};

}  // namespace

std::string shrink(const std::string& trial,
                   const std::function<bool(const std::string&)>& still_fails) {
  return Shrinker(trial, still_fails).run();
}

}  // namespace texc::fuzz
