#include "io/text/cells.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum { MAX_NUMBER_LENGTH = 512, GROUP_DIGITS = 3 };

bool vp_is_error_cell(const char *text) {
    static const char *const others[] = {"#N/A", "#NA", "#NV", "#N/B", "#N/D", "#N/V", "#N/A N/A"};
    if (*text != '#')
        return false;
    for (size_t i = 0; i < VP_COUNT(others); i++)
        if (!strcmp(text, others[i]))
            return true;
    size_t length = strlen(text);
    return length > 3 && length < 16 && strchr("!?", text[length - 1]) &&
           !strpbrk(text, " abcdefghijklmnopqrstuvwxyz");
}

static bool is_missing(const char *text) {
    static const char *const spellings[] = {"",     "NA",   "N/A",  "n/a", "<NA>", "NaT",
                                            "null", "NULL", "None", "-",   "--",   "?"};
    for (size_t i = 0; i < VP_COUNT(spellings); i++)
        if (!strcmp(text, spellings[i]))
            return true;
    return vp_is_error_cell(text);
}

/* The length of what `text` starts with, if that is one of the words; else 0. */
static size_t starts_with(const char *text, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strncmp(text, words[i], strlen(words[i])))
            return strlen(words[i]);
    return 0;
}

/* No-break spaces and apostrophes group digits under either decimal mark. */
static size_t group_mark_length(const char *text, char other_mark) {
    static const char *const marks[] = {"\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xA0",
                                        "'",        "\xE2\x80\x99"};
    return *text == other_mark             ? 1
           : *text == '\'' || *text & 0x80 ? starts_with(text, marks, VP_COUNT(marks))
                                           : 0;
}

/* Rewrites the number as C spells it, which leaves the rest of the checking to vp_parse_number. */
static bool parse(const char *text, int mark, double *value, bool *grouped) {
    static const char *const minus_signs[] = {"-", "\xE2\x88\x92"};
    char plain[MAX_NUMBER_LENGTH + 1], *out = plain;
    const char point = ".,"[mark], other = ",."[mark];
    *grouped = false;
    if (strlen(text) > MAX_NUMBER_LENGTH)
        return false;
    size_t sign = vp_is_digit(*text) ? 0 : starts_with(text, minus_signs, VP_COUNT(minus_signs));
    if (sign || *text == '+')
        *out++ = sign ? '-' : '+';
    text += sign ? sign : *text == '+';
    const char *first = text;
    while (vp_is_digit(*text))
        *out++ = *text++;
    bool may_group = text > first && text - first <= GROUP_DIGITS && *first != '0';
    for (size_t length; may_group && (length = group_mark_length(text, other));) {
        *grouped |= *text == other;
        text += length;
        if (strspn(text, "0123456789") != GROUP_DIGITS)
            return false;
        for (int i = 0; i < GROUP_DIGITS; i++)
            *out++ = *text++;
    }
    for (; *text; text++) {
        if (*text == other || (*grouped && *text != point && !vp_is_digit(*text)))
            return false;
        *out++ = (char)(*text == point ? '.' : *text == 'D' ? 'E' : *text); /* D is Fortran's exponent */
    }
    *out = '\0';
    /* "1," is a number and a separator, and "3D4" a name. */
    return out > plain && (mark == VP_POINT || out[-1] != '.') &&
           (!strchr(first, 'D') || strchr(first, point)) && vp_parse_number(plain, value);
}

vp_cell_kind vp_classify_cell(const char *text) {
    vp_cell_kind kind = {0};
    const char *rest = text + (*text == '-');
    int whole = 0, decimals = 0;
    while (vp_is_digit(rest[whole]))
        whole++;
    while (rest[whole] == '.' && vp_is_digit(rest[whole + 1 + decimals]))
        decimals++;
    /* Most cells are settled by their look. */
    if (whole && whole < 20 && decimals < 40 && decimals != GROUP_DIGITS &&
        !rest[whole + (decimals ? 1 + decimals : 0)])
        return (vp_cell_kind){.valid = {true, !decimals}, .whole_digits = decimals ? 0 : whole};
    double value;
    for (int mark = VP_POINT; mark <= VP_COMMA; mark++)
        kind.valid[mark] = parse(text, mark, &value, &kind.grouped[mark]);
    kind.missing = !vp_is_number(kind) && !whole && is_missing(text);
    return kind;
}

bool vp_cell_value(const char *text, int mark, double *value) {
    bool grouped;
    if ((mark == VP_POINT && vp_parse_number(text, value)) || parse(text, mark, value, &grouped))
        return true;
    *value = NAN;
    return is_missing(text);
}
