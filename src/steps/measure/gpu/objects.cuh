/* objects.h for the GPU. It follows moments.h. */
#pragma once

#include "functions.h"

DEVICE u64 vp_multiply_high(u64 a, u64 b) {
    return __umul64hi(a, b);
}

DEVICE u64 vp_add_to(u64 *word, u64 amount) {
    return atomicAdd(word, amount);
}

DEVICE void vp_raise(u64 *word, u64 value) {
    atomicMax(word, value);
}

#include "objects.h"

#include "measure_args.h"

DEVICE u64 *row_at(const vp_measure_args &own, i64 index) {
    return reinterpret_cast<u64 *>(own.rows) + index * vp_first_channel_word(&own.of, own.of.channels);
}

/* A thread's column of labels, in its block's band of rows. `a` has the labels of the tile with its overlap.
 */
template <class Label, int ROWS> struct Column {
    const vp_plane &labels;
    int x, top;
    u32 z;
    u64 address;

    DEVICE Column(const vp_plane &a, const vp_measure_args &own) : labels(a) {
        z = blockIdx.x / own.plane_blocks;
        const u32 block = blockIdx.x - z * own.plane_blocks, band = block / own.blocks_across;
        x = (int)((block - band * own.blocks_across) * THREADS + threadIdx.x);
        top = (int)band * ROWS;
        address = a.address + z * a.z_stride + top * a.row_stride + x * a.x_stride;
    }

    /* 0 outside, and for NaN. */
    DEVICE Label at(int dx, int row) const {
        const bool exists =
            (u32)(x + dx) < (u32)(labels.x1 - labels.x0) && (u32)(top + row) < (u32)(labels.y1 - labels.y0);
        const Label label =
            exists ? load<Label>(address + row * labels.row_stride + dx * labels.x_stride) : 0;
        return label == label ? label : 0;
    }
};
