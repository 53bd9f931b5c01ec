/* A cursor over the records of a text file: lines, unless a quoted cell spans several. Text is bytes, in
 * UTF-8 or any other extension of ASCII. */
#ifndef VP_RECORDS_H
#define VP_RECORDS_H

#include "base/blob.h"
#include "base/error.h"

enum { VP_ONE_COLUMN = '\0', VP_SPACES = ' ' }; /* separators, besides single letters */

/* Starts zeroed but for the first three. Several cursors can share a descriptor. */
typedef struct {
    int descriptor;
    int64_t start, end; /* of the text */
    char separator;

    /* The current record. */
    int64_t line;
    int64_t count;  /* of cells; 0 at the end of the file */
    int64_t used;   /* those up to the last that is not empty; 0 if the record is blank */
    int64_t weight; /* its place among the rows, so that titles do not outvote a short table */
    bool is_comment,
        may_be_row;  /* a comment may be a row if its mark is part of its first cell, as in "#1,10" */
    const char *raw; /* without its line end */
    int64_t raw_length;

    bool may_grow; /* more text may be appended, so that an open quote is no fault yet */
    vp_blob buffer, text, starts;
    int64_t offset, filled, taken, next_line;
    vastpix_error failure; /* of a read. It lasts, so that a trial which passes over it hides nothing */
} vp_records;

void vp_rewind_records(vp_records *records, char separator);
vastpix_status vp_next_record(vp_records *records, vastpix_error *error);
/* For records that were rewound and do not read their descriptor: they go on with these whole lines. False if
 * memory ran out. */
bool vp_append_lines(vp_records *records, const void *lines, int64_t bytes);
void vp_free_records(vp_records *records);

/* Without its quotes and the spaces around it; "" past the last. */
static inline const char *vp_cell(const vp_records *records, int64_t column) {
    return column < records->count ? (char *)records->text.data + ((uint32_t *)records->starts.data)[column]
                                   : "";
}

#endif
