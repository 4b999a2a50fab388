// The only file that includes CLI11, which is slow to compile.

#include "command_line.h"

#include <CLI/CLI.hpp>
#include <cctype>
#include <charconv>
#include <filesystem>

#include "base/diagnostics.h"
#include "base/unique_names.h"
#include "frontend/file_kinds.h"
#include "texc/array_files.h"
#include "texc/tune.h"

namespace texc::cli {
namespace {

using Command = Request::Command;
using Words = std::vector<std::string>;

constexpr int max_threads = 1024;
constexpr double max_seconds = 3600;
constexpr int max_candidates = 100'000;

template <typename T>
std::optional<T> number_in(const std::string& text) {
  T value{};
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// An option with one value, for which `store` returns whether it is one of those `wanted`.
void add_value(CLI::App& app, const std::string& flag, const std::string& type,
               const std::string& help, const std::string& wanted,
               const std::function<bool(const std::string&)>& store) {
  const auto take = [=](const std::string& text) {
    if (!store(text)) throw UsageError(fmt::format("{} takes {}, not '{}'", flag, wanted, text));
  };
  app.add_option_function<std::string>(flag, take, help)->type_name(type);
}

template <typename T>
void add_number(CLI::App& app, const std::string& flag, const std::string& type, T& value, T least,
                T most, const std::string& help) {
  add_value(app, flag, type, help, fmt::format("a number from {} to {}", least, most),
            [&value, least, most](const std::string& text) {
              value = number_in<T>(text).value_or(least - 1);
              return value >= least && value <= most;
            });
}

template <typename T>
void add_choice(CLI::App& app, const std::string& flag, T& chosen,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
  Words names;
  for (const auto& choice : choices) names.push_back(choice.first);
  add_value(app, flag, join(names, "|"), help, listed(names, "or"),
            [&chosen, choices](const std::string& text) {
              const auto found =
                  std::ranges::find(choices, text, &std::pair<std::string, T>::first);
              if (found != choices.end()) chosen = found->second;
              return found != choices.end();
            });
}

/// It returns whether the name is new.
using StorePair = std::function<bool(const std::string& name, const std::string& value)>;

void take_pair(const std::string& flag, const std::string& form, const std::string& pair,
               const StorePair& store) {
  const std::size_t sign = pair.find('=');
  if (sign == std::string::npos || sign == 0 || sign + 1 == pair.size()) {
    throw UsageError(fmt::format("{} takes {}, not '{}'", flag, form, pair));
  }
  if (!store(pair.substr(0, sign), pair.substr(sign + 1))) {
    throw UsageError(fmt::format("{} gives {} twice", flag, pair.substr(0, sign)));
  }
}

/// A repeatable option of the form NAME=VALUE.
void add_pairs(CLI::App& app, const std::string& flag, const std::string& form,
               const std::string& help, const StorePair& store) {
  const auto take = [=](const Words& pairs) {
    for (const std::string& pair : pairs) take_pair(flag, form, pair, store);
  };
  app.add_option_function<Words>(flag, take, help)->type_name(form)->allow_extra_args(false);
}

/// `whole` takes an archive that is given without a name.
void add_files(CLI::App& app, const std::string& flag, Files& files, const std::string& help,
               const std::function<void(const std::string&)>& whole) {
  const auto store = [&files](const std::string& name, const std::string& path) {
    return files.emplace(name, path).second;
  };
  const auto take = [=](const Words& words) {
    for (const std::string& word : words) {
      if (word.find('=') == std::string::npos && is_archive(word)) {
        whole(word);
      } else {
        take_pair(flag, "NAME=FILE", word, store);
      }
    }
  };
  app.add_option_function<Words>(flag, take, help)->type_name("NAME=FILE")->allow_extra_args(false);
}

void add_inputs(CLI::App& app, Request& request, const std::string& help) {
  add_files(app, "--in", request.inputs, help, [&request](const std::string& archive) {
    for (const std::string& name : array_names(archive)) {
      if (!request.inputs.emplace(name, archive).second)
        throw UsageError(fmt::format("--in gives {} twice", name));
    }
  });
}

void add_program(CLI::App& app, Request& request) {
  app.add_option("FILE", request.file, "The program, a .te or .onnx file")
      ->required()
      ->type_name("");
  add_pairs(
      app, "--size", "NAME=N", "The value of a symbolic size",
      [&request](const std::string& name, const std::string& text) {
        const std::int64_t value = number_in<std::int64_t>(text).value_or(-1);
        if (value < 0) {
          throw UsageError(fmt::format(
              "--size needs a whole number that is not negative for {}, not '{}'", name, text));
        }
        return request.sizes.emplace(name, value).second;
      });
}

/// For the commands that run nothing.
void add_deciding_inputs(CLI::App& app, Request& request) {
  add_inputs(app, request, "The file for an input of an ONNX model whose value decides a shape");
}

void add_compiler_options(CLI::App& app, Request& request) {
  add_program(app, request);
  app.add_flag("--dynamic", request.dynamic,
               "Leave sizes symbolic in the code; --size then only shapes the data");
  add_choice(app, "--schedule", request.scheduling,
             {{"auto", Request::Scheduling::Auto}, {"none", Request::Scheduling::None}},
             "none is the plain loop nest (default: the file's own, else auto)");
  add_choice(app, "--target", request.target, {{"cpu", Device::Cpu}, {"cuda", Device::Cuda}},
             "The device to compile for (default: cpu)");
  app.add_option("--cpu", request.cpu,
                 "LLVM's name for the CPU, such as haswell (default: this one)")
      ->type_name("NAME");
  app.add_option("--arch", request.arch,
                 "The GPU's architecture, such as sm_90 (default: the device's)")
      ->type_name("NAME");
  app.add_flag("--repeatable", request.repeatable,
               "On a GPU, give the same bits in each run, at some cost to scatters");
  app.add_flag("--tf32", request.tf32,
               "On a GPU, let matrix products round float32 factors to TF32");
  add_number(app, "--threads", "N", request.threads, 1, max_threads,
             "The most threads to use (default: all that this process may run)");
  app.add_flag("--time-passes", request.time_passes,
               "Print the time of each step of the compiler to standard error");
}

CLI::App& add_command(CLI::App& app, Request& request, Command command, const std::string& name,
                      const std::string& summary, const std::string& footer) {
  return *app.add_subcommand(name, summary)
              ->group("Commands")
              ->footer(footer)
              ->callback([&request, command] { request.command = command; });
}

void add_triple(CLI::App& app, Request& request) {
  app.add_option("--triple", request.triple,
                 "The system to compile for, such as aarch64-linux-gnu (default: this one)")
      ->type_name("T");
}

void add_lower(CLI::App& app, Request& request) {
  CLI::App& lower = add_command(app, request, Command::Lower, "lower",
                                "Print a program's loop nests, schedule or code",
                                "Sizes stay symbolic unless --size gives them.\n\nExamples:\n"
                                "  texc lower matmul.te --schedule none\n"
                                "  texc lower matmul.te --size n=512 l=512 m=512 --emit schedule");
  add_choice(lower, "--emit", request.form,
             {{"ir", Form::Ir},
              {"schedule", Form::Schedule},
              {"llvm", Form::Llvm},
              {"asm", Form::Asm},
              {"cuda", Form::Cuda},
              {"ptx", Form::Ptx},
              {"dot", Form::Dot}},
             "The form to print (default: ir, the loop nests)");
  add_triple(lower, request);
  add_deciding_inputs(lower, request);
  add_compiler_options(lower, request);
}

void add_run(CLI::App& app, Request& request) {
  CLI::App& run = add_command(
      app, request, Command::Run, "run", "Run a program on arrays in files",
      "Sizes come from the inputs and are compiled in. A failed run writes no file.\n"
      "A .npz or .safetensors file without a NAME stands for all the arrays in it.\n\nExamples:\n"
      "  texc run matmul.te --in A=a.npy --in B=b.npy --out C=c.npy\n"
      "  texc run model.onnx --in inputs.npz --out outputs.safetensors");
  add_inputs(run, request, "The .npy, .npz, .safetensors or .pb file for an input; each needs one");
  add_files(run, "--out", request.outputs,
            "The .npy, .npz or .safetensors file for an output; the others are printed",
            [&request](const std::string& archive) {
              if (!std::exchange(request.other_outputs, archive).empty())
                throw UsageError("--out takes only one archive without a name");
            });
  run.add_flag("--interpret", request.interpret,
               "Use the slow reference interpreter instead of compiling");
  add_compiler_options(run, request);
}

void add_timing(CLI::App& app, Request& request, const std::string& help) {
  add_inputs(app, request, "The file for an input; the others get seeded random data");
  add_number(app, "--seconds", "S", request.seconds, 0.0, max_seconds, help);
  app.add_flag("--json", request.json, "Print the results as a JSON object");
}

void add_bench(CLI::App& app, Request& request) {
  CLI::App& bench =
      add_command(app, request, Command::Bench, "bench",
                  "Time a program, and compare it with this machine's limits",
                  "Each size needs a value, from --size or from an input's file.\n\nExample:\n"
                  "  texc bench matmul.te --size n=1024 l=1024 m=1024");
  add_timing(bench, request, "How long to time it for (default: 1)");
  bench.add_flag("--no-limits", request.no_limits,
                 "Do not measure the machine's peak arithmetic and bandwidth");
  bench.add_flag("--stages", request.stages, "Also time each fused group of stages");
  add_choice(bench, "--emit", request.form, {{"dot", Form::Dot}},
             "Print only those groups and their times, as a drawing for Graphviz");
  bench.get_option("--emit")->excludes("--json");
  add_compiler_options(bench, request);
}

void add_tune(CLI::App& app, Request& request) {
  CLI::App& tune = add_command(
      app, request, Command::Tune, "tune", "Time other schedules, and print the fastest",
      "Each size needs a value, from --size or from an input's file.\n\nExample:\n"
      "  texc tune matmul.te --size n=100 l=1024 m=1024 --seconds 5 > fastest.txt");
  tune.preparse_callback([&request](std::size_t) { request.seconds = TuneOptions().seconds; });
  add_timing(tune, request,
             fmt::format("How long to search for (default: {})", TuneOptions().seconds));
  add_number(tune, "--candidates", "N", request.candidates, 0, max_candidates,
             "Time at least so many schedules, however long that takes");
  add_compiler_options(tune, request);
  tune.remove_option(tune.get_option("--schedule"));
}

void add_build(CLI::App& app, Request& request) {
  CLI::App& build = add_command(app, request, Command::Build, "build",
                                "Compile a program ahead of time, for use from C",
                                "A C header is written beside it. Sizes stay symbolic unless "
                                "--size gives them.\n\nExamples:\n"
                                "  texc build matmul.te -o libmatmul.so --cpu x86-64-v3\n"
                                "  texc build matmul.te -o matmul.o --triple aarch64-linux-gnu");
  add_value(build, "-o,--output", "FILE", "The shared library (.so) or object file (.o) to write",
            "a name that ends in .so or .o", [&request](const std::string& text) {
              request.output = text;
              return text.ends_with(".so") || text.ends_with(".o");
            });
  build.get_option("--output")->required();
  add_value(build, "--name", "NAME", "The name of the C function (default: that of FILE)",
            "an identifier", [&request](const std::string& text) {
              request.name = text;
              return is_identifier(text);
            });
  add_triple(build, request);
  add_deciding_inputs(build, request);
  add_compiler_options(build, request);
}

void add_export(CLI::App& app, Request& request) {
  CLI::App& save =
      add_command(app, request, Command::Export, "export", "Save a program as ONNX or .te",
                  "Sizes stay symbolic unless --size gives them; one that no input "
                  "gives must be given.\n\nExample:\n"
                  "  texc export matmul.te -o matmul.onnx --size l=512");
  save.add_option("-o,--output", request.output, "The file to write: text if its name ends in .te")
      ->required()
      ->type_name("FILE");
  add_deciding_inputs(save, request);
  add_program(save, request);
}

/// Whether a word that follows NAME=VALUE is another such pair, and not FILE or an option. The name
/// of an ONNX value may be any text.
bool is_pair(const std::string& word) {
  const std::size_t sign = word.find('=');
  if (sign == std::string::npos || word.starts_with('-')) return false;
  return is_identifier(word.substr(0, sign)) || !(word.ends_with(".te") || is_onnx_file(word));
}

/// The arguments, last first as CLI11 wants them, with "--in A=a B=b" made "--in A=a --in B=b".
/// Letting the option itself take many values would swallow FILE.
Words spelled_out(std::span<const char* const> arguments) {
  Words words;
  for (const std::string word : arguments) {
    const std::string flag = words.size() >= 2 ? words[words.size() - 2] : "";
    if (is_pair(word) && (flag == "--in" || flag == "--out" || flag == "--size"))
      words.push_back(flag);
    words.emplace_back(word);
  }
  return {words.rbegin(), words.rend()};
}

void check_command(const CLI::App& app, const std::string& word) {
  Words names;
  for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
  if (word.starts_with('-') || std::ranges::find(names, word) != names.end()) return;
  const std::string near = suggestion(word, names);
  throw UsageError(fmt::format("there is no command called '{}'; {}", word,
                               near.empty() ? "the commands are " + listed(names, "and") : near));
}

/// Each command writes one format, so a name that promises another is a mistake. Any name that
/// promises none will do, such as that of a pipe or of a temporary file.
void expect_no_other_format(const std::string& path, const Words& own, std::string_view writes) {
  constexpr auto formats = std::to_array<std::string_view>(
      {".arrow", ".bin",     ".bmp",    ".bz2",     ".c",    ".cpp",         ".csv",    ".dat",
       ".dot",   ".feather", ".gguf",   ".gz",      ".h",    ".h5",          ".hdf5",   ".jpeg",
       ".jpg",   ".json",    ".jsonl",  ".mat",     ".mtx",  ".nc",          ".npy",    ".npz",
       ".o",     ".onnx",    ".ort",    ".parquet", ".pb",   ".pbtxt",       ".pickle", ".pkl",
       ".png",   ".pt",      ".pth",    ".py",      ".raw",  ".safetensors", ".so",     ".tar",
       ".te",    ".texc",    ".tflite", ".tif",     ".tiff", ".tsv",         ".txt",    ".wav",
       ".xls",   ".xlsx",    ".xml",    ".xz",      ".yaml", ".zarr",        ".zip",    ".zst"});
  std::string ending = std::filesystem::path(path).extension();
  for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (std::ranges::count(formats, ending) == 0 || std::ranges::count(own, ending) > 0) return;
  throw UsageError(fmt::format("cannot write {}: {}, and not {} files; name it {}", path, writes,
                               ending,
                               std::filesystem::path(path).replace_extension(own[0]).string()));
}

/// Flags that have a meaning for one target only choose it, unless --target has.
void settle_target(const CLI::App& command, Request& request) {
  const bool emits_cuda = request.form == Form::Cuda || request.form == Form::Ptx;
  const bool emits_llvm = request.form == Form::Llvm || request.form == Form::Asm;
  if (emits_cuda || !request.arch.empty()) {
    if (command.count("--target") > 0 && request.target == Device::Cpu) {
      throw UsageError("--arch, --emit cuda and --emit ptx are for --target cuda, not cpu");
    }
    request.target = Device::Cuda;
  }
  if (request.target == Device::Cuda && emits_llvm) {
    throw UsageError("--emit llvm and asm are for --target cpu; CUDA has --emit cuda and ptx");
  }
}

}  // namespace

std::optional<Request> parse_command_line(int argc, const char* const* argv) {
  Request request;
  CLI::App app("texc compiles tensor expressions to fast machine code.\n", "texc");
  app.set_version_flag("--version", "texc " TEXC_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  add_lower(app, request);
  add_run(app, request);
  add_bench(app, request);
  add_tune(app, request);
  add_build(app, request);
  add_export(app, request);
  add_command(app, request, Command::Ops, "ops", "List the operators that let can call", "");
  app.footer(
      "texc COMMAND --help lists a command's options.\n"
      "Exit status: 0; 1 for a fault in the program or its data; 2 for wrong usage.");

  if (argc > 1) check_command(app, argv[1]);
  try {
    app.parse(spelled_out(std::span(argv, argc).subspan(std::min(argc, 1))));
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (app.get_subcommands().empty())
    throw UsageError("a command is needed: lower, run, bench, tune, build, export or ops");
  const bool runs = request.command == Command::Run || request.command == Command::Bench ||
                    request.command == Command::Tune;
  if (!runs && !request.inputs.empty() && !is_onnx_file(request.file)) {
    throw UsageError("this command takes --in only for an ONNX model");
  }
  for (const auto& [name, path] : request.outputs)
    expect_no_other_format(path, {".npy", ".npz", ".safetensors"},
                           "--out writes .npy, .npz and .safetensors files");
  if (request.command == Command::Export)
    expect_no_other_format(request.output, {".onnx", ".pb", ".te"},
                           "export writes ONNX models and .te programs");
  settle_target(*app.get_subcommands().front(), request);
  return request;
}

}  // namespace texc::cli
