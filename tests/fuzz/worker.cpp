#include "fuzz/worker.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>
#include <ranges>
#include <system_error>

namespace texc::fuzz {
namespace {

/// A deadlock uses no CPU time. This is long, since a busy machine may starve a healthy child.
constexpr int most_silent_seconds = 600;

void send_text(int socket, std::string_view text) {
  const std::size_t size = text.size();
  const std::string message =
      std::string(reinterpret_cast<const char*>(&size), sizeof size).append(text);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

bool receive_bytes(int socket, char* bytes, std::size_t size) {
  while (size > 0) {
    const ssize_t count = read(socket, bytes, size);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    bytes += count;
    size -= count;
  }
  return true;
}

std::optional<std::string> receive_text(int socket) {
  std::size_t size = 0;
  if (!receive_bytes(socket, reinterpret_cast<char*>(&size), sizeof size)) return std::nullopt;
  std::string text(size, ' ');
  return receive_bytes(socket, text.data(), size) ? std::optional(text) : std::nullopt;
}

/// It waits a second at a time, so that time in which both processes are suspended does not count.
bool speaks_in_time(int socket) {
  pollfd watched{socket, POLLIN, 0};
  for (int second = 0; second < most_silent_seconds; ++second) {
    if (poll(&watched, 1, 1000) > 0) return true;
  }
  return false;
}

}  // namespace

std::string Worker::Reports::last(std::string_view topic) const {
  for (const auto& [about, text] : std::views::reverse(items)) {
    if (about == topic) return text;
  }
  return "";
}

void Worker::start() {
  std::array<int, 2> ends{};
  const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a worker");
  child_ = child;
  socket_ = ends[child_ == 0 ? 0 : 1];
  close(ends[child_ == 0 ? 1 : 0]);
  if (child_ == 0) serve();
}

void Worker::serve() const {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const Report report = [&](std::string_view topic, std::string_view text) {
    send_text(socket_, fmt::format("{} {}", topic, text));
  };
  while (const std::optional<std::string> request = receive_text(socket_)) {
    const itimerval limit{{0, 0}, {cpu_seconds_, 0}};
    setitimer(ITIMER_PROF, &limit, nullptr);
    try {
      service_(*request, report);
    } catch (const std::exception& error) {
      report("fault", std::string("exception: ") + error.what());
    }
    send_text(socket_, "");
  }
  _exit(0);
}

int Worker::stop() {
  int status = 0;
  if (child_ == 0) return status;
  kill(child_, SIGKILL);
  waitpid(std::exchange(child_, 0), &status, 0);
  close(socket_);
  return status;
}

Worker::Reports Worker::ask(const std::string& request) {
  if (child_ == 0) start();
  send_text(socket_, request);
  Reports reports;
  bool is_silent = false;
  for (;;) {
    is_silent = !speaks_in_time(socket_);
    const std::optional<std::string> message = is_silent ? std::nullopt : receive_text(socket_);
    if (!message) break;
    if (message->empty()) return reports;
    const std::size_t space = message->find(' ');
    reports.items.emplace_back(message->substr(0, space), message->substr(space + 1));
  }
  const int status = stop();
  const bool hangs = is_silent || (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF);
  const std::string cause = WIFSIGNALED(status)
                                ? strsignal(WTERMSIG(status))
                                : fmt::format("exit status {}", WEXITSTATUS(status));
  reports.items.emplace_back("fault", fmt::format("{} while {}: {}", hangs ? "hang" : "crash",
                                                  reports.last("doing"), cause));
  return reports;
}

}  // namespace texc::fuzz
