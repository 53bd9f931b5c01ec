/* Each row is stored as its difference from the one above. That stream is cut into segments of a fixed
 * length, which are deflated independently and end on a byte, so the threads do not change the file. */
#include "io/png/png_file.h"

#ifdef VP_HAVE_PNG

#include "base/pool.h"
#include "io/encoding.h"
#include "io/exif.h"
#include "io/png/chunk.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { SEGMENT_BYTES = 128 << 10, PACKED_BYTES = SEGMENT_BYTES + 1024, SEGMENTS_A_THREAD = 4 };
enum { FILTER_UP = 2 };

typedef struct {
    int64_t bytes;
    uLong checksum;
    uint8_t data[PACKED_BYTES];
} packed_segment;

typedef struct {
    vp_sink *sink;
    uint8_t *above;
    uint8_t *stream; /* room for `capacity` segments */
    packed_segment *packed;
    int64_t capacity, filled, bytes_left;
    uLong checksum;
} png_writer;

static void release(void *state) {
    png_writer *writer = state;
    free(writer->above);
    free(writer->stream);
    free(writer->packed);
    free(writer);
}

static vastpix_status write_chunk(vp_sink *sink, const char *name, const uint8_t *data, int64_t bytes,
                                  vastpix_error *error) {
    uint8_t lead[LEAD_BYTES], trail[CHECKSUM_BYTES];
    put_number(lead, bytes);
    memcpy(lead + 4, name, 4);
    put_number(trail, crc32(crc32(0, lead + 4, 4), data, (uInt)bytes));
    FILE *file = sink->output.file;
    bool written = fwrite(lead, sizeof lead, 1, file) && fwrite(data, 1, bytes, file) == (size_t)bytes &&
                   fwrite(trail, sizeof trail, 1, file);
    return written ? VASTPIX_OK : vp_write_failed(error);
}

static int64_t segment_bytes(const png_writer *writer, int64_t segment) {
    return vp_min(writer->filled - segment * SEGMENT_BYTES, SEGMENT_BYTES);
}

static vastpix_status pack_segment(void *context, int worker, int64_t segment, vastpix_error *error) {
    (void)worker;
    png_writer *writer = context;
    packed_segment *packed = &writer->packed[segment];
    z_stream stream = {.next_in = writer->stream + segment * SEGMENT_BYTES,
                       .avail_in = (uInt)segment_bytes(writer, segment),
                       .next_out = packed->data,
                       .avail_out = PACKED_BYTES};
    packed->checksum = adler32(1, stream.next_in, stream.avail_in);
    bool is_last = !writer->bytes_left && (segment + 1) * SEGMENT_BYTES >= writer->filled;
    /* On differences, runs alone pack about as well as a search for repeats, in half the time. */
    int level = writer->sink->target.compression == VP_UNCOMPRESSED ? 0 : 1;
    if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_RLE) != Z_OK)
        return vp_no_memory(error);
    bool whole = deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH) == (is_last ? Z_STREAM_END : Z_OK) &&
                 stream.avail_out;
    packed->bytes = (int64_t)stream.total_out;
    deflateEnd(&stream);
    return whole ? VASTPIX_OK
                 : vp_fail(error, VASTPIX_ERROR_FILE, "zlib failed to pack the rows; write to .tif");
}

static vastpix_status write_segments(png_writer *writer, vastpix_error *error) {
    int64_t count = vp_ceil_div(writer->filled, SEGMENT_BYTES);
    VP_TRY(vp_for_each(writer->sink->share.threads, count, pack_segment, writer, error));
    for (int64_t i = 0; i < count; i++) {
        const packed_segment *packed = &writer->packed[i];
        writer->checksum = adler32_combine(writer->checksum, packed->checksum, segment_bytes(writer, i));
        VP_TRY(write_chunk(writer->sink, "IDAT", packed->data, packed->bytes, error));
    }
    writer->filled = 0;
    return VASTPIX_OK;
}

static vastpix_status append(png_writer *writer, const uint8_t *data, int64_t bytes, vastpix_error *error) {
    for (int64_t done = 0, part; done < bytes; done += part) {
        part = vp_min(bytes - done, writer->capacity * SEGMENT_BYTES - writer->filled);
        memcpy(writer->stream + writer->filled, data + done, part);
        writer->filled += part;
        writer->bytes_left -= part;
        if (writer->filled == writer->capacity * SEGMENT_BYTES || !writer->bytes_left)
            VP_TRY(write_segments(writer, error));
    }
    return VASTPIX_OK;
}

static vastpix_status start_stream(png_writer *writer, vastpix_error *error) {
    const vp_codec_share *share = &writer->sink->share;
    writer->capacity =
        vp_max(vp_min(share->wanted_bytes, share->allowance) / (2 * (int64_t)SEGMENT_BYTES), 1);
    writer->stream = malloc(writer->capacity * SEGMENT_BYTES);
    writer->packed = malloc(writer->capacity * sizeof *writer->packed);
    writer->above = calloc(vp_row_bytes(&writer->sink->shape), 1);
    if (!writer->stream || !writer->packed || !writer->above)
        return vp_no_memory(error);
    static const uint8_t zlib_header[] = {0x78, 0x01};
    return write_chunk(writer->sink, "IDAT", zlib_header, sizeof zlib_header, error);
}

static vastpix_status write_row(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error) {
    png_writer *writer = sink->state;
    int64_t bytes = vp_row_bytes(&sink->shape);
    if (y == 0)
        VP_TRY(start_stream(writer, error));
    uint8_t *above = writer->above;
    for (int64_t i = 0; i < bytes; i++)
        above[i] = (uint8_t)(row[i] - above[i]);
    vp_swap_bytes(above, sink->shape.width * sink->shape.channels, vp_type_size(sink->shape.type));
    VP_TRY(append(writer, &(uint8_t){FILTER_UP}, 1, error));
    VP_TRY(append(writer, above, bytes, error));
    memcpy(above, row, bytes);
    return VASTPIX_OK;
}

static vastpix_status finish(vp_sink *sink, vastpix_error *error) {
    uint8_t checksum[4];
    put_number(checksum, ((png_writer *)sink->state)->checksum);
    VP_TRY(write_chunk(sink, "IDAT", checksum, sizeof checksum, error));
    return write_chunk(sink, "IEND", checksum, 0, error);
}

static vastpix_status write_profile(vp_sink *sink, vastpix_error *error) {
    static const char name_and_method[] = "ICC profile\0";
    const vp_blob *profile = &sink->metadata.icc_profile;
    uLongf bytes = compressBound(profile->bytes);
    uint8_t *chunk = malloc(sizeof name_and_method + bytes);
    if (chunk)
        memcpy(chunk, name_and_method, sizeof name_and_method);
    vastpix_status status =
        chunk && compress(chunk + sizeof name_and_method, &bytes, profile->data, profile->bytes) == Z_OK
            ? write_chunk(sink, "iCCP", chunk, (int64_t)(sizeof name_and_method + bytes), error)
            : vp_no_memory(error);
    free(chunk);
    return status;
}

static vastpix_status write_exif(vp_sink *sink, vastpix_error *error) {
    vp_blob exif;
    vastpix_status status = vp_exif_for_result(&sink->metadata.exif, &sink->shape, &exif, error);
    if (!status)
        status = write_chunk(sink, "eXIf", (uint8_t *)exif.data + VP_EXIF_SIGNATURE_BYTES,
                             exif.bytes - VP_EXIF_SIGNATURE_BYTES, error);
    free(exif.data);
    return status;
}

/* A no-data value is the one clear index. */
static vastpix_status write_palette(vp_sink *sink, vastpix_error *error) {
    const vp_metadata *metadata = &sink->metadata;
    const uint16_t *table = metadata->colour_table.data;
    uint8_t colours[VP_SHADES][3], alphas[VP_SHADES];
    for (int i = 0; i < VP_SHADES; i++) {
        for (int c = 0; c < 3; c++)
            colours[i][c] = table[c * VP_SHADES + i] >> 8;
        alphas[i] = metadata->has_no_data && metadata->no_data == i ? 0 : UINT8_MAX;
    }
    VP_TRY(write_chunk(sink, "PLTE", *colours, sizeof colours, error));
    return memchr(alphas, 0, sizeof alphas) ? write_chunk(sink, "tRNS", alphas, sizeof alphas, error)
                                            : VASTPIX_OK;
}

static vastpix_status write_header(vp_sink *sink, vastpix_error *error) {
    static const uint8_t colour_types[] = {0, 4, 2, 6}; /* grey, with alpha; RGB, with alpha */
    const vastpix_shape *shape = &sink->shape;
    const bool is_indexed = vp_holds_colour_table(sink->target.format, shape, &sink->metadata);
    uint8_t header[13] = {[8] = (uint8_t)(8 * vp_type_size(shape->type)),
                          is_indexed ? 3 : colour_types[shape->channels - 1]};
    put_number(header, shape->width);
    put_number(header + 4, shape->height);
    if (!fwrite(VP_PNG_SIGNATURE, 8, 1, sink->output.file))
        return vp_write_failed(error);
    VP_TRY(write_chunk(sink, "IHDR", header, sizeof header, error));
    if (sink->metadata.icc_profile.data)
        VP_TRY(write_profile(sink, error));
    if (is_indexed)
        VP_TRY(write_palette(sink, error));
    if (sink->metadata.exif.bytes)
        VP_TRY(write_exif(sink, error));
    const vp_blob *captions = &sink->metadata.captions;
    if (captions->bytes && !fwrite(captions->data, captions->bytes, 1, sink->output.file))
        return vp_write_failed(error);
    if (sink->metadata.resolution[0] == 0)
        return VASTPIX_OK;
    uint8_t resolution[9] = {[8] = sink->metadata.unit != VP_NO_UNIT};
    put_number(resolution, vp_pixels_per_metre(&sink->metadata, 0));
    put_number(resolution + 4, vp_pixels_per_metre(&sink->metadata, 1));
    return write_chunk(sink, "pHYs", resolution, sizeof resolution, error);
}

vastpix_status vp_create_png(vp_sink *sink, vastpix_error *error) {
    int64_t row_bytes = vp_row_bytes(&sink->shape);
    png_writer *writer = sink->state = malloc(sizeof *writer);
    if (!writer)
        return vp_no_memory(error);
    *writer = (png_writer){.sink = sink, .bytes_left = (row_bytes + 1) * sink->shape.height, .checksum = 1};
    sink->release = release;
    sink->write_row = write_row;
    sink->finish_page = finish;
    sink->share.wanted_bytes = 2 * vp_min(vp_round_up(writer->bytes_left, SEGMENT_BYTES),
                                          (int64_t)sink->share.threads * SEGMENTS_A_THREAD * SEGMENT_BYTES);
    sink->share.held_bytes = row_bytes;
    return write_header(sink, error);
}

#endif
