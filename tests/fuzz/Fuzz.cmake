# Every build tests the targets. Only packaging/fuzz's build, with clang, has libFuzzer to link them to.
file(GLOB fuzz_sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_LIST_DIR}/targets/*.cpp")
add_library(fuzz_targets OBJECT "${CMAKE_CURRENT_LIST_DIR}/target.cpp" ${fuzz_sources})
target_include_directories(fuzz_targets PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(fuzz_targets PRIVATE COHORT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC cohort_export Qt6::Core)
cohort_use_precompiled_header(fuzz_targets torch)

add_executable(test_fuzz "${CMAKE_CURRENT_LIST_DIR}/targets_test.cpp")
set_target_properties(test_fuzz PROPERTIES AUTOMOC ON AUTOGEN_ORIGIN_DEPENDS OFF)
target_link_libraries(test_fuzz PRIVATE test_support fuzz_targets)
cohort_use_precompiled_header(test_fuzz qt)
add_test(NAME fuzz COMMAND test_fuzz)

if(COHORT_SANITIZE MATCHES fuzzer)
    add_executable(fuzzer "${CMAKE_CURRENT_LIST_DIR}/fuzzer.cpp")
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
    # clang's code calls its own OpenMP runtime. On one thread it can stand beside LibTorch's.
    target_link_libraries(fuzzer PRIVATE ${OpenMP_CXX_LIBRARIES})
else()
    add_library(fuzzer OBJECT "${CMAKE_CURRENT_LIST_DIR}/fuzzer.cpp")
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets)
cohort_use_precompiled_header(fuzzer qt)
