# Headers that read and write protocol buffers, for ONNX files.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT PROTOZERO_INCLUDE_DIR)
  texc_missing("the protozero headers" libprotozero-dev)
endif()
add_library(texc_protozero INTERFACE IMPORTED GLOBAL)
target_include_directories(texc_protozero INTERFACE ${PROTOZERO_INCLUDE_DIR})

# For .safetensors and .npz files. minizip is linked statically, so that hosts need not have it.
texc_find_package(nlohmann_json DEBIAN nlohmann-json3-dev)
texc_find_package(ZLIB DEBIAN zlib1g-dev)
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h)
find_library(MINIZIP_LIBRARY libminizip.a)
if(NOT MINIZIP_INCLUDE_DIR OR NOT MINIZIP_LIBRARY)
  texc_missing("minizip" libminizip-dev)
endif()
add_library(texc_minizip INTERFACE IMPORTED GLOBAL)
target_include_directories(texc_minizip INTERFACE ${MINIZIP_INCLUDE_DIR})
target_link_libraries(texc_minizip INTERFACE ${MINIZIP_LIBRARY} ${ZLIB_LIBRARIES})

# A component may use only those above it.
texc_component(base)
texc_component(ir USES texc_base PRECOMPILE ir/stage.h ir/walk.h)
texc_component(maths USES texc_ir texc_base)
texc_component(interpreter USES texc_ir texc_base)
texc_component(schedule USES texc_ir texc_base PRECOMPILE schedule/primitives/define.h ir/simplify.h)
# A directive adds itself to the table, so its file is linked even if nothing names it.
target_sources(texc_components INTERFACE $<TARGET_OBJECTS:texc_schedule>)
texc_component(autoschedule USES texc_schedule texc_ir texc_base
  PRECOMPILE autoschedule/analysis/schedule_builder.h)
texc_component(lower USES texc_schedule texc_maths texc_ir texc_base
  PRECOMPILE schedule/plan.h ir/simplify.h ir/walk.h)
texc_component(runtime USES texc_base Threads::Threads PRECOMPILE functional map mutex texc/view.h)
texc_component(codegen USES texc_runtime texc_lower texc_ir texc_base texc_llvm
  PRECOMPILE llvm/IR/IRBuilder.h ir/statement.h)
texc_component(driver USES texc_codegen texc_runtime texc_lower texc_autoschedule texc_schedule
  texc_interpreter texc_ir texc_base texc_llvm PRECOMPILE ir/graph.h ir/statement.h texc/kernel.h)
include(${PROJECT_SOURCE_DIR}/cmake/StandaloneRuntime.cmake)
texc_component(measure USES texc_driver texc_autoschedule texc_runtime texc_ir texc_base Threads::Threads)
# These loops measure the hardware, whatever the build type.
set_source_files_properties(measure/limits.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
texc_component(ops USES texc_driver texc_runtime texc_ir texc_base PRECOMPILE ops/library.h texc/maths.h)
texc_component(frontend USES texc_ops texc_driver texc_schedule texc_interpreter texc_ir texc_base
  texc_protozero texc_minizip nlohmann_json::nlohmann_json PRECOMPILE ir/stage.h texc/program.h)
