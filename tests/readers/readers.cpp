#include "readers/readers.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "driver/stored/program_format.h"
#include "driver/stored/saved_format.h"
#include "readers/mutations.h"
#include "readers/samples.h"
#include "support/files.h"
#include "texc/npy.h"
#include "texc/onnx.h"
#include "texc/saved.h"

namespace texc::test {
namespace {

/// All programs reach the loop IR. Code takes several times as long, so one in eight goes on to it.
void lower_cheaply(const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
                   const BuildOptions& options, std::string_view bytes) {
  const Form code = options.target == Device::Cuda ? Form::Cuda : Form::Llvm;
  const bool goes_on = std::hash<std::string_view>()(bytes) % 8 == 0;
  lower(inputs, outputs, options, goes_on ? code : Form::Ir);
}

void read_text(std::string_view text) {
  const Program program = parse_program(text);
  const Device target = text.starts_with(for_gpu) ? Device::Cuda : Device::Cpu;
  lower_cheaply(program.inputs, program.outputs, {.schedule = program.schedule, .target = target},
                text);
}

void read_npy(std::string_view bytes) {
  static const int file = memfd_create("npy", MFD_CLOEXEC);
  const std::string path = fmt::format("/proc/self/fd/{}", file);
  write_file(path, bytes);
  load_npy(path);
}

void read_onnx(std::string_view bytes) {
  const Program program = parse_onnx(bytes);
  lower_cheaply(program.inputs, program.outputs, {}, bytes);
}

/// No mutation of a file passes its checksum, so any other input is taken for the program alone,
/// and sealed into a file first.
void read_saved(std::string_view bytes) {
  if (bytes.starts_with('\x89')) {
    deserialize(bytes);
    return;
  }
  const stored::Record record{std::string(bytes), arrays_of_saved_samples()};
  const std::string file =
      stored::SavedKernel{record, record.digest(), stored::SealedCode::of({}, {})}.write();
  const auto [inputs, outputs, options] =
      stored::decode_program(stored::SavedKernel::read(file).program);
  lower_cheaply(inputs, outputs, options, bytes);
}

}  // namespace

const std::array<Reader, 4> readers{{
    {"te", read_text, text_samples, mutate_words},
    {"npy", read_npy, npy_samples, mutate_npy_header},
    {"onnx", read_onnx, onnx_samples, mutate_fields},
    {"saved", read_saved, saved_samples, mutate_saved_program},
}};

bool accepts(const Reader& reader, std::string_view bytes) {
  try {
    reader.read(bytes);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace texc::test
