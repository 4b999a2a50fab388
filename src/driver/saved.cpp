#include "texc/saved.h"

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "codegen/llvm/machine.h"
#include "driver/build.h"
#include "driver/stored/program_format.h"

namespace texc {
namespace {

using namespace stored;

const Origin& origin_of(const Kernel& kernel) {
  if (kernel.origin() == nullptr) {
    throw Error("the kernel has not kept its program", "build it with the option savable");
  }
  const Origin& origin = *kernel.origin();
  if (!origin.obstacle.empty()) fail("the kernel cannot be saved: {}", origin.obstacle);
  return origin;
}

Recipe recipe_in(const Record& program) {
  try {
    return decode_program(program);
  } catch (const Error& error) {
    fail_as_damaged(error);
  }
}

void drop_foreign_cpu(BuildOptions& options) {
  try {
    if (!options.cpu.empty()) codegen::Machine(options.cpu, 1).require_runnable();
  } catch (const Error&) {
    options.cpu.clear();
  }
}

}  // namespace

std::string serialize(const Kernel& kernel) {
  return entry_point([&] {
    const Origin& origin = origin_of(kernel);
    const Digest digest = origin.program.digest();
    return SavedKernel{origin.program, digest, SealedCode::of(origin.code, origin.key(digest))}
        .write();
  });
}

std::string serialize_without_code(const Kernel& kernel) {
  return entry_point([&] {
    const Record& program = origin_of(kernel).program;
    return SavedKernel{program, program.digest(), SealedCode::of({}, Digest{})}.write();
  });
}

Kernel deserialize(std::string_view bytes) {
  return entry_point([&] {
    SavedKernel saved = SavedKernel::read(bytes);
    auto [inputs, outputs, options] = recipe_in(saved.program);
    drop_foreign_cpu(options);
    return driver::build_kernel(ir::Graph(std::move(inputs), std::move(outputs)), options,
                                CodeStore(std::move(saved)));
  });
}

Program program_of(const Kernel& kernel) {
  return entry_point([&] {
    auto [inputs, outputs, options] = recipe_in(origin_of(kernel).program);
    return Program{std::move(inputs), std::move(outputs), std::move(options.schedule)};
  });
}

BuildOptions options_of(const Kernel& kernel) {
  return entry_point([&] {
    BuildOptions options = recipe_in(origin_of(kernel).program).options;
    drop_foreign_cpu(options);
    return options;
  });
}

}  // namespace texc
