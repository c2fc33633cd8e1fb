# cmake -B build -DCMAKE_PREFIX_PATH='KOKKOS_PREFIX;VTFIX_PREFIX' && cmake --build build
cmake_minimum_required(VERSION 3.20)
project(materials LANGUAGES CXX)
set(CMAKE_CXX_EXTENSIONS OFF)

find_package(Kokkos REQUIRED)
find_package(vtfix 2.0 REQUIRED)

add_executable(materials materials.cpp)
target_compile_features(materials PRIVATE cxx_std_17)
target_link_libraries(materials PRIVATE Kokkos::kokkos vtfix::vtfix)
vtfix_scan(materials)
