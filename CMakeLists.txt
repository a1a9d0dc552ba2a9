cmake_minimum_required(VERSION 3.21)
project(mottle LANGUAGES C)

include(CheckSymbolExists)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

# Build the Cython file SOURCE as the module NAME of the package that holds it. Further arguments
# are compiler options.
function(add_module NAME SOURCE)
  cmake_path(GET SOURCE PARENT_PATH folder)
  string(REGEX MATCH "mottle/.*" destination "${folder}")
  string(REPLACE "/" "." package "${destination}")
  add_custom_command(
    OUTPUT ${NAME}.c
    COMMAND Python::Interpreter -m cython "${PROJECT_SOURCE_DIR}/${SOURCE}"
            --module-name ${package}.${NAME} --output-file ${NAME}.c
    DEPENDS "${SOURCE}"
    VERBATIM)
  python_add_library(${NAME} MODULE WITH_SOABI ${NAME}.c)
  target_include_directories(${NAME} PRIVATE "${folder}")
  # A fused multiply-add rounds differently, and would change results on processors that have it.
  target_compile_options(${NAME} PRIVATE -ffp-contract=off ${ARGN})
  install(TARGETS ${NAME} DESTINATION "${destination}")
endfunction()

check_symbol_exists(__x86_64__ "" X86)
set(SAMPLERS plugins/mottle/plugins/samplers)
# The tuned kernel relies on inlining to make a copy of its loop for each common shape.
set(BLOCKED ${SAMPLERS}/_blocked.pyx -Wno-psabi
            "-DCYTHON_INLINE=inline __attribute__((always_inline))")

add_module(_loops core/mottle/text/_loops.pyx)
add_module(_outlines core/mottle/discovery/pictures/_outlines.pyx)
add_module(_collapsed ${SAMPLERS}/_collapsed.pyx)
add_module(_schedule ${SAMPLERS}/_schedule.pyx)
add_module(_processor ${SAMPLERS}/_processor.pyx $<$<BOOL:${X86}>:-DMOTTLE_X86>)
add_module(_blocked_baseline ${BLOCKED})
if(X86)
  add_module(_blocked_avx2 ${BLOCKED} -mavx2)
  add_module(_blocked_avx512 ${BLOCKED} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
endif()
