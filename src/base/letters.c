#include "base/letters.h"

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

static locale_t utf8;

static void make_utf8(void) {
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Returns the thread's own locale, to be put back with uselocale. */
static locale_t enter_utf8(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_utf8);
    return uselocale(utf8);
}

/* These count as printable, but turn the rest of a line around. */
static bool sets_direction(wchar_t letter) {
    return (letter >= 0x202A && letter <= 0x202E) || (letter >= 0x2066 && letter <= 0x2069);
}

size_t vp_escape(char *to, size_t size, const char *text) {
    enum { ESCAPE_BYTES = 4 };
    locale_t saved = enter_utf8();
    size_t used = 0, taken = 0;
    while (text[taken]) {
        wchar_t letter;
        size_t bytes = mbrtowc(&letter, text + taken, MB_CUR_MAX, &(mbstate_t){0});
        bool prints = bytes <= MB_CUR_MAX && iswprint(letter) && !sets_direction(letter);
        if (used + (prints ? bytes : ESCAPE_BYTES) >= size)
            break;
        used += prints ? snprintf(to + used, size - used, "%.*s", (int)bytes, text + taken)
                       : snprintf(to + used, size - used, "\\x%02x", (unsigned char)text[taken]);
        taken += prints ? bytes : 1;
    }
    to[used] = '\0';
    uselocale(saved);
    return taken;
}

void vp_widen_text(wchar_t *letters, size_t count, const char *text) {
    char escaped[4 * NAME_MAX + 1];
    vp_escape(escaped, sizeof escaped, text);
    locale_t saved = enter_utf8();
    wmemset(letters, 0, count);
    mbstowcs(letters, escaped, count);
    uselocale(saved);
}

bool vp_same_name(const char *a, const char *b) {
    enum { MOST_LETTERS = 256 };
    wchar_t first[MOST_LETTERS], second[MOST_LETTERS];
    locale_t saved = enter_utf8();
    bool same =
        !strcasecmp(a, b) || (mbstowcs(first, a, MOST_LETTERS) < MOST_LETTERS &&
                              mbstowcs(second, b, MOST_LETTERS) < MOST_LETTERS && !wcscasecmp(first, second));
    uselocale(saved);
    return same;
}
