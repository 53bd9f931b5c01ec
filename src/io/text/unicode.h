/* Text is handled as bytes, in UTF-8 or any other extension of ASCII. */
#ifndef VP_UNICODE_H
#define VP_UNICODE_H

#include "base/error.h"

/* The name that iconv has for a file that starts so, if it is UTF-16 or UTF-32; else NULL. */
const char *vp_wide_encoding(const uint8_t *head, int64_t length);

/* Converts a file into a temporary one in UTF-8, and updates `bytes`. */
vastpix_status vp_copy_as_utf8(int descriptor, const char *encoding, int *copy, int64_t *bytes,
                               vastpix_error *error);

/* Whether two names are equal but for letter case. Bytes that are not UTF-8 are taken as Latin-1. */
bool vp_same_name(const char *a, const char *b);

#endif
