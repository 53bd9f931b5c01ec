/* The vector kernels. kernels/ is compiled once for each instruction set, and fills one of these tables.
 * Kernels know nothing of borders or short rows: the files beside this one deal with those. */
#ifndef VP_CPU_KERNELS_H
#define VP_CPU_KERNELS_H

#include "plan/backend.h"

/* No vector has more bytes, so none has more samples. */
enum { VP_MAX_VECTOR = 64 };

/* `rows` rows of `count` output samples, at least VP_MAX_VECTOR. `a` can be read as far around them as the
 * step reaches. `b` is NULL if the task has no second array. */
typedef struct {
    const vp_task *task;
    const uint8_t *a, *b;
    uint8_t *out;
    int64_t a_stride, b_stride, out_stride;
    int64_t count, rows;
    int64_t x, y;   /* of the first output, in the whole array */
    bool is_flat;   /* narrow rows, laid end to end as one; the strides are still theirs */
    uint8_t *spare; /* scratch, for the steps that work on strips */
} vp_block;

typedef void (*vp_block_kernel)(const vp_block *block);

/* Morphology and running sums work on copies of strips of their block. A strip has about this many bytes, or
 * what its window needs. */
enum { VP_STRIP_BYTES = 8192, VP_COLUMN_STRIP_BYTES = 32768 };
/* Up to these lengths, looking at each sample of a line is quicker. */
enum { VP_MAX_DIRECT_SUM = 9, VP_MAX_DIRECT_COLUMN = 9 };

/* A formula's slots together stay in the L1 cache, as long as each holds VP_MAX_VECTOR of any lane. */
static inline int64_t vp_formula_slot_bytes(const vp_formula *formula) {
    return vp_clamp(24 * VP_KIB / formula->slot_count / 512, 1, 8) * 512;
}

/* The most counts that a tile gathers apart before it adds them to a histogram. */
enum { VP_MAX_LOCAL_COUNTS = 1 << 16 };

/* A tile's regions take this much for each word of 64 samples, with a word more on every side. */
enum { VP_LABEL_WORD_BYTES = 40 };

/* A selection network as the CPU runs it, on slots of VP_SLOT_BYTES. Each lane has a tile of `tile` windows,
 * one below the other. Operands are byte offsets of slots; the first slots are the inputs, row by row. */
enum { VP_SQUARE_TILE_ROWS = 4, VP_SLOT_BYTES = 128, VP_MAX_TILE = 64 };

typedef struct {
    uint32_t a, b, low, high;
} vp_exchange;

typedef struct {
    uint32_t lower, upper, largest;
} vp_program_output;

typedef struct {
    int window_width, window_height, tile, rank;
    bool averages;
    int exchange_count;
    vp_exchange *exchanges;
    vp_program_output *outputs;
} vp_program;

/* One channel. `rows` is a multiple of the tile, and `row_bytes` of VP_SLOT_BYTES. `in` is the corner of the
 * first window; both buffers have the same stride. For a window of width 1 in rows of one slot, they
 * may be the same. */
typedef struct {
    const vp_program *program;
    vastpix_type type;
    const uint8_t *in;
    uint8_t *out, *slots;
    int64_t stride, row_bytes, rows;
    const vp_op *omitting; /* if set, NaNs are left out as this says; the program then has a tile of 1 */
} vp_program_run;

/* One row of a wavelet step, in samples. */
typedef struct {
    const vp_op *op;
    const uint8_t *row, *above, *below; /* the latter two at the row's span, unless that is 2^levels */
    const uint8_t *spans;               /* of each sample's x */
    uint8_t *out;
    int64_t count, row_span;
    int64_t row_ahead, out_ahead; /* byte offsets that are worth prefetching */
} vp_wavelet_row;

/* The medians of one channel of `out.rect`, from `padded`, which holds that rectangle and its halo. */
typedef struct {
    const vp_op *op;
    vp_view padded, out;
    /* For ranks, each has an entry for each sample of `padded`, and two vectors more. For histograms, the
     * first has room for one column more than `padded`. */
    uint64_t *buffers[2];
} vp_rank_run;

enum { VP_MAX_RANK_PIECE = 512, VP_COLUMN_HISTOGRAM_BYTES = 17 * 32 };

typedef struct {
    vp_block_kernel blocks[VP_STEP_COUNT];
    vp_block_kernel median_square; /* 5x5 and 7x7; needs VP_SQUARE_TILE_ROWS rows or more */
    void (*program)(const vp_program_run *run);
    /* `from` has a multiple of VP_MAX_VECTOR / size rows, and of 16 / size columns. */
    void (*transpose)(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t rows,
                      int64_t columns, int64_t size);
    /* The first takes one line of outputs along its window; the second at most VP_MAX_RANK_PIECE a side. */
    void (*rank_line)(const vp_rank_run *run);
    void (*rank_area)(const vp_rank_run *run);
    void (*histograms)(const vp_rank_run *run);
    /* Redoes the outputs that are NaN one by one, for nan=omit. False, with nothing done, if there are too
     * many. */
    bool (*mend_nans)(const vp_rank_run *run, int64_t most);
    bool (*has_nan)(const vp_view *view);
    /* Needs a count of at least VP_MAX_VECTOR, and reads the step's reach to each side. */
    void (*forward_wavelet)(const vp_wavelet_row *row);
    /* Adds the predictions of one level. Works in whole vectors, and reads `span` pixels to each side. */
    void (*inverse_wavelet)(const vp_wavelet_row *row, int64_t span);
    void (*tally)(const vp_tally *tally);
    void (*count)(const vp_counting *counting);
    void (*label)(const vp_labelling *labelling);
} vp_cpu_kernels;

extern const vp_cpu_kernels vp_kernels_portable, vp_kernels_sse2, vp_kernels_avx2, vp_kernels_avx512;

#endif
