# Writes to OUTPUT the linker's version script for libtexc: the classes, functions and constants
# that the headers in FOLDER declare, as patterns of mangled names. It reads the headers as
# clang-format leaves them: only a namespace's own declarations start in the first column.
cmake_minimum_required(VERSION 3.25)

# "a::bc" as the Itanium C++ ABI spells it: "1a2bc".
function(mangle qualified result)
  string(REPLACE "::" ";" names ${qualified})
  set(mangled "")
  foreach(name IN LISTS names)
    string(LENGTH ${name} length)
    string(APPEND mangled ${length}${name})
  endforeach()
  set(${result} ${mangled} PARENT_SCOPE)
endfunction()

set(word "[A-Za-z_][A-Za-z0-9_]*")
set(patterns "")
file(GLOB headers ${FOLDER}/*.h)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REPLACE "}  // namespace" "end" text "${text}")
  # A namespace that holds one forward declaration ends without that comment.
  string(REGEX REPLACE "\nnamespace [^\n]*\n[^\n]*;\n}" "" text "${text}")
  # Semicolons and brackets have a meaning in CMake's lists.
  string(REGEX REPLACE "//[^\n]*|\\[\\[[a-z]*]] |[][;]" "" text "${text}")
  string(REGEX MATCHALL "\n[A-Za-z][^\n]*" lines "${text}")

  set(namespaces "")
  foreach(line IN LISTS lines)
    string(STRIP "${line}" line)
    list(JOIN namespaces "" scope)
    if(line MATCHES "^namespace ([a-z_:]+) {")
      mangle(${CMAKE_MATCH_1} name)
      list(APPEND namespaces ${name})
    elseif(line MATCHES "^end ")
      list(POP_BACK namespaces)
    elseif(line MATCHES "^(class|struct) (${word}).* {")
      mangle(${CMAKE_MATCH_2} name)
      # Its members, its const members, its type information and its table of virtual functions.
      foreach(prefix N NK TIN TSN TVN)
        list(APPEND patterns _Z${prefix}${scope}${name}*)
      endforeach()
    elseif(line MATCHES "^extern const ${word} (.*)")
      string(REPLACE ", " ";" constants ${CMAKE_MATCH_1})
      foreach(constant IN LISTS constants)
        mangle(${constant} name)
        list(APPEND patterns _ZN${scope}${name}*)
      endforeach()
    elseif(line MATCHES " operator[^a-z_]")
      list(APPEND patterns "_ZN${scope}[a-z][a-zA-Z]E*")
    elseif(line MATCHES "^([^(=]*[ &*])?(${word})\\(")
      mangle(${CMAKE_MATCH_2} name)
      list(APPEND patterns _ZN${scope}${name}*)
    endif()
  endforeach()
  if(namespaces)
    message(FATAL_ERROR "In ${header}, a namespace does not end with \"}  // namespace NAME\".")
  endif()
endforeach()

list(REMOVE_DUPLICATES patterns)
list(JOIN patterns ";\n    " public)
file(WRITE ${OUTPUT} "TEXC_0 {
  global:
    ${public};
  local:
    *;
};

/* texc::measure, for the texc command alone. No header is installed for it, and it may change. */
TEXC_PRIVATE {
  global:
    _ZN4texc7measure*;
    _ZNK4texc7measure*;
};
")
