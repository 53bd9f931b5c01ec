/* expr's kernels against its reference. test_expressions.py checks the language itself. */
#include "cases.h"

#include <stdlib.h>

static void expect_formula(const char *text, vastpix_shape shape, vastpix_type other_type, uint64_t *state) {
    vastpix_array input = random_array(shape, state);
    shape.type = other_type;
    vastpix_array other = random_array(shape, state);
    job work = {.text = text, .input = &input, .other = &other, .input_layout = random_layout(state)};
    work.options.tile_width = random_below(state, 4) ? 0 : 100;
    if (is_my_turn())
        expect_oracle(&work);
    free(input.data);
    free(other.data);
}

/* The reference computes in 64 bits, so these show that no lane is too narrow. */
static void random_formulas(void **unused) {
    (void)unused;
    static const int reaches[] = {0, 0, 1, 1, 1, 2, 5, 32};
    static const char *const borders[] = {"nearest", "reflect", "mirror", "constant value=-7.5", "blank"};
    for (int i = 0; i < rounds(2500, 200); i++) {
        uint64_t state = case_seed(840000 + i);
        formula_rules rules = {PICK(&state, reaches), i % 2, i % 3 == 0, i % 5 == 0};
        int types = rules.only_integers ? VASTPIX_F32 : VP_TYPE_COUNT;
        vastpix_shape shape = random_shape((vastpix_type)random_below(&state, types), i % 7 == 0, 5, &state);
        shape.height = vp_min(shape.height, 13);
        vp_string text = {0};
        vp_append(&text, "expr 'code=");
        /* The GPU interprets a formula that is this long. */
        for (int k = 0; i % 11 < 3 && k <= 1001; k++)
            vp_append(&text, k == 0 ? "t=a;" : k <= 1000 ? "t=-t;" : "t == 12345 ? 1 : ");
        shape.width = i % 11 < 3 ? vp_min(shape.width, 17) : shape.width;
        append_random_formula(&text, &rules, 1 + i % 4, &state);
        vp_append(&text, "' border=%s type=%s%s", PICK(&state, borders),
                  vp_type_name((vastpix_type)random_below(&state, VP_TYPE_COUNT)),
                  !rules.has_other ? ""
                  : i % 4          ? " other=b"
                                   : " other=200");
        expect_formula(text.text, shape, (vastpix_type)random_below(&state, types), &state);
        free(text.text);
    }
}

/* The GPU keeps two such values in a word, where a negative one borrows from its neighbour. */
static void formulas_in_16_bits(void **unused) {
    (void)unused;
    static const char *const operands[] = {
        "a", "b[1,0]", "a[-1,1] - b", "-128 * a[1,0]", "a * 128 + 127", "-5", "a - a[0,-1] << 6"};
    static const char *const forms[] = {"# + #",
                                        "# - #",
                                        "min(#, #)",
                                        "max(#, #)",
                                        "abs(#) - #",
                                        "# & #",
                                        "# | #",
                                        "# ^ #",
                                        "a > 99 ? # : #",
                                        "# < #",
                                        "# >= #",
                                        "# == #",
                                        "(# >> 7 != # >> 7) * 255",
                                        "(# >> 15) - # // 4",
                                        "# % 8 - #"};
    for (int i = 0; i < (int)VP_COUNT(forms) * rounds(20, 6); i++) {
        uint64_t state = case_seed(845000 + i);
        vp_string text = {0};
        vp_append(&text, "expr 'code=");
        for (const char *form = forms[i % VP_COUNT(forms)]; *form; form++)
            *form == '#' ? vp_append(&text, "(%s)", PICK(&state, operands)) : vp_append(&text, "%c", *form);
        vp_append(&text, "' other=%s type=%s", i % 7 ? "b" : "77", i % 4 ? "i16" : "u8");
        expect_formula(
            text.text,
            (vastpix_shape){.width = 100, .height = 11, .channels = i % 4 == 1 ? 3 : 1, .type = VASTPIX_U8},
            VASTPIX_U8, &state);
        free(text.text);
    }
}

static void formulas_equal_the_built_in_steps(void **unused) {
    (void)unused;
    static const char *const pairs[][2] = {
        {"roberts norm=l1", "expr 'code=abs(a - a[1,1]) + abs(a[0,1] - a[1,0])'"},
        {"roberts norm=sum border=blank", "expr 'code=abs((a - a[1,1]) + (a[0,1] - a[1,0]))' border=blank"},
        {"lbp",
         "expr 'code=(a[-1,-1]>a)<<7 | (a[0,-1]>a)<<6 | (a[1,-1]>a)<<5 | (a[1,0]>a)<<4 | (a[1,1]>a)<<3 | "
         "(a[0,1]>a)<<2 | (a[-1,1]>a)<<1 | a[-1,0]>a' border=blank type=u8"}};
    for (uint64_t i = 0; i < VP_COUNT(pairs) * VP_TYPE_COUNT; i++) {
        uint64_t state = case_seed(850000 + i);
        vastpix_array input = noise_array(
            (vastpix_shape){
                .width = 531, .height = 40, .channels = 1, .type = (vastpix_type)(i % VP_TYPE_COUNT)},
            &state);
        vastpix_array expected = oracle(pairs[i / VP_TYPE_COUNT][0], &input, NULL);
        if (is_my_turn())
            expect_result(&(job){.text = pairs[i / VP_TYPE_COUNT][1], .input = &input}, &expected);
        free(input.data);
        free(expected.data);
    }
}

static void a_difference_may_outlive_its_absolute_value(void **unused) {
    (void)unused;
    for (int type = 0; type < VP_TYPE_COUNT; type++) {
        uint64_t state = case_seed(855000 + type);
        expect_formula("expr 'code=abs(a - a[1,0]) + (a - a[1,0]) + abs(a - a[0,1])'",
                       (vastpix_shape){.width = 300, .height = 9, .channels = 1, .type = (vastpix_type)type},
                       VASTPIX_U8, &state);
    }
}

/* Every value is named before any is used, so all are alive at once. */
static void a_long_formula(void **unused) {
    (void)unused;
    enum { NAMES = 150 };
    uint64_t state = case_seed(851000);
    vp_string text = {0};
    vp_append(&text, "expr 'code=");
    for (int i = 0; i < NAMES; i++)
        vp_append(&text, "t%d = a[%d,%d] * %d;", i, i % 65 - 32, i % 7 - 3, i);
    for (int i = 0; i < NAMES; i++)
        vp_append(&text, "t%d %c ", i, "+-^"[i % 3]);
    vp_append(&text, "x' type=i32 border=mirror");
    expect_formula(text.text, (vastpix_shape){.width = 400, .height = 12, .channels = 1, .type = VASTPIX_U8},
                   VASTPIX_U8, &state);
    free(text.text);
}

TEST_GROUP(formulas, cmocka_unit_test(random_formulas), cmocka_unit_test(formulas_in_16_bits),
           cmocka_unit_test(formulas_equal_the_built_in_steps),
           cmocka_unit_test(a_difference_may_outlive_its_absolute_value), cmocka_unit_test(a_long_formula));
