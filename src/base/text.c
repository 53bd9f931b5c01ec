#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

vastpix_status vp_parse_choice(const char *option, const char *text, const char *const *choices, size_t count,
                               int *chosen, vastpix_error *error) {
    if (!text)
        return VASTPIX_OK;
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(text, choices[i])) {
            *chosen = (int)i;
            return VASTPIX_OK;
        }
    }
    vp_speller speller = {.word = text};
    for (size_t i = 0; i < count; i++)
        vp_speller_offer(&speller, choices[i]);
    return vp_usage(error, "%s has no choice '%.40s'; %s", option, text, vp_speller_hint(&speller));
}

enum { LONGEST_WORD = 32 };

/* Edits between two words in any letter case; swapping neighbours counts as one. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return LONGEST_WORD;
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]);
                best = cost[i - 1][j] < best ? cost[i - 1][j] + 1 : best;
                best = cost[i][j - 1] < best ? cost[i][j - 1] + 1 : best;
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] && cost[i - 2][j - 2] < best)
                best = cost[i - 2][j - 2] + 1;
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void vp_speller_offer(vp_speller *speller, const char *candidate) {
    size_t used = strlen(speller->all);
    snprintf(speller->all + used, sizeof speller->all - used, "%s%s", used ? ", " : "", candidate);
    size_t distance = edit_distance(speller->word, candidate);
    if (distance <= (strlen(candidate) + 1) / 3 && (!speller->best || distance < speller->distance)) {
        speller->best = candidate;
        speller->distance = distance;
    }
}

const char *vp_speller_hint(vp_speller *speller) {
    if (speller->best)
        snprintf(speller->hint, sizeof speller->hint, "did you mean '%s'?", speller->best);
    else
        snprintf(speller->hint, sizeof speller->hint, "choose from %s", speller->all);
    return speller->hint;
}

void vp_append(vp_string *string, const char *format, ...) {
    while (!string->failed) {
        size_t room = string->capacity - string->length;
        va_list arguments;
        va_start(arguments, format);
        size_t length = vsnprintf(room ? string->text + string->length : NULL, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            string->length += length;
            return;
        }
        size_t capacity = 2 * (string->length + length) + 64;
        char *text = realloc(string->text, capacity);
        string->failed = !text;
        if (text) {
            string->text = text;
            string->capacity = capacity;
        }
    }
}
