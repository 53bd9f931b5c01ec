/* What the text of one cell means. */
#ifndef VP_CELLS_H
#define VP_CELLS_H

#include <stdbool.h>

enum { VP_POINT, VP_COMMA }; /* decimal marks */

typedef struct {
    bool missing;
    bool valid[2];    /* as a number, by decimal mark */
    bool grouped[2];  /* read that way, the other mark separates thousands in it */
    int whole_digits; /* if it is a short number without any mark; else 0 */
} vp_cell_kind;

vp_cell_kind vp_classify_cell(const char *text);

static inline bool vp_is_number(vp_cell_kind kind) {
    return kind.valid[VP_POINT] || kind.valid[VP_COMMA];
}

static inline bool vp_is_words(vp_cell_kind kind) {
    return !kind.missing && !vp_is_number(kind);
}

/* A missing value gives NaN. False if it is neither that nor a number. */
bool vp_cell_value(const char *text, int mark, double *value);

/* "#N/A", "#DIV/0!" and their like in other languages. */
bool vp_is_error_cell(const char *text);

#endif
