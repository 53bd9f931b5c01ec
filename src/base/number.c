#include "base/number.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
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

/* These and integers below 2^53 are exact, so one product or quotient of them is correctly rounded. */
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                       1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
enum { EXACT_DIGITS = 15 };

/* The usual case, a few digits without an exponent, at a tenth of strtod's cost. */
static bool parse_short_number(const char *text, double *value) {
    bool negative = *text == '-';
    int64_t whole = 0;
    int digits = 0, point = -1;
    for (text += negative; *text && digits < EXACT_DIGITS; text++) {
        if (*text == '.' && point < 0) {
            point = digits;
        } else if (vp_is_digit(*text)) {
            whole = 10 * whole + (*text - '0');
            digits++;
        } else {
            return false;
        }
    }
    *value = (negative ? -(double)whole : (double)whole) / powers_of_ten[point < 0 ? 0 : digits - point];
    return digits && !*text;
}

bool vp_parse_number(const char *text, double *value) {
    if (parse_short_number(text, value))
        return true;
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

static int write_decimal(char *text, bool negative, uint64_t whole, int decimals) {
    char reversed[VP_NUMBER_LENGTH];
    int count = 0, length = 0;
    for (int place = -decimals; whole || place <= 0; place++, whole /= 10) {
        if (place == 0 && count)
            reversed[count++] = '.';
        reversed[count++] = (char)('0' + whole % 10);
    }
    if (negative)
        text[length++] = '-';
    while (count)
        text[length++] = reversed[--count];
    text[length] = '\0';
    return length;
}

/* Likewise for printf; 0 if the value is not of that kind. It tries more and more decimals, in whole numbers,
 * until they lie within half a unit of the last place. A table of objects has millions of such numbers. */
static int format_plain_number(char *text, double value, bool single) {
    __extension__ typedef unsigned __int128 wide;
    const double size = fabs(value);
    if ((size != 0 && size < 1e-4) || size >= (single ? 1e9 : 1e15))
        return 0;
    if (size == (double)(int64_t)size)
        return write_decimal(text, signbit(value), (int64_t)size, 0);
    int exponent, decimals = 0;
    const int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG;
    wide scaled = (uint64_t)(frexp(size, &exponent) * (double)(1LL << bits)), unit = 1;
    const int shift = bits - exponent;
    const wide one = (wide)1 << shift;
    for (; 2 * (scaled & (one - 1)) >= unit && 2 * (one - (scaled & (one - 1))) >= unit; decimals++) {
        scaled *= 10;
        unit *= 10;
    }
    return write_decimal(text, signbit(value),
                         (int64_t)((scaled + one / 2 - 1 + (scaled >> shift & 1)) >> shift), decimals);
}

int vp_format_number(char text[VP_NUMBER_LENGTH], double value, vastpix_type type) {
    if (isnan(value))
        return snprintf(text, VP_NUMBER_LENGTH, "nan");
    bool single = type == VASTPIX_F32;
    int length = format_plain_number(text, value, single);
    if (length)
        return length;
    locale_t saved = enter_c_locale();
    for (int digits = single ? 6 : EXACT_DIGITS; digits <= 17; digits++) {
        length = snprintf(text, VP_NUMBER_LENGTH, "%.*g", digits, value);
        double back = digits == 17 ? value : strtod(text, NULL);
        if ((single ? (float)back : back) == value)
            break;
    }
    uselocale(saved);
    return length;
}
