/* A box at a cost that does not grow with the window. A tile is cut into strips, whose columns are summed
 * first, a row at a time. Each row of those sums is a line. As many lines as a vector has lanes are then
 * transposed, so that every lane sums along its own. Strips start a whole number of stretches apart, so lines
 * of different strips can share a vector, and a signal fills all lanes too. */
#include "cpu/blocks.h"
#include "cpu/kernels/transpose.h"
#include "steps/weighted/cpu/sums.h"
#include "steps/weighted/separable.h"

/* The outputs in a row of a strip, unless the window is wide. */
enum { STRIP_SAMPLES = 1024 };
/* With more samples in a window's row, a line for every lane would take too much scratch. */
enum { MOST_TRANSPOSED = 4096 };

/* The backward sums of a higher window would not stay in the cache, so they are made a band at a time. */
enum { MOST_KEPT_ROWS = 128, BAND_ROWS = 16 };

/* The rows at the start of the scratch, if the window has columns. The backward rows are those of one band,
 * and then for each band the sum of all rows below it. */
enum { RUNNING_ROW, CONSTANT_ROW, BACKWARD_ROWS };

typedef struct {
    int64_t band_rows;
    int64_t strip_width; /* in pixels; the others are in bytes */
    int64_t pitch;       /* of a line with its halo */
    int64_t lines, turned, sums, end;
} layout;

/* Whole sums of one channel can follow the window along a line as it lies. */
static bool slides_along(const vp_op *op) {
    return op->params.size.width > 1 && vp_sums_of(op)->type == VASTPIX_I32 && op->input.channels == 1;
}

static bool transposes(const vp_op *op) {
    return op->params.size.width > 1 && !slides_along(op) &&
           op->params.size.width * op->input.channels <= MOST_TRANSPOSED;
}

static layout lay_out(const vp_op *op) {
    const vp_window side = op->params.size;
    const int64_t channels = op->input.channels, size = vp_type_size(vp_sums_of(op)->type),
                  band_rows = side.height > MOST_KEPT_ROWS ? BAND_ROWS : side.height,
                  kept_rows = vp_sums_of(op)->is_exact ? 0 : band_rows + vp_ceil_div(side.height, band_rows),
                  lanes = transposes(op) ? VP_MAX_VECTOR / size : 1,
                  wanted = slides_along(op) ? 2 * STRIP_SAMPLES : STRIP_SAMPLES;
    layout at = {.band_rows = band_rows,
                 .strip_width = vp_round_up(vp_max(wanted / channels, 2 * side.width), side.width)};
    const int64_t samples = (vp_min(at.strip_width, op->input.width) + 2 * op->halo_x) * channels;
    /* An odd number of cache lines keeps the rows in different sets of the cache. */
    at.pitch = (vp_ceil_div((samples + VP_MAX_VECTOR) * size, VP_MAX_VECTOR) | 1) * VP_MAX_VECTOR;
    at.lines = side.height > 1 ? (BACKWARD_ROWS + kept_rows) * at.pitch : 0;
    at.turned = at.lines + lanes * at.pitch;
    /* sum_lines writes up to a window before the first sum. */
    at.sums = at.turned + lanes * (transposes(op) * at.pitch + side.width * channels * size);
    at.end = at.sums + lanes * at.pitch;
    return at;
}

int64_t KERNEL(long_box_scratch_bytes)(const vp_op *op) {
    return lay_out(op).end;
}

typedef struct {
    const vp_task *task;
    layout at;
    vp_rect window, strip;
    int64_t left, right; /* the columns of the strip and its halo that exist */
    double outside_sum;  /* of a column beyond a constant border */
    int line_count, most_lines;
    struct {
        uint8_t *out;
        int64_t width;
    } lines[VECTOR_BYTES / 4];
} box_run;

/* ---- Along the lines ---- */

/* An entry is `bytes` long, and a pixel has one for each channel. Each stretch is summed from both of its
 * ends at once. Its forward sums complete the windows that start in the stretch before. */
INLINE void sum_lines(const box_run *run, lane_type kind, int64_t bytes, const uint8_t *terms, uint8_t *sums,
                      int64_t width) {
    const int64_t side = run->window.width, length = width + side - 1,
                  step = run->task->op->input.channels * bytes, behind = (side - 1) * step;
    for (int64_t start = -vp_place_in_stretch(run->strip.x + run->window.x, side); start < length;
         start += side) {
        const int64_t first = vp_max(start, 0) * step, end = vp_min(start + side, length) * step;
        for (int64_t channel = 0; channel < step; channel += bytes) {
            vec forwards = splat(kind, -0.0), backwards = forwards;
            for (int64_t up = first + channel, down = end - step + channel; up < end;
                 up += step, down -= step) {
                forwards = add(kind, forwards, load_low(terms + up, bytes));
                backwards = add(kind, backwards, load_low(terms + down, bytes));
                store_low(sums + up - behind, bytes,
                          add(kind, load_low(sums + up - behind, bytes), forwards));
                store_low(sums + down, bytes, backwards);
            }
        }
    }
}

/* Each sum is the one before, plus the term that enters the window, less the one that has left it. */
static void slide_along_line(const uint8_t *terms, int64_t side, uint8_t *sums, int64_t width) {
    const int64_t lanes = lanes_of(I32);
    vec before = {0};
    int64_t x = 0;
    for (; x + lanes < side; x += lanes)
        before = add(I32, before, load_as(I32, I32, terms, x));
    int32_t first = sum_i32(before);
    for (; x < side; x++)
        first += ((const int32_t *)terms)[x];
    before = splat(I32, first);
    for (x = 0; x < width; x += lanes) {
        const vec changes = subtract(I32, load_as(I32, I32, terms, x + side), load_as(I32, I32, terms, x)),
                  so_far = running_sums(changes);
        store_as(I32, I32, sums, x, add(I32, before, subtract(I32, so_far, changes)));
        before = add(I32, before, last_i32(so_far));
    }
}

static void finish_line(const box_run *run, const uint8_t *sums, int line) {
    const vp_op *op = run->task->op;
    const int64_t count = run->lines[line].width * op->input.channels;
    if (count >= VP_MAX_VECTOR) {
        KERNEL(finish_sums)
        (op, sums, run->lines[line].out, count, run->most_lines * run->task->out->row_stride);
        return;
    }
    uint8_t outputs[VP_MAX_VECTOR * 8];
    KERNEL(finish_sums)(op, sums, outputs, VP_MAX_VECTOR, 0);
    memcpy(run->lines[line].out, outputs, count * vp_type_size(op->output.type));
}

INLINE void finish_lines_as(const box_run *run, lane_type kind) {
    const vp_op *op = run->task->op;
    uint8_t *const lines = run->task->scratch + run->at.lines,
                   *const turned = run->task->scratch + run->at.turned,
                   *const sums = run->task->scratch + run->at.sums;
    const int64_t width = run->lines[0].width, size = size_of(kind), channels = op->input.channels;
    if (transposes(op)) {
        transpose(turned, VECTOR_BYTES, lines, run->at.pitch, 1, (width + run->window.width - 1) * channels,
                  size);
        sum_lines(run, kind, VECTOR_BYTES, turned, sums, width);
        transpose(lines, run->at.pitch, sums, VECTOR_BYTES, width * channels, lanes_of(kind), size);
    } else if (run->window.width > 1) {
        if (slides_along(op))
            slide_along_line(lines, run->window.width, sums, width);
        else
            sum_lines(run, kind, size, lines, sums, width);
        finish_line(run, sums, 0);
        return;
    }
    for (int line = 0; line < run->line_count; line++)
        finish_line(run, lines + line * run->at.pitch, line);
}

/* No line is wider than the first. */
static void finish_lines(box_run *run) {
    WITH_CONSTANT_TYPE(vp_sums_of(run->task->op)->type, if (TYPE >= I32) finish_lines_as(run, TYPE))
    run->line_count = 0;
}

/* Where the next line has the sum of column x. */
static uint8_t *in_next_line(const box_run *run, int64_t x) {
    const vp_op *op = run->task->op;
    return run->task->scratch + run->at.lines + run->line_count * run->at.pitch +
           (x - run->strip.x + op->halo_x) * op->input.channels * vp_type_size(vp_sums_of(op)->type);
}

/* The halo is as wide on both sides, so the line has whatever a border repeats. */
static void pad_line(const box_run *run, int64_t first, int64_t end) {
    const vp_op *op = run->task->op;
    const int64_t size = vp_type_size(vp_sums_of(op)->type), pixel = op->input.channels * size;
    const int border = op->params.border;
    uint8_t *const to = in_next_line(run, first);
    if (border == VP_CONSTANT) {
        vp_store(vp_sums_of(op)->type, to, run->outside_sum);
        vp_repeat(to, size, (end - first) * pixel);
        return;
    }
    const int64_t period = border == VP_NEAREST ? 1 : end - first;
    for (int64_t i = 0; i < period; i++)
        memcpy(to + i * pixel, to + (vp_border_index(border, first + i, op->input.width) - first) * pixel,
               pixel);
    vp_repeat(to, period * pixel, (end - first) * pixel);
}

/* The next line has got the sums for row y. */
static void take_line(box_run *run, int64_t y) {
    const int64_t halo = run->task->op->halo_x;
    if (run->strip.x - halo < run->left)
        pad_line(run, run->strip.x - halo, run->left);
    if (run->right < vp_right(run->strip) + halo)
        pad_line(run, run->right, vp_right(run->strip) + halo);
    run->lines[run->line_count].out = vp_at(run->task->out, run->strip.x, y);
    run->lines[run->line_count].width = run->strip.width;
    if (++run->line_count == run->most_lines)
        finish_lines(run);
}

/* ---- Down the columns ---- */

typedef enum {
    STARTS, /* `to` becomes a row of samples */
    ADDS,   /* it becomes `onto` plus those */
    JOINS,  /* so too, and `line` becomes `beside` plus that sum */
    SLIDES  /* `line` becomes that sum, and `to` becomes it less the samples of `leaving` */
} row_work;

typedef struct {
    row_work work;
    const uint8_t *samples, *leaving, *onto, *beside;
    uint8_t *to, *line;
} row_sum;

INLINE void add_vector(lane_type kind, row_work work, row_sum row, int64_t at, vec entering, vec leaving) {
    const vec sum = work == STARTS ? entering : add(kind, load(row.onto + at), entering);
    store(row.to + at, work == SLIDES ? subtract(kind, sum, leaving) : sum);
    if (work >= JOINS)
        store(row.line + at, work == SLIDES ? sum : add(kind, load(row.beside + at), sum));
}

INLINE void add_vectors(const box_run *run, lane_type kind, lane_type from, row_work work, row_sum row,
                        int64_t ahead) {
    const int64_t count = (run->right - run->left) * run->task->op->input.channels;
    int64_t i = 0;
    for (; i + lanes_of(kind) <= count; i += lanes_of(kind)) {
        prefetch(row.samples, i * size_of(from) + ahead);
        add_vector(kind, work, row, i * size_of(kind), load_as(kind, from, row.samples, i),
                   work == SLIDES ? load_as(kind, from, row.leaving, i) : (vec){0});
    }
    if (i == count)
        return;
    uint8_t entering[VECTOR_BYTES] = {0}, leaving[VECTOR_BYTES] = {0};
    memcpy(entering, row.samples + i * size_of(from), (count - i) * size_of(from));
    if (work == SLIDES)
        memcpy(leaving, row.leaving + i * size_of(from), (count - i) * size_of(from));
    add_vector(kind, work, row, i * size_of(kind), load_as(kind, from, entering, 0),
               load_as(kind, from, leaving, 0));
}

INLINE void add_row_as(const box_run *run, lane_type kind, lane_type from, row_sum row, int64_t ahead) {
    switch (row.work) {
    case STARTS: add_vectors(run, kind, from, STARTS, row, ahead); break;
    case ADDS: add_vectors(run, kind, from, ADDS, row, ahead); break;
    case JOINS: add_vectors(run, kind, from, JOINS, row, ahead); break;
    default: add_vectors(run, kind, from, SLIDES, row, ahead); break;
    }
}

static const uint8_t *samples_in_row(const box_run *run, int64_t y) {
    const int64_t row = vp_border_row(run->task->op, y);
    return row < 0 ? run->task->scratch + CONSTANT_ROW * run->at.pitch : vp_at(run->task->in, run->left, row);
}

/* Adds row y. The next to be added lies `step` rows on. */
static void add_row(const box_run *run, int64_t y, int64_t step, row_sum row) {
    const int64_t ahead = run->strip.height > 1 ? 2 * step * run->task->in->row_stride : PREFETCH_BYTES;
    row.samples = samples_in_row(run, y);
    WITH_SUM_TYPES(run->task->op, add_row_as(run, SUMS, TYPE, row, ahead))
}

static uint8_t *cleared_running_row(const box_run *run) {
    const vastpix_type type = vp_sums_of(run->task->op)->type;
    uint8_t *row = run->task->scratch + RUNNING_ROW * run->at.pitch;
    vp_store(type, row, -0.0);
    vp_repeat(row, vp_type_size(type), run->at.pitch);
    return row;
}

/* Exact sums follow the window down. */
static void slide_down_strip(box_run *run) {
    uint8_t *const running = cleared_running_row(run);
    const int64_t top = run->window.y, bottom = vp_bottom(run->window) - 1;
    for (int64_t y = run->strip.y + top; y < run->strip.y + bottom; y++)
        add_row(run, y, 1, (row_sum){.work = ADDS, .onto = running, .to = running});
    for (int64_t y = run->strip.y; y < vp_bottom(run->strip); y++) {
        add_row(run, y + bottom, 1,
                (row_sum){.work = SLIDES,
                          .leaving = samples_in_row(run, y + top),
                          .onto = running,
                          .to = running,
                          .line = in_next_line(run, run->left)});
        take_line(run, y);
    }
}

/* `to` becomes `onto` plus row k of the stretch at `start`, or only that if it is the last. Returns `to`. */
static const uint8_t *add_backwards(const box_run *run, int64_t start, int64_t k, const uint8_t *onto,
                                    uint8_t *to) {
    add_row(run, start + k, -1,
            (row_sum){.work = k == run->window.height - 1 ? STARTS : ADDS, .onto = onto, .to = to});
    return to;
}

/* The windows that start at the places `first` to before `end` of the stretch whose first row is `start`. */
static void sum_stretch(box_run *run, int64_t start, int64_t first, int64_t end) {
    const int64_t side = run->window.height, pitch = run->at.pitch, band = run->at.band_rows;
    uint8_t *const backwards = run->task->scratch + BACKWARD_ROWS * pitch;
    uint8_t *const below_bands = backwards + band * pitch, *const forwards = cleared_running_row(run);
    const uint8_t *so_far = below_bands;
    for (int64_t k = side - 1; k >= vp_min(first + band, end); k--) {
        const int64_t bands_above = k < end ? (k - first) / band : vp_ceil_div(end - first, band);
        so_far = add_backwards(run, start, k, so_far, below_bands + (bands_above - 1) * pitch);
    }
    for (int64_t k = 0; k < end; k++) {
        const int64_t in_band = vp_max(k - first, 0) % band;
        if (k >= first && !in_band) {
            so_far = below_bands + (k - first) / band * pitch;
            for (int64_t row = vp_min(band, end - k) - 1; row >= 0; row--)
                so_far = add_backwards(run, start, k + row, so_far, backwards + row * pitch);
        }
        uint8_t *const line = in_next_line(run, run->left);
        if (k)
            add_row(run, start + side + k - 1, 1,
                    (row_sum){.work = k < first ? ADDS : JOINS,
                              .onto = forwards,
                              .beside = backwards + in_band * pitch,
                              .to = forwards,
                              .line = line});
        else if (!first)
            memcpy(line, backwards, in_next_line(run, run->right) - line);
        if (k >= first)
            take_line(run, start + k - run->window.y);
    }
}

static void sum_strip(box_run *run) {
    const int64_t side = run->window.height, top = run->strip.y + run->window.y,
                  end = top + run->strip.height;
    if (side == 1) {
        for (int64_t y = top; y < end; y++) {
            add_row(run, y, 1, (row_sum){.work = STARTS, .to = in_next_line(run, run->left)});
            take_line(run, y);
        }
    } else if (vp_sums_of(run->task->op)->is_exact) {
        slide_down_strip(run);
    } else {
        for (int64_t start = top - vp_place_in_stretch(top, side); start < end; start += side)
            sum_stretch(run, start, vp_max(top - start, 0), vp_min(end - start, side));
    }
}

void KERNEL(long_box)(const vp_task *task) {
    const vp_op *op = task->op;
    const vp_rect rect = vp_blank_frame(task);
    box_run run = {.task = task,
                   .at = lay_out(op),
                   .window = vp_window_rect(op),
                   .outside_sum = -0.0,
                   .most_lines = transposes(op) ? (int)lanes_of((lane_type)vp_sums_of(op)->type) : 1};
    const double constant = vp_quantize(op->input.type, op->params.value);
    for (int64_t y = 0; op->params.border == VP_CONSTANT && y < run.window.height; y++)
        run.outside_sum = vp_add_product(op, run.outside_sum, 1, constant);
    if (op->params.border == VP_CONSTANT && run.window.height > 1) {
        uint8_t *row = task->scratch + CONSTANT_ROW * run.at.pitch;
        vp_store(op->input.type, row, constant);
        vp_repeat(row, vp_type_size(op->input.type), run.at.pitch);
    }
    for (int64_t x = rect.x; !vp_is_empty(rect) && x < vp_right(rect); x += run.at.strip_width) {
        run.strip = (vp_rect){x, rect.y, vp_min(run.at.strip_width, vp_right(rect) - x), rect.height};
        run.left = vp_max(x - op->halo_x, 0);
        run.right = vp_min(vp_right(run.strip) + op->halo_x, op->input.width);
        sum_strip(&run);
    }
    if (run.line_count)
        finish_lines(&run);
}
