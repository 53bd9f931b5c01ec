#include "io/pages.h"

#include "base/sizes.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>

static const int64_t page_bytes = VP_PAGE_ENTRIES * sizeof(int64_t);

vastpix_status vp_open_pages(vp_pages *pages, int64_t entries, int64_t allowance, vp_blob *lender,
                             vastpix_error *error) {
    int64_t count = vp_ceil_div(entries, VP_PAGE_ENTRIES);
    *pages = (vp_pages){.slot_count = vp_clamp(allowance / (page_bytes + 8), 1, count)};
    if ((pages->is_lent = lender && pages->slot_count == count)) {
        if (!vp_grow_blob(lender, count * page_bytes))
            return vp_no_memory(error);
        pages->slots = memset(lender->data, 0, count * page_bytes);
        return VASTPIX_OK;
    }
    if (!(pages->slots = calloc(pages->slot_count, page_bytes)))
        return vp_no_memory(error);
    if (pages->slot_count == count)
        return VASTPIX_OK;
    if (!(pages->held = malloc(pages->slot_count * sizeof *pages->held)))
        return vp_no_memory(error);
    for (int64_t slot = 0; slot < pages->slot_count; slot++)
        pages->held[slot] = slot;
    return vp_open_stash(&pages->file, vp_mul(count, page_bytes), 0, error);
}

void vp_close_pages(vp_pages *pages) {
    if (pages->is_lent)
        return;
    vp_close_stash(&pages->file);
    /* malloc may keep them, and the next step's pages may not fit there. */
    if (pages->slots)
        vp_forget_pages(pages->slots, pages->slot_count * page_bytes);
    free(pages->slots);
    free(pages->held);
}

int64_t *vp_fetch_page(vp_pages *pages, int64_t page) {
    int64_t slot = page % pages->slot_count, *entries = pages->slots[slot], *held = &pages->held[slot];
    if (*held != page && !pages->failure.status &&
        !vp_stash_put(&pages->file, *held * page_bytes, entries, page_bytes, &pages->failure)) {
        pages->pages_in_file = vp_max(pages->pages_in_file, *held + 1);
        if (page < pages->pages_in_file)
            vp_stash_get(&pages->file, page * page_bytes, entries, page_bytes, &pages->failure);
        else
            memset(entries, 0, page_bytes);
    }
    *held = page;
    return pages->failure.status ? memset(entries, 0, page_bytes) : entries;
}

vastpix_status vp_check_pages(const vp_pages *pages, vastpix_error *error) {
    if (pages->failure.status)
        *error = pages->failure;
    return pages->failure.status;
}
