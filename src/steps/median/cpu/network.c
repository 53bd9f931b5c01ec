/* Medians by tiled selection networks, which are interpreted. */
#include "cpu/kernels/transpose.h"
#include "steps/median/cpu/middle.h"

INLINE void run_tile(const vp_program_run *run, lane_type type, int64_t corner) {
    const vp_program program = *run->program;
    const int64_t stride = run->stride;
    uint8_t *const slots = run->slots, *slot = slots;
    for (int64_t y = 0; y < program.window_height + program.tile - 1; y++) {
        for (int64_t x = 0; x < program.window_width; x++, slot += VP_SLOT_BYTES) {
            const uint8_t *samples = run->in + corner + y * stride + x * size_of(type);
            UNROLLED
            for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES)
                store(slot + at, to_key(type, load(samples + at)));
        }
    }
    interpret(&program, key_kind(type), slots);
    for (int64_t y = 0; y < program.tile; y++) {
        const vp_program_output output = program.outputs[y];
        uint8_t *out = run->out + corner + y * stride;
        UNROLLED
        for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
            store(out + at,
                  median_from_keys(type, program.averages, load(slots + output.lower + at),
                                   load(slots + output.upper + at), load(slots + output.largest + at)));
        }
    }
}

/* Each NaN becomes the least or the greatest key, so many of the former that the wanted rank among the
 * numbers lands on the network's. `lows` has that many for each count of NaNs. */
INLINE void run_omitting(const vp_program_run *run, lane_type type, const int32_t *lows, int64_t corner) {
    const vp_program program = *run->program;
    const lane_type kind = key_kind(type);
    const int64_t area = (int64_t)program.window_width * program.window_height;
    const vec lowest = splat(type, -0.0), one = splat(kind, 1); /* the sign bit alone */
    vec nans[VP_SLOT_BYTES / VECTOR_BYTES];
    for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
        vec count = {0}, left = {0};
        for (int turn = 0; turn < 2; turn++) {
            uint8_t *slot = run->slots + at;
            for (int64_t y = 0; y < program.window_height; y++) {
                for (int64_t x = 0; x < program.window_width; x++, slot += VP_SLOT_BYTES) {
                    vec v = load(run->in + corner + y * run->stride + x * size_of(type) + at),
                        gap = is_nan(type, v);
                    if (turn == 0) {
                        count = subtract(kind, count, gap);
                        continue;
                    }
                    store(slot, pick(gap, ~lowest ^ greater(kind, left, (vec){0}), to_key(type, v)));
                    left = add(kind, left, gap);
                }
            }
            for (int i = 0; turn == 0 && i < lanes_of(kind); i++) {
                int64_t low = lows[kind == I32 ? ((vi32)count)[i] : count[i]];
                memcpy((uint8_t *)&left + i * size_of(kind), &low, size_of(kind));
            }
        }
        nans[at / VECTOR_BYTES] = count;
    }
    interpret(&program, kind, run->slots);
    for (int64_t at = 0; at < VP_SLOT_BYTES; at += VECTOR_BYTES) {
        vec count = subtract(kind, splat(kind, (double)area), nans[at / VECTOR_BYTES]);
        vec result = from_key(type, load(run->slots + program.outputs->upper + at));
        if (program.averages)
            result = pick(equal(kind, count & one, one), result,
                          mean(type, from_key(type, load(run->slots + program.outputs->lower + at)), result));
        store(run->out + corner + at, nan_where(type, equal(kind, count, (vec){0}), result));
    }
}

static void omit_nans(const vp_program_run *run) {
    int32_t lows[VP_MAX_OMITTING_AREA + 1] = {0};
    for (int64_t area = vp_window_area(run->omitting), nans = 0; nans <= area; nans++)
        lows[nans] = (int32_t)(run->program->rank - vp_wanted_rank(run->omitting, area - nans));
    for (int64_t x = run->row_bytes - VP_SLOT_BYTES; x >= 0; x -= VP_SLOT_BYTES) {
        for (int64_t y = 0; y < run->rows; y++) {
            if (run->type == VASTPIX_F32)
                run_omitting(run, F32, lows, y * run->stride + x);
            else
                run_omitting(run, F64, lows, y * run->stride + x);
        }
    }
}

void KERNEL(program)(const vp_program_run *run) {
    if (run->omitting) {
        omit_nans(run);
        return;
    }
    if (KERNEL(compiled_program)(run))
        return;
    /* From right to left: what a last, partial slot spills into the next row is then overwritten. */
    for (int64_t x = run->row_bytes - VP_SLOT_BYTES; x >= 0; x -= VP_SLOT_BYTES)
        for (int64_t y = 0; y < run->rows; y += run->program->tile)
            WITH_CONSTANT_TYPE(run->type, run_tile(run, TYPE, y * run->stride + x))
}

void KERNEL(transpose)(uint8_t *to, int64_t to_stride, const uint8_t *from, int64_t from_stride, int64_t rows,
                       int64_t columns, int64_t size) {
    switch (size) {
    case 1: transpose(to, to_stride, from, from_stride, rows, columns, 1); break;
    case 2: transpose(to, to_stride, from, from_stride, rows, columns, 2); break;
    case 4: transpose(to, to_stride, from, from_stride, rows, columns, 4); break;
    default: transpose(to, to_stride, from, from_stride, rows, columns, 8); break;
    }
}
