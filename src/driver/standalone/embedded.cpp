#include "driver/standalone/embedded.h"

#include "base/diagnostics.h"

// Defines `NAME()`, which returns the contents of a file.
#define TEXC_EMBED(NAME, PATH)                                                         \
  asm(".pushsection .rodata\n.balign 8\n"                                              \
      ".globl texc_" #NAME "_begin, texc_" #NAME                                       \
      "_end\n"                                                                         \
      ".hidden texc_" #NAME "_begin, texc_" #NAME                                      \
      "_end\n"                                                                         \
      "texc_" #NAME "_begin: .incbin \"" PATH "\"\ntexc_" #NAME "_end:\n.popsection"); \
  extern "C" const char texc_##NAME##_begin[], texc_##NAME##_end[];                    \
  static std::string_view NAME() { return {texc_##NAME##_begin, texc_##NAME##_end}; }

TEXC_EMBED(c_types_text, TEXC_C_TYPES)
#ifdef TEXC_RUNTIME_X86_64
TEXC_EMBED(runtime_x86_64, TEXC_RUNTIME_X86_64)
#endif
#ifdef TEXC_RUNTIME_AARCH64
TEXC_EMBED(runtime_aarch64, TEXC_RUNTIME_AARCH64)
#endif

namespace texc::standalone {

std::string_view runtime_object(std::string_view architecture) {
#ifdef TEXC_RUNTIME_X86_64
  if (architecture == "x86_64") return runtime_x86_64();
#endif
#ifdef TEXC_RUNTIME_AARCH64
  if (architecture == "aarch64") return runtime_aarch64();
#endif
  throw Error(fmt::format("this texc was built without the runtime for {}", architecture),
              fmt::format("install {}-linux-gnu-g++ with its static libstdc++ (on Debian, the "
                          "package g++-{}-linux-gnu), and build texc again",
                          architecture, architecture == "x86_64" ? "x86-64" : architecture));
}

std::string_view c_types() { return c_types_text(); }

}  // namespace texc::standalone
