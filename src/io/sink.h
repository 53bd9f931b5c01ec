/* Writing arrays to files. */
#ifndef VP_SINK_H
#define VP_SINK_H

#include "base/slice.h"
#include "io/atomic_file.h"
#include "io/atomic_folder.h"
#include "io/port.h"

typedef struct vastpix_writer vp_sink;

typedef enum {
    VP_UNCOMPRESSED,
    VP_DEFLATE,
    VP_ZSTD,
    VP_LZW,
    VP_JPEG,
    VP_BLOSC,
    VP_USUAL_COMPRESSION
} vp_compression;

enum { VP_NO_TILES = -1 };

/* What is known of a file before it is made. */
typedef struct {
    const char *path;
    const vp_format *format;
    char extension[16]; /* in lower case, with its dot */
    vp_compression compression;
    bool omits_metadata, has_masks;
    bool is_ome; /* by its name, or by its place */

    /* See layout.h. Zeros leave the choice to it. */
    enum { VP_LEVELS_AS_INPUT, VP_WITH_LEVELS, VP_WITHOUT_LEVELS } pyramid;
    int32_t tile, chunks['z' - 'a' + 1]; /* the latter by the letters of the axes */
    int zarr_version;
    bool is_in_store, is_label; /* it lies in a Zarr group; in the labels of an image with `image_levels` */
    int image_levels;
    bool replaces_input, has_tiled_input, is_map;

    int64_t page_count, bytes;    /* of all the pages that were announced */
    const vp_series_list *series; /* that were announced, as they will be stored; or NULL */
} vp_target;

/* `format` and `compress` are as in vastpix_options. */
vastpix_status vp_choose_target(const char *path, const char *format, const char *compress, vp_target *target,
                                vastpix_error *error);
/* Fails if the format cannot hold this page, or one more. */
vastpix_status vp_announce_page(vp_target *target, const vastpix_shape *shape, bool has_alpha,
                                vastpix_error *error);

/* The same for all pages of a series. Changes it to how the file will hold it, and adds it to `list`. */
vastpix_status vp_announce_series(vp_target *target, vp_series *series, bool has_alpha, vp_series_list *list,
                                  vastpix_error *error);

/* The same for a table with named columns. */
vastpix_status vp_announce_table(vp_target *target, const vastpix_shape *shape, vastpix_error *error);

/* Fails if the format needs a sample rate, and `rate` is 0. */
vastpix_status vp_check_rate(const vp_target *target, int64_t rate, vastpix_error *error);

/* A format's `create` is called for each page. It sets its `state`, and one of `write_view`, `write`,
 * `write_row` and `write_slice`. Its messages leave out the path, which is added for it. */
struct vastpix_writer {
    vastpix_shape shape;
    vp_metadata metadata;
    vp_codec_share share;
    vp_extent chunk;    /* of a file that stores its pixels in tiles; else zeros */
    bool random_access; /* otherwise each write starts where the last one ended */
    vastpix_status (*write_view)(vp_sink *sink, const vp_view *view, vastpix_error *error);
    vastpix_status (*write)(vp_sink *sink, int64_t first, int64_t count, const uint8_t *pixels,
                            vastpix_error *error);
    vastpix_status (*write_row)(vp_sink *sink, int64_t y, const uint8_t *row, vastpix_error *error);
    /* Takes any parts of `metadata.series`, whose page is flat. */
    vastpix_status (*write_slice)(vp_sink *sink, const vp_slice *slice, vastpix_error *error);
    bool takes_boxes; /* `write_view` takes any planes at once, and is quickest with whole chunks */
    vastpix_status (*finish_page)(vp_sink *sink, vastpix_error *error); /* may be NULL */
    void (*release)(void *state);                                       /* also called if `create` fails */
    void *state;

    /* Set before `create`: the page is a signal of all samples of `metadata.series`, as they are stored. */
    bool is_flat;
    vp_sink *file; /* of a stack, the sink that it writes its pages to; see stack/stack.h */
    vastpix_status (*create)(vp_sink *sink, vastpix_error *error);

    vp_target target;
    char *path;
    vp_atomic_file output;
    vp_atomic_folder store; /* in its place, for Zarr */
    vp_listener *listener;  /* that may cancel a long finish; or NULL */
    int64_t pages_started, written;
    uint8_t *row; /* for writes that end within a row */
    bool closed_to_writes;
    vp_observer observer;
};

vastpix_status vp_open_sink(const vp_target *target, vp_sink **sink, vastpix_error *error);
/* Replaces the sink by one that has it as its `file`, and a zeroed state of so many bytes. Closes it if that
 * fails. */
vastpix_status vp_wrap_sink(vp_sink **sink, size_t state_bytes, vastpix_error *error);
/* Starts each page that was announced, the first one too. The memory of `metadata` must last until the page's
 * last pixel, and a table until the sink is complete. */
vastpix_status vp_start_page(vp_sink *sink, const vastpix_shape *shape, const vp_metadata *metadata,
                             int threads, int64_t allowance, vastpix_error *error);
/* Writes a view of one plane, whose pixels are packed. */
vastpix_status vp_write_plane(vp_sink *sink, const vp_view *view, vastpix_error *error);
/* The same for any planes. */
vastpix_status vp_write_planes(vp_sink *sink, const vp_view *view, vastpix_error *error);
vastpix_status vp_write_slice(vp_sink *sink, const vp_slice *slice, vastpix_error *error);
/* The next `count` pixels, plane after plane. */
vastpix_status vp_write_pixels(vp_sink *sink, int64_t count, const uint8_t *pixels, vastpix_error *error);
/* Fails unless every page was written. No file changes yet, but one that is written through. */
vastpix_status vp_complete_sink(vp_sink *sink, vastpix_error *error);
/* Puts complete files under their names: all of them, or none. The side files of what they replace go. */
vastpix_status vp_publish_sinks(vp_sink *const *sinks, int count, vastpix_error *error);
void vp_close_sink(vp_sink *sink);

#endif
