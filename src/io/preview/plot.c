#include "io/preview/preview.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COLUMNS = 900,
    ROWS = 220,
    LEFT = 104,
    MARGIN = 28,
    WIDTH = LEFT + COLUMNS + 20,
    HEIGHT = 2 * ROWS + 3 * MARGIN
};
enum { MAX_TRACES = 4, DOT = 2, LETTER_WIDTH = 4 * DOT, LETTER_HEIGHT = 5 * DOT };

/* The finite samples that fall into one column. */
typedef struct {
    double least, most, first, last;
    int64_t first_x, last_x; /* the latter is 0 if there are none, and else one past the last */
} column;

typedef struct {
    int64_t length;
    int traces;
    column columns[MAX_TRACES][COLUMNS];
} panel;

typedef struct {
    vp_preview preview;
    panel panels[2];
    bool same_scale;
} plot;

static void see(void *context, const vp_view *view) {
    panel *self = context;
    double scale = self->length > 1 ? (COLUMNS - 1) / (double)(self->length - 1) : 0;
    for (int64_t x = view->rect.x; x < vp_right(view->rect); x++) {
        for (int c = 0; c < self->traces; c++) {
            double value = vp_load(view->type, vp_at(view, x, 0) + c * view->channel_stride);
            column *to = &self->columns[c][(int)((double)x * scale + 0.5)];
            if (!isfinite(value))
                continue;
            if (!to->last_x)
                *to = (column){value, value, value, value, x, x + 1};
            to->least = value < to->least ? value : to->least;
            to->most = value > to->most ? value : to->most;
            if (x >= to->last_x) {
                to->last = value;
                to->last_x = x + 1;
            }
        }
    }
}

static void fill(uint8_t *pixels, vp_rect rect, uint32_t colour) {
    rect = vp_intersect(rect, (vp_rect){0, 0, WIDTH, HEIGHT});
    for (int64_t y = rect.y; y < vp_bottom(rect); y++)
        for (int64_t x = rect.x; x < vp_right(rect); x++)
            for (int c = 0; c < 3; c++)
                pixels[(y * WIDTH + x) * 3 + c] = (uint8_t)(colour >> (16 - 8 * c));
}

/* A letter is five rows of three dots: an octal digit each. */
static void print(uint8_t *pixels, int x, int y, bool ends_there, const char *text) {
    static const char letters[] = "0123456789.-+eABEFORT";
    static const uint16_t shapes[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757,
                                      071111, 075757, 075717, 000002, 000700, 002720, 074647,
                                      025755, 065656, 074647, 074644, 025552, 065655, 072222};
    for (x -= ends_there ? (int)strlen(text) * LETTER_WIDTH : 0; *text; text++, x += LETTER_WIDTH) {
        const char *known = strchr(letters, *text == ',' ? '.' : *text);
        for (int dot = 0; known && dot < 15; dot++)
            if (shapes[known - letters] >> (14 - dot) & 1)
                fill(pixels, (vp_rect){x + dot % 3 * DOT, y + dot / 3 * DOT, DOT, DOT}, 0x303030);
    }
}

static void widen_range(const panel *of, double range[2]) {
    for (int c = 0; c < of->traces; c++) {
        for (const column *at = of->columns[c]; at < of->columns[c] + COLUMNS; at++) {
            range[0] = at->last_x ? fmin(range[0], at->least) : range[0];
            range[1] = at->last_x ? fmax(range[1], at->most) : range[1];
        }
    }
}

static double row_of(double value, const double range[2]) {
    return (ROWS - 1) *
           (range[0] < range[1] ? (range[1] / 2 - value / 2) / (range[1] / 2 - range[0] / 2) : 0.5);
}

static void stroke(uint8_t *pixels, int x, int top, double from, double to, uint32_t colour) {
    int64_t start = llround(fmin(from, to));
    fill(pixels, (vp_rect){LEFT + x, top + start, 1, llround(fmax(from, to)) - start + 1}, colour);
}

/* Neighbouring samples are joined by a line; a NaN leaves a gap. */
static void draw_trace(uint8_t *pixels, const column *columns, int top, const double range[2],
                       uint32_t colour) {
    for (int x = 0, before = -1; x < COLUMNS; x++) {
        if (!columns[x].last_x)
            continue;
        stroke(pixels, x, top, row_of(columns[x].least, range), row_of(columns[x].most, range), colour);
        if (before >= 0 && columns[before].last_x == columns[x].first_x) {
            double start = row_of(columns[before].last, range),
                   slope = (row_of(columns[x].first, range) - start) / (x - before);
            for (int i = 0; i < x - before; i++)
                stroke(pixels, before + i + 1, top, start + slope * i, start + slope * (i + 1), colour);
        }
        before = x;
    }
}

static bool draw(vp_preview *preview, uint8_t *pixels) {
    static const uint32_t colours[MAX_TRACES] = {0x1F5FB0, 0xD2500A, 0x23873C, 0x8246AA};
    const plot *self = (const plot *)preview;
    char text[32];
    memset(pixels, 255, vp_shape_bytes(&preview->shape));
    for (int i = 0; i < 2; i++) {
        const panel *shown = &self->panels[i];
        int top = MARGIN + i * (ROWS + MARGIN);
        double range[2] = {INFINITY, -INFINITY};
        widen_range(shown, range);
        if (self->same_scale)
            widen_range(&self->panels[!i], range);
        fill(pixels, (vp_rect){LEFT - 2, top - 2, COLUMNS + 4, ROWS + 4}, 0xF0F0F0);
        print(pixels, LEFT, top - LETTER_HEIGHT - 7, false, i ? "AFTER" : "BEFORE");
        for (int end = 0; end < 2 && range[0] <= range[1]; end++) {
            snprintf(text, sizeof text, "%.5g", range[end]);
            print(pixels, LEFT - 6, top + (end ? 0 : ROWS - LETTER_HEIGHT), true, text);
        }
        for (int c = 0; c < MAX_TRACES; c++)
            draw_trace(pixels, shown->columns[c], top, range, colours[c]);
    }
    snprintf(text, sizeof text, "%" PRId64, self->panels[1].length - 1);
    print(pixels, LEFT, HEIGHT - MARGIN + 7, false, "0");
    print(pixels, LEFT + COLUMNS, HEIGHT - MARGIN + 7, true, text);
    return true;
}

vp_preview *vp_new_plot(const vastpix_shape *input, const vastpix_shape *result, bool same_scale) {
    plot *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->preview =
        (vp_preview){.shape = {.width = WIDTH, .height = HEIGHT, .channels = 3, .type = VASTPIX_U8},
                     .input = {.see = see, .context = &self->panels[0]},
                     .result = {.see = see, .context = &self->panels[1]},
                     .draw = draw};
    self->same_scale = same_scale;
    for (int i = 0; i < 2; i++) {
        self->panels[i].length = (i ? result : input)->width;
        self->panels[i].traces = (int)vp_min((i ? result : input)->channels, MAX_TRACES);
    }
    return &self->preview;
}
