/* Linear maps whose weights stay as they are, and so are laid out once for their products.
 *
 * A row of the result depends on its own row of the input alone, bit for bit, whatever the other
 * rows and the number of threads. structures.py mirrors the structures.
 */
#pragma once
#include "vectors.h"

#define PANEL 16    /* The outputs whose weights lie together. */
#define GROUP 64    /* The outputs that a thread takes at a time. Weights are padded to these. */
#define TILE_ROWS 6 /* So many rows of a panel, or with AVX-512 of a group, fit the registers. */

typedef enum { FLOAT32, BFLOAT16, INT16, INT8 } Format;

/* Rows of floats. Those of added symbols follow those of a base, and lie elsewhere in memory. */
typedef struct {
    const float *base, *added;
    int64_t base_count, dim;
} Table;

INLINE const float *row_of(const Table *table, int64_t row) {
    const int64_t added = row - table->base_count;
    return added < 0 ? table->base + row * table->dim : table->added + added * table->dim;
}

typedef struct {
    int64_t format, outputs, inputs;
    void *panels;
    const float *bias; /* Padded to whole groups. */
} Matrix;

/* One product, out = x Wᵀ + bias, for x of (rows, inputs) and out of (rows, outputs). */
typedef struct {
    const Matrix *matrix;
    int64_t rows;
    const float *x;
    void *prepared; /* The rows of x, in the form in which the format's kernel reads them. */
    float *out;
} Product;

/* The arithmetic of one format. */
typedef struct {
    int64_t (*panel_bytes)(int64_t inputs);
    void (*pack_panel)(const float *const weights[PANEL], int64_t inputs, void *panel);
    int64_t (*prepared_bytes)(int64_t rows, int64_t inputs);
    void (*prepare_row)(const Product *product, int64_t row);
    /* Computes the rows from `first` to before `end` of the group that starts at `output`. */
    void (*multiply_group)(const Product *product, int64_t first, int64_t end, int64_t output);
} Arithmetic;

extern const Arithmetic in_float32, in_bfloat16, in_int16, in_int8;

/* Whether the map is shaped like the one after a ReLU, whose input is mostly zeros. */
INLINE int narrows(const Matrix *matrix) { return matrix->inputs > 2 * matrix->outputs; }

/* Writes a row of the result in the group that starts at `output`, without the padding. */
INLINE void store_group(const Product *product, int64_t row, int64_t output, const void *floats) {
    const int64_t outputs = product->matrix->outputs;
    for (int64_t at = 0; at < GROUP; at += 8)
        store(product->out + row * outputs + output + at, outputs - output - at,
              _mm256_loadu_ps((const float *)floats + at));
}

/* Calls tile(rows, ...) for up to TILE_ROWS rows, whose number the compiler then knows. */
#define WITH_CONSTANT_ROWS(count, tile, ...)  \
    switch (count) {                          \
    case 1: tile(1, __VA_ARGS__); break;      \
    case 2: tile(2, __VA_ARGS__); break;      \
    case 3: tile(3, __VA_ARGS__); break;      \
    case 4: tile(4, __VA_ARGS__); break;      \
    case 5: tile(5, __VA_ARGS__); break;      \
    default: tile(TILE_ROWS, __VA_ARGS__);    \
    }

/* With AVX-512, a tile has `rows` rows i of each panel of a group. */
#define EACH_WIDE_CELL EACH_CELL(rows, GROUP / PANEL)

int apply_matrix(const Matrix *matrix, int64_t rows, const float *x, float *out, int64_t threads);
