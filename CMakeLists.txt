cmake_minimum_required(VERSION 3.21)
project(mottle LANGUAGES C)

include(CheckSymbolExists)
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
  target_include_directories(${NAME} PRIVATE "${SAMPLERS}")
  # A fused multiply-add rounds differently, and would change the draws on processors that have it.
  target_compile_options(${NAME} PRIVATE -ffp-contract=off -Wno-psabi ${ARGN})
  install(TARGETS ${NAME} DESTINATION mottle/plugins/samplers)
endfunction()

# The tuned kernel relies on inlining to make a copy of its loop for each common shape.
set(INLINE "-DCYTHON_INLINE=inline __attribute__((always_inline))")

check_symbol_exists(__x86_64__ "" X86)
add_kernel(_collapsed _collapsed)
add_kernel(_processor _processor $<$<BOOL:${X86}>:-DMOTTLE_X86>)
add_kernel(_schedule _schedule)
add_kernel(_blocked_baseline _blocked ${INLINE})
if(X86)
  add_kernel(_blocked_avx2 _blocked ${INLINE} -mavx2)
  add_kernel(_blocked_avx512 _blocked ${INLINE} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()
