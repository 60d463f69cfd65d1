find_package(GTest REQUIRED)
find_library(REVERIE_RAPIDCHECK rapidcheck)

file(GLOB sources CONFIGURE_DEPENDS *.cpp support/*.cpp)
if(REVERIE_RAPIDCHECK)
  set(libraries ${REVERIE_RAPIDCHECK})
else()
  message(STATUS "No rapidcheck: leaving out the property tests")
  list(FILTER sources EXCLUDE REGEX "property_test")
endif()
if(REVERIE_CODECS AND REVERIE_DOWNLOADS)
  file(GLOB file_tests CONFIGURE_DEPENDS files/*.cpp)
  list(APPEND libraries PkgConfig::VIPS ZLIB::ZLIB LibArchive::LibArchive)
endif()
add_executable(reverie_tests ${sources} ${file_tests})
target_include_directories(reverie_tests PRIVATE .)
target_link_libraries(reverie_tests PRIVATE reverie_core reverie_torch GTest::gtest ${libraries})
target_precompile_headers(reverie_tests PRIVATE <ATen/ATen.h> <gtest/gtest.h> <fmt/format.h>)
target_compile_options(reverie_tests PRIVATE -O0)  # The time goes into compiling, not running.
target_compile_definitions(reverie_tests PRIVATE
  REVERIE_COMMAND="$<TARGET_FILE:reverie_cli>")
add_dependencies(reverie_tests reverie_cli)

add_test(NAME all COMMAND reverie_tests --gtest_brief=1)
set_tests_properties(all PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=40")
foreach(level avx2 default)
  add_test(NAME fused_at_${level} COMMAND reverie_tests --gtest_brief=1 --gtest_filter=*Fused*)
  set_tests_properties(fused_at_${level} PROPERTIES
    ENVIRONMENT "ATEN_CPU_CAPABILITY=${level};ONEDNN_MAX_CPU_ISA=AVX2")
endforeach()
# oneDNN falls back to reference code, a thousand times slower, without a word.
foreach(level AVX2 AVX2_VNNI AVX512_CORE ALL)
  add_test(NAME int8_at_${level} COMMAND reverie_tests --gtest_brief=1 --gtest_filter=*Int8Block*)
  set_tests_properties(int8_at_${level} PROPERTIES
    ENVIRONMENT "ONEDNN_MAX_CPU_ISA=${level};ONEDNN_VERBOSE=profile_exec"
    FAIL_REGULAR_EXPRESSION "(matmul|convolution),ref;reorder,simple:any")
endforeach()

if(REVERIE_PYTHON)
  add_library(reverie_faults MODULE faults/shim.cpp)
  add_test(NAME python COMMAND ${Python_EXECUTABLE} -m pytest -q -rs ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set_tests_properties(python PROPERTIES
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;REVERIE_BUILD=${PROJECT_BINARY_DIR}")
endif()

# Never built here. It gives clang-tidy the flags of the files that are built elsewhere.
file(GLOB elsewhere fuzz/*.cpp ${PROJECT_SOURCE_DIR}/examples/*.cpp)
add_library(reverie_linted OBJECT EXCLUDE_FROM_ALL ${elsewhere})
target_link_libraries(reverie_linted PRIVATE reverie_torch)

# For .ci/races: the command, with the parts that threads share compiled under ThreadSanitizer. Those
# objects come before the library's, and so take their place.
if(REVERIE_SERVER)
  set(src ${PROJECT_SOURCE_DIR}/src)
  get_target_property(server_sources reverie_server SOURCES)
  list(FILTER server_sources INCLUDE REGEX "/serve/")
  add_executable(reverie_races EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cli/main.cpp ${server_sources}
    ${src}/learner/model.cpp ${src}/learner/predict.cpp ${src}/learner/learner.cpp
    ${src}/encoders/pretrained.cpp ${src}/ops/onednn/product.cpp)
  target_compile_options(reverie_races PRIVATE -fsanitize=thread -O1 -g1 -Wno-tsan)
  target_link_options(reverie_races PRIVATE -fsanitize=thread)
  target_link_libraries(reverie_races PRIVATE reverie_command reverie_torch reverie_httplib)
  set_target_properties(reverie_races PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()
