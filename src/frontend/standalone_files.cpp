// Kernels built ahead of time, as files.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "base/diagnostics.h"
#include "base/entry_point.h"
#include "base/environment.h"
#include "base/printable.h"
#include "driver/standalone/standalone_object.h"
#include "frontend/input_file.h"
#include "frontend/output_files.h"
#include "texc/standalone.h"

namespace texc {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

class WorkFolder {
 public:
  WorkFolder() {
    const std::string parent = environment_variable("TMPDIR");
    path_ = fs::path(parent.empty() ? "/tmp" : parent) / "texc-XXXXXX";
    if (mkdtemp(path_.data()) != nullptr) return;
    fail("cannot make the folder {}: {}", path_, std::generic_category().message(errno));
  }
  ~WorkFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;

  std::string operator/(std::string_view name) const { return fs::path(path_) / name; }

 private:
  std::string path_;
};

Words c_compiler_for(const std::string& other_triple) {
  if (!other_triple.empty()) return {other_triple + "-gcc"};
  std::istringstream text(environment_variable("CC"));
  const Words words{std::istream_iterator<std::string>(text), {}};
  return words.empty() ? Words{"cc"} : words;
}

/// Runs the C compiler with its output in the file `log`, and tells whether it reports success.
bool run_compiler(Words command, const std::string& log) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_adddup2(&streams, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int problem =
      posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (problem != 0) {
    throw Error(fmt::format("cannot run the C compiler {}: {}", command[0],
                            std::generic_category().message(problem)),
                "a shared library needs one; an object file, as in -o kernel.o, does not");
  }
  // In a host that ignores SIGCHLD, this waits but learns nothing.
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

std::string shared_library_of(const standalone::Built& built) {
  const WorkFolder folder;
  const std::string object = folder / "kernel.o";
  const std::string library = folder / "kernel.so";
  write_all_or_none({{object, {built.object}}});
  Words command = c_compiler_for(built.other_triple);
  // The library's worker threads never end, so it must stay loaded.
  command.insert(command.end(), {"-shared", object, "-o", library, "-static-libgcc", "-pthread",
                                 "-lm", "-Wl,-z,nodelete,-z,defs"});
  if (!run_compiler(command, folder / "log") || access(library.c_str(), R_OK) != 0) {
    throw Error(fmt::format("the C compiler {} cannot link the library", command[0]),
                indented(InputFile(folder / "log").read_rest()));
  }
  return InputFile(library).read_rest();
}

}  // namespace

std::string build_standalone(std::vector<Tensor> inputs, std::vector<Tensor> outputs,
                             const std::string& path, std::string_view name,
                             const BuildOptions& options) {
  return entry_point([&] {
    const bool is_library = path.ends_with(".so");
    if (!is_library && !path.ends_with(".o")) {
      fail("the name of a built kernel must end in .so or .o, but is {}", path);
    }
    standalone::Built built =
        standalone::build_object(ir::Graph(std::move(inputs), std::move(outputs)), name, options);
    const std::string binary = is_library ? shared_library_of(built) : std::move(built.object);
    write_all_or_none({{path, {binary}}, {path.substr(0, path.rfind('.')) + ".h", {built.header}}});
    return built.name;
  });
}

}  // namespace texc
