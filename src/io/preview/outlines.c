#include "io/preview/preview.h"

#include <stdlib.h>

/* A pixel has the label of the first sample of its square. */
typedef struct {
    vp_preview preview;
    int64_t side;
    double labels[];
} outlines;

static void see(void *context, const vp_view *view) {
    outlines *self = context;
    for (int64_t y = vp_round_up(view->rect.y, self->side); y < vp_bottom(view->rect); y += self->side)
        for (int64_t x = vp_round_up(view->rect.x, self->side); x < vp_right(view->rect); x += self->side)
            self->labels[y / self->side * self->preview.shape.width + x / self->side] =
                vp_load(view->type, vp_at(view, x, y));
}

static bool is_on_outline(const double *label, int64_t x, int64_t y, const vastpix_shape *shape) {
    return !x || !y || x + 1 == shape->width || y + 1 == shape->height || label[-1] != *label ||
           label[1] != *label || label[-shape->width] != *label || label[shape->width] != *label;
}

static bool draw(vp_preview *preview, uint8_t *pixels) {
    static const uint32_t colours[] = {0xFF4040, 0x30E030, 0xFFD820, 0x3C96FF, 0xFF8A1E, 0xF050FF, 0x20E6E6};
    const outlines *self = (const outlines *)preview;
    const vastpix_shape *shape = &preview->shape;
    vp_preview *background = preview->background;
    if (background && !background->draw(background, pixels))
        return false;
    /* From the end, because a grey background grows in place. */
    for (int64_t i = shape->width * shape->height - 1; i >= 0; i--) {
        const double label = self->labels[i];
        const bool is_coloured =
            label >= 1 && label <= 0x1p53 &&
            (!background || is_on_outline(&self->labels[i], i % shape->width, i / shape->width, shape));
        for (int c = 2; c >= 0; c--)
            pixels[3 * i + c] = is_coloured
                                    ? (uint8_t)(colours[(uint64_t)label % VP_COUNT(colours)] >> (16 - 8 * c))
                                : !background ? 0
                                              : pixels[background->shape.channels == 1 ? i : 3 * i + c];
    }
    return true;
}

vp_preview *vp_new_outlines(const vastpix_shape *labels, const vastpix_shape *input,
                            const vp_metadata *of_input) {
    const int64_t side = vp_shrinking_of(labels);
    const vastpix_shape shape = {.width = vp_ceil_div(labels->width, side),
                                 .height = vp_ceil_div(labels->height, side),
                                 .channels = 3,
                                 .type = VASTPIX_U8};
    outlines *self = calloc(1, sizeof *self + shape.width * shape.height * sizeof *self->labels);
    vp_preview *background = self && input ? vp_new_thumbnail(input, of_input) : NULL;
    if (!self || (input && !background)) {
        free(self);
        return NULL;
    }
    self->side = side;
    self->preview = (vp_preview){.shape = shape,
                                 .input = background ? background->result : (vp_observer){0},
                                 .result = {.see = see, .context = self, .z = labels->depth / 2},
                                 .background = background,
                                 .draw = draw};
    return &self->preview;
}
