/* gaussian, box and convolve. The first two only get windows that are lines. */
#include "cpu/kernels/strips.h"
#include "steps/weighted/cpu/gaussian.h"

/* Up to this length, adding each sample of a line is quicker than a running sum. */
enum { MAX_DIRECT_SUM = 9 };

enum { RUN = 512, RADIX = 4 };
/* A quotient below 256 in f32 is still on the right side of every half. */
enum { MAX_SINGLE_DIVISOR = 1 << 14 };

/* Whole sums over an odd divisor are never within 1 / (2 divisor) of a half. True if that is more than the
 * error of multiplying by the inverse, for every quotient that `to` can hold. */
INLINE bool may_multiply(const vp_op *op, lane_type kind, lane_type to) {
    return vp_sums_of(op)->is_exact && !is_real(to) && (int64_t)vp_sums_of(op)->divisor % 2 &&
           vp_sums_of(op)->divisor * greatest(to) < (kind == F32 ? 4e6 : 2e15);
}

INLINE void finish_in(const vp_block *block, lane_type kind, lane_type from, lane_type to,
                      const uint8_t *sums, uint8_t *out, int64_t count) {
    const vp_op *op = block->task->op;
    const int64_t ahead = row_ahead(block, block->out_stride);
    if (is_real(kind) && may_multiply(op, kind, to)) {
        const vec inverse = splat(kind, 1 / vp_sums_of(op)->divisor);
        FOR_EACH_VECTOR(i, kind, count) {
            prefetch(out, i * size_of(to) + ahead);
            store_as(kind, to, out, i, multiply(kind, load_as(kind, from, sums, i), inverse));
        }
        return;
    }
    const bool divides = is_real(kind) && vp_sums_of(op)->divisor != 0;
    const bool scales = kind == F64 && op->step == &vp_step_convolve;
    const vec divisor = splat(kind, vp_sums_of(op)->divisor);
    const double scale = vp_weighted_of(op)->scale, offset = vp_weighted_of(op)->offset;
    FOR_EACH_VECTOR(i, kind, count) {
        prefetch(out, i * size_of(to) + ahead);
        vec v = load_as(kind, from, sums, i);
        store_as(kind, to, out, i,
                 divides  ? divide(kind, v, divisor)
                 : scales ? (vec)((vf64)v * scale + offset)
                          : v);
    }
}

INLINE void finish_as(const vp_block *block, lane_type to, const uint8_t *sums, uint8_t *out, int64_t count) {
    const vp_op *op = block->task->op;
    bool scales =
        op->step == &vp_step_convolve && (vp_weighted_of(op)->scale != 1 || vp_weighted_of(op)->offset != 0);
    if (vp_sums_of(op)->type == VASTPIX_F64)
        finish_in(block, F64, F64, to, sums, out, count);
    else if (vp_sums_of(op)->type == VASTPIX_F32)
        finish_in(block, F32, F32, to, sums, out, count);
    else if (!is_real(to) && !scales && vp_sums_of(op)->divisor == 0)
        finish_in(block, I32, I32, to, sums, out, count);
    else if (to < I32 && !scales &&
             ((to == U8 && vp_sums_of(op)->divisor <= MAX_SINGLE_DIVISOR) || may_multiply(op, F32, to)))
        finish_in(block, F32, I32, to, sums, out, count);
    else
        finish_in(block, F64, I32, to, sums, out, count);
}

static void finish(const vp_block *block, const uint8_t *sums, uint8_t *out, int64_t count) {
    WITH_CONSTANT_TYPE(block->task->op->output.type, finish_as(block, TYPE, sums, out, count))
}

/* `corner` is the first sample of the first window. */
INLINE void sum_windows(const vp_block *block, lane_type kind, lane_type from, const uint8_t *corner,
                        uint8_t *sums, int64_t count) {
    const vp_op *op = block->task->op;
    const vp_window size = op->params.size;
    const int64_t pixel = op->input.channels * size_of(from), stride = block->a_stride;
    const bool skips_zeros = op->step == &vp_step_convolve;
    const uint8_t *table = op->constants;
    const int64_t *planes = block->a_planes + vp_window_front(op);
    const int64_t ahead = row_ahead(block, size.height * stride);
    FOR_EACH_GROUP(i, kind, count) {
        vec totals[MAX_GROUP];
        prefetch_group(kind, from, corner, i, ahead);
        FOR_EACH_MEMBER(m, kind)
            totals[m] = splat(kind, -0.0);
        /* A box is a line. */
        for (int64_t k = 0; !table && k < size.width * size.height; k++) {
            const uint8_t *samples = corner + i * size_of(from) + k * (size.height > 1 ? stride : pixel);
            FOR_EACH_MEMBER(m, kind)
                totals[m] = add(kind, totals[m], load_as(kind, from, samples, m * lanes_of(kind)));
        }
        for (int64_t z = 0, k = 0; table && z < size.depth; z++) {
            for (int64_t y = 0; y < size.height; y++) {
                const uint8_t *samples = corner + planes[z] + y * stride + i * size_of(from);
                for (int64_t x = 0; x < size.width; x++, k++, samples += pixel) {
                    if (skips_zeros && is_zero_at(kind, table, k))
                        continue;
                    const vec weight = splat_from(kind, table, k);
                    FOR_EACH_MEMBER(m, kind)
                        totals[m] =
                            add(kind, totals[m],
                                multiply(kind, weight, load_as(kind, from, samples, m * lanes_of(kind))));
                }
            }
        }
        FOR_EACH_MEMBER(m, kind)
            store(sums + (i + m * lanes_of(kind)) * size_of(kind), totals[m]);
    }
}

INLINE void sum_from(const vp_block *block, lane_type from, const uint8_t *corner, uint8_t *sums,
                     int64_t count) {
    lane_type kind = vp_sums_of(block->task->op)->type;
    if (kind == I32 && from <= I32)
        sum_windows(block, I32, from, corner, sums, count);
    else if (kind == F32 && from != I32 && from != F64)
        sum_windows(block, F32, from, corner, sums, count);
    else
        sum_windows(block, F64, from, corner, sums, count);
}

static void sum_directly(const vp_block *block) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t size = vp_type_size(op->input.type);
    FOR_EACH_ROW(row, block) {
        for (int64_t next = 0; next < row.count; next += RUN) {
            _Alignas(VECTOR_BYTES) uint8_t sums[RUN * 8];
            int64_t x = next, count = widen_last(&x, RUN, row.count);
            const uint8_t *corner =
                row.a + window.y * row.a_stride + (x + window.x * op->input.channels) * size;
            WITH_CONSTANT_TYPE(op->input.type, sum_from(block, TYPE, corner, sums, count))
            finish(block, sums, row.out + x * vp_type_size(op->output.type), count);
        }
    }
}

/* Adds `terms` entries that lie `apart` bytes from each other, to `onto` unless that is NULL. */
INLINE void add_entries(lane_type kind, uint8_t *to, const uint8_t *onto, const uint8_t *entries,
                        int64_t bytes, int64_t terms, int64_t apart) {
    for (int64_t at = 0; at < bytes; at += VECTOR_BYTES) {
        vec sum = onto ? add(kind, load(onto + at), load(entries + at)) : load(entries + at);
        UNROLLED
        for (int64_t k = 1; k < RADIX; k++)
            if (k < terms)
                sum = add(kind, sum, load(entries + at + k * apart));
        store(to + at, sum);
    }
}

/* The entries become sums of RADIX, RADIX^2, ... samples. Each digit of the window's length takes that many
 * of them. */
INLINE void sum_along_row(const vp_block *block, strip part, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    const int64_t size = size_of(kind), out_bytes = part.out_width * size;
    uint8_t *const sums = block->spare, *entries = sums + vp_round_up(out_bytes, VECTOR_BYTES);
    FOR_EACH_VECTOR(i, kind, part.in_width) {
        prefetch(part.a, i * size_of(from) + row_ahead(block, block->a_stride));
        store(entries + i * size, load_as(kind, from, part.a, i));
    }
    const uint8_t *so_far = NULL;
    for (int64_t rest = vp_window_area(op), apart = part.step * size; rest; rest /= RADIX, apart *= RADIX) {
        const int64_t taken = rest % RADIX * apart;
        if (taken) {
            add_entries(kind, sums, so_far, entries, out_bytes, rest % RADIX, apart);
            so_far = sums;
        }
        if (rest >= RADIX)
            add_entries(kind, entries, NULL, entries + taken, out_bytes + (rest / RADIX - 1) * RADIX * apart,
                        RADIX, apart);
    }
    if (kind == I16)
        memcpy(part.out, sums, out_bytes);
    else
        finish(block, sums, part.out, part.out_width);
}

/* Such sums fit 16-bit lanes, and are the result. */
static bool has_short_sums(const vp_op *op) {
    return op->input.type == VASTPIX_U8 && op->output.type == VASTPIX_U16 && vp_sums_of(op)->divisor == 0 &&
           vp_window_area(op) * UINT8_MAX <= UINT16_MAX;
}

static void sum_strip(const vp_block *block, const strip *part) {
    const vp_op *op = block->task->op;
    if (has_short_sums(op))
        sum_along_row(block, *part, I16, U8);
    else if (vp_sums_of(op)->type == VASTPIX_I32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE <= I32) sum_along_row(block, *part, I32, TYPE))
    else
        WITH_CONSTANT_TYPE(op->input.type, sum_along_row(block, *part, F64, TYPE))
}

/* Down the columns, each row of sums is the one before plus what enters the window, minus what leaves it. */
INLINE void sum_down_columns(const vp_block *block, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t size = size_of(kind), run = STRIP_BYTES / size, stride = block->a_stride;
    for (int64_t next = 0; next < block->count; next += run) {
        int64_t x = next, count = widen_last(&x, run, block->count);
        uint8_t *before = memset(block->spare, 0, count * size), *sums = before + STRIP_BYTES;
        for (int64_t y = 1 - window.height; y < block->rows; y++) {
            const uint8_t *entering = block->a + (y + vp_bottom(window) - 1) * stride + x * size_of(from);
            const uint8_t *leaving = y > 0 ? entering - window.height * stride : NULL;
            FOR_EACH_VECTOR(i, kind, count) {
                vec sum = add(kind, load(before + i * size), load_as(kind, from, entering, i));
                store(sums + i * size, leaving ? subtract(kind, sum, load_as(kind, from, leaving, i)) : sum);
            }
            if (y >= 0)
                finish(block, sums, block->out + y * block->out_stride + x * vp_type_size(op->output.type),
                       count);
            uint8_t *spent = before;
            before = sums;
            sums = spent;
        }
    }
}

static void run_sums(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->params.size.height == 1 || block->is_flat)
        for_each_strip(block, vp_type_size(vp_sums_of(op)->type), sum_strip);
    else if (vp_sums_of(op)->type == VASTPIX_I32)
        WITH_CONSTANT_TYPE(op->input.type, if (TYPE <= I32) sum_down_columns(block, I32, TYPE))
    else
        WITH_CONSTANT_TYPE(op->input.type, sum_down_columns(block, F64, TYPE))
}

/* A short row of bytes fits 16-bit lanes. */
static void sum_few_bytes(const vp_block *block) {
    const vp_rect window = vp_window_rect(block->task->op);
    const int64_t step = block->task->op->input.channels;
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, I16, row.count) {
            vec sums[MAX_GROUP] = {0};
            prefetch(row.a, i + row_ahead(&row, row.a_stride));
            for (int64_t x = window.x; x < vp_right(window); x++)
                FOR_EACH_MEMBER(m, I16) {
                    sums[m] = add(I16, sums[m], load_as(I16, U8, row.a + x * step, i + m * lanes_of(I16)));
                }
            FOR_EACH_MEMBER(m, I16)
                store_as(U16, U16, row.out, i + m * lanes_of(I16), sums[m]);
        }
    }
}

/* True for the second pass of a small box on bytes. Its sums fit i16, and an odd divisor makes no ties. A box
 * that is only a column has no first pass, so its u16 samples can be any. */
static bool has_short_means(const vp_op *op) {
    const int64_t divisor = (int64_t)vp_sums_of(op)->divisor;
    return op->input.type == VASTPIX_U16 && op->output.type == VASTPIX_U8 && op->params.size.width == 1 &&
           op->params.size.height <= 9 && divisor % 2 && divisor > op->params.size.height && divisor < 64;
}

/* The inverse is rounded up, by too little to carry any quotient below 256 past a whole number. */
static void average_few_rows(const vp_block *block) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int divisor = (int)vp_sums_of(op)->divisor, places = 30 - __builtin_clz(divisor);
    const vec half = splat(I16, divisor >> 1),
              inverse = splat(I16, (double)vp_ceil_div(1 << (16 + places), divisor));
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, I16, row.count) {
            vec sums[MAX_GROUP];
            prefetch(row.out, i + row_ahead(&row, row.out_stride));
            FOR_EACH_MEMBER(m, I16)
                sums[m] = half;
            for (int64_t y = window.y; y < vp_bottom(window); y++)
                FOR_EACH_MEMBER(m, I16) {
                    sums[m] =
                        add(I16, sums[m], load_as(U16, U16, row.a + y * row.a_stride, i + m * lanes_of(I16)));
                }
            FOR_EACH_MEMBER(m, I16)
                store_as(I16, U8, row.out, i + m * lanes_of(I16),
                         shift_right(I16, multiply_high_i16(sums[m], inverse), places));
        }
    }
}

/* A convolution whose sums fit 16-bit lanes. Ties go to even. */
INLINE void convolve_bytes(const vp_block *block, lane_type to) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int places = vp_short_sum_places(op);
    const int64_t step = op->input.channels;
    const vec start = splat(I16, vp_weighted_of(op)->offset / vp_weighted_of(op)->scale);
    const vi16 almost_half = (vi16)splat(I16, places ? (1 << (places - 1)) - 1 : 0),
               odd = (vi16)splat(I16, places > 0);
    FOR_EACH_ROW(row, block) {
        FOR_EACH_GROUP(i, I16, row.count) {
            const int32_t *weight = op->constants;
            vec sums[MAX_GROUP];
            prefetch_next_rows(&row, 1, U8, to, i);
            FOR_EACH_MEMBER(m, I16)
                sums[m] = start;
            for (int64_t y = window.y; y < vp_bottom(window); y++)
                for (int64_t x = window.x; x < vp_right(window); x++, weight++) {
                    const uint8_t *samples = row.a + y * row.a_stride + x * step + i;
                    const vec factor = (vec)((vi16){0} + (int16_t)*weight);
                    FOR_EACH_MEMBER(m, I16)
                        sums[m] = add(I16, sums[m],
                                      multiply(I16, factor, load_as(I16, U8, samples, m * lanes_of(I16))));
                }
            FOR_EACH_MEMBER(m, I16) {
                const vi16 sum = (vi16)sums[m];
                store_as(I16, to, row.out, i + m * lanes_of(I16),
                         (vec)((sum + almost_half + (sum >> places & odd)) >> places));
            }
        }
    }
}

static void run_weighted(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (op->step == &vp_step_gaussian && vp_sums_of(op)->is_exact && op->constants)
        KERNEL(gaussian_of_bytes)(block);
    else if (vp_short_sum_places(op) >= 0)
        WITH_CONSTANT_TYPE(op->output.type, if (TYPE == U8 || TYPE == I16) convolve_bytes(block, TYPE))
    else if (vp_has_running_sum(op) && has_short_sums(op) && op->params.size.height == 1 &&
             op->params.size.width <= MAX_DIRECT_SUM)
        sum_few_bytes(block);
    else if (vp_has_running_sum(op) && has_short_means(op))
        average_few_rows(block);
    else if (vp_has_running_sum(op) && (op->params.size.width > MAX_DIRECT_SUM || op->params.size.height > 2))
        run_sums(block);
    else if (op->step != &vp_step_gaussian || !KERNEL(gaussian_of_reals)(block))
        sum_directly(block);
}

static int64_t spare_bytes(const vp_op *op) {
    return vp_has_running_sum(op) ? strip_spare_bytes(op, vp_type_size(vp_sums_of(op)->type)) : 0;
}

static double nanoseconds(const vp_op *op) {
    const double taps = vp_has_running_sum(op) ? 0 : (double)vp_window_samples(op);
    const double finishing = op->step == &vp_step_box ? 0.3 : 0.1;
    return finishing * (double)vp_type_size(op->output.type) +
           0.01 * taps * (double)vp_type_size(vp_sums_of(op)->type);
}

CPU_KERNEL(weighted) = {.block = run_weighted, .scratch_bytes = spare_bytes, .nanoseconds = nanoseconds};
