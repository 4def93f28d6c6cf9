cmake_minimum_required(VERSION 3.18)
project(igmc LANGUAGES CXX)

set(IGMC_SANITIZE "" CACHE STRING "Build the native checks with these sanitizers, not the module")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(Threads REQUIRED)

# No -march: wheels must be portable, so csrc/simd.hpp picks the instruction set at run time.
file(GLOB engine_sources CONFIGURE_DEPENDS csrc/parallel.cpp csrc/*/*.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
list(REMOVE_ITEM engine_sources ${binding_sources})
# The guide's inputs must have the same bits on every processor.
set_source_files_properties(csrc/guide/numerics.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC csrc)
target_compile_options(engine PUBLIC -Wall -Wextra -Wno-psabi -ffp-contract=fast -fno-math-errno)
target_link_libraries(engine PUBLIC Threads::Threads)

if(IGMC_SANITIZE)
  target_compile_options(engine PUBLIC -O1 -g1 -Werror -D_GLIBCXX_ASSERTIONS
                         -fsanitize=${IGMC_SANITIZE} -fno-sanitize-recover=all)
  target_link_options(engine PUBLIC -fsanitize=${IGMC_SANITIZE})
  add_executable(native_checks tests/native/checks.cpp)
  target_link_libraries(native_checks PRIVATE engine)
else()
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE engine)
endif()
