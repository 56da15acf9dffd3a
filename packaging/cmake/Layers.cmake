# cohort_precompiled_header(NAME HEADERS ... LINKS ...): a header built once and shared by many targets.
function(cohort_precompiled_header name)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "HEADERS;LINKS")
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/pch_${name}.cpp" CONTENT "")
    add_library(pch_${name} OBJECT "${PROJECT_BINARY_DIR}/pch_${name}.cpp")
    target_link_libraries(pch_${name} PUBLIC nlohmann_json::nlohmann_json ${ARG_LINKS})
    target_precompile_headers(pch_${name} PRIVATE
        <filesystem> <fstream> <sstream> <stop_token> <nlohmann/json.hpp> ${ARG_HEADERS})
    set_target_properties(pch_${name} PROPERTIES COHORT_LINKS "${ARG_LINKS}")
endfunction()

function(cohort_use_precompiled_header target name)
    get_target_property(links pch_${name} COHORT_LINKS)
    target_link_libraries(${target} PRIVATE ${links})
    target_precompile_headers(${target} REUSE_FROM pch_${name})
endfunction()

# cohort_layer(FOLDER [TORCH | PCH name] [MOC] [BY_FOLDER] USES layers... LINKS libraries...): the library cohort_<folder's name>.
# Its headers are reached through a folder of its own, so an include that points up the list does not compile.
# LibTorch's headers are private to the layers marked TORCH. BY_FOLDER gives each subfolder a unity file.
function(cohort_layer folder)
    cmake_parse_arguments(PARSE_ARGV 1 ARG "TORCH;MOC;BY_FOLDER" "PCH" "USES;LINKS")
    cmake_path(GET folder FILENAME name)
    set(target cohort_${name})
    set(source_dir "${PROJECT_SOURCE_DIR}/${folder}")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${source_dir}/*.cpp" "${source_dir}/*.h")
    add_library(${target} STATIC ${sources})
    set_target_properties(${target} PROPERTIES AUTOMOC ${ARG_MOC} AUTOGEN_ORIGIN_DEPENDS OFF LINKER_LANGUAGE CXX)
    if(ARG_BY_FOLDER)
        set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
        foreach(source IN LISTS sources)
            cmake_path(GET source PARENT_PATH parent)
            cmake_path(GET parent FILENAME group)
            set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
        endforeach()
    endif()

    set(include_dir "${PROJECT_BINARY_DIR}/include/${name}")
    file(MAKE_DIRECTORY "${include_dir}")
    file(CREATE_LINK "${source_dir}" "${include_dir}/${name}" SYMBOLIC)
    target_include_directories(${target} PUBLIC "${include_dir}")

    list(TRANSFORM ARG_USES PREPEND cohort_)
    target_link_libraries(${target} PUBLIC nlohmann_json::nlohmann_json ${ARG_USES} PRIVATE ${ARG_LINKS})
    if(ARG_TORCH)
        set(ARG_PCH torch)
    endif()
    cohort_use_precompiled_header(${target} ${ARG_PCH})
endfunction()
