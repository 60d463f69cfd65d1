file(GLOB sources CONFIGURE_DEPENDS */*.cpp methods/papers/*.cpp)
list(FILTER sources EXCLUDE REGEX "(download|no_onednn)\\.cpp$|/export/(graph|input|layers|none|onnx)\\.cpp$")
list(FILTER sources EXCLUDE REGEX "/serve/[^/]*$")
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
embed_texts(shipped_texts.cpp reverie::shipped_texts STEM ${PROJECT_SOURCE_DIR}/experiments/*.toml)
add_library(reverie_core STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/shipped_texts.cpp)
target_link_libraries(reverie_core PRIVATE reverie_torch ${REVERIE_SODIUM} ${CMAKE_DL_LIBS})
target_precompile_headers(reverie_core PRIVATE
  <ATen/ATen.h> <fmt/format.h> <fmt/ranges.h> <filesystem> <variant>)
set_source_files_properties(core/version.cpp PROPERTIES
  COMPILE_DEFINITIONS REVERIE_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)

# The parts that need more than LibTorch and headers.
function(add_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" "SOURCES;LINK")
  add_library(${name} OBJECT ${part_SOURCES})
  target_link_libraries(${name} PUBLIC reverie_torch ${part_LINK})
  target_link_libraries(reverie_core PRIVATE ${name})
endfunction()

if(REVERIE_CODECS)
  add_part(reverie_codecs
    SOURCES data/codecs/archive.cpp data/codecs/bytes.cpp data/codecs/decode.cpp
      data/codecs/encoded_image.cpp data/codecs/sheet.cpp data/codecs/tiff.cpp
      data/codecs/vips.cpp data/codecs/zip.cpp
    LINK PkgConfig::VIPS TIFF::TIFF ZLIB::ZLIB LibArchive::LibArchive)
  target_precompile_headers(reverie_codecs PRIVATE <ATen/ATen.h> <fmt/format.h> <filesystem>)
else()
  target_sources(reverie_core PRIVATE data/codecs/none.cpp)
endif()

if(REVERIE_DOWNLOADS)
  add_part(reverie_downloads SOURCES store/download.cpp LINK CURL::libcurl)
else()
  target_sources(reverie_core PRIVATE store/no_download.cpp)
endif()

if(REVERIE_ONNX)
  add_part(reverie_onnx SOURCES export/graph.cpp LINK ${REVERIE_ONNX_PROTO} PkgConfig::PROTOBUF)
  target_compile_definitions(reverie_onnx PRIVATE ONNX_NAMESPACE=onnx ONNX_ML=1)
  target_sources(reverie_core PRIVATE export/input.cpp export/layers.cpp export/onnx.cpp)
else()
  target_sources(reverie_core PRIVATE export/none.cpp)
endif()

if(REVERIE_SERVER)
  file(GLOB server_sources CONFIGURE_DEPENDS serve/*.cpp)
  list(FILTER server_sources EXCLUDE REGEX "/none\\.cpp$")
  embed_texts(page_files.cpp reverie::serving::page_files FILENAME serve/page/*)
  add_library(reverie_server OBJECT ${server_sources} ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
  target_link_libraries(reverie_server PUBLIC reverie_settings reverie_httplib)
  target_compile_options(reverie_server PRIVATE -O1)  # Its time goes into the model.
  target_link_libraries(reverie_core PRIVATE reverie_server)
else()
  target_sources(reverie_core PRIVATE serve/none.cpp)
endif()

if(REVERIE_MPI)
  add_library(reverie_mpi MODULE store/mpi/job.cpp)
  target_link_libraries(reverie_mpi PRIVATE reverie_settings PkgConfig::MPI)
  set_target_properties(reverie_mpi PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} INSTALL_RPATH_USE_LINK_PATH ON
    INSTALL_RPATH ${torch_libraries})
endif()

if(REVERIE_DNNL AND dnnl_major GREATER_EQUAL 3)
  file(GLOB onednn_sources CONFIGURE_DEPENDS ops/onednn/*.cpp)
  target_sources(reverie_core PRIVATE ${onednn_sources})
  target_link_libraries(reverie_core PRIVATE ${REVERIE_DNNL})
else()
  target_sources(reverie_core PRIVATE ops/no_onednn.cpp)
endif()
