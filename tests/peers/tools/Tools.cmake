# Small programs through which the comparisons in tests/peers reach the engine.
add_executable(peer_text "${CMAKE_CURRENT_LIST_DIR}/peer_text.cpp")
target_link_libraries(peer_text PRIVATE cohort_text)
cohort_use_precompiled_header(peer_text qt)

add_executable(peer_reward "${CMAKE_CURRENT_LIST_DIR}/peer_reward.cpp")
target_link_libraries(peer_reward PRIVATE cohort_reward)
cohort_use_precompiled_header(peer_reward qt)

add_executable(peer_environment "${CMAKE_CURRENT_LIST_DIR}/peer_environment.cpp")
target_link_libraries(peer_environment PRIVATE cohort_environment)
cohort_use_precompiled_header(peer_environment qt)

add_executable(peer_quantize "${CMAKE_CURRENT_LIST_DIR}/peer_quantize.cpp")
target_link_libraries(peer_quantize PRIVATE cohort_kernels cohort_tensor_io)
cohort_use_precompiled_header(peer_quantize torch)
