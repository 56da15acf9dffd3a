# CPack runs this before it packs. The archive gets the libraries that apt gives the .deb, with their licences, so that
# it works where its user is not root. It leaves out the C and C++ runtimes, and what the launcher finds.
if(NOT CPACK_GENERATOR STREQUAL "TGZ")
    return()
endif()

set(home "${CPACK_TEMPORARY_DIRECTORY}/lib/cohort")
set(licences "${CPACK_TEMPORARY_DIRECTORY}/share/doc/cohort/libraries")

set(plugins platforms/libqxcb.so platforms/libqoffscreen.so tls/libqopensslbackend.so
    platforminputcontexts/libcomposeplatforminputcontextplugin.so platforminputcontexts/libibusplatforminputcontextplugin.so)
foreach(plugin IN LISTS plugins)
    configure_file("${CPACK_COHORT_QT_PLUGINS}/${plugin}" "${home}/plugins/${plugin}" COPYONLY)
endforeach()
file(WRITE "${home}/qt.conf" "[Paths]\nPlugins = plugins\n")
list(TRANSFORM plugins PREPEND "${CPACK_COHORT_QT_PLUGINS}/")

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES "${home}/cohort" MODULES ${plugins} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|stdc\\+\\+|gcc_s)\\.so"
                        "^lib(torch|c10|gomp|cudart|arrow|parquet)")
set(real_files ${plugins})
foreach(library IN LISTS libraries)
    cmake_path(GET library FILENAME name)
    configure_file("${library}" "${home}/libraries/${name}" COPYONLY)
    file(REAL_PATH "${library}" real)
    list(APPEND real_files "${real}")
endforeach()

# dpkg knows some files under /lib and some under /usr/lib.
list(TRANSFORM real_files REPLACE "^/usr" "*")
execute_process(COMMAND dpkg-query --search ${real_files} OUTPUT_VARIABLE owners COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ":[^\n]*\n" ";" packages "${owners}")
list(REMOVE_DUPLICATES packages)
list(REMOVE_ITEM packages "")
foreach(package IN LISTS packages)
    configure_file("/usr/share/doc/${package}/copyright" "${licences}/${package}.txt" COPYONLY)
endforeach()
execute_process(COMMAND dpkg-query --show "--showformat=\${Package}: apt-get source \${source:Package}=\${source:Version}\n"
    ${packages} OUTPUT_FILE "${licences}/SOURCES" COMMAND_ERROR_IS_FATAL ANY)
