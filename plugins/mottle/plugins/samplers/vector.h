/* Vectors of eight lanes, in the vector extensions of GCC and Clang.
 *
 * Every instruction set does the same IEEE operations in the same order, so all of them make
 * the same draws. Only `transpose` is spelled twice.
 */
#include <stdint.h>
#include <string.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#define LANES 8
#define OPERATION static inline __attribute__((always_inline))

typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int32_t ints __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef uint32_t bits __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

OPERATION floats load(const float *from) { return *(const floats *)from; }
OPERATION floats load_counts(const int32_t *from) {
    return __builtin_convertvector(*(const ints *)from, floats);
}
OPERATION floats repeat(float x) { return x - (floats){0}; }
OPERATION void store(float *to, floats x) { *(floats *)to = x; }
OPERATION floats add(floats x, floats y) { return x + y; }
OPERATION floats multiply(floats x, floats y) { return x * y; }

/* In each lane, how many of the `n` vectors at `rising`, `step` numbers apart, lie below `threshold`. */
OPERATION void count_below(int32_t *counts, const float *rising, int step, int n, floats threshold) {
    bits below = {0};
    for (int i = 0; i < n; i++)
        below += (bits)(load(rising + i * step) - threshold) >> 31;
    *(bits *)counts = below;
}

/* Swap the rows and columns of a square of LANES vectors, and store them `step` numbers apart. */
#ifdef __AVX2__
#include <immintrin.h>
OPERATION void transpose(float *to, int step, const float *from) {
    for (int half = 0; half < LANES; half += 4) {
        __m256 rows[4];
        for (int i = 0; i < 4; i++)
            rows[i] = _mm256_loadu2_m128(from + (i + 4) * LANES + half, from + i * LANES + half);
        __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        store(to + (half + 0) * step, _mm256_shuffle_ps(low01, low23, 0x44));
        store(to + (half + 1) * step, _mm256_shuffle_ps(low01, low23, 0xEE));
        store(to + (half + 2) * step, _mm256_shuffle_ps(high01, high23, 0x44));
        store(to + (half + 3) * step, _mm256_shuffle_ps(high01, high23, 0xEE));
    }
}
#else
OPERATION void transpose(float *restrict to, int step, const float *restrict from) {
    for (int i = 0; i < LANES; i++)
        for (int j = 0; j < LANES; j++)
            to[j * step + i] = from[i * LANES + j];
}
#endif

/* Numbers in (0, 1], each a hash of `key` and its lane's counter. The multipliers and shifts are
 * those of Chris Wellons's triple32. */
OPERATION floats uniforms(const int32_t *counters, uint64_t key) {
    bits x = *(const bits *)counters ^ (uint32_t)key;
    x = (x ^ x >> 17) * 0xED5AD4BB + (uint32_t)(key >> 32);
    x = (x ^ x >> 11) * 0xAC4C1B51;
    x = (x ^ x >> 15) * 0x31848BAB;
    x = (x ^ x >> 14) >> 8;
    return __builtin_convertvector((ints)x + 1, floats) * 0x1p-24f;
}

/* Ask the cache for a row of `n` four-byte numbers, or for the start of a long one. */
OPERATION void fetch(const void *numbers, int64_t n) {
    const float *row = numbers;
    for (int i = 0; i < n - 1 && i < 512; i += 16)
        __builtin_prefetch(row + i);
    __builtin_prefetch(row + n - 1);
}

/* Treat subnormal numbers, which x86 handles slowly, as zero until `restore_subnormals`. */
#ifdef __SSE__
OPERATION unsigned flush_subnormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
}
OPERATION void restore_subnormals(unsigned mode) { _mm_setcsr(mode); }
#else
OPERATION unsigned flush_subnormals(void) { return 0; }
OPERATION void restore_subnormals(unsigned mode) { (void)mode; }
#endif
