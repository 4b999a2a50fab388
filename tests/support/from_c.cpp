#include "support/from_c.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostics.h"
#include "driver/signature_of.h"
#include "driver/standalone/embedded.h"
#include "driver/stored/record.h"
#include "runtime/binding.h"
#include "support/shell.h"
#include "texc/standalone.h"

namespace texc::test {
namespace {

/// Each argument is a file, named by its position.
constexpr const char* caller = R"(#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "kernel.h"

static void* map(const char* name, long bytes) {{
  return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, open(name, O_RDWR), 0);
}}

int main(void) {{
  texc_error error;
  if (kernel({}, &error) == 0) return 0;
  fputs(error.message, stdout);
  return 1;
}}
)";

}  // namespace

bool can_run_aarch64() {
  try {
    standalone::runtime_object("aarch64");
    return has_program("aarch64-linux-gnu-gcc") && has_program("qemu-aarch64");
  } catch (const Error&) {
    return false;
  }
}

std::vector<Array> run_from_c(const Program& program, const BuildOptions& options,
                              List<View> inputs, const Sizes& sizes) {
  const TemporaryFolder folder;
  build_standalone(program.inputs, program.outputs, folder / "kernel.o", "kernel", options);
  const runtime::Signature signature =
      driver::signature_of({program.inputs, program.outputs}, options.sizes);
  const runtime::Binding binding(signature, inputs, sizes);
  // For a size that is computed, the room is exactly what is needed.
  std::vector<Array> outputs;
  if (signature.computes_sizes())
    outputs = interpret(program.inputs, program.outputs, inputs, sizes);
  for (const Array& output : outputs)
    std::fill_n(static_cast<char*>(output.data()), stored::bytes_of(output).size(), 0);
  for (std::size_t i = outputs.size(); i < signature.outputs.size(); ++i)
    outputs.emplace_back(signature.outputs[i].dtype, binding.shape_of(signature.outputs[i]));

  std::vector<std::string> arguments;
  const auto add = [&](const Array& array) {
    const std::string_view bytes = stored::bytes_of(array);
    write_file(folder / std::to_string(arguments.size()), bytes);
    std::vector<std::int64_t> shape(array.shape().begin(), array.shape().end());
    shape.push_back(0);  // C has no empty arrays.
    arguments.push_back(fmt::format(R"(&(texc_tensor){{map("{}", {}), {}, {}, (int64_t[]){{{}}}}})",
                                    arguments.size(), bytes.size(), static_cast<int>(array.dtype()),
                                    array.shape().size(), fmt::join(shape, ", ")));
  };
  for (const View& input : inputs) add(Array::copy_of(input));
  for (const Array& output : outputs) add(output);
  const std::string header = read_file(folder / "kernel.h");
  for (const runtime::Signature::Size& size : signature.sizes) {
    if (header.find(" value_of_" + size.name + ",") == std::string::npos) continue;
    arguments.push_back(sizes.contains(size.name) ? std::to_string(sizes.at(size.name))
                                                  : "TEXC_SOLVE");
  }
  for (const runtime::Signature::Size& size : signature.sizes) {
    if (size.is_computed) arguments.emplace_back("&(int64_t){0}");
  }
  write_file(folder / "main.c", fmt::format(caller, join(arguments, ", ")));

  const Outcome outcome = run_shell(
      options.triple.empty()
          ? "cc main.c kernel.o -lm && ./a.out"
          : "aarch64-linux-gnu-gcc -static main.c kernel.o -lm && qemu-aarch64 -cpu max ./a.out",
      folder);
  if (outcome.status == 1 && !outcome.output.empty()) throw Error(outcome.output);
  ensure(outcome.status == 0, fmt::format("status {}: {}", outcome.status, outcome.errors));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    read_file(folder / std::to_string(inputs.size() + i))
        .copy(static_cast<char*>(outputs[i].data()), std::string::npos);
  }
  return outputs;
}

}  // namespace texc::test
