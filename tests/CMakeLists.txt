find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
if(REVERIE_CODECS AND REVERIE_DOWNLOADS)
  file(GLOB file_tests CONFIGURE_DEPENDS files/*.cpp)
  set(file_libraries PkgConfig::VIPS ZLIB::ZLIB LibArchive::LibArchive)
endif()
add_executable(reverie_tests ${sources} ${file_tests})
target_include_directories(reverie_tests PRIVATE .)
target_link_libraries(reverie_tests PRIVATE reverie reverie_torch GTest::gtest ${file_libraries})
target_precompile_headers(reverie_tests PRIVATE <ATen/ATen.h> <gtest/gtest.h> <fmt/format.h>)
target_compile_options(reverie_tests PRIVATE -O0)  # The time goes into compiling, not running.
target_compile_definitions(reverie_tests PRIVATE
  REVERIE_COMMAND="$<TARGET_FILE:reverie_cli>")
add_dependencies(reverie_tests reverie_cli)

add_test(NAME all COMMAND reverie_tests --gtest_brief=1)
foreach(level avx2 default)
  add_test(NAME fused_at_${level} COMMAND reverie_tests --gtest_brief=1 --gtest_filter=*Fused*)
  set_tests_properties(fused_at_${level} PROPERTIES ENVIRONMENT ATEN_CPU_CAPABILITY=${level})
endforeach()
