/* Results worked out by hand. Unlike the other groups, these would catch a wrong reference. */
#include "support.h"

#define U8 VASTPIX_U8
#define I16 VASTPIX_I16
#define I32 VASTPIX_I32
#define I64 VASTPIX_I64
#define F32 VASTPIX_F32
#define F64 VASTPIX_F64

static const char a[] = "10 20 30 40 / 50 25 90 10 / 5 25 70 200", nine[] = "1 2 3 / 4 5 6 / 7 8 9";
static const char gaps[] = "nan 2 3 4 10 6 7 nan 9 10 11";

typedef struct {
    const char *text;
    vastpix_type type, output_type;
    const char *input, *output;
} example;

static void run_examples(const example *examples, size_t count) {
    for (const example *e = examples; e < examples + count; e++)
        if (is_my_turn())
            expect_values(e->text, e->type, e->input, e->output_type, e->output);
}

#define EXAMPLES(name, ...) \
    static void name(void **unused) { \
        (void)unused; \
        static const example list[] = {__VA_ARGS__}; \
        run_examples(list, VP_COUNT(list)); \
    }

/* clang-format off */
EXAMPLES(worked_examples,
    {"lbp", U8, U8, a, "0 0 0 0 / 0 57 8 0 / 0 0 0 0"},
    {"lbp compare=ge", U8, U8, a, "0 0 0 0 / 0 61 8 0 / 0 0 0 0"},
    {"roberts", U8, U8, a, "34 70 54 42 / 32 79 125 255 / 28 64 184 0"},
    {"roberts norm=sum border=blank", U8, U8, a, "0 0 0 0 / 0 110 50 0 / 0 0 0 0"},
    {"median size=3", U8, U8, a, "20 25 30 40 / 20 25 30 40 / 25 25 70 90"},
    {"fsdwt levels=1", U8, I16, a, "10 0 30 10 / 43 -3 40 -40 / 5 -12 70 130"},
    {"fsdwt levels=2", U8, I16, a, "10 0 20 10 / 43 -3 40 -40 / -5 -12 60 130"},
    {"median size=4 border=constant", F64, F64, "4 3 5 2 8 9 1", "1.5 3.5 3.5 4 6.5 5 4.5"})

EXAMPLES(storing,
    {"cast type=u8", F32, U8, "0.5 1.5 2.5 -1 255.5 inf -inf nan", "0 2 2 0 255 255 0 0"},
    {"cast type=i32", F64, I32, "3e9 -3e9 -2.5 nan", "2147483647 -2147483648 -2 0"},
    {"cast type=f32 scale=0.5 offset=1", U8, F32, "0 1 255", "1 1.5 128.5"},
    {"cast type=f64", F32, F64, "-0 0", "-0 0"},
    {"fill value=300", U8, U8, "1 2", "255 255"},
    {"subtract other=5", U8, I16, "0 255", "-5 250"},
    {"subtract other=5 mode=saturate", U8, U8, "0 255", "0 250"},
    {"subtract other=0.5", U8, F64, "0 255", "-0.5 254.5"},
    {"subtract other=-1", I32, I32, "2147483647 0", "2147483647 1"},
    {"roberts", F32, F32, "0x3p100 0 / 0x4p100 0", "0x5p100 0 / 0x1.6a09e6p102 0"},
    {"roberts", F32, F32, "0x3p-140 0 / 0x4p-140 0", "0x5p-140 0 / 0x1.6a09e6p-138 0"})

EXAMPLES(medians,
    {"median size=257", U8, U8, nine, "3 3 3 / 4 5 6 / 7 7 7"},
    {"median size=5 border=shrink", F64, F64, gaps, "nan nan nan 4 6 nan nan nan nan nan 10"},
    {"median size=5 border=shrink nan=omit", F32, F32, gaps, "2.5 3 3.5 4 6 6.5 8 8 9.5 10 10"},
    {"median size=3 align=trailing border=shrink", F64, F64, "1 9 2 3 8", "1 5 2 3 3"},
    {"median size=3 shape=disk border=nearest", U8, U8, "9 0 9 / 0 1 5 / 9 5 9", "9 1 9 / 1 1 5 / 9 5 9"},
    {"hampel size=5", F64, F64, "1 2 3 90 5 6 7", "1 2 3 5 5 6 7"},
    {"median size=2", U8, U8, "254 254", "254 254"},
    {"median size=2", I32, I32, "2147483647 2147483647", "2147483647 2147483647"},
    {"median size=2", F32, F32, "0x1.fffffep127 0x1.fffffep127", "0x1.fffffep127 0x1.fffffep127"},
    {"median size=2", F64, F64, "1.7e308 1.7e308", "1.7e308 1.7e308"},
    {"median size=2", I16, I16, "-3 -2 -1 2 3", "-3 -2 -2 0 2"},
    {"median size=3", F32, F32, "0 -0 -0 0 0", "0 -0 -0 0 0"},
    {"median size=5 border=reflect", U8, U8, "1 2", "2 1"},
    {"median size=3 border=mirror", U8, U8, "9 1 5", "1 5 1"},
    {"median size=4 border=blank even=upper", U8, U8, "1 2 3 4 5 6", "0 0 3 4 0 0"})

EXAMPLES(thresholds,
    {"threshold", F32, U8, "0 0 0 / 0 0.003 0 / 0 0 0", "0 0 0 / 0 255 0 / 0 0 0"},
    {"threshold", U8, U8, "7 7 7", "0 0 0"},
    {"threshold", U8, U8, "0 1 2", "0 255 255"}, /* a tie: the first maximum wins */
    {"threshold", F64, U8, "nan -inf 1 2 inf", "0 0 0 255 255"},
    {"threshold", F64, U8, "-1.7e308 -1.6e308 1.7e308", "0 0 255"},
    {"threshold level=0.1", F32, U8, "0.1 0.09", "255 0"}, /* 0.1 as f32 is above 0.1 */
    {"threshold level=-1", U8, U8, "0 1", "255 255"},
    {"threshold level=1 invert=true", F32, U8, "1 2 nan", "255 0 0"})

EXAMPLES(wavelets,
    {"fsdwt ifsdwt", U8, I16, a, a},
    {"fsdwt levels=1", I32, I32, "-2147483648 2147483647 -2147483648", "-2147483648 -1 -2147483648"},
    {"fsdwt levels=1 ifsdwt levels=1", I32, I32, "-2147483648 2147483647 -2147483648",
     "-2147483648 2147483647 -2147483648"},
    {"wavelet_edges levels=1 level=100", I32, U8, "-2147483648 2147483647 -2147483648", "0 255 0"},
    {"wavelet_edges levels=1 level=39", U8, U8, a, "0 0 0 0 / 255 0 255 255 / 0 0 0 255"},
    {"wavelet_edges levels=1 level=-1", U8, U8, "5 5 5", "0 255 0"},
    {"wavelet_edges levels=1", U8, U8, "0 100 0 100 0 101 0", "0 0 0 0 0 255 0"})

EXAMPLES(gradients,
    {"sobel norm=x", U8, I16, nine, "4 8 4 / 4 8 4 / 4 8 4"},
    {"scharr norm=y", U8, I16, nine, "48 48 48 / 96 96 96 / 48 48 48"},
    {"prewitt norm=l1 border=blank", U8, U8, nine, "0 0 0 / 0 24 0 / 0 0 0"},
    {"sobel", U8, U8, nine, "13 14 13 / 24 25 24 / 13 14 13"},
    {"laplacian", U8, I16, nine, "4 3 2 / 1 0 -1 / -2 -3 -4"},
    {"laplacian", F32, F32, "1 4 9", "3 2 -5"},
    {"canny low=10 high=100", U8, U8, "0 0 50 50 50 55 55", "0 255 0 0 0 0 0"},
    {"canny low=1 high=2", F32, U8, "0 0 9 9 nan 9 9", "0 255 0 0 0 0 0"})

EXAMPLES(smoothing,
    {"gaussian sigma=1 size=3 border=constant", U8, U8, "0 0 255 0 0", "0 70 116 70 0"},
    {"box size=2", U8, U8, "1 2 3 4", "1 2 2 4"},
    {"box size=2 type=f32", U8, F32, "1 2 3 4", "1 1.5 2.5 3.5"},
    {"box", F32, F32, "3 3 nan 3 3 6", "3 nan nan nan 4 5"},
    {"bilateral sigma=1 range=1", U8, U8, "0 0 100 100", "0 0 100 100"},
    {"bilateral sigma=1 range=1", F32, F32, "1 inf 1", "1 inf 1"},
    {"convolve kernel=1,2,3 border=constant", U8, U8, "0 0 1 0 0", "0 1 2 3 0"},
    {"convolve kernel=1,2 border=constant", U8, U8, "0 0 1 0 0", "0 1 2 0 0"},
    {"convolve kernel=1,0,-1 scale=0.5 offset=1", F64, F64, "1 nan 5", "nan 3 nan"})

EXAMPLES(morphology,
    {"dilate size=2", U8, U8, "0 0 9 0 0", "0 9 9 0 0"},
    {"erode size=2", U8, U8, "9 9 0 9 9", "9 9 0 0 9"},
    {"open size=2", U8, U8, "0 9 0 9 9 0", "0 0 0 9 9 0"},
    {"close size=2 border=blank", U8, U8, "9 9 0 9 9", "0 9 9 9 0"},
    {"tophat size=3", U8, U8, "1 9 1 5 5 5 2", "0 8 0 0 0 0 0"},
    {"tophat size=3 invert=true", U8, U8, "9 1 9 5 5 5 8", "0 8 0 0 0 0 0"},
    {"erode shape=cross", U8, U8, nine, "1 1 2 / 1 2 3 / 4 5 6"},
    {"erode", F32, F32, "0 -0 1 1 nan", "-0 -0 -0 nan nan"},
    {"despeckle min=2", U8, U8, "5 0 0 7 / 0 6 0 0", "5 0 0 0 / 0 6 0 0"},
    {"despeckle min=2", F32, F32, "nan 1 -0 2", "nan 1 0 0"})

EXAMPLES(ranges,
    {"normalize", F32, U8, "-1 0 1 inf nan", "0 128 255 255 0"},
    {"normalize type=i16", U8, I16, "3 4", "-32768 32767"},
    {"normalize type=f64", F64, F64, "-1.7e308 0 1.7e308 nan", "0 0.5 1 nan"},
    {"normalize type=i16", U8, I16, "7 7", "0 0"},
    {"histogram bins=2 range=0,1", F64, I64, "0 0.5 1 1.5 nan", "1 2"},
    {"histogram range=1,3 cell=2x3", U8, I64, nine, "1 1 0 / 0 0 1"},
    {"histogram bins=3", F32, I64, "5 5", "0 2 0"},
    {"lbp_circle points=2 method=uniform histogram", U8, I64, "1 2 2", "0 3 0 0"})

EXAMPLES(statistics,
    {"stats", U8, F64, "2 4 4 4 / 5 5 7 9", "8 0 2 9 5 2 40"},
    {"stats", F32, F64, "nan -3 5", "2 1 -3 5 1 4 2"},
    {"stats", F32, F64, "nan nan", "0 2 nan nan nan nan 0"},
    {"stats", F64, F64, "1 inf", "2 0 1 inf inf nan inf"},
    {"stats", F64, F64, "-inf inf", "2 0 -inf inf nan nan nan"},
    {"stats", F64, F64, "0x1p1023 0x1p1023", "2 0 0x1p1023 0x1p1023 0x1p1023 0 inf"})

EXAMPLES(graphs,
    {"median name=smooth subtract source=input other=smooth", U8, I16, "1 9 2 8", "0 7 -6 0"},
    {"", F32, F32, "1 -0", "1 -0"})
/* clang-format on */

TEST_GROUP(examples, cmocka_unit_test(worked_examples), cmocka_unit_test(storing), cmocka_unit_test(medians),
           cmocka_unit_test(thresholds), cmocka_unit_test(wavelets), cmocka_unit_test(gradients),
           cmocka_unit_test(smoothing), cmocka_unit_test(morphology), cmocka_unit_test(ranges),
           cmocka_unit_test(statistics), cmocka_unit_test(graphs));
