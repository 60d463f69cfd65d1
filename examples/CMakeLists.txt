cmake_minimum_required(VERSION 4.4)
project(reverie_examples LANGUAGES CXX)

find_package(reverie REQUIRED)

add_executable(classify classify.cpp)
target_link_libraries(classify PRIVATE reverie::reverie)

add_executable(nearest_mean nearest_mean.cpp)
target_link_libraries(nearest_mean PRIVATE reverie::method)
