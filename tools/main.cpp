#include <cerrno>
#include <csignal>
#include <cstdio>
#include <new>
#include <system_error>

#include "base/printable.h"
#include "commands.h"
#include "texc/error.h"

namespace texc::cli {
namespace {

constexpr int faulty_input = 1;
constexpr int wrong_usage = 2;
constexpr int our_bug = 3;

void execute(const Request& request) {
  switch (request.command) {
    case Request::Command::Lower: lower_command(request); break;
    case Request::Command::Run: run_command(request); break;
    case Request::Command::Bench: bench_command(request); break;
    case Request::Command::Tune: tune_command(request); break;
    case Request::Command::Build: build_command(request); break;
    case Request::Command::Export: export_command(request); break;
    case Request::Command::Ops: ops_command(); break;
  }
  if (std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

int report(int status, const char* prefix, const char* message, const char* advice = "") {
  std::fprintf(stderr, "%s%s\n%s", prefix, message, advice);
  return status;
}

}  // namespace
}  // namespace texc::cli

int main(int argc, char** argv) {
  using namespace texc::cli;
  // Past a limit on file size, a write then fails with a reason instead of killing the process.
  std::signal(SIGXFSZ, SIG_IGN);
  constexpr const char* prefix = "texc: error: ";
  try {
    if (const std::optional<Request> request = parse_command_line(argc, argv)) execute(*request);
    return 0;
  } catch (const UsageError& error) {
    return report(wrong_usage, prefix, texc::printable(error.what(), "\n").c_str(),
                  "note: texc --help shows the usage\n");
  } catch (const texc::Error& error) {
    return report(faulty_input, error.location().file.empty() ? prefix : "", error.what());
  } catch (const std::bad_alloc&) {
    return report(faulty_input, prefix, "out of memory");
  } catch (const std::system_error& error) {
    return report(faulty_input, prefix, error.what());
  } catch (const std::exception& error) {
    return report(our_bug, "texc: ", error.what(),
                  "note: this is a bug in texc; please report it\n");
  }
}
