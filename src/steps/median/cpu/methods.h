/* The vector kernels of each method. median.c gives them what they need around them. */
#ifndef VP_MEDIAN_CPU_METHODS_H
#define VP_MEDIAN_CPU_METHODS_H

#include "cpu/kernels/vector.h"
#include "steps/median/choice.h"
#include "steps/median/program.h"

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

/* The medians of one channel of `out.rect`, from `padded`, which holds that rectangle and its halo. */
typedef struct {
    const vp_op *op;
    vp_view padded, out;
    /* For ranks, each has an entry for each sample of `padded`, and two vectors more. For histograms, the
     * first has room for one column more than `padded`. */
    uint64_t *buffers[2];
} vp_rank_run;

enum { VP_MAX_RANK_PIECE = 512, VP_COLUMN_HISTOGRAM_BYTES = 17 * 32 };

void KERNEL(median_direct)(const vp_block *block);
void KERNEL(median_square)(const vp_block *block); /* 5x5 and 7x7; needs VP_SQUARE_TILE_ROWS rows or more */
void KERNEL(program)(const vp_program_run *run);
bool KERNEL(compiled_program)(const vp_program_run *run); /* false if there is none for this run */
/* `from` has a multiple of VP_MAX_VECTOR / size rows, and of 16 / size columns. */
void KERNEL(transpose)(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t rows,
                       int64_t columns, int64_t size);
/* The first takes one line of outputs along its window; the second at most VP_MAX_RANK_PIECE a side. */
void KERNEL(rank_line)(const vp_rank_run *run);
void KERNEL(rank_area)(const vp_rank_run *run);
void KERNEL(histograms)(const vp_rank_run *run);
/* Redoes the outputs that are NaN one by one, for nan=omit. False, with nothing done, if there are too many.
 */
bool KERNEL(mend_nans)(const vp_rank_run *run, int64_t most);
bool KERNEL(has_nan)(const vp_view *view);

/* One plane of a median in three dimensions, and its scratch. */
bool KERNEL(volume_median)(const vp_task *task);
int64_t KERNEL(volume_median_bytes)(const vp_op *op);
/* Its methods. The first takes the network below; the second any window, on a piece of at most that many
 * outputs. */
void KERNEL(volume_network)(const vp_block *block);
enum { VP_VOLUME_PIECE_WIDTH = 128, VP_VOLUME_PIECE_HEIGHT = 32 };
void KERNEL(rank_volume)(const vp_task *task, const vp_view *input, const vp_view *out);
int64_t KERNEL(rank_volume_bytes)(const vp_op *op);

/* A window's planes lie side by side in its network. */
static inline vp_network_spec vp_volume_network(const vp_op *op) {
    const vp_window size = op->params.size;
    vp_network_spec spec =
        vp_column_network((int)(size.width * size.depth), (int)size.height, vp_full_rank(op),
                          vp_median_averages(op), vp_is_float(op->input.type));
    spec.is_round = vp_is_disk(op);
    spec.tile_height = size.height >= 5 ? 8 : VP_SQUARE_TILE_ROWS;
    return spec;
}

#endif
