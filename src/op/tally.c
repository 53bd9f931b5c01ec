#include "op/tally.h"

#include <string.h>

static int64_t entry_words(const vp_op *op) {
    return VP_WORDS_BEFORE_ROW + op->step->tallier->row_words(op);
}

static bool comes_before(const int64_t *a, const int64_t *b) {
    return a[0] != b[0] ? a[0] < b[0] : a[1] < b[1];
}

vastpix_status vp_join_tallies(const vp_op *op, const vastpix_message *parts, int64_t count,
                               vastpix_message *joined, vastpix_error *error) {
    const int64_t width = entry_words(op);
    int64_t most = 0, used = 0;
    vp_box hull = {0};
    for (int64_t i = 0; i < count; i++) {
        most += vp_content(&parts[i])->count;
        vp_widen_box(&hull, &vp_content(&parts[i])->box);
    }
    VP_TRY(vp_new_message(joined, &hull, most, error));
    int64_t *taken = calloc(count + 1, sizeof *taken), *words = vp_content(joined)->words;
    if (!taken)
        return vp_no_memory(error);
    while (true) {
        const int64_t *next = NULL;
        int64_t from = 0;
        for (int64_t i = 0; i < count; i++) {
            const vp_message *part = vp_content(&parts[i]);
            if (taken[i] + width <= part->count && (!next || comes_before(part->words + taken[i], next)))
                next = part->words + taken[from = i];
        }
        if (!next)
            break;
        taken[from] += width;
        if (used && !comes_before(words + used - width, next)) {
            op->step->tallier->merge(op, (uint64_t *)words + used - width + VP_WORDS_BEFORE_ROW,
                                     (const uint64_t *)next + VP_WORDS_BEFORE_ROW);
        } else {
            memcpy(words + used, next, width * sizeof *next);
            used += width;
        }
    }
    free(taken);
    vp_shorten_message(joined, used);
    return VASTPIX_OK;
}

vastpix_status vp_finish_tally(const vp_op *op, const vastpix_message *message, vp_row_taker *taker,
                               vastpix_error *error) {
    const int64_t width = entry_words(op), count = vp_content(message)->count / width;
    vp_view rows;
    VP_TRY(taker->place(taker, op->columns, count, &rows, error));
    int64_t *entry = malloc(width * sizeof *entry);
    if (!entry)
        return vp_no_memory(error);
    for (int64_t i = 0; i < count; i++) {
        memcpy(entry, vp_content(message)->words + i * width, width * sizeof *entry);
        op->step->tallier->finish(op, entry[0], entry[1], (uint64_t *)entry + VP_WORDS_BEFORE_ROW,
                                  rows.data + i * rows.row_stride, rows.pixel_stride);
    }
    free(entry);
    return VASTPIX_OK;
}

/* By digits, since a comparison sort would take longer than a GPU needs for the whole image. */
int64_t vp_sort_keys(int64_t *keys, int64_t count) {
    enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };
    int64_t *const spare = malloc((count + 1) * sizeof *spare), *from = keys, *to = spare, all_bits = 0,
                   left = 0;
    if (!spare)
        return -1;
    for (int64_t i = 0; i < count; i++)
        all_bits |= keys[i];
    for (int shift = 0; shift < 63 && all_bits >> shift; shift += DIGIT_BITS) {
        int64_t starts[DIGITS + 1] = {0}, *const sorted = to;
        for (int64_t i = 0; i < count; i++)
            starts[(from[i] >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit + 1] += starts[digit];
        for (int64_t i = 0; i < count; i++)
            to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
        to = from;
        from = sorted;
    }
    for (int64_t i = 0; i < count; i++)
        if (!left || from[i] != keys[left - 1])
            keys[left++] = from[i];
    free(spare);
    return left;
}
