#include "setup.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostics.h"
#include "frontend/file_kinds.h"
#include "frontend/known_names.h"
#include "measure/sizes.h"
#include "progress.h"
#include "texc/array_files.h"
#include "texc/cuda.h"
#include "texc/onnx.h"

namespace texc::cli {
namespace {

/// A model that draws random numbers runs with the seed 0, unless a file gives another.
void supply_default_seed(Request& request) {
  if (!request.inputs.emplace(random_seed_input, "the default seed").second) return;
  const Array seed(Int64, {});
  seed.values<std::int64_t>()[0] = 0;
  request.arrays.emplace(random_seed_input, seed);
}

Program load_model(Request& request) {
  read_arguments_of_model(request);
  Program program =
      load_onnx(request.file, {.arguments = {request.arrays.begin(), request.arrays.end()},
                               .sizes = request.sizes,
                               .dynamic = request.dynamic});
  if (!request.dynamic) request.sizes.clear();
  const std::vector<std::string> inputs = names_of(program.inputs);
  if (std::ranges::count(inputs, random_seed_input) > 0) supply_default_seed(request);
  std::erase_if(request.inputs,
                [&](const auto& file) { return std::ranges::count(inputs, file.first) == 0; });
  return program;
}

void expect_match(const Tensor& input, const Array& array, const std::string& path) {
  const SourceScope scope(input.stage()->location);
  if (array.dtype() != input.dtype()) {
    const std::string_view found = to_string(array.dtype());
    const std::string_view wanted = to_string(input.dtype());
    throw Error(fmt::format("{} is {}, but {} holds {}", input.name(), wanted, path, found),
                fmt::format("save it with array.astype({}.{}), or declare {} as {}",
                            input.dtype() == BFloat16 ? "ml_dtypes" : "numpy",
                            input.dtype() == Bool ? "bool_" : wanted, input.name(), found));
  }
  if (std::ssize(array.shape()) != input.rank()) {
    fail("{} has {}, but {} has {}, with the shape [{}]", input.name(),
         counted(input.shape().size(), "dimension", "dimensions"), path, array.shape().size(),
         fmt::join(array.shape(), ", "));
  }
}

}  // namespace

std::vector<std::string> names_of(const std::vector<Tensor>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const Tensor& tensor : tensors) names.push_back(tensor.name());
  return names;
}

void read_arguments_of_model(Request& request) {
  if (!is_onnx_file(request.file)) return;
  ArrayLoader loader;
  for (const auto& [name, path] : request.inputs) {
    if (!request.arrays.contains(name)) request.arrays.emplace(name, loader.load(path, name));
  }
}

Program load_checked(Request& request) {
  Program program = is_onnx_file(request.file) ? load_model(request) : load_program(request.file);
  const SourceScope scope({request.file});
  const std::vector<std::string> inputs = names_of(program.inputs);
  const std::vector<std::string> outputs = names_of(program.outputs);
  const std::vector<std::string> sizes = measure::size_names(program.inputs, program.outputs);
  for (const auto& [name, path] : request.inputs) expect_known(name, inputs, "input");
  for (const auto& [name, path] : request.outputs) expect_known(name, outputs, "output");
  for (const auto& [name, value] : request.sizes) expect_known(name, sizes, "size");
  return program;
}

std::vector<std::optional<Array>> load_inputs(const Request& request, const Program& program) {
  ArrayLoader loader;
  std::vector<std::optional<Array>> arrays;
  for (const Tensor& input : program.inputs) {
    std::optional<Array>& array = arrays.emplace_back();
    if (const auto file = request.inputs.find(input.name()); file != request.inputs.end()) {
      const auto read = request.arrays.find(input.name());
      array = read != request.arrays.end() ? read->second : loader.load(file->second, input.name());
      expect_match(input, *array, file->second);
    }
  }
  return arrays;
}

Sizes all_sizes(const Request& request, const Program& program,
                const std::vector<std::optional<Array>>& loaded) {
  std::vector<Tensor> given;
  std::vector<View> arguments;
  for (std::size_t i = 0; i < loaded.size(); ++i) {
    if (const std::optional<Array>& array = loaded[i]) {
      given.push_back(program.inputs[i]);
      arguments.push_back(*array);
    }
  }
  Sizes sizes = request.sizes;
  if (!given.empty()) {
    Sizes relevant;
    for (const std::string& name : measure::size_names(given, given)) {
      if (sizes.contains(name)) relevant[name] = sizes[name];
    }
    sizes.merge(solve_sizes(given, given, arguments, relevant));
  }

  std::vector<std::string> missing = measure::size_names(program.inputs, program.outputs);
  std::erase_if(missing, [&](const std::string& name) { return sizes.contains(name); });
  if (missing.empty()) return sizes;
  throw Error(fmt::format("no value is given for the {} {}", missing.size() == 1 ? "size" : "sizes",
                          listed(missing, "and")),
              fmt::format("add --size {}=N", join(missing, "=N ")), {request.file});
}

BuildOptions build_options(const Request& request, const Program& program, const Sizes& sizes) {
  BuildOptions options{.target = request.target,
                       .cpu = request.cpu,
                       .triple = request.triple,
                       .arch = request.arch,
                       .repeatable = request.repeatable,
                       .threads = request.threads,
                       .cache = request.command != Request::Command::Bench,
                       .savable = false,
                       .tf32 = request.tf32};
  if (request.scheduling == Request::Scheduling::FromFile) options.schedule = program.schedule;
  if (request.scheduling == Request::Scheduling::None) options.schedule = Schedule();
  if (!request.dynamic) options.sizes = sizes;
  options.on_progress = terminal_progress();
  if (request.time_passes) {
    options.on_pass = [](std::string_view pass, double milliseconds) {
      fmt::print(stderr, "{:9.3f} ms  {}\n", milliseconds, pass);
    };
  }
  return options;
}

Kernel build_alone(const Request& request, Program program, const Sizes& sizes) {
  const BuildOptions options = build_options(request, program, sizes);
  return build(std::move(program.inputs), std::move(program.outputs), options);
}

std::vector<Array> on_device(Device device, std::vector<Array> arrays) {
  if (device == Device::Cuda) {
    for (Array& array : arrays) array = cuda::to_device(array);
  }
  return arrays;
}

}  // namespace texc::cli
