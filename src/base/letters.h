/* Text as letters in UTF-8, whatever the locale. */
#ifndef VP_LETTERS_H
#define VP_LETTERS_H

#include <stdbool.h>
#include <stddef.h>

/* Copies as much of `text` as fits `size`, which is not 0. Each byte that is no part of a printable letter
 * becomes an escape such as \x1b, so that the copy cannot drive a terminal. Returns the bytes that it took.
 */
size_t vp_escape(char *to, size_t size, const char *text);

/* Fills `count` letters with a file's name, escaped like that, and then zeros. */
void vp_widen_text(wchar_t *letters, size_t count, const char *text);

/* Whether two names are equal but for letter case. */
bool vp_same_name(const char *a, const char *b);

#endif
