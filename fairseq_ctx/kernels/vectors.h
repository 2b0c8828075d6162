/* What the kernels share: arithmetic on eight floats at a time. */
#pragma once
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PARTS(size, part) (((size) + (part) - 1) / (part)) /* How many parts cover a size. */

/* For functions that run only where the processor has these instructions. */
#define WITH_AVX512 __attribute__((target("avx512f")))
#define WITH_VNNI __attribute__((target("avx512f,avx512vnni")))

/* Their loop over a tile: each row i of each panel. It is unrolled, so sums stay in registers. */
#define EACH_CELL(rows, panels)                              \
    _Pragma("GCC unroll 6") for (int i = 0; i < (rows); i++) \
        _Pragma("GCC unroll 4") for (int panel = 0; panel < (panels); panel++)

enum { FINE, OUT_OF_MEMORY, NOT_FINITE }; /* What a kernel returns, if it can fail. */

/* Memory that starts on a cache line, or NULL. glibc's aligned_alloc splits off a splinter on each
 * side, which keeps freed blocks from merging, so the heap would grow with every step. */
INLINE void *allocate(int64_t bytes) {
    char *block = malloc(64 * PARTS(bytes, 64) + 64);
    if (!block) return NULL;
    char *start = block + 64 - (uintptr_t)block % 64;
    start[-1] = start - block;
    return start;
}

/* Frees what `allocate` returned. */
INLINE void deallocate(void *start) {
    if (start) free((char *)start - ((char *)start)[-1]);
}

INLINE __m256i first_lanes(int64_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* Eight floats, of which those beyond `count` are zero and never touched. */
INLINE __m256 load(const float *p, int64_t count) {
    return count >= 8 ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, first_lanes(count));
}

/* Writes the first `count` of eight floats. */
INLINE void store(float *p, int64_t count, __m256 x) {
    if (count >= 8) _mm256_storeu_ps(p, x);
    else _mm256_maskstore_ps(p, first_lanes(count), x);
}

/* Bit i says whether p[i] is not zero, for i below `count` and 64. */
INLINE uint64_t nonzero_bits(const float *p, int64_t count) {
    uint64_t bits = 0;
    if (count < 64)
        for (int i = 0; i < count; i++) bits |= (uint64_t)(p[i] != 0) << i;
    else
        for (int i = 0; i < 64; i += 8) {
            __m256 set = _mm256_cmp_ps(_mm256_loadu_ps(p + i), _mm256_setzero_ps(), _CMP_NEQ_UQ);
            bits |= (uint64_t)_mm256_movemask_ps(set) << i;
        }
    return bits;
}

INLINE float sum_of(__m256 x) {
    __m128 half = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
}

INLINE float dot(const float *a, const float *b, int64_t count) {
    __m256 even = _mm256_setzero_ps(), odd = even;
    int64_t i = 0;
    for (; i + 16 <= count; i += 16) {
        even += _mm256_loadu_ps(a + i) * _mm256_loadu_ps(b + i);
        odd += _mm256_loadu_ps(a + i + 8) * _mm256_loadu_ps(b + i + 8);
    }
    for (; i < count; i += 8) even += load(a + i, count - i) * load(b + i, count - i);
    return sum_of(even + odd);
}

/* e^x for x up to 80, as 2^n e^r with Taylor's series for r. Below -80 it is e^-80; NaN stays. */
INLINE __m256 exponential(__m256 x) {
    x = _mm256_max_ps(_mm256_set1_ps(-80), x);
    const __m256 n = _mm256_round_ps(x * (float)M_LOG2E, _MM_FROUND_TO_NEAREST_INT);
    const __m256 r = x - n * (float)M_LN2;
    __m256 series = _mm256_set1_ps(1);
    for (int term = 6; term; term--) series = 1 + series * (r * (1.0f / term));
    const __m256i exponent = _mm256_add_epi32(_mm256_cvtps_epi32(n), _mm256_set1_epi32(127));
    return series * (__m256)_mm256_slli_epi32(exponent, 23);
}
