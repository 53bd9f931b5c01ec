#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t c_locale;

static void make_c_locale(void) {
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

/* Returns the thread's own locale, to be put back with uselocale. */
static locale_t enter_c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_c_locale);
    return uselocale(c_locale);
}

bool vp_parse_number(const char *text, double *value) {
    if (!*text || isspace((unsigned char)*text) || strpbrk(text, "xX("))
        return false;
    locale_t saved = enter_c_locale();
    char *end;
    errno = 0;
    *value = strtod(text, &end);
    bool overflow = errno == ERANGE && isinf(*value);
    uselocale(saved);
    return !*end && !overflow;
}

int vp_format_number(char text[VP_NUMBER_LENGTH], double value, vastpix_type type) {
    if (isnan(value))
        return snprintf(text, VP_NUMBER_LENGTH, "nan");
    locale_t saved = enter_c_locale();
    bool single = type == VASTPIX_F32;
    int length = 0;
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        length = snprintf(text, VP_NUMBER_LENGTH, "%.*g", digits, value);
        double back = strtod(text, NULL);
        if ((single ? (float)back : back) == value)
            break;
    }
    uselocale(saved);
    return length;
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
