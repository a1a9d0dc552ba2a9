cmake_minimum_required(VERSION 3.21)
project(mottle LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

set(SAMPLERS "${CMAKE_CURRENT_SOURCE_DIR}/plugins/mottle/plugins/samplers")

# Build SOURCE.pyx as mottle.plugins.samplers.NAME. Further arguments are compiler options.
function(add_kernel NAME SOURCE)
  add_custom_command(
    OUTPUT ${NAME}.c
    COMMAND Python::Interpreter -m cython "${SAMPLERS}/${SOURCE}.pyx"
            --module-name mottle.plugins.samplers.${NAME} --output-file ${NAME}.c
    DEPENDS "${SAMPLERS}/${SOURCE}.pyx"
    VERBATIM)
  python_add_library(${NAME} MODULE WITH_SOABI ${NAME}.c)
  target_compile_options(${NAME} PRIVATE ${ARGN})
  install(TARGETS ${NAME} DESTINATION mottle/plugins/samplers)
endfunction()

add_kernel(_collapsed _collapsed)
