/* C = A B + bias in float32, for a B that was cut into panels once.
 *
 * A library lays B out anew in each call, which costs more than the product where A has few rows.
 */
#include "vectors.h"

#define TILE_ROWS 6 /* A tile of C lives in 12 of the 16 registers. */
#define TILE_COLS 16
#define BLOCK_ROWS 96 /* The rows of A that stay in the cache while the panels pass. */
#define GROUP 4       /* The panels that a thread takes at a time. */

INLINE void multiply_tile(const int rows, int64_t n, int64_t k, const float *a, const __m256 *b,
                          const float *bias, float *c) {
    __m256 left[TILE_ROWS], right[TILE_ROWS];
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
        left[i] = _mm256_loadu_ps(bias), right[i] = _mm256_loadu_ps(bias + 8);
#pragma GCC unroll 2
    for (int64_t p = 0; p < k; p++, b += 2) {
        __builtin_prefetch(b + 64);
#pragma GCC unroll 6
        for (int i = 0; i < rows; i++) {
            const __m256 factor = _mm256_set1_ps(a[i * k + p]);
            left[i] += factor * b[0], right[i] += factor * b[1];
        }
    }
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
        _mm256_storeu_ps(c + i * n, left[i]), _mm256_storeu_ps(c + i * n + 8, right[i]);
}

/* A is (m, k), and `panels` is (n / TILE_COLS, k, TILE_COLS). n is a multiple of 64. */
void dense_gemm(int64_t m, int64_t n, int64_t k, const float *a, const float *panels,
                const float *bias, float *c, int64_t threads) {
#pragma omp parallel for collapse(2) schedule(static, 1) num_threads(threads)
    for (int64_t first = 0; first < m; first += BLOCK_ROWS)
        for (int64_t group = 0; group < n; group += GROUP * TILE_COLS)
            for (int64_t col = group; col < group + GROUP * TILE_COLS; col += TILE_COLS)
                for (int64_t row = first; row < MIN(first + BLOCK_ROWS, m); row += TILE_ROWS)
#define TILE(rows)                                                                          \
    case rows:                                                                              \
        multiply_tile(rows, n, k, a + row * k, (const __m256 *)(panels + col * k), bias + col, \
                      c + row * n + col);                                                   \
        break;
                    switch (MIN(TILE_ROWS, m - row)) {
                        TILE(1) TILE(2) TILE(3) TILE(4) TILE(5) TILE(6)
                    }
}
