/* C = A B for float32 matrices, multiplied as 16-bit integers. */
#include "int16.h"

#define WIDE_PANELS 4 /* With AVX-512, a tile of C lives in 24 of the 32 registers. */
#define WIDE_COLS (WIDE_PANELS * TILE_COLS)
#define EACH_WIDE_CELL EACH_CELL(TILE_ROWS, WIDE_PANELS)

/* With AVX-512 VNNI, one instruction multiplies a pair of a whole panel, and adds the products.
 * In assembly, because GCC copies and spills the sums around the intrinsic. */
WITH_VNNI static void multiply_wide(const int32_t *a, int by_row, const Panel *b, int64_t pairs,
                                    const char *ahead, __m512i result[TILE_ROWS][WIDE_PANELS]) {
    const int64_t row_step = by_row ? PAIRS : 1, pair_step = by_row ? 1 : BLOCK_ROWS;
    __m512i sums[TILE_ROWS][WIDE_PANELS];
    EACH_WIDE_CELL sums[i][panel] = _mm512_setzero_si512();
    for (int64_t p = 0; p < pairs; p++) {
        __builtin_prefetch(ahead + 32 * p, 0, 2);
        EACH_WIDE_CELL __asm__("vpdpwssd %[a], %[b], %[s]"
                               : [s] "+v"(sums[i][panel])
                               : [a] "v"(_mm512_set1_epi32(a[i * row_step + p * pair_step])),
                                 [b] "v"(_mm512_load_si512(b[panel].pairs[p])));
    }
    EACH_WIDE_CELL result[i][panel] = sums[i][panel];
}

/* c = start + the rounded rows times WIDE_PANELS whole panels. Meanwhile, each tile of rows
 * fetches a part of the next panels. */
WITH_VNNI static void multiply_wide_columns(const int32_t *rounded, const float *scales, int by_row,
                                            int64_t rows, int64_t pairs, const Panel *panels,
                                            const float *start, int64_t start_stride, float *c,
                                            int64_t c_stride) {
    for (int64_t row = 0; row < rows; row += TILE_ROWS) {
        const char *ahead = (const char *)(panels + WIDE_PANELS) + row / TILE_ROWS * 32 * PAIRS;
        __m512i sums[TILE_ROWS][WIDE_PANELS];
        EACH_WIDE_CELL __builtin_prefetch(c + (row + i) * c_stride + panel * TILE_COLS, 1);
        multiply_wide(rounded + row * (by_row ? PAIRS : 1), by_row, panels, pairs, ahead, sums);
        for (int64_t i = row; i < MIN(row + TILE_ROWS, rows); i++)
            for (int panel = 0; panel < WIDE_PANELS; panel++) {
                int64_t j = panel * TILE_COLS;
                __m512 value = _mm512_fmadd_ps(
                    _mm512_cvtepi32_ps(sums[i - row][panel]) * scales[i],
                    _mm512_load_ps(panels[panel].scales),
                    start ? _mm512_loadu_ps(start + i * start_stride + j) : _mm512_setzero_ps());
                _mm512_storeu_ps(c + i * c_stride + j, value);
            }
    }
}

/* c = start + one run of up to BLOCK_ROWS rows of A times its panels. `start` may be NULL. */
static void multiply_block(Lines a, int64_t rows, int64_t depth, const Panel *panels, int64_t n,
                           const float *start, int64_t start_stride, float *c) {
    int32_t rounded[BLOCK_ROWS * PAIRS] __attribute__((aligned(64)));
    float scales[BLOCK_ROWS];
    const int by_row = a.depth_stride == 1;
    if (by_row)
        for (int64_t i = 0; i < rows; i++)
            scales[i] = round_along(from(a, i, 0).data, depth, rounded + i * PAIRS);
    else round_across(a, rows, depth, BLOCK_ROWS, rounded, scales);

    int64_t col = 0;
    if (__builtin_cpu_supports("avx512vnni"))
        for (; col + WIDE_COLS <= n; col += WIDE_COLS, panels += WIDE_PANELS)
            multiply_wide_columns(rounded, scales, by_row, rows, (depth + 1) / 2, panels,
                                  start ? start + col : NULL, start_stride, c + col, n);
    for (; col < n; col += TILE_COLS, panels++)
        for (int64_t row = 0; row < rows; row += TILE_ROWS) {
            __m256i sums[TILE_ROWS][2];
            for (int i = 0; i < TILE_ROWS; i++) __builtin_prefetch(c + (row + i) * n + col, 1);
            multiply(rounded + row * (by_row ? PAIRS : 1), by_row, panels, (depth + 1) / 2, sums);
            for (int64_t i = row; i < MIN(row + TILE_ROWS, rows); i++)
                for (int half = 0; half < 2; half++) {
                    int64_t j = col + 8 * half;
                    __m256 value = _mm256_fmadd_ps(
                        _mm256_cvtepi32_ps(sums[i - row][half]) * scales[i],
                        _mm256_loadu_ps(panels->scales + 8 * half),
                        start ? load(start + i * start_stride + j, n - j) : _mm256_setzero_ps());
                    store(c + i * n + j, n - j, value);
                }
        }
}

/* C (m, n, contiguous) = start + A (m, k) B (k, n). `start` is NULL, a bias (stride 0) or C
 * itself (stride n). Returns 0, or 1 when out of memory. */
int int16_gemm(int64_t m, int64_t n, int64_t k, const float *a_data, int64_t a_row, int64_t a_col,
               const float *b_data, int64_t b_row, int64_t b_col, const float *start,
               int64_t start_stride, float *c, int64_t threads) {
    const Lines a = {a_data, a_row, a_col}, b = {b_data, b_col, b_row};
    const int64_t runs = (k + DEPTH - 1) / DEPTH, across = (n + TILE_COLS - 1) / TILE_COLS;
    /* A short A is cut into equal blocks, the same number for each thread. */
    const int64_t blocks = (m + BLOCK_ROWS * threads - 1) / (BLOCK_ROWS * threads) * threads;
    const int64_t tiles = (m + TILE_ROWS - 1) / TILE_ROWS;
    Panel *panels = allocate(runs * across * sizeof(Panel));
    if (!panels) return 1;

#pragma omp parallel num_threads(threads)
    {
#pragma omp for schedule(dynamic, 8)
        for (int64_t p = 0; p < runs * across; p++) {
            int64_t at = p / across * DEPTH, col = p % across * TILE_COLS;
            round_panel(from(b, col, at), n - col, MIN(DEPTH, k - at), panels + p);
        }
#pragma omp for schedule(dynamic) nowait
        for (int64_t block = 0; block < blocks; block++) {
            int64_t row = block * tiles / blocks * TILE_ROWS;
            int64_t rows = MIN((block + 1) * tiles / blocks * TILE_ROWS, m) - row;
            for (int64_t at = 0; at < k && rows > 0; at += DEPTH) {
                const float *so_far = at ? c + row * n : start ? start + row * start_stride : NULL;
                multiply_block(from(a, row, at), rows, MIN(DEPTH, k - at),
                               panels + at / DEPTH * across, n, so_far, at ? n : start_stride,
                               c + row * n);
            }
        }
    }
    deallocate(panels);
    return 0;
}
