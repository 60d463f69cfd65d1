add_executable(reverie_bench steps.cpp)
target_link_libraries(reverie_bench PRIVATE reverie reverie_torch)
