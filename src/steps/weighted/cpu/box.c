/* box: small windows, and lines of whole numbers. long_box.c has the others. */
#include "cpu/blocks.h"
#include "cpu/kernels/strips.h"
#include "steps/weighted/cpu/sums.h"

/* Up to this length, adding each sample of a line is quicker than a running sum. */
enum { MAX_DIRECT_SUM = 9 };
enum { RADIX = 4 };
/* The row sums of a small window's rows stay in the L1 cache. */
enum { RING_BYTES = 16384 };
/* Beyond this much scratch, the columns and the rows of a long window are nodes of their own. */
enum { MOST_JOINED_BYTES = 4 << 20 };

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
        KERNEL(finish_sums)(op, sums, part.out, part.out_width, row_ahead(block, block->out_stride));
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
                KERNEL(finish_sums)
            (op, sums, block->out + y * block->out_stride + x * vp_type_size(op->output.type), count,
             block->out_stride);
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

INLINE void sum_short_rows(lane_type kind, lane_type from, const uint8_t *samples, int64_t side,
                           int64_t pixel, int64_t ahead, uint8_t *sums, int64_t count) {
    FOR_EACH_GROUP(i, kind, count) {
        vec totals[MAX_GROUP];
        const uint8_t *term = samples + i * size_of(from);
        prefetch_group(kind, from, samples, i, ahead);
        FOR_EACH_MEMBER(m, kind)
            totals[m] = load_as(kind, from, term, m * lanes_of(kind));
        for (int64_t k = 1; k < side; k++) {
            term += pixel;
            FOR_EACH_MEMBER(m, kind)
                totals[m] = add(kind, totals[m], load_as(kind, from, term, m * lanes_of(kind)));
        }
        FOR_EACH_MEMBER(m, kind)
            store(sums + (i + m * lanes_of(kind)) * size_of(kind), totals[m]);
    }
}

/* Leaves the sums in the first of the rows. */
INLINE void sum_short_columns(lane_type kind, uint8_t *const *rows, int64_t side, int64_t count) {
    for (int64_t at = 0; at < count * size_of(kind); at += (int64_t)group_of(kind) * VECTOR_BYTES) {
        vec totals[MAX_GROUP];
        FOR_EACH_MEMBER(m, kind)
            totals[m] = load(rows[0] + at + (int64_t)m * VECTOR_BYTES);
        for (int64_t k = 1; k < side; k++)
            FOR_EACH_MEMBER(m, kind) {
                totals[m] = add(kind, totals[m], load(rows[k] + at + (int64_t)m * VECTOR_BYTES));
            }
        FOR_EACH_MEMBER(m, kind)
            store(rows[0] + at + (int64_t)m * VECTOR_BYTES, totals[m]);
    }
}

/* Both directions of a small window. A ring holds the row sums of its rows. */
INLINE void sum_small_windows(const vp_block *block, lane_type kind, lane_type from) {
    const vp_op *op = block->task->op;
    const vp_rect window = vp_window_rect(op);
    const int64_t pixel = op->input.channels * size_of(from),
                  most = RING_BYTES / window.height / size_of(kind) / VP_MAX_VECTOR * VP_MAX_VECTOR,
                  run =
                      vp_round_up(vp_ceil_div(block->count, vp_ceil_div(block->count, most)), VP_MAX_VECTOR);
    uint8_t *ring[2 * VP_LONGEST_DIRECT_BOX];
    for (int64_t k = 0; k < 2 * window.height; k++)
        ring[k] = block->spare + k % window.height * (most * size_of(kind) + VP_MAX_VECTOR);
    for (int64_t next = 0; next < block->count; next += run) {
        int64_t x = next, count = widen_last(&x, run, block->count);
        const uint8_t *samples = block->a + window.y * block->a_stride + x * size_of(from) + window.x * pixel;
        for (int64_t y = 1 - window.height, k = 0; y < block->rows; y++, samples += block->a_stride) {
            sum_short_rows(kind, from, samples, window.width, pixel, block->a_stride, ring[k], count);
            k = k + 1 < window.height ? k + 1 : 0;
            if (y < 0)
                continue;
            sum_short_columns(kind, ring + k, window.height, count);
            KERNEL(finish_sums)
            (op, ring[k], block->out + y * block->out_stride + x * vp_type_size(op->output.type), count,
             block->out_stride);
        }
    }
}

static void run_block(const vp_block *block) {
    const vp_op *op = block->task->op;
    if (!vp_is_line(op))
        WITH_SUM_TYPES(op, sum_small_windows(block, SUMS, TYPE))
    else if (vp_has_running_sum(op) && has_short_sums(op) && op->params.size.height == 1 &&
             op->params.size.width <= MAX_DIRECT_SUM)
        sum_few_bytes(block);
    else if (vp_has_running_sum(op) && has_short_means(op))
        average_few_rows(block);
    else if (vp_has_running_sum(op) && (op->params.size.width > MAX_DIRECT_SUM || op->params.size.height > 2))
        run_sums(block);
    else
        KERNEL(sum_directly)(block);
}

static bool is_long(const vp_op *op) {
    return vp_sums_of(op)->is_by_stretches ||
           (vp_has_running_sum(op) && !vp_is_line(op) && vp_longest_side(op) > MAX_DIRECT_SUM);
}

static bool run_box(const vp_task *task) {
    if (is_long(task->op))
        KERNEL(long_box)(task);
    else
        vp_apply_blocks(task, run_block);
    return true;
}

static int64_t scratch_bytes(const vp_op *op) {
    if (is_long(op))
        return KERNEL(long_box_scratch_bytes)(op);
    return vp_block_scratch_bytes(op) + (!vp_is_line(op) ? RING_BYTES + VP_LONGEST_DIRECT_BOX * VP_MAX_VECTOR
                                         : vp_has_running_sum(op)
                                             ? strip_spare_bytes(op, vp_type_size(vp_sums_of(op)->type))
                                             : 0);
}

/* The lines of a small window of bytes have kernels with narrower lanes. */
static bool joins(const vp_op *whole) {
    return !whole->halo_z &&
           (is_long(whole) ? scratch_bytes(whole) <= MOST_JOINED_BYTES : whole->input.type != VASTPIX_U8);
}

static double nanoseconds(const vp_op *op) {
    return 0.15 * (double)vp_type_size(vp_sums_of(op)->type) * (vp_is_line(op) ? 1 : 2);
}

CPU_KERNEL(box) = {
    .run = run_box, .scratch_bytes = scratch_bytes, .nanoseconds = nanoseconds, .joins = joins};
