/* The protocol of tallies, whose table has a row for each key that the samples hold: list, add, finish.
 *
 * The step's kernel first lists the keys of each tile, some of them more than once. The host sorts them, and
 * gives each a row of words that start as zeros. Then the kernel adds each tile to those rows, in a way that
 * no order can change, and at last it finishes each into a row of the table. A seam step may give rows too.
 * Its keys count from 1, so nothing is listed, and it adds where another would apply its answer. */
#ifndef VP_TALLY_H
#define VP_TALLY_H

#include "op/message.h"

#include <pthread.h>

enum { VP_ROW_LOCKS = 64 };

/* What a task has to do. Its tile has one batch item. */
typedef struct vp_tally {
    /* The first leaves a count in the first word of the scratch, and that many samples after it. The last
     * fills the result, which has any strides. */
    enum { VP_LIST_KEYS, VP_ADD_TO_ROWS, VP_FINISH_ROWS } stage;
    int64_t item;           /* of the whole batch */
    int64_t count;          /* of the item's rows */
    int64_t first;          /* of those that the result has */
    const int64_t *keys;    /* ascending; NULL if they count from 1 */
    uint64_t *rows;         /* these two are in the backend's memory */
    pthread_mutex_t *locks; /* a host's thread holds number `row % VP_ROW_LOCKS` while it adds to a row */
} vp_tally;

/* A step's part on the host. */
typedef struct vp_tallier {
    int64_t (*row_words)(const vp_op *op);
    /* Fails unless a sample that was listed is a key. */
    vastpix_status (*check_key)(double sample, vastpix_error *error);
    void (*merge)(const vp_op *op, uint64_t *to, const uint64_t *from);
    /* Spoils the row. `stride` is in bytes. */
    void (*finish)(const vp_op *op, int64_t item, int64_t key, uint64_t *row, uint8_t *numbers,
                   int64_t stride);
} vp_tallier;

/* Gives the memory for `count` more rows of the table, which have any strides. */
typedef struct vp_row_taker {
    vastpix_status (*place)(struct vp_row_taker *self, const vastpix_column *columns, int64_t count,
                            vp_view *rows, vastpix_error *error);
} vp_row_taker;

/* In a message, each row follows its batch item and its key, and they are in the order of those. */
enum { VP_WORDS_BEFORE_ROW = 2 };

vastpix_status vp_join_tallies(const vp_op *op, const vastpix_message *parts, int64_t count,
                               vastpix_message *joined, vastpix_error *error);
vastpix_status vp_finish_tally(const vp_op *op, const vastpix_message *message, vp_row_taker *taker,
                               vastpix_error *error);

/* Sorts keys that are not negative, and drops those that repeat. Returns how many are left, or -1 if memory
 * ran out. */
int64_t vp_sort_keys(int64_t *keys, int64_t count);

#endif
