# For build.rs. As a subproject, stackbeat builds no command, examples or tests.
cmake_minimum_required(VERSION 3.18)
project(stackbeat_crate LANGUAGES C)
add_subdirectory(native)
