/* The least squared distances along columns. A group of columns looks at ever further rows until none of
 * those can be nearer, which is quick where objects are thin. If that takes too long, the group gets its
 * envelopes instead. */
#include "cpu/kernels/vector.h"
#include "steps/distance/distance.h"

typedef long long vp_line;

static inline long long vp_square_at(const vp_line *line, long long position) {
    return line[position];
}

#include "steps/distance/gpu/envelope.h"

enum { GROUP = 16, MOST_SEARCHED_ROWS = 40 };

typedef struct {
    const vp_op *op;
    vp_view in, out;       /* their channels are further columns */
    uint8_t *has_envelope; /* for each group */
    long long *lines;
    int *stack;
} columns;

INLINE vec far_lanes(lane_type kind) {
    return splat(kind, kind == I32 ? (double)VP_FAR_WHOLE : __builtin_inf());
}

INLINE vec load_squares(lane_type kind, lane_type type, const uint8_t *row, int64_t x, vec first_weight,
                        bool is_plain) {
    const vec samples = load_as(kind, type, row, x);
    if (type == F64 || (!is_plain && kind == I32))
        return samples;
    const vec is_far = equal(kind, samples, splat(kind, type == U16 ? VP_FAR_SHORT : VP_FAR_WHOLE));
    return pick(is_far, far_lanes(kind), multiply(kind, multiply(kind, samples, samples), first_weight));
}

INLINE void store_squares(const vp_distance_pass *pass, lane_type kind, uint8_t *row, int64_t x,
                          vec squares) {
    if (pass->unit == 0) {
        store(row + x * size_of(kind), squares);
        return;
    }
    uint8_t held[VECTOR_BYTES];
    store(held, squares);
    for (int64_t i = 0; i < lanes_of(kind); i += lanes_of(F64)) {
        const vec wide = load_as(F64, kind, held, i);
        const vec root = kind == I32 ? pick(equal(F64, wide, splat(F64, VP_FAR_WHOLE)), far_lanes(F64),
                                            square_root(F64, wide))
                                     : square_root(F64, wide);
        store_low(row + (x + i) * size_of(F32), VECTOR_BYTES / 2,
                  round_f64_to_f32(
                      minimum(F64, multiply(F64, root, splat(F64, pass->unit)), splat(F64, pass->most))));
    }
}

/* One vector of outputs. False if it gives up. */
INLINE bool search(const columns *c, const vp_distance_pass *pass, lane_type kind, lane_type type, int64_t x,
                   int64_t y) {
    const uint8_t *own = c->in.data + (y - c->in.rect.y) * c->in.row_stride;
    uint8_t *out = c->out.data + (y - c->out.rect.y) * c->out.row_stride;
    const int64_t above = y - c->in.rect.y, below = vp_bottom(c->in.rect) - 1 - y,
                  size = pass->unit == 0 ? size_of(kind) : size_of(F32);
    if (!byte_mask(differs(kind, load_as(kind, type, own, x), (vec){0}))) {
        memset(out + x * size, 0, lanes_of(kind) * size);
        return true;
    }
    const bool is_plain = type == U16 || pass->first_weight;
    const vec first_weight = splat(kind, (double)pass->first_weight);
    vec best = load_squares(kind, type, own, x, first_weight, is_plain);
    for (int64_t apart = 1; apart <= vp_min(vp_max(above, below), c->op->halo_y); apart++) {
        const vec square = splat(kind, (double)(pass->weight * apart * apart));
        if (!byte_mask(greater(kind, best, square)))
            break;
        if (apart > MOST_SEARCHED_ROWS)
            return false;
        /* A row beyond the end is stood in for by the last, which has been seen from nearer. */
        const vec up = load_squares(kind, type, own - vp_min(apart, above) * c->in.row_stride, x,
                                    first_weight, is_plain),
                  down = load_squares(kind, type, own + vp_min(apart, below) * c->in.row_stride, x,
                                      first_weight, is_plain);
        best = minimum(kind, best, add(kind, minimum(kind, up, down), square));
    }
    store_squares(pass, kind, out, x, best);
    return true;
}

INLINE void search_all(const columns *c, lane_type kind, lane_type type) {
    const vp_distance_pass pass = vp_axis_of(c->op)->pass;
    for (int64_t y = c->out.rect.y; y < vp_bottom(c->out.rect); y++) {
        const uint8_t *ahead = c->in.data + (y - c->in.rect.y) * c->in.row_stride;
        for (int64_t left = 0; left < c->out.rect.width; left += GROUP) {
            /* The last group overlaps the one before it. */
            const int64_t first = vp_min(left, c->out.rect.width - GROUP);
            prefetch(ahead, 8 * c->in.row_stride + first * size_of(type));
            for (int64_t x = first; x < first + GROUP && !c->has_envelope[left / GROUP]; x += lanes_of(kind))
                c->has_envelope[left / GROUP] = !search(c, &pass, kind, type, x, y);
        }
    }
}

INLINE void gather_lines(const columns *c, lane_type type, int64_t left, int64_t count) {
    const int64_t length = c->in.rect.height;
    for (int64_t y = 0; y < length; y++) {
        const uint8_t *row = c->in.data + y * c->in.row_stride + left * size_of(type);
        for (int64_t i = 0; i < count; i++)
            c->lines[i * length + y] = vp_square_of(c->op, type == U16   ? ((const uint16_t *)row)[i]
                                                           : type == I32 ? ((const int32_t *)row)[i]
                                                                         : ((const double *)row)[i]);
    }
}

/* After the lines comes room for the results of one. */
static void take_envelopes(const columns *c, int64_t left, int64_t count) {
    const vp_axis_params *params = vp_axis_of(c->op);
    const int64_t length = c->in.rect.height, first = c->out.rect.y - c->in.rect.y, rows = c->out.rect.height;
    c->in.type == VASTPIX_U16 ? gather_lines(c, U16, left, count)
                              : gather_lines(c, c->in.type == VASTPIX_I32 ? I32 : F64, left, count);
    long long *const spare = c->lines + count * length;
    for (long long *line = c->lines; line < spare; line += length) {
        vp_envelope stack = {.positions = c->stack, .starts = c->stack + length, .pitch = 1};
        vp_find_envelope(line, length, params->pass.weight, &stack);
        for (int64_t y = rows - 1; y >= 0; y--)
            spare[y] = vp_lowest_at(line, first + y, params->pass.weight, &stack);
        memcpy(line, spare, rows * sizeof *line);
    }
    const int64_t far = params->has_short_squares ? VP_FAR_WHOLE : VP_FAR, size = vp_type_size(c->out.type);
    for (int64_t y = 0; y < rows; y++) {
        double squares[GROUP] = {0};
        uint8_t results[GROUP * sizeof(double)];
        for (int64_t i = 0; i < count; i++)
            squares[i] = c->lines[i * length + y] >= far ? __builtin_inf() : (double)c->lines[i * length + y];
        for (int64_t i = 0; i < GROUP; i += lanes_of(F64)) {
            const vec some = load_as(F64, F64, (uint8_t *)squares, i);
            if (c->out.type == VASTPIX_I32)
                store_as(F64, I32, results, i, minimum(F64, some, splat(F64, VP_FAR_WHOLE)));
            else
                store_squares(&params->pass, F64, results, i, some);
        }
        memcpy(c->out.data + y * c->out.row_stride + left * size, results, count * size);
    }
}

static bool run_columns(const vp_task *task) {
    columns c = {.op = task->op,
                 .in = vp_as_one_channel(vp_searched_view(task)),
                 .out = vp_as_one_channel(*task->out),
                 .lines = (long long *)task->scratch};
    const int64_t width = c.out.rect.width, groups = vp_ceil_div(width, GROUP);
    c.stack = (int *)(c.lines + (vp_min(width, GROUP) + 1) * c.in.rect.height);
    c.has_envelope = memset(c.stack + 2 * c.in.rect.height, width < GROUP, groups);
    const bool is_short = vp_axis_of(c.op)->has_short_squares;
    if (width >= GROUP && c.in.type == VASTPIX_U16)
        is_short ? search_all(&c, I32, U16) : search_all(&c, F64, U16);
    else if (width >= GROUP && c.in.type == VASTPIX_I32)
        is_short ? search_all(&c, I32, I32) : search_all(&c, F64, I32);
    else if (width >= GROUP)
        search_all(&c, F64, F64);
    for (int64_t group = 0; group < groups; group++)
        if (c.has_envelope[group])
            take_envelopes(&c, group * GROUP, vp_min(GROUP, width - group * GROUP));
    return true;
}

static int64_t scratch_bytes(const vp_op *op, const vp_extent *tile) {
    const int64_t length = vp_searched_extent(op, tile).length[op->turned ? VP_Z : VP_Y],
                  width = tile->length[VP_X] * op->input.channels;
    return vp_add(vp_mul(length, (vp_min(width, GROUP) + 2) * (int64_t)sizeof(long long)),
                  vp_ceil_div(width, GROUP));
}

static double nanoseconds(const vp_op *op) {
    (void)op;
    return 2.5;
}

CPU_KERNEL(distance_columns) = {
    .run = run_columns, .tile_scratch_bytes = scratch_bytes, .nanoseconds = nanoseconds};
