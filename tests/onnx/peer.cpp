#include "onnx/peer.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "texc/npy.h"

namespace texc::test {
namespace {

constexpr const char* python_variable = "TEXC_ONNX_PYTHON";

class Peer {
 public:
  Peer() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw std::runtime_error("cannot make a pair of sockets");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    std::string script = TEXC_SOURCE_DIR "/tests/onnx/peer.py";
    const std::array<char*, 3> arguments{std::getenv(python_variable), script.data(), nullptr};
    const int problem =
        posix_spawnp(&process_, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    if (problem != 0) throw std::runtime_error(fmt::format("cannot start {}", arguments[0]));
  }
  ~Peer() {
    close(socket_);
    waitpid(process_, nullptr, 0);
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  /// The answer, which is empty if the process has died.
  std::string ask(const std::string& line) const {
    send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
    std::string answer;
    for (char c = 0; read(socket_, &c, 1) == 1 && c != '\n';) answer += c;
    return answer;
  }

 private:
  pid_t process_ = 0;
  int socket_ = -1;
};

void command(std::string_view name, const TemporaryFolder& folder) {
  static std::optional<Peer> peer;
  if (!peer) peer.emplace();
  const std::string answer = peer->ask(fmt::format("{} {}\n", name, folder.path().string()));
  if (answer.empty()) peer.reset();
  if (answer != "ok") throw std::runtime_error(answer.empty() ? "the ONNX tools died" : answer);
}

}  // namespace

void WithOnnxTools::SetUp() {
  if (std::getenv(python_variable) == nullptr) GTEST_SKIP() << python_variable << " is not set";
}

ModelFolder::ModelFolder(int opset, std::string_view graph) {
  write_file(
      *this / "model.txt",
      fmt::format(
          R"(<ir_version: 10, opset_import: ["": {}, "com.example": 3, "com.microsoft": 1]> test {})",
          opset, graph));
  command("parse", *this);
}

void ModelFolder::check() const { command("check", *this); }
void ModelFolder::check_nodes() const { command("check_nodes", *this); }

std::vector<Array> ModelFolder::run(const std::vector<Array>& inputs) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    save_npy(*this / fmt::format("input_{}.npy", i), inputs[i]);
  }
  command("run", *this);
  std::vector<Array> outputs;
  for (std::string file;
       std::filesystem::exists(file = *this / fmt::format("output_{}.npy", outputs.size()));) {
    outputs.push_back(load_npy(file));
  }
  return outputs;
}

}  // namespace texc::test
