#include "readers/readers.h"

#include <fmt/core.h>

#include "driver/stored/program_format.h"
#include "driver/stored/saved_format.h"
#include "readers/mutations.h"
#include "readers/samples.h"
#include "support/files.h"
#include "texc/array_files.h"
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

/// The ending of a file's name says what it is.
void read_arrays(std::string_view bytes, std::string_view ending) {
  static const TemporaryFolder folder;
  const std::string path = folder / fmt::format("arrays.{}", ending);
  write_file(path, bytes);
  for (const std::string& name : is_archive(path) ? array_names(path) : std::vector<std::string>(1))
    load_array(path, name);
}

void read_npy(std::string_view bytes) { read_arrays(bytes, "npy"); }
void read_npz(std::string_view bytes) { read_arrays(bytes, "npz"); }
void read_safetensors(std::string_view bytes) { read_arrays(bytes, "safetensors"); }
void read_onnx_tensor(std::string_view bytes) { read_arrays(bytes, "pb"); }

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

const std::array<Reader, 7> readers{{
    {"te", read_text, text_samples, mutate_words},
    {"npy", read_npy, npy_samples, mutate_npy_header},
    {"npz", read_npz, npz_samples, mutate_in_place},
    {"safetensors", read_safetensors, safetensors_samples, mutate_safetensors_header},
    {"pb", read_onnx_tensor, onnx_tensor_samples, mutate_fields},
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
