add_executable(reverie_bench steps.cpp)
target_link_libraries(reverie_bench PRIVATE reverie reverie_torch)

add_executable(reverie_features features.cpp)
target_link_libraries(reverie_features PRIVATE reverie reverie_torch)
