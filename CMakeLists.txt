cmake_minimum_required(VERSION 3.18)
file(STRINGS include/vastpix.h version REGEX "define VASTPIX_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(vastpix VERSION ${version} LANGUAGES C)

option(VASTPIX_WERROR "Treat warnings as errors" OFF)
option(VASTPIX_TESTS "Build the tests; needs cmocka" OFF)
option(VASTPIX_FUZZERS "Build the libFuzzer targets; see scripts/fuzz" OFF)
option(VASTPIX_PORTABLE "Build only the portable CPU kernels, which is quicker" OFF)
option(VASTPIX_PYTHON "Build the Python package in the build folder; pip does not need this" OFF)
set(VASTPIX_WITHOUT "" CACHE STRING "Formats to leave out, of PNG;JPEG;TIFF;WAV;Zarr")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE)
# Fused multiply-adds and fast-math would change bits from one machine to the next.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${VASTPIX_WERROR}>:-Werror>
                    -fno-fast-math -ffp-contract=off -fno-math-errno)

find_package(Threads REQUIRED)
add_library(dependencies INTERFACE)
target_link_libraries(dependencies INTERFACE Threads::Threads m ${CMAKE_DL_LIBS})

# A codec whose libraries are missing is left out with a warning; under pip, which hides those, it is an error.
# TIFF needs 4.5, which has error handlers for each file.
find_package(PNG QUIET)
find_package(JPEG QUIET)
find_package(ZLIB QUIET)
find_package(TIFF 4.5 QUIET)
foreach(name blosc deflate exif expat jansson sndfile zstd)
  find_library(${name}_library ${name})
  find_path(${name}_headers NAMES ${name}.h lib${name}.h lib${name}/${name}-data.h)
  if(${name}_library AND ${name}_headers)
    add_library(${name} INTERFACE IMPORTED)
    target_link_libraries(${name} INTERFACE ${${name}_library})
    target_include_directories(${name} INTERFACE ${${name}_headers})
  endif()
endforeach()
if(NOT TARGET jansson)
  message(FATAL_ERROR "vastpix needs jansson (Debian, Ubuntu: libjansson-dev).")
endif()
target_link_libraries(dependencies INTERFACE jansson)
function(add_codec name packages)
  if(name IN_LIST VASTPIX_WITHOUT)
    return()
  endif()
  foreach(library ${ARGN})
    if(NOT TARGET ${library} AND SKBUILD)
      message(SEND_ERROR "${name} files need ${packages}. Install that, or do without them: "
                         "pip install -C 'cmake.define.VASTPIX_WITHOUT=${name}' (several: 'TIFF;WAV')")
      return()
    elseif(NOT TARGET ${library})
      message(WARNING "Building without ${name} files; they need ${packages}.")
      return()
    endif()
  endforeach()
  target_link_libraries(dependencies INTERFACE ${ARGN})
  target_compile_definitions(dependencies INTERFACE VP_HAVE_${name})
  set(have_${name} ON PARENT_SCOPE)
endfunction()
add_codec(PNG "libpng-dev and libexif-dev" PNG::PNG ZLIB::ZLIB exif)
add_codec(JPEG "libjpeg-dev and libexif-dev" JPEG::JPEG exif)
add_codec(TIFF "libtiff-dev 4.5 or later, libdeflate-dev and libexpat1-dev" TIFF::TIFF deflate expat ZLIB::ZLIB)
add_codec(WAV libsndfile1-dev sndfile)
add_codec(Zarr "libblosc-dev, libzstd-dev and libdeflate-dev" blosc zstd deflate)

file(GLOB kernel_files CONFIGURE_DEPENDS src/cuda/kernels/*.cu* src/cuda/kernels/*.h src/expr/functions.h
     src/steps/*/gpu/*)
add_custom_command(
  OUTPUT kernel_files.c
  COMMAND ${CMAKE_COMMAND} "-DFILES=${kernel_files}" -DOUTPUT=kernel_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernel_files} cmake/embed.cmake
  VERBATIM)

set(objects "")
function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE include src)
  target_link_libraries(${name} PRIVATE dependencies)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c src/io/*/*.c src/steps/*/*.c)
if(NOT have_TIFF)
  list(FILTER sources EXCLUDE REGEX "/src/io/tiff/")
endif()
if(NOT have_Zarr)
  list(FILTER sources EXCLUDE REGEX "/src/io/zarr/(codecs|chunk_.*|reading|writing|sharing)\\.c")
endif()
add_objects(core ${sources} kernel_files.c)
# GCC clears and copies structs with string instructions, whose slow start is much of a small job's time.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(core PRIVATE -mstringop-strategy=libcall)
endif()

add_executable(write_networks EXCLUDE_FROM_ALL src/steps/median/generate/write_networks.c src/steps/median/network.c
               src/base/arena.c src/base/sample.c src/base/text.c src/base/view.c src/base/error.c src/base/letters.c)
target_include_directories(write_networks PRIVATE include src)
target_link_libraries(write_networks PRIVATE Threads::Threads m)
set(networks signal_networks.inc square_networks.inc cube_networks.inc)
add_custom_command(OUTPUT ${networks} COMMAND write_networks ${networks} DEPENDS write_networks)
add_custom_target(networks DEPENDS ${networks})

# The CPU kernels are compiled once for each instruction set: name, vector bytes, flags.
file(GLOB cpu_kernels CONFIGURE_DEPENDS src/steps/*/cpu/*.c)
# Straight-line code gains nothing from the slower passes.
set_source_files_properties(src/steps/median/cpu/compiled_networks.c src/steps/median/cpu/square.c
  src/steps/median/cpu/volume_network.c
                            PROPERTIES COMPILE_OPTIONS -O1)
# No trap is ever enabled. Knowing that, the compiler may compute both sides of a choice, and so use vectors.
set_source_files_properties(src/steps/expr/cpu/functions.c src/steps/geometry/cpu/fold.c src/steps/missing/cpu/mend.c
                            PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
macro(add_instruction_set name bytes)
  add_objects(kernels_${name} ${cpu_kernels})
  target_compile_options(kernels_${name} PRIVATE -DVP_ISA=${name} -DVECTOR_BYTES=${bytes} ${ARGN})
  target_include_directories(kernels_${name} SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
  add_dependencies(kernels_${name} networks)
endmacro()
add_instruction_set(portable 16 -DVP_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND NOT VASTPIX_PORTABLE)
  target_compile_definitions(core PRIVATE VP_HAVE_X86)
  add_instruction_set(sse2 16)
  add_instruction_set(avx2 32 -mavx2 -mfma -mpopcnt -mbmi2)
  add_instruction_set(avx512 64 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mpopcnt -mbmi2)
endif()

# Every symbol is visible here, for the tests.
add_library(internals STATIC ${objects})
target_include_directories(internals PUBLIC include src)
target_link_libraries(internals PUBLIC dependencies)

# The worker threads outlive a dlclose, so the shared library is never unloaded.
add_library(vastpix_shared SHARED ${objects})
target_link_options(vastpix_shared PRIVATE -Wl,-z,nodelete -Wl,--no-undefined)
set_target_properties(vastpix_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The static library is one object in which only the vastpix_ symbols are global.
add_custom_command(
  OUTPUT vastpix.o
  COMMAND ${CMAKE_LINKER} -r --whole-archive $<TARGET_FILE:internals> -o vastpix.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden vastpix.o
  DEPENDS internals
  VERBATIM)
add_library(vastpix_static STATIC vastpix.o)

foreach(library vastpix_shared vastpix_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME vastpix LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE dependencies)
endforeach()

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(vastpix ${cli_sources})
target_include_directories(vastpix PRIVATE cli)
target_link_libraries(vastpix PRIVATE vastpix_static jansson m)

if(SKBUILD OR VASTPIX_PYTHON)
  add_subdirectory(python)
endif()
if(NOT SKBUILD)
  add_executable(scene examples/scene.c)
  target_link_libraries(scene PRIVATE vastpix_shared m)
  foreach(benchmark calls frames)
    add_executable(${benchmark} EXCLUDE_FROM_ALL bench/${benchmark}.c)
    target_link_libraries(${benchmark} PRIVATE vastpix_shared ${CMAKE_DL_LIBS})
  endforeach()
  include(cmake/install.cmake)
endif()

if(VASTPIX_TESTS)
  add_subdirectory(tests)
endif()
if(VASTPIX_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
