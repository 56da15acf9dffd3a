if(COHORT_CORE_ONLY)
    return()
endif()
find_package(Qt6 REQUIRED COMPONENTS Test)

# Tests spend their time in the code they call, so they are built for a short compile.
add_compile_options(-O1)

add_library(test_support STATIC support/main.cpp)
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cohort_base Qt6::Test)
target_compile_definitions(test_support PUBLIC COHORT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

# cohort_tests(FOLDER PCH name LINKS ...): the program test_FOLDER, which runs every test class in that folder.
function(cohort_tests folder)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "PCH" "LINKS")
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.h")
    if(NOT sources)
        return()
    endif()
    add_executable(test_${folder} ${sources})
    set_target_properties(test_${folder} PROPERTIES AUTOMOC ON)
    target_link_libraries(test_${folder} PRIVATE test_support ${ARG_LINKS})
    cohort_use_precompiled_header(test_${folder} ${ARG_PCH})
    add_test(NAME ${folder} COMMAND test_${folder})
    set_tests_properties(${folder} PROPERTIES TIMEOUT 600)
endfunction()

cohort_tests(text PCH qt LINKS cohort_text)
cohort_tests(hub PCH qt LINKS cohort_hub Qt6::Network)
cohort_tests(data PCH qt LINKS cohort_data)
cohort_tests(reward PCH qt LINKS cohort_reward)
cohort_tests(project PCH qt LINKS cohort_project)
cohort_tests(ui PCH widgets LINKS cohort_ui QCustomPlotQt6::QCustomPlotQt6)

include(peers/tools/Tools.cmake OPTIONAL)
