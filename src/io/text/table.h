/* A table in a text file: comments, titles and a header, then a row for each sample. dialect.c finds its
 * separator, heading.c its header, census.c checks every row, and columns.c chooses the signal's columns. */
#ifndef VP_TABLE_H
#define VP_TABLE_H

#include "io/sink.h"
#include "io/source.h"
#include "io/text/cells.h"
#include "io/text/records.h"

enum { VP_MAX_COLUMNS = 65536, VP_UNKNOWN_MARK = -1 };

typedef enum { VP_EMPTY_COLUMN, VP_NUMBERS, VP_DATES, VP_LABELS } vp_column_kind;

struct vp_table {
    int descriptor;
    int64_t start, end; /* of the text in it */
    bool had_byte_order_mark;
    char separator;
    int mark; /* that the user gave, or VP_UNKNOWN_MARK */

    int64_t width;                     /* the cells of most rows */
    uint8_t *kinds;                    /* a vp_column_kind for each, from the first rows */
    int64_t header_line, header_width; /* 0 without one */
    int64_t first_line, last_line;     /* of the samples */
    int64_t skipped_line;              /* Excel's "sep=" */

    bool is_one_row; /* whose cells are the samples */

    int64_t length;
    int channels;
    int32_t columns[VP_MAX_CHANNELS];
    uint8_t marks[VP_MAX_CHANNELS];
};

/* The first rows stand for the table until it is read through. Later ones weigh more, so that titles do not
 * outvote a short table. */
static inline bool vp_in_first_rows(const vp_records *records, int64_t weight) {
    return records->count && weight <= 1000 &&
           (weight <= 16 || records->offset + records->taken < 4 * VP_MIB);
}

static inline bool vp_is_blank(const vp_records *records) {
    return !records->used;
}

static inline bool vp_has_number(const vp_records *records) {
    for (int64_t i = 0; i < records->used; i++)
        if (vp_is_number(vp_classify_cell(vp_cell(records, i))))
            return true;
    return false;
}

/* Whether the current record is a sample. */
bool vp_is_sample(const vp_table *table, const vp_records *records);

vastpix_status vp_find_separator(vp_table *table, vp_records *records, const vp_source *source,
                                 vastpix_error *error);
vastpix_status vp_find_heading(vp_table *table, vp_records *records, vp_source *source, vastpix_error *error);
vastpix_status vp_choose_columns(vp_table *table, vp_records *records, vp_source *source,
                                 vastpix_error *error);

vastpix_status vp_create_text(vp_sink *sink, vastpix_error *error);

#endif
