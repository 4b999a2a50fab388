# Copies `program` into lib/ with the libraries that it needs. The C and C++ runtimes go to
# lib/system/, for machines whose own are too old. No file is a link, as not every copy keeps links.
function(copy file folder)
  cmake_path(GET file FILENAME name)
  file(MAKE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/${folder}")
  file(COPY_FILE "${file}" "${CMAKE_INSTALL_PREFIX}/${folder}/${name}")
endfunction()

copy("${program}" lib)
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${program}" RESOLVED_DEPENDENCIES_VAR libraries)
foreach(library IN LISTS libraries)
  if(library MATCHES "/(ld-[^/]*|lib(c|m|gcc_s|stdc\\+\\+))\\.so")
    copy("${library}" lib/system)
  else()
    copy("${library}" lib)
  endif()
  # NVIDIA's libraries name these, which have to be of the same version as libc.
  if(library MATCHES "^(.*)/libc\\.so")
    foreach(part libdl.so.2 libpthread.so.0 librt.so.1)
      copy("${CMAKE_MATCH_1}/${part}" lib/system)
    endforeach()
  endif()
endforeach()
