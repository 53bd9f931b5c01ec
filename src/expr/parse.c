/* From text to terms, by precedence climbing. After the first error the text seems to have ended, so every
 * function returns soon without a check of its own. */
#include "base/axes.h"
#include "base/number.h"
#include "base/text.h"
#include "expr/builder.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NUMBER_LENGTH = 400, SHOWN_AROUND = 50 };

typedef struct {
    const char *start;
    size_t length;
} word;

typedef struct definition {
    word name;
    int term;
    const struct definition *earlier;
} definition;

typedef struct {
    const char *text, *at; /* the latter is never at a space */
    vp_builder builder;
    uint32_t named_operands;
    const char *named_channel, *all_channels; /* the first place of each; or NULL */
    const definition *definitions;
    vp_rect window;
    int halo_z;
    int depth;
    bool in_offset;
    vastpix_error *error;
    vastpix_status status;
} parser;

static int fail(parser *p, const char *place, const char *format, ...) VP_PRINTF(3);
static int fail(parser *p, const char *place, const char *format, ...) {
    if (p->status)
        return 0;
    char what[700], shown[2 * SHOWN_AROUND + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    int column = (int)(place - p->text), skipped = (int)vp_max(column - SHOWN_AROUND, 0);
    bool goes_on = snprintf(shown, sizeof shown, "%s", p->text + skipped) >= (int)sizeof shown;
    for (char *letter = shown; *letter; letter++)
        *letter = (char)((unsigned char)*letter < ' ' || *letter == 0x7F ? ' ' : *letter);
    /* A cut must not leave half of a UTF-8 character. */
    for (size_t end = strlen(shown); goes_on && end && shown[end - 1] & 0x80;)
        shown[--end] = '\0';
    p->status = vp_usage(p->error, "%s, at character %d:", what, column + 1);
    char line[sizeof shown + 16];
    snprintf(line, sizeof line, "    %s%s%s", skipped ? "..." : "", shown, goes_on ? "..." : "");
    vp_add_error_line(p->error, line);
    snprintf(line, sizeof line, "    %*s", column - skipped + (skipped ? 4 : 1), "^");
    vp_add_error_line(p->error, line);
    p->at = "";
    return 0;
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void advance(parser *p, size_t count) {
    for (p->at += count; *p->at == ' ' || (*p->at >= '\t' && *p->at <= '\r');)
        p->at++;
}

static bool take(parser *p, char symbol) {
    bool is_next = *p->at == symbol;
    advance(p, is_next);
    return is_next;
}

static void expect(parser *p, char symbol, const char *wanted) {
    if (!take(p, symbol))
        fail(p, p->at, "expected %s", wanted);
}

static word take_word(parser *p) {
    word name = {p->at, 0};
    while (is_letter(name.start[name.length]) || vp_is_digit(name.start[name.length]))
        name.length++;
    advance(p, name.length);
    return name;
}

static bool is_word(word name, const char *text) {
    return *text == *name.start && !strncmp(name.start, text, name.length) && !text[name.length];
}

enum { ANY_COUNT = -1 };
/* clamp and isnan are made of MAX and UNEQUAL. A definition or an operand may hide z and those after it. */
static const struct built_in {
    const char *name;
    vp_operation operation;
    int arguments;
} built_ins[] = {{"a", VP_DO_A, 0},
                 {"b", VP_DO_B, 0},
                 {"x", VP_DO_X, 0},
                 {"y", VP_DO_Y, 0},

                 {"width", VP_DO_WIDTH, 0},
                 {"height", VP_DO_HEIGHT, 0},

                 {"abs", VP_DO_ABS, 1},
                 {"min", VP_DO_MIN, ANY_COUNT},
                 {"max", VP_DO_MAX, ANY_COUNT},
                 {"clamp", VP_DO_MAX, 3},
                 {"sqrt", VP_DO_SQRT, 1},
                 {"floor", VP_DO_FLOOR, 1},
                 {"round", VP_DO_ROUND, 1},
                 {"isnan", VP_DO_UNEQUAL, 1},
                 {"z", VP_DO_Z, 0},
                 {"depth", VP_DO_DEPTH, 0},
                 {"exp", VP_DO_EXP, 1},
                 {"log", VP_DO_LOG, 1},
                 {"pow", VP_DO_POW, 2},
                 {"sin", VP_DO_SIN, 1},
                 {"cos", VP_DO_COS, 1},
                 {"atan2", VP_DO_ATAN2, 2}};

static const struct built_in *find_built_in(word name) {
    for (size_t i = 0; i < VP_COUNT(built_ins); i++)
        if (is_word(name, built_ins[i].name))
            return &built_ins[i];
    return NULL;
}

static bool can_be_hidden(word name) {
    return !find_built_in(name) || find_built_in(name) >= find_built_in((word){"z", 1});
}

bool vp_can_name_operand(const char *name) {
    size_t length = 0;
    while (is_letter(name[length]) || (length && vp_is_digit(name[length])))
        length++;
    return length && !name[length] && (!strcmp(name, "b") || can_be_hidden((word){name, length}));
}

static int add(parser *p, vp_operation operation, int a, int b) {
    return vp_add_operation(&p->builder, operation, a, b, 0);
}

static int parse_choice(parser *p);

/* Whatever can contain itself is parsed through this. */
static int nested(parser *p, int (*parse)(parser *p)) {
    if (p->depth == VP_MAX_FORMULA_DEPTH)
        return fail(p, p->at, "this is nested over the limit of %d levels; name its parts, as in 't = ...;'",
                    VP_MAX_FORMULA_DEPTH);
    p->depth++;
    int term = parse(p);
    p->depth--;
    return term;
}

static int parse_number(parser *p) {
    const char *start = p->at, *end = start;
    bool is_hex = start[0] == '0' && (start[1] == 'x' || start[1] == 'X'), is_real = false;
    for (; is_letter(*end) || vp_is_digit(*end) || *end == '.'; end++) {
        bool is_exponent = !is_hex && (*end == 'e' || *end == 'E');
        is_real |= is_exponent || *end == '.';
        end += is_exponent && (end[1] == '+' || end[1] == '-');
    }
    char text[MAX_NUMBER_LENGTH], *rest;
    if (end - start >= MAX_NUMBER_LENGTH)
        return fail(p, start, "this number is over the limit of %d characters", MAX_NUMBER_LENGTH - 1);
    memcpy(text, start, end - start);
    text[end - start] = '\0';
    advance(p, end - start);
    double real;
    if (is_real && vp_parse_number(text, &real))
        return vp_add_real(&p->builder, real);
    errno = 0;
    uint64_t whole = strtoull(text, &rest, is_hex ? 16 : 10);
    if (*rest)
        return fail(p, start, "expected a finite number such as 12, 0xFF, 0.5 or 1e-3, without a suffix");
    if (errno || (!is_hex && whole > INT64_MAX))
        return fail(p, start, "this integer does not fit 64 bits; add '.0' to make it a real");
    if (!is_hex && text[0] == '0' && whole > 7)
        return fail(p, start, "in C a leading 0 would make this octal; remove it");
    return vp_add_integer(&p->builder, (int64_t)whole);
}

static int parse_offset(parser *p) {
    const char *start = p->at;
    /* A sample is one operand, so the levels of its offset are counted apart. */
    const parser outside = *p;
    p->depth = p->in_offset ? p->depth : 0;
    p->in_offset = true;
    int index = nested(p, parse_choice);
    p->depth = outside.depth;
    p->in_offset = outside.in_offset;
    const vp_term *term = &p->builder.terms[index];
    if (term->operation != VP_DO_CONSTANT || vp_is_float(term->lane_type))
        return fail(p, start, "expected a constant, whole offset, as in a[1,-1]");
    if (term->value.whole < -VP_MAX_FORMULA_REACH || term->value.whole > VP_MAX_FORMULA_REACH)
        return fail(p, start, "this offset is over the limit of %d samples", VP_MAX_FORMULA_REACH);
    return (int)term->value.whole;
}

/* From 1; 0 if none is named. */
static int parse_channel(parser *p, const vp_formula_operand *operand, const char *start) {
    if (*p->at != '.') {
        p->all_channels = p->all_channels || operand->channels < 2 ? p->all_channels : start;
        return 0;
    }
    p->at++;
    const word name = take_word(p);
    int channel = 0;
    vastpix_error why;
    if (!name.length || !operand->channels)
        return fail(p, name.start,
                    operand->channels ? "expected a channel's number or name, as in a.4"
                                      : "a number has no channels");
    if (!p->builder.types->is_trial &&
        vp_find_channel(name.start, name.length, operand->channel_names, operand->channels, &channel, &why))
        return fail(p, name.start, "%.600s", why.message);
    p->named_channel = p->named_channel ? p->named_channel : start;
    return channel + 1;
}

static int parse_sample(parser *p, int index, const char *start) {
    const vp_formula_types *types = p->builder.types;
    const vp_formula_operand *operand = &types->operands[index];
    vp_read read = {.channel = (int16_t)parse_channel(p, operand, start), .type = operand->type};
    for (int i = 0; i < index; i++)
        read.array = (int16_t)(read.array + (!types->operands[i].channels == !operand->channels));
    p->named_operands |= 1U << index;
    int dx = 0, dy = 0, dz = 0;
    if (take(p, '[')) {
        dx = parse_offset(p);
        if (take(p, ','))
            dy = parse_offset(p);
        else if (!types->is_trial && !types->input.is_signal)
            fail(p, p->at, "expected ',' and a second offset, because an image's are [dx,dy]");
        const char *third = p->at;
        if (take(p, ',') && (dz = parse_offset(p)) && !types->is_trial && !types->input.depth)
            fail(p, third,
                 "a third offset goes along z, but the input is no volume; name its axes, as in --axes zyx");
        expect(p, ']', "']'");
    }
    p->halo_z = (int)vp_max(p->halo_z, abs(dz));
    dy = types->input.is_signal ? 0 : dy; /* above and below a signal lies itself */
    p->window = vp_hull(p->window, (vp_rect){dx, dy, 1, 1});
    return operand->channels ? vp_add_formula_sample(&p->builder, read, dx, dy, dz)
                             : vp_add_number(&p->builder, read.array, read.type);
}

static int parse_call(parser *p, const struct built_in *function) {
    if (!take(p, '('))
        return fail(p, p->at, "expected '(' after %s", function->name);
    int term = nested(p, parse_choice), count = 1;
    for (; count != function->arguments && take(p, ','); count++)
        term = add(p, count == 2 && function->arguments == 3 ? VP_DO_MIN : function->operation, term,
                   nested(p, parse_choice));
    if (count < (function->arguments == ANY_COUNT ? 2 : function->arguments))
        return fail(p, p->at, "expected ',' because %s takes %s values", function->name,
                    function->arguments == ANY_COUNT ? "two or more"
                    : function->arguments == 2       ? "two"
                                                     : "three");
    if (!take(p, ')'))
        return fail(p, p->at, "expected ')' to close %s(", function->name);
    return function->arguments == 1 ? add(p, function->operation, term, term) : term;
}

static int unknown_name(parser *p, word name) {
    char text[64];
    snprintf(text, sizeof text, "%.*s", (int)name.length, name.start);
    vp_speller speller = {.word = text};
    for (size_t i = 0; i < VP_COUNT(built_ins); i++)
        vp_speller_offer(&speller, built_ins[i].name);
    for (int i = 1; i < p->builder.types->operand_count; i++)
        if (strcmp(p->builder.types->operands[i].name, "b") != 0)
            vp_speller_offer(&speller, p->builder.types->operands[i].name);
    char all[sizeof speller.hint];
    const char *last = strrchr(speller.all, ',');
    snprintf(all, sizeof all, "use %.*s or%s", (int)(last - speller.all), speller.all, last + 1);
    return fail(p, name.start,
                "'%s' is unknown; %s, or define it first, as in '%s = ...;', or give it as %s=FILE", text,
                speller.best && name.length > 2 ? vp_speller_hint(&speller) : all, text, text);
}

static int parse_name(parser *p) {
    const word name = take_word(p);
    const struct built_in *built_in = find_built_in(name);
    const definition *known = p->definitions;
    while (known &&
           (known->name.length != name.length || memcmp(known->name.start, name.start, name.length) != 0))
        known = known->earlier;
    for (int i = 0; !known && i < p->builder.types->operand_count; i++)
        if (is_word(name, p->builder.types->operands[i].name))
            return parse_sample(p, i, name.start);
    if (!known && built_in && built_in->arguments)
        return parse_call(p, built_in);
    if (built_in && built_in->operation == VP_DO_B)
        return fail(p, name.start, "b is the second operand, but there is none; add other=");
    if (*p->at == '[' && (known || built_in))
        return fail(
            p, p->at,
            "only operands, such as a and b, take offsets; to move a result, make it a step of its own");
    return known      ? known->term
           : built_in ? vp_add_position(&p->builder, built_in->operation)
                      : unknown_name(p, name);
}

static int add_on_bits(parser *p, const char *place, vp_operation operation, int a, int b) {
    if (vp_is_real_term(&p->builder, a) || vp_is_real_term(&p->builder, b))
        return fail(p, place,
                    "this works on the bits of integers, but got a real; use // for /, or cast the input to "
                    "an integer type");
    return add(p, operation, a, b);
}

static int parse_operand(parser *p) {
    const char *start = p->at;
    if (is_letter(*start))
        return parse_name(p);
    if (vp_is_digit(*start) || (*start == '.' && vp_is_digit(start[1])))
        return parse_number(p);
    if (take(p, '(')) {
        int term = nested(p, parse_choice);
        expect(p, ')', "an operator or ')'");
        return term;
    }
    if (!*start || !strchr("+-!~", *start))
        return fail(p, start, "expected a number, a name or '('");
    advance(p, 1);
    int term = nested(p, parse_operand);
    switch (*start) {
    case '-': return add(p, VP_DO_NEGATE, term, 0);
    case '!': return add(p, VP_DO_EQUAL, term, vp_add_integer(&p->builder, 0));
    case '~': return add_on_bits(p, start, VP_DO_XOR, term, vp_add_integer(&p->builder, -1));
    default: return term;
    }
}

/* The longer of two that start alike comes first. */
static const struct binary {
    char symbol[3];
    int precedence;
    vp_operation operation;
    enum { PLAIN, SWAPPED, ON_BITS, ON_TRUTHS } how;
} binaries[] = {{"||", 1, VP_DO_OR, ON_TRUTHS},        {"&&", 2, VP_DO_AND, ON_TRUTHS},
                {"|", 3, VP_DO_OR, ON_BITS},           {"^", 4, VP_DO_XOR, ON_BITS},
                {"&", 5, VP_DO_AND, ON_BITS},          {"==", 6, VP_DO_EQUAL, PLAIN},
                {"!=", 6, VP_DO_UNEQUAL, PLAIN},       {"<<", 8, VP_DO_SHIFT_LEFT, ON_BITS},
                {">>", 8, VP_DO_SHIFT_RIGHT, ON_BITS}, {"<=", 7, VP_DO_AT_MOST, PLAIN},
                {">=", 7, VP_DO_AT_MOST, SWAPPED},     {"<", 7, VP_DO_LESS, PLAIN},
                {">", 7, VP_DO_LESS, SWAPPED},         {"+", 9, VP_DO_ADD, PLAIN},
                {"-", 9, VP_DO_SUBTRACT, PLAIN},       {"*", 10, VP_DO_MULTIPLY, PLAIN},
                {"//", 10, VP_DO_FLOOR_DIVIDE, PLAIN}, {"/", 10, VP_DO_DIVIDE, PLAIN},
                {"%", 10, VP_DO_MODULO, PLAIN}};

static const struct binary *next_binary(const parser *p) {
    for (const struct binary *each = binaries; each < binaries + VP_COUNT(binaries); each++)
        if (p->at[0] == each->symbol[0] && (!each->symbol[1] || p->at[1] == each->symbol[1]))
            return each;
    return NULL;
}

static int parse_binary(parser *p, int least_precedence) {
    int left = parse_operand(p);
    for (const struct binary *binary; (binary = next_binary(p)) && binary->precedence >= least_precedence;) {
        const char *place = p->at;
        if (!strncmp(place, "**", 2))
            return fail(p, place, "there is no power operator; multiply, as in a*a, or use pow(a, b)");
        advance(p, strlen(binary->symbol));
        int right = parse_binary(p, binary->precedence + 1);
        if (binary->how == ON_TRUTHS) {
            left = vp_add_truth(&p->builder, left);
            right = vp_add_truth(&p->builder, right);
        }
        left = binary->how == ON_BITS   ? add_on_bits(p, place, binary->operation, left, right)
               : binary->how == SWAPPED ? add(p, binary->operation, right, left)
                                        : add(p, binary->operation, left, right);
    }
    return left;
}

static int parse_choice(parser *p) {
    int condition = parse_binary(p, 1);
    if (!take(p, '?'))
        return condition;
    int if_true = nested(p, parse_choice);
    expect(p, ':', "':' and the value for a false condition");
    return vp_add_operation(&p->builder, VP_DO_SELECT, condition, if_true, nested(p, parse_choice));
}

/* False, with nothing taken, if no definition comes next. */
static bool parse_definition(parser *p) {
    const char *start = p->at;
    word name = is_letter(*start) ? take_word(p) : (word){start, 0};
    if (!name.length || p->at[0] != '=' || p->at[1] == '=') {
        p->at = start;
        return false;
    }
    if (!can_be_hidden(name))
        return fail(p, start, "'%.*s' is built in; choose another name, or compare with ==", (int)name.length,
                    start);
    advance(p, 1);
    int term = parse_choice(p);
    expect(p, ';', "an operator, or ';' and then the result");
    definition *added = vp_arena_alloc(p->builder.arena, 1, sizeof *added);
    p->builder.failed |= !added;
    if (added) {
        *added = (definition){name, term, p->definitions};
        p->definitions = added;
    }
    return true;
}

vastpix_status vp_compile_formula(const char *text, const vp_formula_types *types, vp_arena *arena,
                                  vp_formula *formula, vastpix_error *error) {

    if (strnlen(text, VP_MAX_FORMULA_BYTES + 1) > VP_MAX_FORMULA_BYTES)
        return vp_usage(error, "the code is over the limit of 16 KiB; split it into several steps");
    parser p = {.text = text, .at = text, .window = {0, 0, 1, 1}, .error = error};
    if (!vp_start_building(&p.builder, types, arena))
        return vp_no_memory(error);
    vp_add_integer(&p.builder, 0); /* term 0, which stands in after an error */
    advance(&p, 0);
    while (parse_definition(&p))
        continue;
    int result = parse_choice(&p);
    bool is_closed = take(&p, ';');
    if (*p.at)
        fail(&p, p.at,
             is_closed ? "expected the end, because the result has been given"
                       : "expected an operator, or the end");
    if (p.named_channel && p.all_channels)
        fail(&p, p.all_channels, "the formula names channels, so it gives one; name one here too, as in a.1");
    if (p.status && !p.builder.failed)
        return p.status;
    *formula = (vp_formula){.window = p.window,
                            .halo_z = p.halo_z,
                            .names_channels = p.named_channel,
                            .named_operands = p.named_operands};
    return vp_finish_building(&p.builder, result, formula) ? VASTPIX_OK : vp_no_memory(error);
}
