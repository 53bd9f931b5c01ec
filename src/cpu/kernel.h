/* A step's record for the CPU. A family's cpu/ folder is compiled once for each instruction set, and defines
 * one record each time. */
#ifndef VP_CPU_KERNEL_H
#define VP_CPU_KERNEL_H

#include "op/step.h"

/* No vector has more bytes, so none has more samples. */
enum { VP_MAX_VECTOR = 64 };

/* `rows` rows of `count` output samples, at least VP_MAX_VECTOR. `a` can be read as far around them as the
 * step's halo goes. `b` is NULL if the task has no second array. */
typedef struct {
    const vp_task *task;
    const uint8_t *a, *b;
    uint8_t *out;
    int64_t a_stride, b_stride, out_stride;
    /* What to add to `a` and to `b` for each plane of the halo, by its distance along z. Both are 0 without a
     * halo. */
    const int64_t *a_planes, *b_planes;
    int64_t count, rows;
    int64_t x, y;   /* of the first output, in the whole array */
    bool is_flat;   /* narrow rows, laid end to end as one; the strides are still theirs */
    uint8_t *spare; /* scratch, as much as the record's `scratch_bytes` asks for */
} vp_block;

typedef void (*vp_block_kernel)(const vp_block *block);

/* Set `block` or `run`. Anything else may be left out. A task has one plane, unless its op takes solid
 * tiles. */
struct vp_cpu_kernel {
    vp_block_kernel block;            /* sees neither borders nor short rows; cpu/blocks.h deals with those */
    bool (*run)(const vp_task *task); /* false if memory ran out */
    /* Only the portable record is asked, so these count in VP_MAX_VECTOR, never in VECTOR_BYTES. */
    int64_t (*scratch_bytes)(const vp_op *op);
    int64_t (*tile_scratch_bytes)(const vp_op *op, const vp_extent *tile);

    /* A sample's time on an AVX2 core: for each byte of it, and what grows with the step's parameters. */
    double nanoseconds_per_byte;
    double (*nanoseconds)(const vp_op *op);

    bool (*joins)(const vp_op *whole);      /* as for vp_join_halves */
    const char *(*method)(const vp_op *op); /* for --explain, if it has several */
    bool is_atomic; /* threads may scan into one state at once. A reduction with several zones needs that */
    bool works_in_place; /* a seam step's result may be its operand */
};

#endif
