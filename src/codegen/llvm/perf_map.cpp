#include "codegen/llvm/perf_map.h"

#include <fcntl.h>
#include <llvm/Object/ObjectFile.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <system_error>
#include <unordered_map>
#include <utility>

#include "base/diagnostics.h"
#include "base/environment.h"
#include "base/printable.h"

namespace texc::codegen {
namespace {

/// The bytes from each global function to the next. A function's tasks are local, and follow it.
void add_lengths(const std::string& bytes,
                 std::unordered_map<std::string, std::uint64_t>& lengths) {
  using llvm::cantFail;
  using llvm::object::SymbolRef;
  const auto object = cantFail(llvm::object::ObjectFile::createObjectFile({bytes, "kernel"}));
  std::map<std::uint64_t, std::string, std::greater<>> last_first;
  std::uint64_t end = 0;
  for (const SymbolRef& symbol : object->symbols()) {
    const bool is_global = (cantFail(symbol.getFlags()) & SymbolRef::SF_Global) != 0;
    if (!is_global || cantFail(symbol.getType()) != SymbolRef::ST_Function) continue;
    last_first[cantFail(symbol.getValue())] = cantFail(symbol.getName());
    end = cantFail(symbol.getSection())->getSize();
  }
  for (const auto& [start, name] : last_first) lengths[name] = std::exchange(end, start) - start;
}

/// One write, so that it does not mix with those of other threads, or of other compilers.
void append(const std::string& path, const std::string& text) {
  // Anyone may write in /tmp, so a link there is not followed.
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const bool is_written = file >= 0 && write(file, text.data(), text.size()) == std::ssize(text);
  const std::error_code cause(errno, std::generic_category());
  if (file >= 0) close(file);
  if (!is_written)
    fail("TEXC_PERF_MAP is set, but {} cannot be written: {}", path, cause.message());
}

}  // namespace

bool wants_perf_map() {
  const std::string setting = environment_variable("TEXC_PERF_MAP");
  if (!setting.empty() && setting != "0" && setting != "1")
    fail("TEXC_PERF_MAP must be 0 or 1, but is '{}'", setting);
  return setting == "1";
}

void add_to_perf_map(const std::vector<std::string>& objects, const std::vector<Label>& labels,
                     const std::function<std::uint64_t(const std::string& symbol)>& address_of) {
  std::unordered_map<std::string, std::uint64_t> lengths;
  for (const std::string& object : objects) add_lengths(object, lengths);
  std::string lines;
  for (const auto& [symbol, text] : labels) {
    lines += fmt::format("{:x} {:x} texc: {}\n", address_of(symbol), lengths.at(symbol),
                         printable(text));
  }
  append(fmt::format("/tmp/perf-{}.map", getpid()), lines);
}

}  // namespace texc::codegen
