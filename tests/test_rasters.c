/* Missing samples, and the steps that move samples, on every backend and in any tiles, against the
 * references. */
#include "cases.h"

#include <math.h>
#include <stdlib.h>

static vastpix_shape random_raster(vastpix_type type, uint64_t *state) {
    vastpix_shape shape = random_shape(type, random_below(state, 8) == 0, 4, state);
    shape.depth = shape.is_signal || random_below(state, 3) ? 0 : 1 + random_below(state, 6);
    shape.batch = random_below(state, 4) ? 0 : 1 + random_below(state, 3);
    while (shape.width * shape.height * shape.channels * vp_shape_planes(&shape) > 9000)
        *(shape.height > 9 ? &shape.height : &shape.width) /= 2;
    return shape;
}

static vastpix_options random_tiles(uint64_t *state) {
    vastpix_options options = {.threads = 1 + random_below(state, 3)};
    if (random_below(state, 2)) {
        options.tile_width = 1 + random_below(state, 90);
        options.tile_height = 1 + random_below(state, 12);
        options.tile_depth = random_below(state, 3);
    }
    return options;
}

/* Single samples, runs, or nearly all. */
static bool next_is_hole(bool is_hole, int64_t kind, uint64_t *state) {
    static const int starts[] = {400, 9, 150, 2}, ends[] = {1, 1, 40, 30};
    return is_hole ? random_below(state, ends[kind]) > 0 : random_below(state, starts[kind]) == 0;
}

/* By a no-data value, by a mask that `mask` then holds, or by both. */
static void make_holes(vastpix_array *array, vastpix_array *mask, uint64_t *state) {
    vastpix_shape *shape = &array->shape;
    const double values[] = {0, 7, 100, -9999, vp_type_min(shape->type), vp_type_max(shape->type), NAN};
    const int64_t way = random_below(state, 5), kind = random_below(state, 4),
                  size = vp_type_size(shape->type);
    bool is_hole = false;
    shape->has_no_data = way > 0;
    shape->no_data = PICK(state, values);
    for (int64_t at = 0; shape->has_no_data && at < vp_shape_bytes(shape); at += size)
        if ((is_hole = next_is_hole(is_hole, kind, state)))
            vp_store(shape->type, (uint8_t *)array->data + at, shape->no_data);
    if (way > 1)
        return;
    shape->mask_channels = random_below(state, 2) ? 1 : shape->channels;
    *mask = new_array(vp_mask_shape(shape));
    array->mask = mask;
    for (int64_t i = 0; i < vp_shape_bytes(&mask->shape); i++)
        ((uint8_t *)mask->data)[i] = (is_hole = next_is_hole(is_hole, kind, state)) ? 1 + i % 255 : 0;
}

static void check(const char *text, vastpix_shape shape, bool has_holes, uint64_t *state) {
    vastpix_array input = random_array(shape, state), mask = {0};
    shape.channels = random_below(state, 3) ? shape.channels : 1;
    vastpix_array other = random_array(shape, state);
    if (has_holes)
        make_holes(&input, &mask, state);
    other.shape.has_no_data = has_holes && random_below(state, 2);
    job work = {.text = text,
                .input = &input,
                .other = &other,
                .options = random_tiles(state),
                .may_only_copy = true};
    work.input_layout = random_layout(state);
    work.output_layout = random_below(state, 2) ? work.input_layout : random_layout(state);
    if (is_my_turn()) {
        vastpix_array expected = lowered_oracle(text, &input, &other);
        expect_result(&work, &expected);
        free_with_mask(&expected);
    }
    free(input.data);
    free(other.data);
    free(mask.data);
}

static void append_step(vp_string *text, const vp_step *step, const vastpix_shape *shape, uint64_t *state) {
    static const char *const flat[] = {"3", "3", "5", "4", "9"}, *const solid[] = {"3x3x3", "2x3x2", "5x5x3",
                                                                                   "3x3x1"};
    append_random_step(text, step, -1, shape->depth ? PICK(state, solid) : PICK(state, flat),
                       shape->is_signal, "b", state);
}

static void every_step_with_missing_samples(void **unused) {
    (void)unused;
    for (uint64_t i = 0; i < vp_steps.count * rounds(30, 6); i++) {
        uint64_t state = case_seed(1000000 + i);
        const vp_step *step = vp_steps.steps[i % vp_steps.count];
        const vastpix_shape shape =
            random_raster((vastpix_type)((i + i / vp_steps.count) % VP_TYPE_COUNT), &state);
        vp_string text = {0};
        if (!takes_random_cases(step))
            continue;
        append_step(&text, step, &shape, &state);
        check(text.text, shape, true, &state);
        free(text.text);
    }
}

/* These are mended where a window meets a hole. */
static void means_and_ranks_are_mended(void **unused) {
    (void)unused;
    static const char *const texts[] = {"gaussian sigma=1",
                                        "gaussian sigma=2 nan=omit border=reflect",
                                        "gaussian sigma=4.5x0.7",
                                        "box size=5",
                                        "box size=4 nan=omit type=f32",
                                        "median",
                                        "median size=5 nan=omit border=shrink",
                                        "percentile q=30 size=2",
                                        "median size=9x6",
                                        "median size=13x11",
                                        "dilate size=5",
                                        "erode size=7x3 nan=omit",
                                        "open",
                                        "sobel",
                                        "threshold",
                                        "normalize type=f32"};
    for (uint64_t i = 0; i < VP_COUNT(texts) * rounds(24, 6); i++) {
        uint64_t state = case_seed(1010000 + i);
        vastpix_shape shape = random_raster((vastpix_type)(i / VP_COUNT(texts) % VP_TYPE_COUNT), &state);
        shape.is_signal = false;
        /* Tall enough for more than one of a GPU's regions. */
        if (i % 5 == 0)
            shape = (vastpix_shape){
                .width = 1100 / vp_type_size(shape.type), .height = 70, .channels = 1, .type = shape.type};
        check(texts[i % VP_COUNT(texts)], shape, true, &state);
    }
}

/* Kernels only look closer once they have seen something, so each must see a hole wherever it lies. */
static void a_lone_hole_is_found(void **unused) {
    (void)unused;
    static const char *const texts[] = {"gaussian sigma=2", "box size=3", "median",
                                        "median size=5",    "dilate",     "sobel"};
    for (uint64_t i = 0; i < 36 * (uint64_t)rounds(8, 8); i++) {
        uint64_t state = case_seed(1030000 + i);
        vastpix_shape shape = {.width = i / 36 % 2 ? 304 : 301,
                               .height = 45,
                               .channels = 1,
                               .type = (vastpix_type)(i % VP_TYPE_COUNT),
                               .has_no_data = true};
        shape.no_data = i / 72 % 2 ? 250 : vp_is_float(shape.type) && i / 144 ? NAN : 0;
        vastpix_array input = new_array(shape);
        const vp_view view = vp_array_view(&input);
        for (int64_t k = 0; k < shape.width * shape.height; k++)
            vp_store(shape.type, vp_at(&view, k % shape.width, k / shape.width),
                     (double)(20 + random_below(&state, 200)));
        /* Mostly at an edge of the array, or of a tile. */
        const int64_t columns[] = {0, shape.width - 1, 159, 160, random_below(&state, shape.width)},
                      rows[] = {0, 44, 23, 24, random_below(&state, 45)};
        const int64_t column = PICK(&state, columns);
        vp_store(shape.type, vp_at(&view, column, PICK(&state, rows)), shape.no_data);
        const job work = {.text = texts[i / VP_TYPE_COUNT % VP_COUNT(texts)],
                          .input = &input,
                          .options = {.tile_width = 160, .tile_height = 24}};
        if (is_my_turn()) {
            vastpix_array expected = lowered_oracle(work.text, &input, NULL);
            expect_result(&work, &expected);
            free_with_mask(&expected);
        }
        free(input.data);
    }
}

/* The kernel for many planes and the one that watches for high suspects differ only in the name of a define.
 */
static void a_kernel_that_watches_is_told_from_others(void **unused) {
    (void)unused;
    uint64_t state = case_seed(1040000);
    for (int batch = 2; batch >= 0; batch -= 2) {
        vastpix_array input = noise_array((vastpix_shape){.width = 256,
                                                          .height = 40,
                                                          .batch = batch,
                                                          .channels = 1,
                                                          .type = VASTPIX_U8,
                                                          .has_no_data = !batch,
                                                          .no_data = 255},
                                          &state);
        vastpix_array expected = lowered_oracle("median border=mirror", &input, NULL);
        expect_result(&(job){.text = "median border=mirror", .input = &input}, &expected);
        free(expected.data);
        free(input.data);
    }
}

static void append_range(vp_string *text, char axis, int64_t length, uint64_t *state) {
    const int64_t low = random_below(state, vp_max(length, 1));
    if (length && (axis == 'x' || random_below(state, 2)))
        vp_append(text, " %c=%d:%d", axis, (int)low, (int)(low + 1 + random_below(state, length - low)));
}

enum { PICK_CHANNELS, MERGE, CROP, RESIZE, RESIZE_EVENLY, PROJECT, PROJECT_AGAIN, CHANNEL_FORMULA, MOVES };

static void append_move(vp_string *text, int move, const vastpix_shape *shape, uint64_t *state) {
    static const char *const resizings[] = {
        "", "", " method=area", " method=linear", " method=cubic", " method=nearest"};
    static const char *const scales[] = {"0.5", "0.3", "2", "1.7", "0.25", "1"},
                             *const fills[] = {"", "", "", " nan=omit", " nan=propagate", " type=f32"};
    static const char *const folds[] = {"max", "min", "mean", "sum", "std", "median"};
    const char *axes = shape->depth ? "zzzyx" : shape->is_signal ? "xxxxx" : "yyyxx";
    const int channels[] = {1 + (int)random_below(state, shape->channels),
                            1 + (int)random_below(state, shape->channels)};
    switch (move) {
    case PICK_CHANNELS:
        vp_append(text, random_below(state, 2) ? " pick channels=%d" : " pick channels=%d,%d,1", channels[0],
                  channels[1]);
        break;
    case MERGE: vp_append(text, " merge other=b"); break;
    case CROP:
        vp_append(text, " crop");
        append_range(text, 'x', shape->width, state);
        append_range(text, 'y', shape->is_signal ? 0 : shape->height, state);
        append_range(text, 'z', shape->depth, state);
        append_range(text, 'n', shape->batch, state);
        break;
    case RESIZE:
        vp_append(text, " resize scale=%s", PICK(state, scales));
        if (!shape->is_signal && random_below(state, 2))
            vp_append(text, "x%s", PICK(state, scales));
        vp_append(text, "%s", PICK(state, resizings));
        break;
    case RESIZE_EVENLY: vp_append(text, " resize scale=%s", random_below(state, 3) ? "0.5" : "0.25"); break;
    case CHANNEL_FORMULA:
        vp_append(
            text,
            " expr 'code=atan2(a.%d[1,0], f.1) + sin(a.%d) * k - log(f.1) + pow(exp(cos(a.1)), k)' f=b k=1.5",
            channels[0], channels[1]);
        break;
    default:
        vp_append(text, " project along=%c",
                  shape->batch && random_below(state, 2) ? 'n' : axes[random_below(state, 5)]);
        vp_append(text, " method=%s", PICK(state, folds));
    }
    if (move >= RESIZE && move <= PROJECT_AGAIN)
        vp_append(text, "%s", PICK(state, fills));
}

static void every_move_among_other_steps(void **unused) {
    (void)unused;
    static const char *const around[] = {
        "", "", "", " median", " box size=4", " normalize", " dilate subtract other=3"};
    for (uint64_t i = 0; i < MOVES * (uint64_t)rounds(120, 24); i++) {
        uint64_t state = case_seed(1020000 + i);
        vastpix_shape shape = random_raster((vastpix_type)(i / MOVES % VP_TYPE_COUNT), &state);
        if (i % MOVES == RESIZE_EVENLY) {
            shape.width = vp_round_up(shape.width, 16);
            shape.height = shape.is_signal ? 1 : vp_round_up(shape.height, 4);
            shape.depth = vp_round_up(shape.depth, 4);
        }
        vp_string text = {0};
        vp_append(&text, "%s", PICK(&state, around));
        append_move(&text, (int)(i % MOVES), &shape, &state);
        vp_append(&text, "%s", PICK(&state, around));
        check(text.text, shape, random_below(&state, 3) == 0, &state);
        free(text.text);
    }
}

TEST_GROUP(rasters, cmocka_unit_test(a_kernel_that_watches_is_told_from_others),
           cmocka_unit_test(every_step_with_missing_samples), cmocka_unit_test(means_and_ranks_are_mended),
           cmocka_unit_test(a_lone_hole_is_found), cmocka_unit_test(every_move_among_other_steps));
