/* Shapes, rectangles, and views: the part of a whole array that some memory holds. */
#ifndef VP_VIEW_H
#define VP_VIEW_H

#include "base/error.h"
#include "base/sample.h"
#include "base/sizes.h"

#define VP_MAX_SIDE ((int64_t)1 << 40)
enum { VP_MAX_CHANNELS = 1024 };

typedef struct {
    int64_t x, y, width, height;
} vp_rect;

/* What a view holds along z or along a batch. With a stride of 0, one plane stands for any. */
typedef struct {
    int64_t start, length, stride;
} vp_span;

/* What takes a rectangle works on a view's first plane, unless it says otherwise. */
typedef struct {
    uint8_t *data; /* the first sample of `rect`, in the first plane */
    vp_rect rect;  /* in the coordinates of the whole array */
    int64_t row_stride, pixel_stride, channel_stride;
    int channels;
    vastpix_type type;
    bool on_gpu;
    vp_span z, batch;
} vp_view;

static inline int64_t vp_right(vp_rect rect) {
    return rect.x + rect.width;
}

static inline int64_t vp_bottom(vp_rect rect) {
    return rect.y + rect.height;
}

static inline bool vp_is_empty(vp_rect rect) {
    return rect.width <= 0 || rect.height <= 0;
}

static inline vp_rect vp_whole(const vastpix_shape *shape) {
    return (vp_rect){0, 0, shape->width, shape->height};
}

static inline vp_rect vp_grow(vp_rect rect, int64_t x, int64_t y) {
    return (vp_rect){rect.x - x, rect.y - y, rect.width + 2 * x, rect.height + 2 * y};
}

static inline int64_t vp_pixel_bytes(const vastpix_shape *shape) {
    return shape->channels * vp_type_size(shape->type);
}

static inline int64_t vp_row_bytes(const vastpix_shape *shape) {
    return vp_mul(shape->width, vp_pixel_bytes(shape));
}

static inline uint8_t *vp_at(const vp_view *view, int64_t x, int64_t y) {
    return view->data + (y - view->rect.y) * view->row_stride + (x - view->rect.x) * view->pixel_stride;
}

static inline vp_rect vp_intersect(vp_rect a, vp_rect b) {
    int64_t x = vp_max(a.x, b.x), y = vp_max(a.y, b.y);
    return (vp_rect){x, y, vp_max(vp_min(vp_right(a), vp_right(b)) - x, 0),
                     vp_max(vp_min(vp_bottom(a), vp_bottom(b)) - y, 0)};
}

static inline vp_rect vp_hull(vp_rect a, vp_rect b) {
    if (vp_is_empty(a) || vp_is_empty(b))
        return vp_is_empty(a) ? b : a;
    int64_t x = vp_min(a.x, b.x), y = vp_min(a.y, b.y);
    return (vp_rect){x, y, vp_max(vp_right(a), vp_right(b)) - x, vp_max(vp_bottom(a), vp_bottom(b)) - y};
}

/* The columns and rows of a grid's cells that `rect` touches. */
static inline vp_rect vp_grid_over(vp_rect rect, int64_t cell_width, int64_t cell_height) {
    int64_t x = rect.x / cell_width, y = rect.y / cell_height;
    return (vp_rect){x, y, vp_ceil_div(vp_right(rect), cell_width) - x,
                     vp_ceil_div(vp_bottom(rect), cell_height) - y};
}

/* Splits what is left of `outer` without `inner` into up to four rectangles; returns how many. */
int vp_frame(vp_rect outer, vp_rect inner, vp_rect parts[4]);

/* `area` cut into pieces of at most width x height, numbered row by row. */
int64_t vp_piece_count(vp_rect area, int64_t width, int64_t height);
vp_rect vp_piece(vp_rect area, int64_t width, int64_t height, int64_t index);

/* The largest rectangle with which a run of pixels starts; they are numbered row after row. */
vp_rect vp_run_start(const vastpix_shape *shape, int64_t first, int64_t count);

/* Of a volume, of a batch, or of both. */
static inline int64_t vp_shape_planes(const vastpix_shape *shape) {
    return vp_mul(vp_max(shape->depth, 1), vp_max(shape->batch, 1));
}

static inline int64_t vp_view_planes(const vp_view *view) {
    return view->z.length * view->batch.length;
}

/* One of a view's planes, counted along z first. */
static inline vp_view vp_nth_plane(const vp_view *view, int64_t index) {
    const int64_t in_batch = index < view->z.length ? 0 : index / view->z.length,
                  z = index - in_batch * view->z.length;
    vp_view plane = *view;
    if (view->data)
        plane.data += z * view->z.stride + in_batch * view->batch.stride;
    plane.z.start += z;
    plane.batch.start += in_batch;
    plane.z.length = plane.batch.length = 1;
    return plane;
}

/* Saturates at VP_HUGE. */
int64_t vp_shape_bytes(const vastpix_shape *shape);
/* The same shape, but with no sample missing. */
static inline vastpix_shape vp_bare_shape(vastpix_shape shape) {
    shape.no_data = shape.mask_channels = shape.has_no_data = 0;
    return shape;
}

/* Of the mask that the shape declares. */
static inline vastpix_shape vp_mask_shape(const vastpix_shape *shape) {
    vastpix_shape mask = vp_bare_shape(*shape);
    mask.channels = (int32_t)vp_min(shape->mask_channels, shape->channels);
    mask.type = VASTPIX_U8;
    return mask;
}

bool vp_same_extent(const vastpix_shape *a, const vastpix_shape *b);
vastpix_status vp_check_shape(const vastpix_shape *shape, vastpix_error *error);

typedef struct {
    char text[144];
} vp_phrase;

/* "a 640x480 u8 image with 3 channels" */
vp_phrase vp_describe_shape(const vastpix_shape *shape);
/* "1.5 MiB" */
vp_phrase vp_describe_bytes(int64_t bytes);

/* The error for a budget below `least`, which a file's rows or chunks call for, or else a tile of the job. */
vastpix_status vp_budget_too_small(int64_t budget, bool for_a_file, int64_t least, vastpix_error *error);

/* One plane of packed pixels; a `row_stride` of 0 packs the rows too. */
vp_view vp_packed_view(void *data, const vastpix_shape *shape, vp_rect rect, int64_t row_stride);
vp_view vp_array_view(const vastpix_array *array);
static inline vp_view vp_subview(const vp_view *view, vp_rect rect) {
    vp_view part = *view;
    part.data = vp_at(view, rect.x, rect.y);
    part.rect = rect;
    return part;
}

/* Some of the view's channels, which are then not packed. */
vp_view vp_channel_view(const vp_view *view, int first, int count);

/* The channels of a packed view as one long one. */
static inline vp_view vp_as_one_channel(vp_view view) {
    view.rect.width *= view.channels;
    view.pixel_stride = view.channel_stride;
    view.channels = 1;
    return view;
}

bool vp_has_packed_pixels(const vp_view *view);

/* True if each row is one run of aligned samples, which is what kernels take. */
bool vp_is_packed(const vp_view *view);
/* True if the rows also follow each other without a gap. */
bool vp_is_contiguous(const vp_view *view);

/* If each plane starts one row after the one before it ends, makes them one plane. False if they do not. */
bool vp_planes_to_rows(vp_view *view);

/* The lowest address of all the view's planes, and the one after its highest. */
void vp_view_bounds(const vp_view *view, uintptr_t *low, uintptr_t *high);

/* Copies all planes between host views of one size and type, with any strides. */
void vp_copy_view(const vp_view *to, const vp_view *from);

#endif
