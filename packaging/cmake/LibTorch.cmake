# Defines LibTorch::cpu and LibTorch::all from COHORT_TORCH_DIR, the folder that holds LibTorch's include/ and lib/.
# LibTorch's own package file is not used: it demands a whole CUDA toolkit, which calling its operators does not need.
set(COHORT_TORCH_DIR "" CACHE PATH "An unpacked LibTorch, or the torch folder of a Python environment")
if(NOT EXISTS "${COHORT_TORCH_DIR}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "No LibTorch in COHORT_TORCH_DIR (\"${COHORT_TORCH_DIR}\"). "
                        "Run packaging/run, which fetches it, or pass -DCOHORT_TORCH_DIR=/path/to/torch.")
endif()

add_library(LibTorch::cpu INTERFACE IMPORTED)
target_include_directories(LibTorch::cpu INTERFACE
    "${COHORT_TORCH_DIR}/include" "${COHORT_TORCH_DIR}/include/torch/csrc/api/include")
target_link_libraries(LibTorch::cpu INTERFACE
    "${COHORT_TORCH_DIR}/lib/libtorch_cpu.so" "${COHORT_TORCH_DIR}/lib/libc10.so")

# For moc alone: this makes LibTorch's headers look empty, which saves it a minute of reading them.
list(APPEND CMAKE_AUTOMOC_MOC_OPTIONS -DTORCH_STABLE_ONLY)

# A wheel brings its own OpenMP runtime, and a process must have only one.
find_package(OpenMP REQUIRED)
target_compile_options(LibTorch::cpu INTERFACE ${OpenMP_CXX_FLAGS})
if(EXISTS "${COHORT_TORCH_DIR}/lib/libgomp.so.1")
    target_link_libraries(LibTorch::cpu INTERFACE "${COHORT_TORCH_DIR}/lib/libgomp.so.1")
else()
    target_link_libraries(LibTorch::cpu INTERFACE ${OpenMP_CXX_LIBRARIES})
endif()

# The CUDA library registers itself as it loads. No symbol of it is named, so the linker must be told to keep it.
add_library(LibTorch::all INTERFACE IMPORTED)
target_link_libraries(LibTorch::all INTERFACE LibTorch::cpu)
if(EXISTS "${COHORT_TORCH_DIR}/lib/libtorch_cuda.so")
    target_link_libraries(LibTorch::all INTERFACE
        -Wl,--push-state,--no-as-needed "${COHORT_TORCH_DIR}/lib/libtorch_cuda.so" -Wl,--pop-state)
endif()
