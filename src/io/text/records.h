/* A cursor over the records of a text file: lines, unless a quoted cell spans several. */
#ifndef VP_RECORDS_H
#define VP_RECORDS_H

#include "base/blob.h"
#include "base/error.h"

enum { VP_ONE_COLUMN = '\0', VP_SPACES = ' ' }; /* separators, besides single letters */

/* Starts zeroed but for the descriptor. Several cursors can share that. */
typedef struct {
    int descriptor;
    char separator;
    int64_t end; /* of the file */

    /* The current record. */
    int64_t line;
    int64_t count; /* of cells; 0 at the end of the file */
    int64_t used;  /* those up to the last that is not empty */
    bool is_comment;
    const char *raw; /* without its line end */
    int64_t raw_length;

    vp_blob buffer, text, starts;
    int64_t offset, filled, taken, next_line;
} vp_records;

void vp_rewind_records(vp_records *records, int64_t offset, char separator);
vastpix_status vp_next_record(vp_records *records, vastpix_error *error);
void vp_free_records(vp_records *records);

/* Without its quotes and the spaces around it; "" past the last. */
static inline const char *vp_cell(const vp_records *records, int64_t column) {
    return column < records->count
               ? (const char *)records->text.data + ((const uint32_t *)records->starts.data)[column]
               : "";
}

#endif
