cmake_minimum_required(VERSION 3.25)
project(reverie VERSION 0.1.0 LANGUAGES CXX)

option(REVERIE_CODECS "Read image files and archives (libvips, zlib, libarchive)" ON)
option(REVERIE_DOWNLOADS "Download known data sets and backbones (libcurl)" ON)
option(REVERIE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(REVERIE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)

add_subdirectory(src)
add_subdirectory(cli)
if(REVERIE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
