#include "base/pool.h"
#include "base/system.h"
#include "io/tiff/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What a worker reads from a file at once, and the least that is worth a thread. */
enum { FETCH_BYTES = 65536, BYTES_A_WORKER = 256 << 10 };

typedef struct {
    const vp_tiff_reader *reader;
    vp_view view;
    vp_rect chunks;
} gathering;

static vastpix_status fetch(const vp_tiff_reader *reader, int64_t offset, uint8_t *to, int64_t bytes,
                            vastpix_error *error) {
    if (reader->page.method != VP_IN_PLACE)
        return vp_stash_get(&reader->page.band, offset, to, bytes, error);
    return vp_read_at(reader->handle.descriptor, to, bytes, offset) ? VASTPIX_OK : vp_read_failed(error);
}

/* Fills `part` from stored rows that start at `start`, and of which it skips the first `skipped` pixels. */
static vastpix_status decode_part(const vp_tiff_reader *reader, int64_t start, int64_t skipped,
                                  const vp_view *part, vastpix_error *error) {
    const vp_tiff_page *page = &reader->page;
    int64_t stride = page->grid.row_bytes, bits = page->encoding.bits, width = part->rect.width;
    int64_t step = page->samples > 1 ? part->channel_stride : part->pixel_stride;
    bool is_plain = vp_is_native(page->encoding) && page->grid.planes == 1;
    if (is_plain && vp_is_contiguous(part) && width == page->grid.chunk_width)
        return fetch(reader, start, part->data, stride * part->rect.height, error);

    _Alignas(8) uint8_t buffer[FETCH_BYTES];
    bool in_memory = page->band.memory;
    int64_t rows = in_memory ? part->rect.height : vp_max(FETCH_BYTES / stride, 1);
    int64_t most = in_memory || stride <= FETCH_BYTES ? VP_HUGE : 8 * (int64_t)FETCH_BYTES / bits - 16;
    for (int64_t y = 0; y < part->rect.height; y += rows) {
        rows = vp_min(rows, part->rect.height - y);
        for (int64_t done = 0, count; done < width * page->samples; done += count) {
            /* Every eighth sample starts on a byte. */
            int64_t first = skipped * page->samples + done, lead = first % 8;
            int64_t offset = start + y * stride + (first - lead) / 8 * bits;
            count = vp_min(width * page->samples - done, most);
            if (!in_memory)
                VP_TRY(fetch(reader, offset, buffer,
                             (rows - 1) * stride + vp_ceil_div((lead + count) * bits, 8), error));
            const uint8_t *stored = in_memory ? page->band.memory + offset : buffer;
            uint8_t *to = part->data + y * part->row_stride + done * step;
            for (int64_t row = 0; row < rows; row++, to += part->row_stride, stored += stride) {
                if (is_plain)
                    memcpy(to, stored + lead * step, count * step);
                else
                    VP_TRY(vp_decode_samples(page->encoding, stored, lead, count, to, step, error));
            }
        }
    }
    return VASTPIX_OK;
}

static void fill_absent(const vp_tiff_reader *reader, const vp_view *part) {
    const vp_metadata *metadata = &reader->source->metadata;
    uint8_t sample[sizeof(double)];
    double value = metadata->has_no_data ? metadata->no_data : 0;
    bool is_inverted_later = metadata->has_no_data && reader->page.colours == VP_MIN_IS_WHITE;
    vp_store(part->type, sample,
             is_inverted_later ? vp_white_plus_black(reader->page.encoding) - value : value);
    vp_view repeated = {.data = sample, .rect = part->rect, .channels = part->channels, .type = part->type};
    vp_copy_view(part, &repeated);
}

static vastpix_status gather_chunk(void *context, int worker, int64_t item, vastpix_error *error) {
    (void)worker;
    const gathering *job = context;
    const vp_tiff_reader *reader = job->reader;
    const vp_tiff_page *page = &reader->page;
    vp_chunk chunk = {.column = job->chunks.x + item % job->chunks.width,
                      .row = job->chunks.y + item / job->chunks.width,
                      .plane = 0};
    vp_rect whole = vp_chunk_rect(&page->grid, chunk), rect = vp_intersect(whole, job->view.rect);
    vp_view pixels = vp_subview(&job->view, rect);
    for (; chunk.plane < page->grid.planes; chunk.plane++) {
        vp_view part = vp_channel_view(&pixels, chunk.plane, page->samples);
        uint32_t number = vp_chunk_number(&page->grid, chunk);
        if (vp_is_absent(reader, number)) {
            fill_absent(reader, &part);
            continue;
        }
        vp_chunk unit = {
            .column = chunk.column, .row = rect.y / page->units.chunk_height, .plane = chunk.plane};
        int64_t start = page->method == VP_IN_PLACE ? (int64_t)reader->offsets[number] + page->shift
                                                    : vp_unit_offset(page, unit);
        VP_TRY(decode_part(reader, start + rect.y % page->units.chunk_height * page->grid.row_bytes,
                           rect.x - whole.x, &part, error));
    }
    return VASTPIX_OK;
}

static int64_t band_end(const vp_tiff_page *page) {
    return page->method == VP_IN_PLACE ? VP_HUGE
           : page->unpackers           ? (page->band_row + page->band_rows) * page->units.chunk_height
                                       : 0;
}

static vastpix_status read_stored(vp_tiff_reader *reader, const vp_view *view, vastpix_error *error) {
    const vp_tiff_page *page = &reader->page;
    for (vp_rect rect = view->rect; rect.y < vp_bottom(view->rect); rect.y += rect.height) {
        while (rect.y >= band_end(page))
            VP_TRY(vp_unpack_band(reader, rect.y, error));
        rect.height = vp_min(vp_bottom(view->rect), band_end(page)) - rect.y;
        if (page->method != VP_IN_PLACE)
            VP_TRY(vp_unpack_columns(reader, rect, error));
        gathering job = {reader, vp_subview(view, rect), vp_chunks_over(&page->grid, rect)};
        int64_t workers = vp_min(rect.width * rect.height * view->pixel_stride / BYTES_A_WORKER,
                                 reader->source->share.threads);
        VP_TRY(vp_for_each((int)workers, job.chunks.width * job.chunks.height, gather_chunk, &job, error));
    }
    return VASTPIX_OK;
}

static double brightest(vp_encoding encoding) {
    if (encoding.kind == 'f')
        return 1;
    return encoding.kind == 'i' ? ldexp(1, encoding.bits - 1) - 1
                                : ldexp(1, (int)vp_max(encoding.bits, 8)) - 1;
}

double vp_white_plus_black(vp_encoding encoding) {
    return encoding.kind == 'i' ? -1 : brightest(encoding);
}

static void invert(const vp_source *source, const vp_tiff_page *page, const vp_view *view) {
    double sum = vp_white_plus_black(page->encoding);
    for (int64_t y = 0; y < view->rect.height; y++) {
        for (int c = 0; c < view->channels - source->metadata.has_alpha; c++) {
            uint8_t *sample = view->data + y * view->row_stride + c * view->channel_stride;
            int64_t step = view->pixel_stride, end = view->rect.width * step;
            for (int64_t at = 0; at < end && view->type == VASTPIX_U8; at += step)
                sample[at] = (uint8_t)~sample[at];
            for (int64_t at = 0; at < end && view->type != VASTPIX_U8; at += step)
                vp_store(view->type, sample + at, sum - vp_load(view->type, sample + at));
        }
    }
}

/* Sets red, green and blue; returns how many stored bytes they took the place of. */
static int64_t convert_pixel(const vp_tiff_page *page, const uint8_t *from, uint8_t *to) {
    static const double rgb_from_xyz[3][3] = {
        {3.2406, -1.5372, -0.4986}, {-0.9689, 1.8758, 0.0415}, {0.0557, -0.2040, 1.0570}};
    vastpix_type type = page->stored.type;
    int64_t size = vp_type_size(type);
    if (page->colours == VP_PALETTE) {
        for (int c = 0; c < page->shown_channels; c++) {
            int value = page->colour_map[c][vp_get_bytes(from, (int)size, false)] >> page->colour_shift;
            to[c * size + size - 1] = (uint8_t)(value >> 8);
            to[c * size] = (uint8_t)value;
        }
        return size;
    }
    if (page->colours == VP_LAB) {
        vp_lab_to_rgb(&page->lab, from, to);
        return 3 * size;
    }
    int count = page->colours == VP_CMYK ? 4 : 3;
    double in[4] = {0}, full = brightest(page->encoding);
    for (int c = 0; c < count; c++)
        in[c] = vp_load(type, from + c * size);
    for (int c = 0; c < 3; c++)
        vp_store(type, to + c * size,
                 count == 4
                     ? (full - in[c]) * (full - in[3]) / full
                     : rgb_from_xyz[c][0] * in[0] + rgb_from_xyz[c][1] * in[1] + rgb_from_xyz[c][2] * in[2]);
    return count * size;
}

static vastpix_status read_converted(vp_tiff_reader *reader, const vp_view *view, vastpix_error *error) {
    vp_tiff_page *page = &reader->page;
    int64_t pixel = vp_pixel_bytes(&page->stored), size = vp_type_size(view->type);
    int64_t width = vp_min(view->rect.width, BYTES_A_WORKER / pixel),
            height = width < view->rect.width ? 1 : BYTES_A_WORKER / pixel / width;
    if (!page->scratch && !(page->scratch = malloc(BYTES_A_WORKER)))
        return vp_no_memory(error);
    for (int64_t i = 0; i < vp_piece_count(view->rect, width, height); i++) {
        vp_view stored =
            vp_packed_view(page->scratch, &page->stored, vp_piece(view->rect, width, height, i), 0);
        VP_TRY(read_stored(reader, &stored, error));
        const uint8_t *from = stored.data;
        for (int64_t y = stored.rect.y; y < vp_bottom(stored.rect); y++) {
            uint8_t *to = vp_at(view, stored.rect.x, y);
            for (int64_t x = 0; x < stored.rect.width; x++, from += pixel, to += view->pixel_stride) {
                int64_t used = convert_pixel(page, from, to);
                if (used < pixel)
                    memcpy(to + page->shown_channels * size, from + used, pixel - used);
            }
        }
    }
    return VASTPIX_OK;
}

vastpix_status vp_read_tiff_view(vp_source *source, const vp_view *view, vastpix_error *error) {
    vp_tiff_reader *reader = source->state;
    vp_tiff_page *page = &reader->page;
    if (!page->workers)
        vp_plan_unpacking(page, source->share.threads, source->share.allowance);
    if (page->colours > VP_MIN_IS_WHITE)
        return read_converted(reader, view, error);
    VP_TRY(read_stored(reader, view, error));
    if (page->colours == VP_MIN_IS_WHITE)
        invert(source, page, view);
    return VASTPIX_OK;
}
