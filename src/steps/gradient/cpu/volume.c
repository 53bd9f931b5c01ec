/* sobel, scharr, prewitt and laplacian in a volume. */
#include "steps/gradient/cpu/length.h"
#include "steps/gradient/gradient.h"

/* A vector of outputs, and what is around it. */
typedef struct {
    lane_type kind, from;
    const uint8_t *planes[3];
    int64_t stride, step, index;
    vec outer, middle;
} place;

INLINE vec sample(const place *at, int dx, int dy, int dz) {
    return load_as(at->kind, at->from, at->planes[dz + 1] + dy * at->stride, at->index + dx * at->step);
}

INLINE vec weighed(const place *at, const vec three[3]) {
    const lane_type kind = at->kind;
    return add(kind, multiply(kind, add(kind, three[0], three[2]), at->outer),
               multiply(kind, three[1], at->middle));
}

INLINE vec gradient_along(const place *at, int axis) {
    vec sums[3], differences[3];
    UNROLLED
    for (int k = -1; k <= 1; k++) {
        UNROLLED
        for (int i = -1; i <= 1; i++)
            differences[i + 1] = axis == VP_X ? subtract(at->kind, sample(at, 1, i, k), sample(at, -1, i, k))
                                 : axis == VP_Y
                                     ? subtract(at->kind, sample(at, i, 1, k), sample(at, i, -1, k))
                                     : subtract(at->kind, sample(at, i, k, 1), sample(at, i, k, -1));
        sums[k + 1] = weighed(at, differences);
    }
    return weighed(at, sums);
}

INLINE vec laplacian(const place *at) {
    const lane_type kind = at->kind;
    const vec in_plane = add(kind, add(kind, sample(at, -1, 0, 0), sample(at, 1, 0, 0)),
                             add(kind, sample(at, 0, -1, 0), sample(at, 0, 1, 0)));
    return subtract(kind, add(kind, in_plane, add(kind, sample(at, 0, 0, -1), sample(at, 0, 0, 1))),
                    multiply(kind, sample(at, 0, 0, 0), splat(kind, 6)));
}

INLINE vec strength(const place *at, int norm) {
    const lane_type kind = at->kind;
    const vec x = norm <= VP_ALONG_X ? gradient_along(at, VP_X) : (vec){0};
    const vec y = norm < VP_ALONG_X || norm == VP_ALONG_Y ? gradient_along(at, VP_Y) : (vec){0};
    const vec z = norm < VP_ALONG_X || norm == VP_ALONG_Z ? gradient_along(at, VP_Z) : (vec){0};
    if (norm == VP_L2)
        return wide_length(kind, at->from, true, x, y, z);
    return norm == VP_L1 ? add(kind, add(kind, absolute(kind, x), absolute(kind, y)), absolute(kind, z))
                         : x | y | z;
}

INLINE void gradient_rows(const vp_block *block, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    const lane_type to = kind == F32 ? F32 : (lane_type)op->output.type;
    const bool is_laplacian = op->step == &vp_step_laplacian;
    const int norm = vp_gradient_of(op)->norm;
    place at = {.kind = kind,
                .from = from,
                .stride = block->a_stride,
                .step = op->input.channels,
                .outer = splat(kind, vp_outer_tap(op)),
                .middle = splat(kind, vp_middle_tap(op))};
    FOR_EACH_ROW(row, block) {
        UNROLLED
        for (int dz = -1; dz <= 1; dz++)
            at.planes[dz + 1] = row.a + row.a_planes[dz];
        FOR_EACH_VECTOR(i, kind, row.count) {
            at.index = i;
            prefetch(at.planes[2], i * size_of(from) + 2 * at.stride);
            store_as(kind, to, row.out, i, is_laplacian ? laplacian(&at) : strength(&at, norm));
        }
    }
}

void KERNEL(volume_gradient)(const vp_block *block) {
    const vp_op *op = block->task->op;
    const lane_type kind = vp_volume_gradient_type(op);
    if (kind == F32)
        gradient_rows(block, F32, F32);
    else if (kind == I32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE < I32) gradient_rows(block, I32, TYPE))
    else
        WITH_CONSTANT_TYPE(op->input.type, gradient_rows(block, F64, TYPE))
}
