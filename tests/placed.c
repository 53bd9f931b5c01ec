#include "cuda/driver.h"
#include "support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { POISON = 0xA5, GUARD_BYTES = 256 };

void *gpu_alloc(int64_t bytes) {
    vp_cu_address address = 0;
    assert_int_equal(vp_cu.cuMemAlloc(&address, bytes), 0);
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
}

void gpu_free(void *memory) {
    assert_int_equal(vp_cu.cuMemFree(vp_cu_address_of(memory)), 0);
}

void gpu_copy(void *to, const void *from, int64_t bytes, bool to_gpu) {
    assert_int_equal(to_gpu ? vp_cu.cuMemcpyHtoDAsync(vp_cu_address_of(to), from, bytes, NULL)
                            : vp_cu.cuMemcpyDtoHAsync(to, vp_cu_address_of(from), bytes, NULL),
                     0);
    assert_int_equal(vp_cu.cuStreamSynchronize(NULL), 0);
}

/* Returns how far off a 16-byte boundary the array starts. */
static int64_t set_strides(vastpix_array *array, layout how) {
    const vastpix_shape *shape = &array->shape;
    int64_t size = array->channel_stride;
    switch (how) {
    case OFFSET_1:
    case OFFSET_2:
    case OFFSET_3: return size * how;
    case ALIGNED_ROWS: array->row_stride = vp_round_up(array->row_stride, 16) + 16; break;
    case ODD_ROWS: array->row_stride = vp_round_up(array->row_stride, 16) + size; break;
    case FLIPPED: array->row_stride *= -1; break;
    case PLANAR:
        array->pixel_stride = size;
        array->row_stride = shape->width * size;
        array->channel_stride = shape->height * array->row_stride;
        break;
    case TRANSPOSED:
        array->row_stride = array->pixel_stride;
        array->pixel_stride *= shape->height;
        break;
    case SPREAD:
        array->pixel_stride *= -2;
        array->row_stride *= 2;
        break;
    case ODD_BYTES: array->row_stride++; return 1;
    default: break;
    }
    return 0;
}

/* Planes follow the layout: they adjoin, have gaps, run backward, or have the batch within them. */
static void set_plane_strides(vastpix_array *array, layout how) {
    const vp_view whole = vp_array_view(array), plane = vp_nth_plane(&whole, 0);
    uintptr_t low, high;
    vp_view_bounds(&plane, &low, &high);
    const int64_t bytes = (int64_t)(high - low), step = how == ALIGNED_ROWS ? vp_round_up(bytes, 16)
                                                        : how == ODD_ROWS   ? bytes + vp_type_size(plane.type)
                                                                            : bytes;
    const bool batch_is_inner =
        how == TRANSPOSED || how == OFFSET_2 || (how == PLANAR && array->shape.batch % 2);
    array->plane_stride = (how == FLIPPED ? -step : step) * (batch_is_inner ? whole.batch.length : 1);
    array->batch_stride = batch_is_inner ? step : step * whole.z.length;
}

/* What the buffer should hold, on the host. */
static uint8_t *render(const placed_array *placed, const vastpix_array *content) {
    uint8_t *image = malloc(placed->bytes);
    assert_non_null(image);
    memset(image, POISON, placed->bytes);
    if (content) {
        vp_view to = vp_array_view(&placed->array), from = vp_array_view(content);
        to.data = image + (to.data - placed->buffer);
        vp_copy_view(&to, &from);
    }
    return image;
}

placed_array place(vastpix_shape shape, layout how, bool on_gpu, const vastpix_array *content) {
    placed_array placed = {.array = vastpix_packed(NULL, shape)};
    int64_t guard = content ? 0 : GUARD_BYTES, before = guard + set_strides(&placed.array, how);
    set_plane_strides(&placed.array, how);
    vp_view view = vp_array_view(&placed.array);
    uintptr_t low, high;
    vp_view_bounds(&view, &low, &high);
    placed.bytes = before + (int64_t)(high - low) + guard;
    placed.buffer = on_gpu ? gpu_alloc(placed.bytes) : malloc(placed.bytes);
    assert_non_null(placed.buffer);
    placed.array.data = placed.buffer + before + (int64_t)-low;
    placed.array.on_gpu = on_gpu;
    uint8_t *image = render(&placed, content);
    if (on_gpu)
        gpu_copy(placed.buffer, image, placed.bytes, true);
    else
        memcpy(placed.buffer, image, placed.bytes);
    free(image);
    return placed;
}

void release(placed_array *placed) {
    if (placed->array.on_gpu)
        gpu_free(placed->buffer);
    else
        free(placed->buffer);
}

static void report_difference(const vp_view *actual, const vp_view *expected, const char *context) {
    int64_t size = vp_type_size(actual->type);
    for (int64_t y = 0; y < actual->rect.height; y++) {
        for (int64_t i = 0; i < actual->rect.width * actual->channels; i++) {
            int64_t x = i / actual->channels, c = i % actual->channels;
            const uint8_t *got = vp_at(actual, x, y) + c * actual->channel_stride,
                          *wanted = vp_at(expected, x, y) + c * size;
            if (memcmp(got, wanted, size) != 0)
                fail_msg("%s: item %" PRId64 " z=%" PRId64 " x=%" PRId64 " y=%" PRId64 " channel %" PRId64
                         " is %.17g, not %.17g",
                         context, actual->batch.start, actual->z.start, x, y, c, vp_load(actual->type, got),
                         vp_load(actual->type, wanted));
        }
    }
}

void expect_content(const placed_array *placed, const vastpix_array *expected, const char *context) {
    uint8_t *wanted = render(placed, expected), *copy = placed->array.on_gpu ? malloc(placed->bytes) : NULL;
    if (copy)
        gpu_copy(copy, placed->buffer, placed->bytes, false);
    uint8_t *got = copy ? copy : placed->buffer;
    if (memcmp(got, wanted, placed->bytes) != 0) {
        vp_view actual = vp_array_view(&placed->array), reference = vp_array_view(expected);
        actual.data = got + (actual.data - placed->buffer);
        for (int64_t i = 0; i < vp_view_planes(&actual); i++) {
            const vp_view plane = vp_nth_plane(&actual, i), wanted_plane = vp_nth_plane(&reference, i);
            report_difference(&plane, &wanted_plane, context);
        }
        fail_msg("%s: bytes outside the array were written", context);
    }
    free(wanted);
    free(copy);
}
