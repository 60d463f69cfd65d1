file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "download\\.cpp$")
include(${PROJECT_SOURCE_DIR}/cmake/experiments.cmake)
embed_experiments(shipped_texts.cpp)
add_library(reverie STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/shipped_texts.cpp)
add_library(reverie::reverie ALIAS reverie)
target_include_directories(reverie PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_features(reverie PUBLIC cxx_std_20)
target_link_libraries(reverie PRIVATE reverie_torch)
target_precompile_headers(reverie PRIVATE <ATen/ATen.h> <fmt/format.h> <fmt/ranges.h> <filesystem>)

# The parts that need more than LibTorch and headers.
if(REVERIE_CODECS)
  add_library(reverie_codecs OBJECT
    data/codecs/bytes.cpp data/codecs/decode.cpp data/codecs/sheet.cpp data/codecs/vips.cpp
    data/codecs/zip.cpp)
  target_link_libraries(reverie_codecs PUBLIC reverie_torch
    PkgConfig::VIPS ZLIB::ZLIB LibArchive::LibArchive)
  target_link_libraries(reverie PRIVATE reverie_codecs)
else()
  target_sources(reverie PRIVATE data/codecs/none.cpp)
endif()

if(REVERIE_DOWNLOADS)
  add_library(reverie_downloads OBJECT store/download.cpp)
  target_link_libraries(reverie_downloads PUBLIC reverie_settings CURL::libcurl)
  target_link_libraries(reverie PRIVATE reverie_downloads)
else()
  target_sources(reverie PRIVATE store/no_download.cpp)
endif()
