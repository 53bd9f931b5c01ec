/* The steps on objects give what their references do, in any tiles and budget. */
#include "cases.h"

#include <stdlib.h>

static void worked_examples(void **unused) {
    (void)unused;
    static const char mask[] = "1 1 0 0 1 / 0 1 0 1 0 / 0 0 0 0 0 / 1 1 1 0 0";
    static const char *const floods[][2] = {{"0 1 5 2 2 2 0", "1 1 1 2 2 2 2"},
                                            {"0 3 3 3 3 3 0", "1 1 1 1 2 2 2"}};
    if (!is_my_turn())
        return;
    expect_values("label", VASTPIX_U8, mask, VASTPIX_I32, "1 1 0 0 2 / 0 1 0 2 0 / 0 0 0 0 0 / 3 3 3 0 0");
    expect_values("label connectivity=faces", VASTPIX_U8, mask, VASTPIX_I32,
                  "1 1 0 0 2 / 0 1 0 3 0 / 0 0 0 0 0 / 4 4 4 0 0");
    expect_values("maxima", VASTPIX_U8, "1 5 2 4 3 9 9 0", VASTPIX_U8, "0 255 0 255 0 255 255 0");
    expect_values("maxima h=2", VASTPIX_U8, "1 5 2 4 3 9 9 0", VASTPIX_U8, "0 255 0 0 0 255 255 0");
    expect_values("maxima", VASTPIX_U8, "7 7 / 7 7", VASTPIX_U8, "0 0 / 0 0");
    expect_values("distance", VASTPIX_U8, "1 1 / 1 1", VASTPIX_F32, "inf inf / inf inf");
    vastpix_array seeds = parse_array(VASTPIX_I32, "1 0 0 0 0 0 2");
    for (size_t i = 0; i < VP_COUNT(floods); i++) {
        vastpix_array heights = parse_array(VASTPIX_U8, floods[i][0]),
                      labels = parse_array(VASTPIX_I32, floods[i][1]);
        expect_result(&(job){.text = "watershed other=b", .input = &heights, .other = &seeds}, &labels);
        free(heights.data);
        free(labels.data);
    }
    free(seeds.data);
}

static void rows_need_their_own_function(void **unused) {
    (void)unused;
    vastpix_array mask = parse_array(VASTPIX_U8, "1 1 0 0 1 / 0 1 0 1 0 / 0 0 0 0 0 / 1 1 1 0 0");
    const vastpix_options options = options_for(backends, (vastpix_options){0});
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vastpix_table table = {0};
    assert_ok(vastpix_pipeline_parse("label measure properties=size,x,y,x_min,x_max", &pipeline, &error),
              error);
    assert_error(vastpix_run(pipeline, &mask, &mask, &options, &error), &error, VASTPIX_ERROR_USAGE,
                 "vastpix_run_table");
    assert_ok(vastpix_run_table(pipeline, &mask, &table, &options, &error), error);
    assert_int_equal(table.row_count, 3);
    assert_string_equal(table.columns[5].name, "x_max");
    assert_memory_equal(table.numbers + table.column_count, ((double[]){2, 2, 3.5, 0.5, 3, 4}),
                        6 * sizeof(double));
    vastpix_table_free(&table);
    vastpix_pipeline_free(pipeline);
    free(mask.data);
}

/* Blurred noise of about `levels` values, of which half the samples are 0. It has plateaus, holes and necks.
 */
static vastpix_array random_hills(vastpix_shape shape, uint64_t *state) {
    static const int sizes[] = {1, 2, 3, 7}, levels[] = {1, 1, 3, 40};
    const vastpix_type type = shape.type;
    shape.type = VASTPIX_U8;
    vastpix_array noise = noise_array(shape, state);
    vp_string text = {0};
    const int size = PICK(state, sizes), most = PICK(state, levels);
    vp_append(&text, "box size=%d expr 'code=min(max(a - %d, 0), %d)' cast type=%s", size,
              122 + (int)random_below(state, 12), most, vp_type_name(type));
    vastpix_array hills = oracle(text.text, &noise, NULL);
    free(noise.data);
    free(text.text);
    return hills;
}

static void check_in_random_tiles(const char *text, uint64_t *state) {
    static const vastpix_shape shapes[] = {IMAGE(203, 75, 1, 0),
                                           IMAGE(128, 66, 1, 0),
                                           IMAGE(530, 9, 1, 0),
                                           IMAGE(2, 300, 1, 0),
                                           IMAGE(1100, 35, 1, 0),
                                           SIGNAL(3001, 1, 0),
                                           {.width = 70, .height = 19, .depth = 11, .channels = 1},
                                           {.width = 9, .height = 34, .depth = 37, .channels = 1},
                                           {.width = 35, .height = 20, .batch = 3, .channels = 1},
                                           {.width = 20, .height = 9, .depth = 5, .batch = 2, .channels = 1}};
    static const int64_t tiles[][3] = {{0, 0, 0},   {0, 0, 0}, {7, 5, 3},   {64, 3, 0},
                                       {65, 33, 4}, {0, 8, 1}, {100, 0, 0}, {1, 1, 1}};
    vastpix_shape shape = PICK(state, shapes);
    shape.type = random_below(state, 2) ? VASTPIX_U8 : (vastpix_type)random_below(state, VP_TYPE_COUNT);
    const int64_t *tile = PICK(state, tiles);
    while (vp_piece_count(vp_whole(&shape), tile[0] ? tile[0] : VP_HUGE, tile[1] ? tile[1] : VP_HUGE) *
               vp_shape_planes(&shape) >
           (int64_t)rounds(600, 40) * vp_max(tile[2], 1) + vp_shape_planes(&shape))
        *(shape.width > shape.height ? &shape.width : &shape.height) /= 2;
    vastpix_array input = random_hills(shape, state);
    shape.type = (vastpix_type)random_below(state, VP_TYPE_COUNT);
    shape.channels = strstr(text, "measure") && !random_below(state, 4) ? 3 : 1;
    vastpix_array other = strstr(text, "measure") ? random_array(shape, state) : random_hills(shape, state);
    job work = {.text = text, .input = &input, .other = &other, .input_layout = random_layout(state)};
    work.options = (vastpix_options){.tile_width = tile[0],
                                     .tile_height = tile[1],
                                     .tile_depth = tile[2],
                                     .threads = 1 + random_below(state, 3)};
    (strstr(text, "measure") ? expect_rows : expect_oracle)(&work);
    free(input.data);
    free(other.data);
}

static void objects_are_the_same_in_any_tiles(void **unused) {
    (void)unused;
    static const char *const texts[] = {
        "label",
        "label connectivity=faces",
        "label by=value",
        "label by=value connectivity=faces",
        "fill_holes",
        "fill_holes max=5 connectivity=full",
        "despeckle min=3 max=90 connectivity=faces",
        "despeckle edge=drop by=value",
        "distance",
        "distance spacing=0.7 max=3",
        "dilate size=9 distance",
        "reconstruct other=b",
        "reconstruct other=b connectivity=faces",
        "maxima",
        "maxima h=2 connectivity=faces",
        "separate",
        "dilate separate h=0",
        "maxima label name=seeds watershed source=b other=seeds",
        "erode label name=seeds watershed source=b other=seeds connectivity=full",
        "local_threshold size=35 method=sauvola r=30 k=-0.1",
        "local_threshold size=71x1 invert=true",
        "label measure",
        "label connectivity=faces measure other=b",
        "label by=value measure properties=size,x_max",
        "label measure properties=size,mean,max other=b",
        "cast type=f32 measure other=b",
        "separate measure"};
    for (uint64_t i = 0; i < VP_COUNT(texts) * rounds(24, 8); i++) {
        uint64_t state = case_seed(1100000 + i);
        if (is_my_turn())
            check_in_random_tiles(texts[i % VP_COUNT(texts)], &state);
    }
}

/* Under the small budget the seams are in a temporary file. */
static void a_spiral_winds_through_every_tile(void **unused) {
    (void)unused;
    static const char *const texts[] = {
        "label",        "fill_holes",        "reconstruct source=b other=input",
        "maxima",       "watershed other=b", "expr code=9-a watershed other=b",
        "label measure"};
    static const vastpix_options options[] = {
        {.threads = 2}, {.tile_width = 70, .tile_height = 50}, {.memory = 3 * VP_MIB}};
    const int64_t side = stand_in ? 101 : 601;
    vastpix_array spiral = new_array((vastpix_shape)IMAGE(side, side, 1, VASTPIX_U8)),
                  seeds = new_array(spiral.shape);
    draw_spiral(spiral.data, side, 2);
    ((uint8_t *)seeds.data)[0] = 5;
    ((uint8_t *)seeds.data)[side * (side / 2) + side / 2] = 2;
    for (size_t i = 0; i < VP_COUNT(texts) * VP_COUNT(options); i++) {
        const job work = {.text = texts[i / VP_COUNT(options)],
                          .input = &spiral,
                          .other = &seeds,
                          .options = options[i % VP_COUNT(options)]};
        if (is_my_turn())
            (strstr(work.text, "measure") ? expect_rows : expect_oracle)(&work);
    }
    free(spiral.data);
    free(seeds.data);
}

TEST_GROUP(objects, cmocka_unit_test(worked_examples), cmocka_unit_test(rows_need_their_own_function),
           cmocka_unit_test(objects_are_the_same_in_any_tiles),
           cmocka_unit_test(a_spiral_winds_through_every_tile));
