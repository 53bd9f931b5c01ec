#include "steps/pointwise/pointwise.h"

#include "cpu/blocks.h"
#include "cpu/kernels/vector.h"

static bool run_fill(const vp_task *task) {
    vp_fill_view(task->out, vp_fill_of(task->op)->value);
    return true;
}

INLINE void cast_block(const vp_block *block, lane_type kind, lane_type from, lane_type to, bool scaled) {
    const vp_cast_params *params = vp_cast_of(block->task->op);
    const vec scale = splat(F64, params->scale), offset = splat(F64, params->offset);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            vec v = load_as(kind, from, row.a, i);
            store_as(kind, to, row.out, i, scaled ? add(F64, multiply(F64, v, scale), offset) : v);
        }
    }
}

/* The narrowest lanes that hold both types. */
INLINE lane_type common_kind(lane_type a, lane_type b) {
    if (a == F64 || b == F64 || (a == I32 && b == F32) || (a == F32 && b == I32))
        return F64;
    return a == F32 || b == F32 ? F32 : a == I32 || b == I32 || a == U16 || b == U16 ? I32 : I16;
}

INLINE void cast_from(const vp_block *block, lane_type from) {
    const vp_op *op = block->task->op;
    if (vp_cast_of(op)->scale != 1 || vp_cast_of(op)->offset != 0)
        WITH_CONSTANT_TYPE(op->output.type, cast_block(block, F64, from, TYPE, true))
    else
        WITH_CONSTANT_TYPE(op->output.type, cast_block(block, common_kind(from, TYPE), from, TYPE, false))
}

static void run_cast(const vp_block *block) {
    WITH_CONSTANT_TYPE(block->task->op->input.type, cast_from(block, TYPE))
}

INLINE vec weigh_bytes(vec pixels) {
    vu32 bytes = (vu32)pixels;
    return (vec)((9798 * (bytes & 255) + 19235 * (bytes >> 8 & 255) + 3735 * (bytes >> 16 & 255) + 16384) >>
                 15);
}

INLINE vec weigh(lane_type type, lane_type kind, vec red, vec green, vec blue) {
    if (type == F32)
        return (vec)(0.299F * (vf32)red + 0.587F * (vf32)green + 0.114F * (vf32)blue);
    if (type == F64)
        return (vec)(0.299 * (vf64)red + 0.587 * (vf64)green + 0.114 * (vf64)blue);
    if (kind == F64)
        return floor_f64(
            (vec)((9798 * (vf64)red + 19235 * (vf64)green + 3735 * (vf64)blue + 16384) * 0x1p-15));
    return (vec)((9798 * (vi32)red + 19235 * (vi32)green + 3735 * (vi32)blue + 16384) >> 15);
}

INLINE void gray_block(const vp_block *block, lane_type type, int64_t channels) {
    const lane_type kind = type < I32 ? I32 : type == I32 ? F64 : type;
    const int64_t size = size_of(type);
    FOR_EACH_ROW(row, block) {
        if (type == U8 && channels >= 3) {
            FOR_EACH_VECTOR(i, I32, row.count) {
                prefetch(row.a, channels * i + PREFETCH_BYTES);
                store_as(I32, U8, row.out, i,
                         weigh_bytes(channels == 3 ? load_rgb(row.a + 3 * i) : load(row.a + 4 * i)));
            }
            continue;
        }
        /* Whole runs are parted into planes first, so that the loads do not wait for the stores. */
        for (int64_t start = 0; start < row.count; start += VP_MAX_VECTOR) {
            int64_t first = vp_min(start, row.count - VP_MAX_VECTOR);
            uint8_t planes[3][8 * VP_MAX_VECTOR];
            for (int64_t i = 0; i < VP_MAX_VECTOR; i++)
                for (int64_t c = 0; c < (channels < 3 ? 1 : 3); c++)
                    memcpy(planes[c] + i * size, row.a + ((first + i) * channels + c) * size, size);
            for (int64_t i = 0; i < VP_MAX_VECTOR; i += lanes_of(kind)) {
                vec v = load_as(kind, type, planes[0], i);
                if (channels >= 3)
                    v = weigh(type, kind, v, load_as(kind, type, planes[1], i),
                              load_as(kind, type, planes[2], i));
                store_as(kind, type, row.out, first + i, v);
            }
        }
    }
}

static void run_gray(const vp_block *block) {
    const vastpix_shape *input = &block->task->op->input;
    if (input->channels == 3)
        WITH_CONSTANT_TYPE(input->type, gray_block(block, TYPE, 3))
    else
        WITH_CONSTANT_TYPE(input->type, gray_block(block, TYPE, input->channels))
}

INLINE void subtract_block(const vp_block *block, lane_type kind, lane_type a_type, lane_type b_type,
                           lane_type out_type) {
    const vp_op *op = block->task->op;
    const vec number = splat(kind, op->other_number);
    const bool distance = vp_subtract_of(op)->mode == VP_ABS;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_VECTOR(i, kind, row.count) {
            vec a = load_as(kind, a_type, row.a, i), b = row.b ? load_as(kind, b_type, row.b, i) : number, v;
            if (kind == U8)
                v = distance ? distance_u8(a, b) : subtract_saturated_u8(a, b);
            else
                v = distance ? absolute(kind, subtract(kind, a, b)) : subtract(kind, a, b);
            store_as(kind, out_type, row.out, i, v);
        }
    }
}

static void run_subtract(const vp_block *block) {
    const vp_op *op = block->task->op;
    lane_type a = op->input.type, b = op->other_type, out = op->output.type;
    if (a == U8 && b == U8 && out == U8)
        subtract_block(block, U8, U8, U8, U8);
    else if (a == U8 && b == U8 && out == I16)
        subtract_block(block, I16, U8, U8, I16);
    else if (a == U16 && b == U16 && out <= I32)
        subtract_block(block, I32, U16, U16, out);
    else if (a < I32 && b < I32 && out <= I32)
        subtract_block(block, I32, a, b, out);
    else if (a == b && a == out)
        WITH_CONSTANT_TYPE(a, subtract_block(block, TYPE == F32 ? F32 : F64, TYPE, TYPE, TYPE))
    else
        subtract_block(block, F64, a, b, out);
}

CPU_KERNEL(fill) = {.run = run_fill, .nanoseconds_per_byte = 0.05};
CPU_KERNEL(cast) = {.block = run_cast, .nanoseconds_per_byte = 0.3};
CPU_KERNEL(gray) = {.block = run_gray, .nanoseconds_per_byte = 0.4};
CPU_KERNEL(subtract) = {.block = run_subtract, .nanoseconds_per_byte = 0.12};
