// The table of primitives, and the text of their commands.

#include "schedule/directive.h"

#include <algorithm>
#include <map>
#include <sstream>

#include "base/diagnostics.h"
#include "base/unique_names.h"
#include "schedule/plan.h"

namespace texc::schedule {
namespace {

std::map<std::string, Primitive>& table() {
  static std::map<std::string, Primitive> primitives;
  return primitives;
}

const Primitive& primitive_named(const std::string& name) {
  if (const auto found = table().find(name); found != table().end()) return found->second;
  std::vector<std::string> names{"specialize"};
  for (const auto& row : table()) names.push_back(row.first);
  const std::string near = suggestion(name, names);
  throw Error(fmt::format("there is no schedule directive called {}", name),
              near.empty() ? "the directives are " + listed(names, "and") : near);
}

bool fits(const std::string& word, char kind) {
  if (kind == 'w') return true;
  if (kind == 'n') return is_identifier(word);
  if (kind == 'e') return fits(word, 'n') || fits(word, 'l');
  if (kind == 'l') {
    const std::size_t dot = word.find('.');
    return dot != std::string::npos && is_identifier(word.substr(0, dot)) &&
           is_identifier(word.substr(dot + 1));
  }
  return is_count(word);
}

void check_form(const Command& command) {
  const auto& [form, words, apply] = *command.primitive;
  const auto refuse = [&](const std::string& reason) {
    throw Error(fmt::format("{} {}", command.primitive->form.name, reason),
                fmt::format("write it as in: {}", command.primitive->form.example));
  };
  const bool open = words.ends_with('*');
  const bool has_optional = words.ends_with('?');
  const std::size_t count = words.size() - (open || has_optional ? 1 : 0);
  if (command.arguments.size() < count || (!open && command.arguments.size() > words.size())) {
    const std::string least = has_optional ? fmt::format("{} or ", count) : open ? "at least " : "";
    refuse(fmt::format("takes {}{}, but is given {}", least,
                       counted(open ? count : words.size(), "argument", "arguments"),
                       command.arguments.size()));
  }
  for (std::size_t i = 0; i < count; ++i) {
    if (fits(command.arguments[i], words[i])) continue;
    std::string_view wanted = "a positive number below 10^9";
    if (words[i] != 'p') wanted = words[i] == 'l' ? "a loop, written Stage.axis" : "a name";
    refuse(fmt::format("needs {} where it is given {}", wanted, command.arguments[i]));
  }
  if (!command.new_names.empty() && (command.new_names.size() != form.new_names.size() ||
                                     !std::ranges::all_of(command.new_names, is_identifier))) {
    refuse(fmt::format("takes {} after as", counted(form.new_names.size(), "name", "names")));
  }
}

}  // namespace

bool is_count(const std::string& word) {
  return word.size() <= 9 && word.find_first_not_of("0123456789") == std::string::npos &&
         std::stoi(word) > 0;
}

const Primitive& add_primitive(Primitive primitive) {
  const std::string name = primitive.form.name;
  const auto [row, is_new] = table().emplace(name, std::move(primitive));
  ensure(is_new, "two primitives have one name");
  return row->second;
}

Command parse_command(std::string_view line) {
  std::istringstream words{std::string(line)};
  std::string name;
  words >> name;
  Command command{&primitive_named(name)};
  bool naming = false;
  for (std::string word; words >> word;) {
    // Until the arguments are complete, "as" is somebody's name.
    const bool complete = command.arguments.size() >= command.primitive->words.size();
    if (word == "as" && !command.primitive->form.new_names.empty() && complete && !naming) {
      naming = true;
    } else {
      (naming ? command.new_names : command.arguments).push_back(word);
    }
  }
  if (naming && command.new_names.empty()) command.new_names.emplace_back();
  check_form(command);
  return command;
}

std::string spelling(const Command& command) {
  const std::string text = command.primitive->form.name + " " + join(command.arguments, " ");
  return command.new_names.empty() ? text : text + " as " + join(command.new_names, " ");
}

void apply(const Directive& directive, Plan& plan) {
  const SourceScope scope(directive.location);
  if (const auto* command = directive.as<Command>()) command->primitive->apply(*command, plan);
}

Plan apply_schedule(Plan plan, const Schedule& schedule) {
  for (const Directive& directive : schedule.directives()) apply(directive, plan);
  return plan;
}

}  // namespace texc::schedule

std::vector<texc::DirectiveForm> texc::directive_forms() {
  std::vector<DirectiveForm> forms;
  for (const auto& row : schedule::table()) forms.push_back(row.second.form);
  return forms;
}
