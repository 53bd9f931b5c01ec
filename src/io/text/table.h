/* A table in a text file: comments, titles and a header, then a row for each sample. dialect.c finds its
 * separator, heading.c its header, census.c checks every row, and columns.c chooses the signal's columns. */
#ifndef VP_TABLE_H
#define VP_TABLE_H

#include "io/format.h"
#include "io/text/cells.h"
#include "io/text/records.h"

#include <string.h>

enum { VP_MAX_COLUMNS = 65536, VP_UNKNOWN_MARK = -1 };

typedef enum { VP_EMPTY_COLUMN, VP_NUMBERS, VP_DATES, VP_LABELS, VP_COLUMN_KINDS } vp_column_kind;

/* The first cell of some kind in a column; line 0 if it has none. */
typedef struct {
    int64_t line;
    char text[24];
} vp_example;

typedef struct {
    int64_t weights[VP_COLUMN_KINDS]; /* of its cells in the first rows */
    vp_column_kind kind;              /* the heaviest */
    int64_t numbers, words, measures; /* in all rows. Measures are words such as "10.5 V" or "$3" */
    vp_example only[2];               /* valid with just this decimal mark */
    vp_example either[2];             /* holds this mark, which could be decimal or separate thousands */
    bool shows_groups;                /* has a number that can only be read with separators of thousands */
    bool pads_either;                 /* one of `either` ends in a zero, which a decimal would not need */
    int whole_digits;                 /* of its longest number without a mark */
} vp_column;

struct vp_table {
    vp_records records; /* the reader's */
    const vp_source *source;
    bool had_byte_order_mark;
    char separator;
    int mark; /* that the user gave, or VP_UNKNOWN_MARK */

    int64_t width;                     /* the cells of most rows */
    int64_t header_line, header_width; /* 0 without one */
    int64_t names_line;                /* the first of that width without a number, in a comment too */
    int64_t first_line, last_line;     /* of the samples */
    int64_t skipped_line;              /* Excel's "sep=" */
    bool is_one_row;                   /* whose cells are the samples */

    vp_column *columns;
    int64_t column_count; /* of the rows or the header, whichever is wider */
    int64_t used;         /* the cells up to the last that any row fills */

    int64_t length;
    int channels;
    int32_t chosen[VP_MAX_CHANNELS]; /* each one's column */
    uint8_t marks[VP_MAX_CHANNELS];
};

#define vp_bad_line(error, line, format, ...) \
    vp_fail(error, VASTPIX_ERROR_FILE, "line %" PRId64 " " format, line, __VA_ARGS__)

/* The first rows stand for the table until it is read through. */
static inline bool vp_in_first_rows(const vp_records *records) {
    return records->count && records->weight <= (records->offset + records->taken < 4 * VP_MIB ? 1000 : 16);
}

static inline bool vp_holds_numbers(const vp_column *column) {
    return column->numbers && column->numbers >= column->words;
}

bool vp_has_number(const vp_records *records);
bool vp_is_sample(const vp_table *table, const vp_records *records);
/* For a record that is not a sample: true for a line such as "#2a,10" among numbers, which is a label or a
 * note. */
bool vp_may_be_sample(const vp_table *table, const vp_records *records);

/* In the order in which they are called. */
vastpix_status vp_find_separator(vp_table *table, vastpix_error *error);
vastpix_status vp_find_heading(vp_table *table, vastpix_error *error);
vastpix_status vp_take_census(vp_table *table, vastpix_error *error);
vastpix_status vp_choose_columns(vp_table *table, vastpix_error *error);

/* The names of the chosen columns, if they have any in UTF-8. It moves the records. False if memory ran out.
 */
bool vp_name_channels(vp_table *table, vp_arena *arena, const char ***channel_names);

/* Of the current record. The first fails if one that is no sample may have been meant as one. The second adds
 * a sample to the census, and sets `is_odd` if it has a word among numbers. The third fails unless a row of
 * so many cells has all columns of numbers. */
vastpix_status vp_check_other_line(const vp_table *table, vastpix_error *error);
vastpix_status vp_count_row(vp_table *table, bool *is_odd, vastpix_error *error);
vastpix_status vp_check_cells(const vp_table *table, int64_t count, int64_t line, vastpix_error *error);
/* The error for a table in which only the last row has a word among its numbers. */
vastpix_status vp_refuse_total(int64_t line, vastpix_error *error);
/* The value of a channel in that column. */
vastpix_status vp_read_cell(const vp_table *table, int64_t column, int channel, uint8_t *sample,
                            vastpix_error *error);

/* The decimal mark of a column, after the census. */
vastpix_status vp_find_mark(const vp_table *table, const vp_column *own, int *mark, vastpix_error *error);

vastpix_status vp_create_text(vp_sink *sink, vastpix_error *error);
/* Gives such a sink the next lines of a table that is still growing. `mark` is that of its first channel. */
vastpix_status vp_continue_table(vp_sink *sink, const void *lines, int64_t bytes, int mark,
                                 vastpix_error *error);

#endif
