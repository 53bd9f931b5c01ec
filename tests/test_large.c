/* Faults that only show at size. */
#include "cuda/driver.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void expect_oracle_on_noise(const char *text, vastpix_shape shape, uint64_t memory) {
    if (!is_my_turn())
        return;
    vastpix_array input = new_array(shape);
    uint64_t state = case_seed(shape.width);
    for (int64_t at = 0; at < vp_shape_bytes(&shape); at += vp_type_size(shape.type))
        vp_store(shape.type, (uint8_t *)input.data + at, (double)random_below(&state, 256));
    expect_oracle(&(job){.text = text, .input = &input, .options.memory = memory});
    free(input.data);
}

static void no_thread_writes_past_the_end(void **unused) {
    (void)unused;
    static const int sides[][2] = {{4000, 2000}, {1, 1},    {1, 3001}, {3001, 1},
                                   {2047, 9},    {2048, 9}, {2049, 9}, {4111, 9}};
    for (size_t i = 0; i < 2 * VP_COUNT(sides); i++)
        expect_oracle_on_noise(
            i % 2 ? "lbp" : "roberts",
            (vastpix_shape){
                .width = sides[i / 2][0], .height = sides[i / 2][1], .channels = 1, .type = VASTPIX_U8},
            0);
}

static void a_small_budget_changes_nothing(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"fill value=9", "fsdwt", "wavelet_edges"};
    for (size_t i = 0; i < VP_COUNT(pipelines); i++)
        expect_oracle_on_noise(
            pipelines[i], (vastpix_shape){.width = 3750, .height = 3750, .channels = 1, .type = VASTPIX_I32},
            8 * VP_MIB);
}

static void vector_stores_go_to_the_right_place(void **unused) {
    (void)unused;
    for (int64_t i = 0; i < 4; i++) {
        if (!is_my_turn())
            continue;
        uint64_t state = case_seed(i);
        const char *text = i < 2 ? "median size=3" : "median size=9";
        vastpix_array input = random_array(
            (vastpix_shape){
                .width = 1440000 + i % 2, .height = 1, .channels = 1, .type = VASTPIX_F32, .is_signal = true},
            &state);
        vastpix_array expected = oracle(text, &input, NULL);
        for (layout in = PACKED; in <= OFFSET_3; in++)
            expect_result(
                &(job){.text = text, .input = &input, .input_layout = in, .output_layout = in * 2 % 4},
                &expected);
        free(input.data);
        free(expected.data);
    }
}

static void an_axis_passes_65535_blocks(void **unused) {
    (void)unused;
    static const int64_t lengths[] = {65536, 524281, 2097121};
    for (size_t i = 0; i < VP_COUNT(lengths); i++) {
        expect_oracle_on_noise(
            "roberts norm=l1",
            (vastpix_shape){.width = 3, .height = lengths[i], .channels = 1, .type = VASTPIX_U8}, 0);
        expect_oracle_on_noise(
            "roberts norm=l1",
            (vastpix_shape){.width = lengths[i], .height = 3, .channels = 1, .type = VASTPIX_U8}, 0);
    }
}

/* Zeros. On the host they take no memory until they are written. */
static uint8_t *zeros(const backend *on, int64_t bytes) {
    if (on->arrays_on_gpu) {
        uint8_t *memory = gpu_alloc(bytes);
        assert_int_equal(vp_cu.cuMemsetD8Async(vp_cu_address_of(memory), 0, bytes, NULL), 0);
        return memory;
    }
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(memory, MAP_FAILED);
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static void free_zeros(const backend *on, uint8_t *memory, int64_t bytes) {
    if (on->arrays_on_gpu)
        gpu_free(memory);
    else
        munmap(memory, bytes);
}

static void move(const backend *on, void *to, const void *from, int64_t bytes, bool to_backend) {
    if (on->arrays_on_gpu)
        gpu_copy(to, from, bytes, to_backend);
    else
        memcpy(to, from, bytes);
}

static void skip_unless_memory(int64_t bytes) {
    size_t gpu_free_bytes = SIZE_MAX, gpu_total_bytes;
    if (!backends->isa)
        assert_int_equal(vp_cu.cuMemGetInfo(&gpu_free_bytes, &gpu_total_bytes), 0);
    if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < bytes || gpu_free_bytes < (size_t)bytes) {
        print_message("skipped: needs %s of memory\n", vp_describe_bytes(bytes).text);
        skip();
    }
}

static void a_stride_passes_31_bits(void **unused) {
    (void)unused;
    const int64_t stride = 2 * VP_GIB, bytes = 2 * stride + 256;
    const uint16_t rows[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    skip_unless_memory(5 * VP_GIB);
    vastpix_array expected = parse_array(VASTPIX_U16, "2 3 3 / 4 5 6 / 7 7 8");
    FOR_EACH_BACKEND(on) {
        if (!is_my_turn())
            continue;
        vastpix_array input = vastpix_image(zeros(on, bytes), VASTPIX_U16, 3, 3, 1);
        input.row_stride = stride;
        input.on_gpu = on->arrays_on_gpu;
        for (int y = 0; y < 3; y++)
            move(on, (uint8_t *)input.data + y * stride, rows[y], sizeof rows[y], true);
        placed_array output = place(expected.shape, PACKED, false, NULL);
        vastpix_options options = options_for(on, (vastpix_options){0});
        vastpix_error error;
        assert_ok(vastpix_filter("median", &input, &output.array, &options, &error), error);
        expect_content(&output, &expected, "rows 2 GiB apart");
        release(&output);
        free_zeros(on, input.data, bytes);
    }
    free(expected.data);
}

/* Zeros, but for the last sample. */
static vastpix_array one_bright_sample(const backend *on, vastpix_shape shape) {
    int64_t bytes = vp_shape_bytes(&shape);
    vastpix_array array = vastpix_packed(zeros(on, bytes), shape);
    array.on_gpu = on->arrays_on_gpu;
    move(on, (uint8_t *)array.data + bytes - 1, &(uint8_t){255}, 1, true);
    return array;
}

/* The pipeline marks the last 2x2 block, or with `is_edge` the rest of it. Its mask is inverted, so an output
 * that was never written shows too. */
static void expect_only_the_last_block(const backend *on, vastpix_shape shape, const char *text,
                                       bool is_edge) {
    int64_t bytes = vp_shape_bytes(&shape), chunk = 16 * VP_MIB, dark = 0;
    vastpix_array input = one_bright_sample(on, shape), output = one_bright_sample(on, shape);
    vastpix_options options = options_for(on, (vastpix_options){0});
    vastpix_error error;
    assert_ok(vastpix_filter(text, &input, &output, &options, &error), error);
    uint8_t *part = malloc(chunk);
    assert_non_null(part);
    for (int64_t start = 0; start < bytes; start += chunk) {
        int64_t count = vp_min(chunk, bytes - start);
        move(on, part, (uint8_t *)output.data + start, count, false);
        for (int64_t i = part[0] == 255 && !memcmp(part, part + 1, count - 1) ? count : 0; i < count; i++) {
            int64_t before_last = bytes - 1 - start - i;
            bool is_marked =
                before_last >= is_edge && before_last % shape.width < 2 && before_last / shape.width < 2;
            assert_int_equal(part[i], is_marked ? 0 : 255);
            dark += is_marked;
        }
    }
    assert_int_equal(dark, (shape.is_signal ? 2 : 4) - is_edge);
    free(part);
    free_zeros(on, input.data, bytes);
    free_zeros(on, output.data, bytes);
}

/* One instruction set is enough at these sizes. */
#define FOR_EACH_DEVICE(on) \
    for (const backend *on /* NOLINT: a declarator */ = backends; \
         (on)->device && ((on) == backends || !(on)->isa); (on)++)

static void offsets_pass_32_bits(void **unused) {
    (void)unused;
    static const struct {
        vastpix_shape shape;
        const char *text;
    } cases[] = {{IMAGE(65537, 65537, 1, VASTPIX_U8), "roberts norm=l1 threshold invert=true"},
                 {SIGNAL(((int64_t)1 << 32) + 77, 1, VASTPIX_U8), "roberts norm=l1 threshold invert=true"},
                 {IMAGE(((int64_t)1 << 31) + 77, 2, 1, VASTPIX_U8), "roberts norm=l1 threshold invert=true"},
                 {IMAGE(46341, 46341, 1, VASTPIX_U8), "dilate despeckle min=4 threshold level=0 invert=true"},
                 {IMAGE(65537, 65537, 1, VASTPIX_U8), "dilate threshold level=0 invert=true"}};
    skip_unless_memory(14 * VP_GIB);
    FOR_EACH_DEVICE(on) {
        for (size_t i = 0; i < VP_COUNT(cases); i++)
            if (is_my_turn())
                expect_only_the_last_block(on, cases[i].shape, cases[i].text, cases[i].text[0] == 'r');
    }
}

static void counts_pass_32_bits(void **unused) {
    (void)unused;
    const vastpix_shape shape = {.width = 65536, .height = 65537, .channels = 1, .type = VASTPIX_U8};
    skip_unless_memory(7 * VP_GIB);
    FOR_EACH_DEVICE(on) {
        for (int bins = 128; bins <= 256; bins += 128) {
            if (!is_my_turn())
                continue;
            int64_t counts[256] = {-1, -1};
            vastpix_array input = one_bright_sample(on, shape),
                          output = vastpix_image(counts, VASTPIX_I64, bins, 1, 1);
            vastpix_options options = options_for(on, (vastpix_options){0});
            vastpix_error error;
            assert_ok(vastpix_filter(bins == 256 ? "histogram" : "histogram bins=128", &input, &output,
                                     &options, &error),
                      error);
            for (int bin = 0; bin < bins; bin++)
                assert_int_equal(counts[bin], bin == 0 ? 4295032831 : bin == bins - 1);
            free_zeros(on, input.data, vp_shape_bytes(&shape));
        }
    }
}

TEST_GROUP(large, cmocka_unit_test(no_thread_writes_past_the_end),
           cmocka_unit_test(a_small_budget_changes_nothing),
           cmocka_unit_test(vector_stores_go_to_the_right_place),
           cmocka_unit_test(an_axis_passes_65535_blocks), cmocka_unit_test(a_stride_passes_31_bits),
           cmocka_unit_test(offsets_pass_32_bits), cmocka_unit_test(counts_pass_32_bits));
