add_executable(parity_steps steps.cpp)
target_link_libraries(parity_steps PRIVATE tercel_train)
