"""Ask the processor which builds of the tuned kernel it can run."""

cdef extern from *:
    """
    #ifdef MOTTLE_X86
    #define HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define HAS(feature) 0
    #endif
    #define HAS_AVX2 HAS("avx2")
    #define HAS_AVX512 (HAS("avx512f") && HAS("avx512vl") && HAS("avx512bw") && HAS("avx512dq"))
    """
    bint HAS_AVX2, HAS_AVX512


def instruction_sets():
    """Their names, slowest first."""
    usable = {"baseline": True, "avx2": HAS_AVX2, "avx512": HAS_AVX512}
    return [name for name in usable if usable[name]]
