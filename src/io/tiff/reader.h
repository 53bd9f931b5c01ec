/* The TIFF reader. pages.c finds the pages, directory.c describes one, unpack.c decompresses its chunks, and
 * pixels.c turns them into pixels. */
#ifndef VP_TIFF_READER_H
#define VP_TIFF_READER_H

#include "io/encoding.h"
#include "io/source.h"
#include "io/spill.h"
#include "io/tiff/grid.h"
#include "io/tiff/handle.h"
#include "io/tiff/lab.h"

typedef enum {
    VP_IN_PLACE,      /* uncompressed: the rows are read straight from the file */
    VP_BY_LIBDEFLATE, /* libtiff would overlook a wrong checksum */
    VP_BY_ZLIB,       /* the same, for strips that are too large to hold */
    VP_BY_LIBTIFF,
    VP_BY_SCANLINES, /* the same, for strips that are too large to hold */
    VP_AS_RGBA       /* colours that only libtiff's 8-bit RGBA interface understands */
} vp_tiff_method;

typedef enum { VP_AS_STORED, VP_MIN_IS_WHITE, VP_PALETTE, VP_CMYK, VP_XYZ, VP_LAB } vp_tiff_colours;

typedef struct vp_unpacker vp_unpacker;

typedef struct {
    vp_grid grid;
    vastpix_shape stored; /* before the colours are converted */
    vp_encoding encoding; /* of an unpacked chunk */
    int samples;          /* a pixel, in such a chunk */
    int compression, predictor, photometric;
    bool has_low_bits_first;
    vp_tiff_method method;
    vp_tiff_colours colours;
    bool keeps_values;  /* a table, min-is-white and a depth under 8 bits are only ways of display */
    int shown_channels; /* that the palette becomes */
    uint16_t *colour_map[3];
    int colour_shift;
    vp_lab lab;
    int64_t largest_chunk, packed_bytes; /* its offset and length in the file */
    int64_t decoder_bytes;               /* what the codec takes for a chunk, if that is more than usual */
    uint64_t directory;
    int64_t shift; /* of its chunks from those of the directory */

    /* From the first read on. `units` is the grid, with large strips cut into pieces. */
    vp_grid units;
    int workers;
    int64_t band_row, band_rows;      /* in units */
    int64_t first_column, end_column; /* the units of those rows that have been unpacked */
    vp_stash band;
    vp_unpacker *unpackers;
    int unpacker_count;
    bool copies_strips; /* to `copy`, a temporary file, which libtiff reads through `mapping` */
    vp_stash copy;
    uint8_t *mapping;
    uint8_t *scratch;
} vp_tiff_page;

/* Its pages have their samples one after the other. */
typedef struct {
    uint64_t offset, mask; /* the latter is 0 if it has none */
    int64_t first_page;
    int64_t place; /* along the main chain, of itself or of the one that it lies below */
    int64_t width, height;
    int samples;                      /* a pixel */
    int64_t first_level, level_count; /* of those after level 0, among the reader's */
} vp_tiff_directory;

enum { VP_PAGE_TRAITS = 6 };

typedef struct {
    vp_source *source;
    vp_tiff handle;
    vp_blob directories; /* a vp_tiff_directory for each that has pages */
    vp_blob levels;      /* and one for each of their further levels */
    int64_t directory_count, level_count, chain_length;
    int64_t first_traits[VP_PAGE_TRAITS];
    bool is_microscopy;                    /* its first page has a description of ImageJ or OME */
    const uint64_t *offsets, *byte_counts; /* of the page's chunks */
    vp_tiff_page page;
} vp_tiff_reader;

vastpix_status vp_open_tiff_source(vp_source *source, vastpix_error *error);

/* Lists the directories, and sets the source's page count and what it leaves unread. */
vastpix_status vp_find_tiff_pages(vp_tiff_reader *reader, vastpix_error *error);
vp_tiff_directory vp_directory_of_page(const vp_tiff_reader *reader, int64_t page);
/* `level` is from 0 to the page's count. */
vp_tiff_directory vp_directory_of_level(const vp_tiff_reader *reader, vp_tiff_directory page, int level);

int64_t vp_tiff_page_at(const vp_source *source, int64_t place);

static inline bool vp_is_fax(int compression) {
    return compression >= COMPRESSION_CCITTRLE && compression <= COMPRESSION_CCITTFAX4;
}

/* Asks the codecs that convert colours to do so. */
void vp_set_tiff_colour_mode(TIFF *tiff, const vp_tiff_page *page);

/* A sparse file leaves out chunks that hold only no-data. A slide gives its empty tiles an offset. */
static inline bool vp_is_absent(const vp_tiff_reader *reader, uint32_t number) {
    return reader->page.compression != COMPRESSION_OJPEG && !reader->byte_counts[number] &&
           (!reader->offsets[number] || reader->page.grid.tiled);
}

/* Sets the page's `decoder_bytes`. */
vastpix_status vp_measure_decoder(vp_tiff_reader *reader, vastpix_error *error);
/* The memory that the page takes under any allowance. */
int64_t vp_held_tiff_bytes(const vp_tiff_page *page);
/* Sets the page's method for its size, and its units, workers and band for that allowance. Returns the memory
 * that they take. */
int64_t vp_plan_unpacking(vp_tiff_page *page, int threads, int64_t allowance);
/* Goes on to a later band: one that holds the row, or the next on the way there. */
vastpix_status vp_unpack_band(vp_tiff_reader *reader, int64_t y, vastpix_error *error);
/* Unpacks what the band still lacks of these columns. */
vastpix_status vp_unpack_columns(vp_tiff_reader *reader, vp_rect rect, vastpix_error *error);

/* Where a unit is in the band. */
int64_t vp_unit_offset(const vp_tiff_page *page, vp_chunk unit);
void vp_stop_unpacking(vp_tiff_reader *reader);

/* What min-is-white samples are subtracted from. */
double vp_white_plus_black(vp_encoding encoding);

vastpix_status vp_read_tiff_view(vp_source *source, const vp_view *view, vastpix_error *error);

#endif
