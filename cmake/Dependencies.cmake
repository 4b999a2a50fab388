# texc_missing(WHAT PACKAGES...) stops, and names the Debian packages that provide WHAT.
function(texc_missing what)
  list(JOIN ARGN " " packages)
  message(FATAL_ERROR "texc needs ${what}. On Debian or Ubuntu:\n  apt install ${packages}\n")
endfunction()

# texc_find_package(NAME DEBIAN PACKAGES...) is a find_package that must succeed.
macro(texc_find_package name keyword)
  find_package(${name} QUIET)
  if(NOT ${name}_FOUND)
    texc_missing(${name} ${ARGN})
  endif()
endmacro()
