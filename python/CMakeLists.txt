find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT Python_FOUND)
  texc_missing("Python 3.11 or later, with its headers" python3-dev)
endif()

# pip installs what a build needs in a new place each time. Links give that a fixed path, for ccache.
set(links ${PROJECT_BINARY_DIR}/links)
file(MAKE_DIRECTORY ${links})
foreach(package nanobind numpy)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import ${package}; print(${package}.__path__[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "texc needs ${package}:\n  ${Python_EXECUTABLE} -m pip install ${package}\n")
  endif()
  # Making a link again removes it for a moment, and a linter may be reading through it.
  file(REAL_PATH ${folder} wanted)
  file(REAL_PATH ${links}/${package} present)
  if(NOT present STREQUAL wanted)
    file(CREATE_LINK ${folder} ${links}/${package} SYMBOLIC)
  endif()
endforeach()
set(nanobind_DIR ${links}/nanobind/cmake)
find_package(nanobind CONFIG REQUIRED)
set(NB_DIR ${links}/nanobind) # Its package has followed the link.

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
if(SKBUILD_SABI_COMPONENT)
  set(stable_abi STABLE_ABI)
endif()
nanobind_add_module(texc_python NB_SUPPRESS_WARNINGS ${stable_abi} ${sources})
target_include_directories(texc_python SYSTEM PRIVATE ${links}/numpy/_core/include)
target_link_libraries(texc_python PRIVATE texc ${CMAKE_DL_LIBS})
target_compile_options(texc_python PRIVATE $<TARGET_PROPERTY:texc_settings,INTERFACE_COMPILE_OPTIONS>)
# The rest is optimised for size, which would slow a tiny kernel's call by a fifth.
set_source_files_properties(src/quick_call.cpp src/quick_jit.cpp src/quick_arrays.cpp
  src/numpy_arrays.cpp src/pytorch_tensors.cpp src/placement.cpp src/openmp.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(src/module.cpp PROPERTIES
  COMPILE_DEFINITIONS TEXC_VERSION="${PROJECT_VERSION}")

# The build folder holds a whole package too, for PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/texc)
set_target_properties(texc_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS texc/*.py texc/*.pyi texc/py.typed texc/_aten)
foreach(target IN LISTS modules CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  cmake_path(GET target FILENAME name)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
# PyTorch finds its back end by an entry point, which only an installation would have.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/texc-${PROJECT_VERSION}.dist-info/entry_points.txt
  "[torch_dynamo_backends]\ntexc = texc._aten:backend\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/texc-${PROJECT_VERSION}.dist-info/METADATA
  "Name: texc\nVersion: ${PROJECT_VERSION}\n")

if(SKBUILD)
  install(TARGETS texc_python DESTINATION . COMPONENT texc_python)
else()
  set_directory_properties(PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
