/* Choices by name, spelling suggestions, and a growing string. */
#ifndef VP_TEXT_H
#define VP_TEXT_H

#include "base/error.h"

static inline bool vp_is_digit(int letter) {
    return letter >= '0' && letter <= '9';
}

/* Sets `chosen` to the position of `text` among the choices, unless `text` is NULL. */
vastpix_status vp_parse_choice(const char *option, const char *text, const char *const *choices, size_t count,
                               int *chosen, vastpix_error *error);

/* Offer candidates one by one; `best` is the nearest that is near enough, or NULL. */
typedef struct {
    const char *word, *best;
    size_t distance;
    char all[400]; /* every candidate, separated by commas */
    char hint[500];
} vp_speller;

void vp_speller_offer(vp_speller *speller, const char *candidate);
/* "did you mean 'x'?", or else "choose from a, b, c". */
const char *vp_speller_hint(vp_speller *speller);

/* Start zeroed, and free `text`. Once memory has run out, `failed` stays set. */
typedef struct {
    char *text;
    size_t length, capacity;
    bool failed;
} vp_string;

void vp_append(vp_string *string, const char *format, ...) VP_PRINTF(2);

#endif
