/* Numbers in text, whatever the locale. */
#ifndef VP_NUMBER_H
#define VP_NUMBER_H

#include "vastpix.h"

/* The whole of `text` as a decimal number, "inf" or "nan". False for anything else, and on overflow. */
bool vp_parse_number(const char *text, double *value);

/* Digits that read back as the same value of `type`, and few of them. Returns the length. */
enum { VP_NUMBER_LENGTH = 32 };
int vp_format_number(char text[VP_NUMBER_LENGTH], double value, vastpix_type type);

#endif
