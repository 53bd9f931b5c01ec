#include "steps/stats/cpu/moments.h"

#include "cpu/kernels/channels.h"

/* The sums of so many fit the lanes that they are added in. */
enum { SHORT_RUN = 16384, FRAME_RUN = 2 * VP_MOST_IN_A_FRAME };

INLINE double lane_of(lane_type kind, vec v, int64_t lane) {
    return kind == I16   ? ((vi16)v)[lane]
           : kind == I32 ? ((vi32)v)[lane]
           : kind == F32 ? ((vf32)v)[lane]
                         : ((vf64)v)[lane];
}

INLINE vp_range range_of_lanes(lane_type kind, vec low, vec high) {
    vp_range range = {.low = INFINITY, .high = -INFINITY};
    for (int64_t lane = 0; lane < lanes_of(kind); lane++) {
        range.low = lane_of(kind, low, lane) < range.low ? lane_of(kind, low, lane) : range.low;
        range.high = lane_of(kind, high, lane) > range.high ? lane_of(kind, high, lane) : range.high;
    }
    return range;
}

/* Samples of up to 16 bits, as i16. u16 is moved down by `centre` for that. */
INLINE void add_short_samples(vp_row row, lane_type type, const channel_run *run) {
    const int64_t centre = type == U16 ? 1 << 15 : 0, padded = vp_round_up(run->count, VP_MAX_VECTOR);
    const vec ones = splat(I16, 1), flip = type == U16 ? splat(I16, INT16_MIN) : (vec){0};
    vec low = splat(I16, INT16_MAX), high = splat(I16, INT16_MIN), sums = {0}, byte_squares = {0};
    vu64 squares = {0};
    for (int64_t i = 0; i < padded; i += lanes_of(I16)) {
        prefetch(run->samples, i * size_of(type) + PREFETCH_BYTES);
        const vec v = load_as(I16, type == U8 ? U8 : I16, run->samples, i) ^ flip,
                  pairs = dot_i16_pairs(v, v);
        low = minimum(I16, low, v);
        high = maximum(I16, high, v);
        sums = add(I32, sums, dot_i16_pairs(v, ones));
        if (type == U8)
            byte_squares = add(I32, byte_squares, pairs);
        else
            squares += ((vu64)pairs & UINT32_MAX) + ((vu64)pairs >> 32);
    }
    squares += ((vu64)byte_squares & UINT32_MAX) + ((vu64)byte_squares >> 32);
    const int64_t first = (int64_t)vp_load((vastpix_type)type, run->samples) - centre,
                  repeats = padded - run->count;
    const int64_t sum = sum_i32(sums) - repeats * first;
    int64_t square = -repeats * first * first;
    for (int64_t lane = 0; lane < lanes_of(I64); lane++)
        square += (int64_t)squares[lane];

    const vp_moment_layout layout = vp_moments_for((vastpix_type)type);
    const vp_range range = range_of_lanes(I16, low, high);
    vp_extend_range(row, layout, range.low + (double)centre, range.high + (double)centre);
    vp_add_term(row, VP_SUM_WORD, sum + run->count * centre, 0);
    vp_add_term(row, layout.square_word, square + 2 * centre * sum + run->count * centre * centre, 0);
}

/* Returns the largest finite magnitude. */
INLINE double add_range(vp_row row, lane_type type, const channel_run *run) {
    const vec top = splat(type, is_real(type) ? INFINITY : greatest(type));
    vec low = top, high = splat(type, is_real(type) ? -INFINITY : least(type)), largest = {0};
    for (int64_t i = 0; i < run->count; i += lanes_of(type)) {
        prefetch(run->samples, (i + FRAME_RUN) * size_of(type));
        const vec v = load_as(type, type, run->samples, i), size = absolute(type, v);
        low = minimum(type, v, low);
        high = maximum(type, v, high);
        largest = maximum(type, size & greater(type, top, size), largest);
    }
    const vp_range range = range_of_lanes(type, low, high);
    if (range.low <= range.high)
        vp_extend_range(row, vp_moments_for((vastpix_type)type), range.low, range.high);
    return is_real(type) ? range_of_lanes(type, largest, largest).high : 0;
}

static __attribute__((noinline)) void add_misfits(vp_row row, vastpix_type type, vec samples, vec misfits) {
    for (int64_t lane = 0; lane < lanes_of(F64); lane++)
        if (misfits[lane])
            vp_add_sample(row, vp_moments_for(type), ((vf64)samples)[lane]);
}

INLINE long long whole_sum(vf64 lanes, double unit) {
    long long sum = 0;
    for (int64_t lane = 0; lane < lanes_of(F64); lane++)
        sum += (long long)(lanes[lane] * (1 / unit));
    return sum;
}

/* Wider samples, in a frame that exact_sums.h describes. */
INLINE void add_in_a_frame(vp_row row, lane_type type, const channel_run *run) {
    const vp_moment_layout layout = vp_moments_for((vastpix_type)type);
    const int digit_count = type == F64 ? VP_MOST_DIGITS : 2,
              frame = vp_frame_for(layout, digit_count, add_range(row, type, run), 0);
    const double scale = ldexp(1, -frame);
    vf64 sums[VP_MOST_DIGITS] = {0}, products[VP_MOST_DIGITS][VP_MOST_DIGITS] = {0}, places = {0};
    vec missing = {0};
    for (int64_t lane = 0; lane < lanes_of(F64); lane++)
        places[lane] = (double)lane;
    for (int64_t i = 0; i < run->count; i += lanes_of(F64)) {
        vec v = load_as(F64, type, run->samples, i);
        if (i + lanes_of(F64) > run->count)
            v &= greater(F64, splat(F64, (double)(run->count - i)), (vec)places);
        if (is_real(type)) {
            missing -= is_nan(F64, v);
            v &= greater(F64, splat(F64, INFINITY), absolute(F64, v));
        }
        const vf64 scaled = (vf64)v * scale;
        vf64 digits[VP_MOST_DIGITS], rest = scaled;
        UNROLLED
        for (int k = digit_count - 1; k >= 0; k--) {
            digits[k] = rest + vp_digit_rounder(k) - vp_digit_rounder(k);
            rest -= digits[k];
        }
        /* Only f64 can vanish altogether when it is scaled. */
        const vec vanished =
            type == F64 ? equal(F64, (vec)scaled, (vec){0}) & differs(F64, v, (vec){0}) : (vec){0};
        const vec misfits = differs(F64, (vec)rest, (vec){0}) | vanished;
        if (is_real(type) && __builtin_expect(byte_mask(misfits) != 0, 0)) {
            add_misfits(row, (vastpix_type)type, v, misfits);
            UNROLLED
            for (int k = 0; k < digit_count; k++)
                digits[k] = (vf64)((vec)digits[k] & ~misfits);
        }
        UNROLLED
        for (int k = 0; k < digit_count; k++) {
            sums[k] += digits[k];
            UNROLLED
            for (int j = 0; j <= k; j++)
                products[j][k] += digits[j] * digits[k];
        }
    }
    for (int64_t lane = 0; lane < lanes_of(I64); lane++)
        row[VP_MISSING_WORD] += missing[lane];
    UNROLLED
    for (int k = 0; k < digit_count; k++) {
        vp_add_digits(row, layout, frame, k, whole_sum(sums[k], vp_digit_unit(k)));
        UNROLLED
        for (int j = 0; j <= k; j++)
            vp_add_products(row, layout, frame, j, k,
                            whole_sum(products[j][k], vp_digit_unit(j) * vp_digit_unit(k)));
    }
}

INLINE void add_runs(const vp_view *samples, lane_type type, uint8_t *rows, int64_t row_stride) {
    channel_walk walk;
    for (start_walk(&walk, samples, size_of(type) <= 2 ? SHORT_RUN : FRAME_RUN); next_run(&walk, type);) {
        vp_row row = (vp_row)(rows + walk.run.channel * row_stride);
        if (size_of(type) <= 2)
            add_short_samples(row, type, &walk.run);
        else
            add_in_a_frame(row, type, &walk.run);
    }
}

void KERNEL(add_moments)(const vp_view *samples, uint8_t *rows, int64_t row_stride) {
    WITH_CONSTANT_TYPE(samples->type, add_runs(samples, TYPE, rows, row_stride))
}

static bool run_moments(const vp_task *task) {
    KERNEL(add_moments)(task->in, task->out->data, task->out->row_stride);
    return true;
}

CPU_KERNEL(moments) = {.run = run_moments, .nanoseconds_per_byte = 0.15};
CPU_KERNEL(stats) = {.run = vp_finish_stats};
