#include "fuzz/trial.h"

#include <algorithm>
#include <sstream>

#include "base/diagnostics.h"
#include "fuzz/draw/data.h"
#include "ir/rebuild.h"
#include "ir/walk.h"

namespace texc::fuzz {
namespace {

using Words = std::vector<std::string>;

/// The words after `prefix`, on all lines that start with it.
Words words_after(std::string_view prefix, const std::string& text) {
  Words words;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(prefix)) continue;
    std::istringstream rest(line.substr(prefix.size()));
    for (std::string word; rest >> word;) words.push_back(word);
  }
  return words;
}

/// A constant's elements depend on the sizes and the seed, so the text cannot list them.
void make_constant(const Words& names, Trial& trial) {
  Program& program = trial.program;
  ir::Rebuilder rebuilder;
  std::vector<Tensor> inputs;
  for (const Tensor& input : program.inputs) {
    if (std::ranges::count(names, input.name()) == 0) {
      inputs.push_back(input);
    } else {
      rebuilder.replace(input, constant(draw_data(input, trial), input.name()));
    }
  }
  for (const ir::StagePtr& stage : ir::stages_behind(program.outputs)) rebuilder.keep(stage);
  for (Tensor& output : program.outputs) output = rebuilder[output];
  program.inputs = std::move(inputs);
}

}  // namespace

Trial::Trial(const std::string& text) : program(parse_program(text)) {
  const Words equations = words_after(size_prefix, text);
  for (std::size_t i = 0; i + 2 < equations.size(); i += 3)
    sizes[equations[i]] = std::stoll(equations[i + 2]);

  bool is_dynamic = false;
  Words constants;
  for (const std::string& word : words_after(settings_prefix, text)) {
    const std::string key = word.substr(0, word.find('='));
    const std::string value = word.substr(word.find('=') + 1);
    if (key == "cuda") options.target = Device::Cuda;
    if (key == "cpu") options.cpu = value;
    if (key == "arch") options.arch = value;
    if (key == "threads") options.threads = std::stoi(value);
    if (word == "data=fractions") data = Data::Fractions;
    if (word == "data=extremes") data = Data::Extremes;
    if (word == "data=scaled") data = Data::Scaled;
    if (key == "seed") seed = std::stoull(value);
    if (key == "constant") constants.push_back(value);
    if (key.starts_with("large.")) large_sizes[key.substr(key.find('.') + 1)] = std::stoll(value);
    options.repeatable |= key == "repeatable";
    is_dynamic |= key == "dynamic";
    is_automatic |= key == "automatic";
    has_bad_index |= key == "bad_index";
    is_strided |= key == "strided";
    is_in_place |= key == "in_place";
  }
  // A computed size would keep reading the placeholder.
  if (!constants.empty() && ir::Graph(program.inputs, program.outputs).computed_sizes.empty())
    make_constant(constants, *this);

  const ir::Graph graph(program.inputs, program.outputs);
  std::erase_if(sizes, [&](const auto& size) {
    return std::ranges::count(graph.sizes, size.first, ir::name_of) == 0;
  });
  for (const Expr& size : graph.sizes) {
    if (!ir::is_computed_size(size)) value_of(size, sizes);
  }
  if (!is_dynamic) options.sizes = sizes;
  options.schedule = program.schedule;
}

std::vector<std::int64_t> Trial::shape_of(const Tensor& tensor) const {
  std::vector<std::int64_t> shape;
  for (const Expr& extent : tensor.shape()) shape.push_back(value_of(extent, sizes));
  return shape;
}

std::int64_t value_of(const Expr& extent, const Sizes& sizes) {
  const Expr number = ir::rewrite(extent, [&](const Expr& e) {
    if (e->op != ir::Op::Var) return e;
    if (!sizes.contains(ir::name_of(e))) fail("no line gives the size {}", ir::name_of(e));
    return ir::make_index(sizes.at(ir::name_of(e)));
  });
  return to_integer(number).value();
}

Tensor tensor_in(const std::string& statements, const std::string& name) {
  return parse_program(statements + "output " + name).outputs.front();
}

}  // namespace texc::fuzz
