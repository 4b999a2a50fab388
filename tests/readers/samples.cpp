#include "readers/samples.h"

#include <fmt/core.h>

#include <sstream>

#include "driver/stored/program_format.h"
#include "driver/stored/saved_format.h"
#include "frontend/onnx/format/element_types.h"
#include "frontend/onnx/format/schema.h"
#include "frontend/onnx/format/wire.h"
#include "support/files.h"
#include "texc/array_files.h"
#include "texc/npy.h"
#include "texc/onnx.h"

namespace texc::test {
namespace {

/// A change to a comment would be a wasted trial.
std::string without_comments(const std::string& text) {
  std::string kept;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    line = line.substr(0, line.find('#'));
    if (!line.empty()) kept += line + "\n";
  }
  return kept;
}

/// The programs in the source tree, and one for each line of calls.txt.
std::vector<std::string> plain_programs() {
  std::vector<std::string> texts;
  for (const std::string folder :
       {"tests/cases/", "tests/tools/golden/", "bench/workloads/", "bench/recurrences/"}) {
    for (const std::string& name : programs_in(folder)) {
      const std::string text = read_file(source_path(folder + name));
      const bool is_for_gpu = text.find("--target cuda") != std::string::npos;
      if (text.find("#: error") != std::string::npos) continue;
      texts.push_back(std::string(is_for_gpu ? for_gpu : "") + without_comments(text));
    }
  }
  std::istringstream calls(without_comments(read_file(source_path("tests/readers/calls.txt"))));
  for (std::string call; std::getline(calls, call);) {
    std::string text;
    for (const char* input :
         {"X: float32[n, 4, 6, 6]", "W: float32[4, 4, 3, 3]", "M: float32[4, 4]", "V: float32[4]",
          "I: int64[4]", "J: int64[4, 1]"}) {
      if (call.find(input[0]) != std::string::npos) text += fmt::format("placeholder {}\n", input);
    }
    texts.push_back(fmt::format("{}let y = {}\noutput y\n", text, call));
  }
  return texts;
}

std::string first_saved_file() { return read_file(source_path("tests/stored/data/version1.texc")); }

/// A few shapes of each type up to `last`.
std::vector<Array> small_arrays(DType last) {
  std::vector<Array> arrays;
  for (int dtype = 0; dtype <= static_cast<int>(last); ++dtype) {
    for (const std::vector<std::int64_t>& shape :
         {std::vector<std::int64_t>{}, {5}, {0, 2}, {2, 1, 3}}) {
      const Array& array = arrays.emplace_back(static_cast<DType>(dtype), shape);
      std::fill_n(static_cast<char*>(array.data()), array.size() * size_of(array.dtype()), 1);
    }
  }
  return arrays;
}

/// An archive for each small array, which holds its neighbour too.
std::vector<std::string> archives(std::string_view name) {
  const TemporaryFolder folder;
  const std::vector<Array> arrays = small_arrays(Complex64);
  std::vector<std::string> files;
  for (std::size_t i = 1; i < arrays.size(); ++i) {
    save_arrays({{folder / name, "first", arrays[i - 1]}, {folder / name, "second", arrays[i]}});
    files.push_back(read_file(folder / name));
  }
  return files;
}

}  // namespace

std::vector<std::string> text_samples() {
  std::vector<std::string> texts = plain_programs();
  for (const std::string& name : programs_in("bench/workloads")) {
    if (name.find("gradient") != std::string::npos) continue;  // Their schedules are long.
    const std::string text = without_comments(read_file(source_path("bench/workloads/" + name)));
    const Program program = parse_program(text);
    for (const Device target : {Device::Cpu, Device::Cuda}) {
      const std::string schedule =
          lower(program.inputs, program.outputs, {.target = target, .threads = 2}, Form::Schedule);
      texts.push_back(std::string(target == Device::Cuda ? for_gpu : "") + text +
                      without_comments(schedule));
    }
  }
  return texts;
}

std::vector<std::string> npy_samples() {
  const TemporaryFolder folder;
  std::vector<std::string> files;
  for (const Array& array : small_arrays(Complex128)) {
    save_npy(folder / "x.npy", array);
    std::string file = files.emplace_back(read_file(folder / "x.npy"));
    file.replace(file.find("False"), 5, "True ");
    file[file.find_first_of("<|")] = '>';
    files.push_back(file);
  }
  return files;
}

std::vector<std::string> npz_samples() { return archives("x.npz"); }
std::vector<std::string> safetensors_samples() { return archives("x.safetensors"); }

std::vector<std::string> onnx_tensor_samples() {
  namespace field = onnx_io::tensor_field;
  std::vector<std::string> tensors;
  for (const Array& array : small_arrays(Complex128)) {
    onnx_io::FieldWriter tensor;
    for (const std::int64_t extent : array.shape()) tensor.integer(field::dims, extent);
    tensor.integer(field::data_type, onnx_io::element_type_of(array.dtype()));
    tensor.bytes(field::raw_data, std::string(array.size() * size_of(array.dtype()), 1));
    tensors.push_back(tensor.message());
  }
  return tensors;
}

std::vector<std::string> onnx_samples() {
  std::vector<std::string> models;
  for (const std::string& text : plain_programs()) {
    try {
      models.push_back(serialize_onnx(parse_program(text)));
    } catch (const Error&) {
      continue;  // ONNX cannot hold every program.
    }
  }
  return models;
}

std::vector<std::string> saved_samples() {
  std::vector<std::string> samples{first_saved_file(),
                                   stored::SavedKernel::read(first_saved_file()).program.bytes};
  for (const std::string& text : plain_programs()) {
    const Program program = parse_program(text);
    const BuildOptions options{.schedule = program.schedule,
                               .target = text.starts_with(for_gpu) ? Device::Cuda : Device::Cpu};
    const stored::Record record =
        stored::encode_program({program.inputs, program.outputs}, options);
    if (record.arrays.empty()) samples.push_back(record.bytes);
  }
  return samples;
}

const std::vector<Array>& arrays_of_saved_samples() {
  static const std::vector<Array> arrays =
      stored::SavedKernel::read(first_saved_file()).program.arrays;
  return arrays;
}

}  // namespace texc::test
