add_executable(cohort main.cpp arguments.cpp console.cpp headless.cpp)
target_link_libraries(cohort PRIVATE cohort_ui CLI11::CLI11 $<LINK_ONLY:LibTorch::all>)
cohort_use_precompiled_header(cohort qt)
