# Defines Arrow::parquet from COHORT_ARROW_DIR, the pyarrow folder of a wheel. A wheel has no package file, and its
# libraries have only their versioned names. Linking them by path gives the program an rpath to that folder.
set(COHORT_ARROW_DIR "" CACHE PATH "The pyarrow folder of a Python environment")
add_library(Arrow::parquet INTERFACE IMPORTED)
foreach(name parquet arrow)
    file(GLOB library "${COHORT_ARROW_DIR}/lib${name}.so.*")
    if(NOT library)
        message(FATAL_ERROR "No lib${name} in COHORT_ARROW_DIR (\"${COHORT_ARROW_DIR}\"). "
                            "Run packaging/run, which fetches it, or pass -DCOHORT_ARROW_DIR=/path/to/pyarrow.")
    endif()
    list(GET library 0 library)
    target_link_libraries(Arrow::parquet INTERFACE "${library}")
endforeach()
target_include_directories(Arrow::parquet INTERFACE "${COHORT_ARROW_DIR}/include")

# The wheel's libparquet exports a copy of OpenSSL, and TLS crashes if that is mixed with the system's. A symbol comes
# from the first library that has it, and link options come before every library.
target_link_options(Arrow::parquet INTERFACE
    "LINKER:--push-state,--no-as-needed,${OPENSSL_SSL_LIBRARY},${OPENSSL_CRYPTO_LIBRARY},--pop-state")
