#include <unistd.h>

#include <cstdio>

#include "base/diagnostics.h"
#include "commands.h"
#include "print_array.h"
#include "setup.h"
#include "texc/array_files.h"
#include "texc/cuda.h"

namespace texc::cli {
namespace {

void expect_all_inputs(const Request& request, const Program& program) {
  std::vector<std::string> missing;
  std::vector<std::string> flags;
  for (const Tensor& input : program.inputs) {
    if (request.inputs.contains(input.name())) continue;
    missing.push_back(input.name());
    flags.push_back(fmt::format("--in {0}={0}.npy", input.name()));
  }
  if (missing.empty()) return;
  throw Error(fmt::format("no file is given for the {} {}",
                          missing.size() == 1 ? "input" : "inputs", listed(missing, "and")),
              "add " + join(flags, " "), {request.file});
}

std::vector<Array> results_of(const Request& request, Program program) {
  std::vector<Array> given;
  for (const std::optional<Array>& array : load_inputs(request, program)) {
    if (array) given.push_back(*array);
  }
  const std::vector<View> arguments(given.begin(), given.end());
  if (request.interpret)
    return interpret(program.inputs, program.outputs, arguments, request.sizes);

  const Sizes sizes = solve_sizes(program.inputs, program.outputs, arguments, request.sizes);
  const Kernel kernel = build_alone(request, std::move(program), sizes);
  const std::vector<Array> placed = on_device(kernel.device(), given);
  std::vector<Array> results = kernel.run(std::vector<View>(placed.begin(), placed.end()),
                                          request.dynamic ? request.sizes : Sizes());
  const std::vector<Kernel::Parameter> outputs = kernel.outputs();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (const std::optional<std::size_t> input = outputs[i].updates) results[i] = placed[*input];
    if (kernel.device() == Device::Cuda) results[i] = cuda::to_host(results[i]);
  }
  return results;
}

}  // namespace

void run_command(Request request) {
  Program program = load_checked(request);
  expect_all_inputs(request, program);
  const std::vector<std::string> names = names_of(program.outputs);
  const std::vector<Array> results = results_of(request, std::move(program));

  std::vector<SavedArray> saved;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!request.other_outputs.empty()) request.outputs.emplace(names[i], request.other_outputs);
    if (request.outputs.contains(names[i]))
      saved.push_back({request.outputs.at(names[i]), names[i], results[i]});
  }
  save_arrays(saved);

  const bool abridged = isatty(STDOUT_FILENO) != 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!request.outputs.contains(names[i])) print_array(names[i], results[i], abridged);
  }
}

}  // namespace texc::cli
