/* Reading arrays from files. Pixels are numbered row after row. */
#ifndef VP_SOURCE_H
#define VP_SOURCE_H

#include "io/port.h"
#include "io/side_files.h"

#include <stdio.h>
#include <sys/stat.h>

typedef struct vastpix_reader vp_source;
typedef struct vp_chunked vp_chunked;

typedef struct {
    const char *column, *decimal, *raw, *axes; /* as in vastpix_options */
    bool is_further_input;                     /* then those apply only where the file needs them */
    enum { VP_PALETTE_BY_KIND, VP_KEEP_PALETTE, VP_EXPAND_PALETTE } palette;
    enum { VP_USUAL_METADATA, VP_NO_METADATA, VP_ALL_METADATA } metadata;
    enum { VP_DECLARED_NO_DATA, VP_GIVEN_NO_DATA, VP_NOTHING_MISSING } missing;
    double no_data;     /* that is given */
    bool keeps_no_data; /* a float's no-data value is read as it is, and not as NaN */
    /* A source that reads a mask gives 1 where a sample is missing, and else 0. The mask is within a TIFF, or
     * a file of its own. */
    enum { VP_READS_SAMPLES, VP_READS_INNER_MASK, VP_READS_MASK_FILE } reads;
    int level;         /* of a pyramid, from 0 */
    bool holds_labels; /* whatever the file says */
    int descriptor;    /* unless it is 0, the file; the path only names it */
    int threads;
    int64_t allowance;
    vp_listener *listener;
} vp_read_request;

/* A format's `open` sets the shape, the metadata, its `state`, and one of `read_view`, `read` and `read_row`.
 * Its messages leave out the path, which is added for it. */
struct vastpix_reader {
    vastpix_shape shape;
    vp_metadata metadata;
    vp_codec_share share;
    vp_extent chunk;    /* of a file that stores its pixels in tiles; else zeros */
    bool random_access; /* otherwise no read starts before the last one ended */
    vastpix_status (*read_view)(vp_source *source, const vp_view *view, vastpix_error *error);
    vastpix_status (*read)(vp_source *source, int64_t first, int64_t count, uint8_t *pixels,
                           vastpix_error *error);
    vastpix_status (*read_row)(vp_source *source, int64_t y, uint8_t *row, vastpix_error *error);
    /* For a format with pages, which sets `page_count`: takes the place of `open` for `page`. */
    vastpix_status (*open_page)(vp_source *source, vastpix_error *error);
    /* For a format that can describe series. Adds those that are declared, each with its `page` unset and
     * with axes that end in those of the stored pages. */
    vastpix_status (*list_series)(vp_source *source, vp_series_list *list, vastpix_error *error);
    /* NULL for a format whose channels have no names of their own. Call it before reading. False if memory
     * ran out. */
    bool (*name_channels)(vp_source *source, vp_arena *arena, const char ***names);
    /* For a format with `list_series`. Gives the page of a vp_page_run's directory, or -1. */
    int64_t (*page_at)(const vp_source *source, int64_t directory);
    /* May be NULL. Fails if another file that is read with this one has changed. */
    vastpix_status (*check_others)(vp_source *source, vastpix_error *error);
    bool (*has_changed)(const vp_source *source); /* for a store, which has no `file` */
    void (*release)(void *state);                 /* also called if `open` fails */
    void *state;
    const char *unread; /* samples of the file that are in no page, such as "its further frames"; or NULL */
    const char *extras; /* likewise, but of what no result misses, such as "its thumbnail" */
    /* What pages hold that a series cannot keep, such as "the captions of its pages"; or NULL. */
    const char *page_notes;

    bool skips;            /* it can pass over pixels without decoding them */
    bool takes_boxes;      /* `read_view` fills any planes at once, and is quickest with whole chunks */
    int levels;            /* of the page, as in vp_series */
    double level_steps[2]; /* the pixels of level 0 that make one, along x and y; zeros at level 0 */
    bool has_any_mask;     /* within the file, for any page */
    bool has_expanded_palette;
    bool is_planar;    /* the page stores each sample of a pixel as a plane */
    bool pages_differ; /* in shape or type */

    /* Of a format that holds one array of any rank; else their rank is 0. If `is_flat`, which the format sets
     * when no shape fits, the source is a signal of all the samples as they are stored. */
    vp_axes array;
    bool is_flat, is_reversed; /* the latter: the first axis varies fastest */
    vp_chunked *chunked;       /* NULL unless it is one array in chunks; see chunks/source.h */
    bool is_stack;             /* it has planes; see stack/stack.h */

    vp_read_request request;
    const vp_format *format;
    char *path;
    const char *member; /* the end of the path, if that names an array within a file; else NULL */
    vp_side_files side_files;
    FILE *file; /* seekable */
    int64_t file_bytes;
    struct stat opened;       /* what the path led to */
    int64_t page, page_count; /* from 0 */
    int64_t position;
    uint8_t *row; /* for reads that end within a row */
    bool used, failed;
    bool is_read_whole; /* the job that is running will ask for every sample */
    vp_observer observer;
};

/* What `request` points to must outlive the source. */
vastpix_status vp_open_source(const char *path, const vp_read_request *request, vp_source **source,
                              vastpix_error *error);
/* Opens the mask of a source that is no stack: one in its file, or else beside it. `*mask` is NULL if there
 * is none. */
vastpix_status vp_open_mask_of(const vp_source *source, vp_source **mask, vastpix_error *error);

static inline bool vp_has_masks(const vp_source *source) {
    return source->has_any_mask || source->side_files.mask_path;
}

/* Fails if an earlier read has failed. */
vastpix_status vp_check_usable(const vp_source *source, vastpix_error *error);
void vp_warn_of_unread(const vp_source *source);
/* Fails unless the level that is asked for is among the source's. */
vastpix_status vp_check_level(const vp_source *source, vastpix_error *error);
/* Passes on how a read ended. After a failure the source is of no more use, and the message has its path. */
vastpix_status vp_conclude_reading(vp_source *source, vastpix_status status, vastpix_error *error);

/* Goes to the start of a page, even of one that has been read. */
vastpix_status vp_select_page(vp_source *source, int64_t page, vastpix_error *error);
/* Fills a view of one plane, whose pixels are packed. */
vastpix_status vp_read_plane(vp_source *source, const vp_view *view, vastpix_error *error);
/* The same for any planes. */
vastpix_status vp_read_planes(vp_source *source, const vp_view *view, vastpix_error *error);
/* The next `count` pixels. */
vastpix_status vp_read_pixels(vp_source *source, int64_t count, uint8_t *pixels, vastpix_error *error);
/* Reads what is left of a sequential page, so that damage is found even where no pixel was needed. */
vastpix_status vp_drain_source(vp_source *source, vastpix_error *error);
/* Fails if the file has been written to since it was opened. */
vastpix_status vp_check_unchanged(vp_source *source, vastpix_error *error);
void vp_close_source(vp_source *source);

#endif
