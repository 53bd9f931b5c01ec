/* The own arguments of distance's kernels. It follows passes.h. */
#ifndef VP_DISTANCE_ARGS_H
#define VP_DISTANCE_ARGS_H

enum { VP_MARK_ZEROS, VP_MARK_WORDS, VP_WRITE_ROWS };
enum { VP_CLEAR_COLUMNS, VP_SEARCH_COLUMNS, VP_TAKE_ENVELOPES };
/* What a thread writes: along a row, or down a column. */
enum { VP_ROW_SAMPLES = 8, VP_COLUMN_SAMPLES = 4 };
enum { VP_MOST_LEVELS = 8 };

typedef struct {
    vp_distance_pass pass;
    long long halo;
    unsigned long long scratch, plane_bytes; /* an address, and what each plane of the launch has there */
    /* A row has a bit for each zero, and above those a bit for each word that has any. Each level has so many
     * words, from that one of the row's on. */
    long long level_starts[VP_MOST_LEVELS + 1];
    int level_count, level;
    unsigned across; /* the threads of a row, or for columns its blocks */
} vp_distance_args;

#endif
