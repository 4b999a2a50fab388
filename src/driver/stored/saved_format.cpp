#include "driver/stored/saved_format.h"

#include <cstring>

#include "base/diagnostics.h"

namespace texc::stored {
namespace {

/// As in PNG, the odd bytes show a transfer that took the file for text.
constexpr std::string_view magic = "\x89texc\r\n\n";
constexpr std::uint32_t version = 1;

Digest checksum(std::string_view header, const SavedKernel& saved) {
  return Digest::of({header, saved.program_digest, saved.code.digest, saved.code.seal});
}

SavedKernel read_contents(std::string_view header, Source source) {
  Record program = Record::read(source);
  const Digest digest = program.digest();
  SavedKernel saved{std::move(program), digest, SealedCode::read(source)};
  if (source.digest() != checksum(header, saved)) fail("its checksum is wrong");
  source.expect_end();
  return saved;
}

}  // namespace

std::string SavedKernel::write() const {
  std::string header(magic);
  header.append(reinterpret_cast<const char*>(&version), sizeof version);
  std::string bytes = header;
  bytes.reserve(header.size() + program.size() + code.record.size() + 2 * sizeof(Digest));
  const Sink append = [&](std::string_view piece) { bytes += piece; };
  program.write(append);
  code.write(append);
  append(checksum(header, *this));
  return bytes;
}

SavedKernel SavedKernel::read(std::string_view bytes) {
  const std::string_view header = bytes.substr(0, magic.size() + sizeof version);
  if (!header.starts_with(magic) || header.size() < magic.size() + sizeof version) {
    fail("this is not a kernel that texc saved");
  }
  std::uint32_t found = 0;
  std::memcpy(&found, &header[magic.size()], sizeof found);
  if (found != version) {
    throw Error(
        fmt::format(
            "the kernel is saved in version {} of the format, but this texc reads version {}",
            found, version),
        "open it with a later release");
  }
  try {
    return read_contents(header, Source(bytes.substr(header.size())));
  } catch (const Error& error) {
    fail_as_damaged(error);
  }
}

void fail_as_damaged(const Error& cause) {
  fail("the saved kernel is damaged: {}", cause.message());
}

}  // namespace texc::stored
