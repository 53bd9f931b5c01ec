/* An array of 64-bit numbers, at first 0, for a user who keeps to a few places of it at a time. What its
 * allowance cannot hold is in a temporary file. One thread at a time. */
#ifndef VP_PAGES_H
#define VP_PAGES_H

#include "base/blob.h"
#include "io/spill.h"

enum { VP_PAGE_ENTRIES = 512 };

typedef struct {
    int64_t (*slots)[VP_PAGE_ENTRIES];
    int64_t *held; /* the page in each slot; NULL if all are in memory */
    int64_t slot_count, pages_in_file;
    bool is_lent; /* the slots are not its own */
    vp_stash file;
    vastpix_error failure; /* the first. After it, entries read as 0 */
} vp_pages;

/* Close it even if this fails. Pages that are all in memory lie in `lender`, unless that is NULL. */
vastpix_status vp_open_pages(vp_pages *pages, int64_t entries, int64_t allowance, vp_blob *lender,
                             vastpix_error *error);
void vp_close_pages(vp_pages *pages);

int64_t *vp_fetch_page(vp_pages *pages, int64_t page);

/* Valid until the next call. */
static inline int64_t *vp_entry(vp_pages *pages, uint64_t index) {
    int64_t page = (int64_t)(index / VP_PAGE_ENTRIES);
    return (pages->held ? vp_fetch_page(pages, page) : pages->slots[page]) + index % VP_PAGE_ENTRIES;
}

/* Whether every entry so far was the right one. */
vastpix_status vp_check_pages(const vp_pages *pages, vastpix_error *error);

#endif
