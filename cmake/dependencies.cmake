# reverie_settings: the flags and small libraries of every target.
add_library(reverie_settings INTERFACE)
foreach(header nlohmann/json.hpp xxhash.h toml++/toml.h CLI/CLI.hpp sodium.h)
  string(MAKE_C_IDENTIFIER "REVERIE_${header}" folder)
  find_path(${folder} ${header} REQUIRED)
  target_include_directories(reverie_settings SYSTEM INTERFACE ${${folder}})
endforeach()
target_include_directories(reverie_settings INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(reverie_settings INTERFACE XXH_INLINE_ALL)
target_compile_options(reverie_settings INTERFACE
  -Wall -Wextra -fno-math-errno -fno-trapping-math $<$<BOOL:${REVERIE_WERROR}>:-Werror>)

# reverie_torch: LibTorch, found by its files. Its own CMake package would demand a CUDA compiler
# for a GPU build and protobuf's package for a CPU one, and we use neither.
find_path(REVERIE_TORCH_INCLUDE ATen/ATen.h REQUIRED)
find_library(REVERIE_TORCH_CPU torch_cpu REQUIRED)
cmake_path(GET REVERIE_TORCH_CPU PARENT_PATH torch_libraries)
find_library(REVERIE_C10 c10 PATHS ${torch_libraries} NO_DEFAULT_PATH REQUIRED)
find_library(REVERIE_TORCH_CUDA torch_cuda PATHS ${torch_libraries} NO_DEFAULT_PATH)
find_package(OpenMP REQUIRED COMPONENTS CXX)  # at::parallel_for is serial without it.

# PyPI's torch has the headers of its own fmt, which hide the system's, and no library for them.
if(EXISTS ${REVERIE_TORCH_INCLUDE}/fmt/format.h)
  set(REVERIE_FMT_INCLUDE ${REVERIE_TORCH_INCLUDE})
  find_library(REVERIE_FMT fmt PATHS ${torch_libraries} NO_DEFAULT_PATH)
else()
  find_path(REVERIE_FMT_INCLUDE fmt/format.h REQUIRED)
  find_library(REVERIE_FMT fmt REQUIRED)
endif()
target_include_directories(reverie_settings SYSTEM INTERFACE ${REVERIE_FMT_INCLUDE})
if(REVERIE_FMT)
  target_link_libraries(reverie_settings INTERFACE ${REVERIE_FMT})
else()
  target_compile_definitions(reverie_settings INTERFACE FMT_HEADER_ONLY)  # Slower to compile.
endif()

add_library(reverie_torch INTERFACE)
target_include_directories(reverie_torch SYSTEM INTERFACE ${REVERIE_TORCH_INCLUDE})
target_link_libraries(reverie_torch INTERFACE
  reverie_settings ${REVERIE_TORCH_CPU} ${REVERIE_C10} OpenMP::OpenMP_CXX)
# No symbol of it is named: loading it registers the CUDA operations. A wheel leaves that to Python,
# so that it serves torch with and without CUDA.
if(REVERIE_TORCH_CUDA AND NOT SKBUILD)
  target_link_libraries(reverie_torch INTERFACE
    "-Wl,--push-state,--no-as-needed" ${REVERIE_TORCH_CUDA} "-Wl,--pop-state")
endif()

# oneDNN 3, where it lies beside LibTorch and so shares its threads.
find_library(REVERIE_DNNL dnnl PATHS ${torch_libraries} NO_DEFAULT_PATH)
set(dnnl_version ${REVERIE_TORCH_INCLUDE}/oneapi/dnnl/dnnl_version.h)
if(EXISTS ${dnnl_version})
  file(STRINGS ${dnnl_version} dnnl_major REGEX "define DNNL_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" dnnl_major "${dnnl_major}")
endif()

find_library(REVERIE_SODIUM sodium REQUIRED)
if(REVERIE_CODECS OR REVERIE_ONNX OR REVERIE_MPI)
  find_package(PkgConfig REQUIRED)
endif()
if(REVERIE_ONNX)
  find_library(REVERIE_ONNX_PROTO onnx_proto REQUIRED)
  pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET protobuf)
endif()
if(REVERIE_MPI)
  pkg_check_modules(MPI REQUIRED IMPORTED_TARGET ompi-c)
endif()
if(REVERIE_CODECS)
  pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET vips-cpp>=8.14 gmodule-no-export-2.0)
  find_package(TIFF 4.5 REQUIRED)
  find_package(ZLIB REQUIRED)
  find_package(LibArchive REQUIRED)
endif()
if(REVERIE_DOWNLOADS)
  find_package(CURL 7.85 REQUIRED)
endif()
if(REVERIE_SERVER)
  find_path(REVERIE_HTTPLIB_INCLUDE httplib.h REQUIRED)
  add_library(reverie_httplib INTERFACE)
  target_include_directories(reverie_httplib SYSTEM INTERFACE ${REVERIE_HTTPLIB_INCLUDE})
  # Debian compiles it into a library, and its flags say how. Elsewhere the header is all of it.
  file(STRINGS ${REVERIE_HTTPLIB_INCLUDE}/httplib.h is_whole REGEX "^inline .*Server::listen\\(")
  if(NOT is_whole)
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
    target_link_libraries(reverie_httplib INTERFACE PkgConfig::HTTPLIB)
  endif()
endif()
