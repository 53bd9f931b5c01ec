/* What a reading of all of a table's rows finds. */
#ifndef VP_CENSUS_H
#define VP_CENSUS_H

#include "io/text/table.h"

/* The first cell of some kind in a column; line 0 if it has none. */
typedef struct {
    int64_t line;
    char text[24];
} vp_example;

typedef struct {
    int64_t numbers, words;
    int64_t measures;     /* words such as "10.5 V" or "$3" */
    vp_example only[2];   /* valid with just this decimal mark */
    vp_example either[2]; /* holds this mark, which could be decimal or separate thousands */
    bool shows_groups;    /* has a number that can only be read with separators of thousands */
} vp_column_census;

typedef struct {
    int64_t width; /* of the table or its header, whichever is wider */
    int64_t used;  /* the cells up to the last that any row fills */
    int64_t shortest, shortest_line;
    vp_column_census *columns; /* to be freed */
} vp_census;

static inline bool vp_holds_numbers(const vp_column_census *column) {
    return column->numbers && column->numbers >= column->words;
}

/* Also sets the table's length and its last line. */
vastpix_status vp_take_census(vp_table *table, vp_records *records, vp_source *source, vp_census *census,
                              vastpix_error *error);

/* The decimal mark of a column. */
vastpix_status vp_find_mark(const vp_table *table, const vp_census *census, int64_t column, int *mark,
                            vastpix_error *error);

#endif
