/* roberts, sobel, scharr, prewitt, laplacian, and the two stencils of canny. */
#include "steps/gradient/gradient.h"

#include "steps/gradient/cpu/length.h"

/* Squares of bytes add up exactly in f32, and its root rounds to the same integer as the true one. */
INLINE vu32 byte_length(vu32 pairs) {
    vec squares = dot_i16_pairs((vec)pairs, (vec)pairs);
    vec root = square_root(F32, (vec) __builtin_convertvector((vi32)squares, vf32));
    return (vu32)round_f32_to_i32(minimum(F32, root, splat(F32, 255)));
}

INLINE vec length_u8(vec g, vec k) {
    vu32 result = {0}, bytes = (vu32)splat(I32, 255);
    UNROLLED
    for (int shift = 0; shift < 32; shift += 8)
        result |= byte_length(((vu32)g >> shift & bytes) | ((vu32)k >> shift & bytes) << 16) << shift;
    return (vec)result;
}

/* In 16-bit lanes the length stops at 255. */
INLINE vec length(lane_type kind, lane_type from, vec g, vec k) {
    if (kind == I16)
        return (vec)(byte_length(((vu32)g & 0xFFFF) | (vu32)k << 16) |
                     byte_length((vu32)g >> 16 | ((vu32)k & 0xFFFF0000)) << 16);
    return wide_length(kind, from, false, g, k, (vec){0});
}

/* Unsigned lanes get its magnitude. */
INLINE vec difference(lane_type kind, vec a, vec b) {
    return kind == U8    ? distance_u8(a, b)
           : kind == U16 ? subtract(U16, maximum(U16, a, b), minimum(U16, a, b))
                         : subtract(kind, a, b);
}

INLINE void roberts_block(const vp_block *block, lane_type kind, lane_type from, lane_type to, int norm) {
    const int64_t right = block->task->op->input.channels;
    FOR_EACH_ROW(row, block) {
        const uint8_t *below = row.a + row.a_stride;
        FOR_EACH_VECTOR(i, kind, row.count) {
            prefetch_next_rows(&row, 1, from, to, i);
            vec a = load_as(kind, from, row.a, i), b = load_as(kind, from, row.a, i + right);
            vec c = load_as(kind, from, below, i), d = load_as(kind, from, below, i + right), v;
            const vec g = difference(kind, a, d), k = difference(kind, c, b);
            if (kind == U8)
                v = norm == VP_L1 ? add_saturated_u8(g, k) : length_u8(g, k);
            else if (kind == U16)
                v = add(U16, g, minimum(U16, k, ~g));
            else if (norm == VP_L1)
                v = add(kind, absolute(kind, g), absolute(kind, k));
            else if (norm == VP_SUM || kind == I16)
                v = absolute(kind, add(kind, g, k));
            else
                v = length(kind, from, g, k);
            store_as(kind, to, row.out, i, v);
        }
    }
}

static void run_roberts(const vp_block *block) {
    const vp_op *op = block->task->op;
    lane_type from = op->input.type, to = op->output.type;
    int norm = vp_gradient_of(op)->norm;
    if (from == U8 && to == U8 && norm == VP_L1)
        roberts_block(block, U8, U8, U8, VP_L1);
    else if (from == U8 && to == U8 && norm == VP_L2)
        roberts_block(block, U8, U8, U8, VP_L2);
    else if (from == U8 && (to == U8 || to == I16) && norm != VP_L2)
        roberts_block(block, I16, U8, to, norm);
    else if (from == U16 && to == U16 && norm == VP_L1)
        roberts_block(block, U16, U16, U16, VP_L1);
    else if (from < I32 && to <= I32)
        WITH_CONSTANT_TYPE(from, if (TYPE < I32) roberts_block(block, I32, TYPE, to, norm))
    else if (from == to)
        WITH_CONSTANT_TYPE(from, roberts_block(block, TYPE == F32 ? F32 : F64, TYPE, TYPE, norm))
    else
        roberts_block(block, F64, from, to, norm);
}

/* The 3x3 samples around each of a vector. Those that are never used are never loaded. */
typedef struct {
    vec at[3][3];
} neighbourhood;

INLINE neighbourhood load_around(lane_type kind, lane_type from, const vp_block *row, int64_t step,
                                 int64_t index) {
    neighbourhood around;
    UNROLLED
    for (int64_t y = 0; y < 3; y++) {
        UNROLLED
        for (int64_t x = 0; x < 3; x++)
            around.at[y][x] = load_as(kind, from, row->a + (y - 1) * row->a_stride, index + (x - 1) * step);
    }
    return around;
}

INLINE vec gradient_of(lane_type kind, const neighbourhood *around, bool down, vec outer, vec middle) {
    vec differences[3];
    UNROLLED
    for (int i = 0; i < 3; i++)
        differences[i] = down ? subtract(kind, around->at[2][i], around->at[0][i])
                              : subtract(kind, around->at[i][2], around->at[i][0]);
    return add(kind, multiply(kind, add(kind, differences[0], differences[2]), outer),
               multiply(kind, differences[1], middle));
}

enum { LAPLACIAN = -1 };

INLINE void gradient_block(const vp_block *block, lane_type kind, lane_type from, lane_type to, int norm) {
    const vp_op *op = block->task->op;
    const int64_t step = op->input.channels;
    const vec outer = splat(kind, vp_outer_tap(op)), middle = splat(kind, vp_middle_tap(op));
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            prefetch_next_rows(&row, 1, from, to, i);
            const neighbourhood n = load_around(kind, from, &row, step, i);
            vec x = gradient_of(kind, &n, false, outer, middle),
                y = gradient_of(kind, &n, true, outer, middle), v;
            if (norm == LAPLACIAN)
                v = subtract(kind,
                             add(kind, add(kind, n.at[1][0], n.at[1][2]), add(kind, n.at[0][1], n.at[2][1])),
                             multiply(kind, n.at[1][1], splat(kind, 4)));
            else if (norm == VP_L1)
                v = add(kind, absolute(kind, x), absolute(kind, y));
            else if (norm == VP_L2)
                v = length(kind, from, x, y);
            else
                v = norm == VP_ALONG_X ? x : y;
            store_as(kind, to, row.out, i, v);
        }
    }
}

/* Every second byte of a vector, from the first or the second, in 16-bit lanes. Unlike widening, this takes
 * no shuffle. */
INLINE vec alternate_bytes(const uint8_t *samples, int half) {
    return half ? shift_right(U16, load(samples), 8) : load(samples) & splat(U16, 255);
}

/* |x| + |y| is the larger of |x + y| and |x - y|, and half of each is a sum of three differences. */
INLINE vec sobel_l1(const vec above[3], const vec middle[3], const vec below[3]) {
    const vec across = subtract(I16, middle[2], middle[0]), down = subtract(I16, below[1], above[1]);
    const vec falling = add(I16, subtract(I16, below[2], above[0]), add(I16, across, down));
    const vec rising = add(I16, subtract(I16, above[2], below[0]), subtract(I16, across, down));
    const vec half = maximum(I16, absolute(I16, falling), absolute(I16, rising));
    return minimum(I16, add(I16, half, half), splat(I16, 255));
}

/* Two rows at once share their loads, and with one channel so do the even and the odd samples. */
INLINE void sobel_l1_rows(const vp_block *row, int64_t rows, int64_t step) {
    FOR_EACH_VECTOR(i, U8, row->count) {
        vec results[2] = {{0}};
        prefetch_next_rows(row, rows, U8, U8, i);
        UNROLLED
        for (int half = 0; half < 2; half++) {
            vec lines[4][3];
            UNROLLED
            for (int64_t y = -1; y <= rows; y++) {
                const uint8_t *centre = row->a + y * row->a_stride + i;
                lines[y + 1][0] = alternate_bytes(centre - step, half);
                lines[y + 1][1] = step == 1 ? alternate_bytes(centre + (half ? 1 : -1), !half)
                                            : alternate_bytes(centre, half);
                lines[y + 1][2] = alternate_bytes(centre + step, half);
                if (y > 0)
                    results[y - 1] |=
                        shift_left(I16, sobel_l1(lines[y - 1], lines[y], lines[y + 1]), 8 * half);
            }
        }
        UNROLLED
        for (int64_t y = 0; y < rows; y++)
            store(row->out + y * row->out_stride + i, results[y]);
    }
}

INLINE void sobel_l1_bytes(const vp_block *block, int64_t step) {
    FOR_EACH_ROW(row, block) {
        if (row.rows >= 2) {
            sobel_l1_rows(&row, 2, step);
            skip_rows(&row, 1);
        } else {
            sobel_l1_rows(&row, 1, step);
        }
    }
}

INLINE void gradient_in_any_type(const vp_block *block, int norm) {
    lane_type from = block->task->op->input.type, to = block->task->op->output.type;
    if (from == U8 && to == U8)
        gradient_block(block, I16, U8, U8, norm);
    else if (from == U8 && to == I16 && norm != VP_L2)
        gradient_block(block, I16, U8, I16, norm);
    else if (from < I32 && to <= I32)
        WITH_CONSTANT_TYPE(from, if (TYPE < I32) gradient_block(block, I32, TYPE, to, norm))
    else if (from == F32 && to == F32)
        gradient_block(block, F32, F32, F32, norm);
    else
        WITH_CONSTANT_TYPE(from, gradient_block(block, F64, TYPE, to, norm))
}

static void run_gradient(const vp_block *block) {
    const vp_op *op = block->task->op;
    const int norm = vp_gradient_of(op)->norm;
    const bool is_byte_sobel = op->step == &vp_step_sobel && norm == VP_L1 && op->input.type == VASTPIX_U8 &&
                               op->output.type == VASTPIX_U8;
    if (op->halo_z)
        KERNEL(volume_gradient)(block);
    else if (is_byte_sobel && op->input.channels == 1)
        sobel_l1_bytes(block, 1);
    else if (is_byte_sobel)
        sobel_l1_bytes(block, op->input.channels);
    else if (norm == VP_L1)
        gradient_in_any_type(block, VP_L1);
    else if (norm == VP_L2)
        gradient_in_any_type(block, VP_L2);
    else
        gradient_in_any_type(block, norm == VP_ALONG_X ? VP_ALONG_X : VP_ALONG_Y);
}

static void run_laplacian(const vp_block *block) {
    if (block->task->op->halo_z)
        KERNEL(volume_gradient)(block);
    else
        gradient_in_any_type(block, LAPLACIAN);
}

INLINE lane_type bits_kind(lane_type kind) {
    return kind == F64 ? I64 : kind;
}

/* Without a gradient the direction is arbitrary. */
INLINE vec direction_of(lane_type kind, vec x, vec y) {
    vec run = absolute(kind, x), rise = absolute(kind, y), is_flat, is_steep;
    if (kind == I16) {
        /* The tangent is odd, so its product with a run is never whole, and can be rounded down. */
        vec limit = multiply_high_i16(run, splat(I16, 2 * VP_TANGENT));
        is_flat = at_least(I16, limit, rise);
        is_steep = greater(I16, rise, add(I16, limit, add(I16, run, run)));
    } else {
        rise = multiply(kind, rise, splat(kind, VP_TANGENT_ONE));
        is_flat = greater(kind, multiply(kind, run, splat(kind, VP_TANGENT)), rise);
        is_steep = greater(kind, rise, multiply(kind, run, splat(kind, VP_TANGENT + 2 * VP_TANGENT_ONE)));
    }
    vec rises = greater(kind, (vec){0}, x) ^ greater(kind, (vec){0}, y);
    const lane_type bits = bits_kind(kind);
    return ~is_flat &
           pick(is_steep, splat(bits, VP_DOWNWARD), subtract(bits, splat(bits, VP_FALLING), rises));
}

INLINE void canny_gradient_block(const vp_block *block, lane_type kind, lane_type from, bool l1) {
    const int64_t step = block->task->op->input.channels;
    const vec one = splat(kind, 1), two = splat(kind, 2), low_bits = splat(bits_kind(kind), 3);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            prefetch_next_rows(&row, 1, from, kind, i);
            const neighbourhood n = load_around(kind, from, &row, step, i);
            vec x = gradient_of(kind, &n, false, one, two), y = gradient_of(kind, &n, true, one, two);
            vec magnitude = l1 ? add(kind, absolute(kind, x), absolute(kind, y))
                               : add(kind, multiply(kind, x, x), multiply(kind, y, y));
            vec packed =
                (kind == F64 ? magnitude & ~low_bits : shift_left(kind, magnitude, VP_DIRECTION_BITS)) |
                direction_of(kind, x, y);
            if (kind == F64)
                packed &= greater(F64, splat(F64, __builtin_inf()), magnitude);
            store(row.out + i * size_of(kind), packed);
        }
    }
}

static void run_canny_gradient(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->output.type == VASTPIX_I16)
        canny_gradient_block(block, I16, U8, true);
    else if (op->output.type == VASTPIX_I32)
        canny_gradient_block(block, I32, U8, false);
    else
        WITH_CONSTANT_TYPE(op->input.type,
                           canny_gradient_block(block, F64, TYPE, vp_gradient_of(op)->norm == VP_L1))
}

INLINE void ridges_block(const vp_block *block, lane_type kind) {
    const vp_op *op = block->task->op;
    const lane_type bits = bits_kind(kind);
    const int64_t step = op->input.channels;
    const vec low = splat(kind, vp_gradient_of(op)->low), high = splat(kind, vp_gradient_of(op)->high),
              low_bits = splat(bits, 3);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            const neighbourhood n = load_around(kind, kind, &row, step, i);
            vec centre = n.at[1][1], magnitude = centre & ~low_bits;
            vec is_odd = equal(bits, centre & splat(bits, 1), splat(bits, 1));
            vec is_diagonal = equal(bits, centre & splat(bits, 2), splat(bits, 2));
            vec first =
                pick(is_diagonal, pick(is_odd, n.at[0][2], n.at[0][0]), pick(is_odd, n.at[0][1], n.at[1][0]));
            vec second =
                pick(is_diagonal, pick(is_odd, n.at[2][0], n.at[2][2]), pick(is_odd, n.at[2][1], n.at[1][2]));
            /* Above a neighbour's direction bits is above its magnitude; and setting our own lets a tie pass.
             */
            vec is_ridge = greater(kind, magnitude, maximum(kind, first, low)) &
                           at_least(kind, magnitude | (~is_diagonal & low_bits),
                                    second | (is_diagonal & splat(bits, 1)));
            store_as(kind, U8, row.out, i,
                     is_ridge & pick(greater(kind, magnitude, high), splat(kind, VP_STRONG_EDGE),
                                     splat(kind, VP_WEAK_EDGE)));
        }
    }
}

static void run_canny_ridges(const vp_block *block) {
    WITH_CONSTANT_TYPE(block->task->op->input.type,
                       if (TYPE == I16 || TYPE == I32 || TYPE == F64) ridges_block(block, TYPE))
}

static double volume_nanoseconds(const vp_op *op) {
    return op->halo_z ? 0.3 * (double)vp_type_size(vp_volume_gradient_type(op)) : 0;
}

CPU_KERNEL(roberts) = {.block = run_roberts, .nanoseconds_per_byte = 0.2};
CPU_KERNEL(gradient) = {
    .block = run_gradient, .nanoseconds_per_byte = 0.25, .nanoseconds = volume_nanoseconds};
CPU_KERNEL(laplacian) = {.block = run_laplacian, .nanoseconds_per_byte = 0.12};
CPU_KERNEL(canny_gradient) = {.block = run_canny_gradient, .nanoseconds_per_byte = 0.2};
CPU_KERNEL(canny_ridges) = {.block = run_canny_ridges, .nanoseconds_per_byte = 0.4};
