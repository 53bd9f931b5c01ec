/* What the kernels of gaussian, box and convolve share. */
#ifndef VP_WEIGHTED_CPU_SUMS_H
#define VP_WEIGHTED_CPU_SUMS_H

#include "cpu/kernels/vector.h"
#include "steps/weighted/weighted.h"

/* Turns at least VP_MAX_VECTOR sums into outputs, and prefetches what lies `ahead` bytes past those. */
void KERNEL(finish_sums)(const vp_op *op, const uint8_t *sums, uint8_t *out, int64_t count, int64_t ahead);

/* Adds up each window sample by sample. Without weights the window is a line. */
void KERNEL(sum_directly)(const vp_block *block);

void KERNEL(gaussian_of_bytes)(const vp_block *block);

/* False if the block is not one for it. */
bool KERNEL(gaussian_of_reals)(const vp_block *block);

/* A box of any size, with its borders, at a cost that does not grow with the window. */
void KERNEL(long_box)(const vp_task *task);
int64_t KERNEL(long_box_scratch_bytes)(const vp_op *op);

/* Runs `statement` with SUMS as the type of the op's sums and TYPE as that of its input, both constants. */
#define WITH_SUM_TYPES(op, statement) \
    WITH_CONSTANT_TYPE((op)->input.type, { \
        if (vp_sums_of(op)->type == VASTPIX_I32 && TYPE <= I32) { \
            const lane_type SUMS = I32; \
            statement; \
        } else if (vp_sums_of(op)->type == VASTPIX_F32 && TYPE != I32 && TYPE != F64) { \
            const lane_type SUMS = F32; \
            statement; \
        } else { \
            const lane_type SUMS = F64; \
            statement; \
        } \
    })

#endif
