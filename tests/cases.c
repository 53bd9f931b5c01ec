#include "cases.h"

#include <stdlib.h>

static int count_values(const char *values) {
    int count = 1;
    for (; (values = strchr(values, '|')); values++)
        count++;
    return count;
}

const vp_step *step_named(const char *name) {
    size_t index = 0;
    vastpix_error error;
    assert_ok(vastpix_step_find(name, &index, &error), error);
    return vp_steps.steps[index];
}

int choice_count(const vp_step *step, const char *name) {
    for (const vp_param *param = step->params; param->info.name; param++)
        if (!strcmp(param->info.name, name))
            return count_values(param->info.values);
    return 1;
}

static void append_choice(vp_string *text, const vp_param *param, int64_t choice) {
    const char *value = param->info.values;
    for (; choice > 0; choice--)
        value += strcspn(value, "|") + 1;
    vp_append(text, " %s=%.*s", param->info.name, (int)strcspn(value, "|"), value);
}

/* False if the parameter is not listed. These need values that suit their step, or each other. */
static bool append_special(vp_string *text, const vp_step *step, const char *name, uint64_t *state) {
    static const struct {
        const char *step, *name, *values;
    } specials[] = {{NULL, "sigma", "0.1|0.3|0.5|0.8|1|1|1.4|2|2.5"},
                    {"bilateral", "range", "1e-40|0.7|10|30|30|500|1e300"},
                    {"median", "nan", "propagate|omit"},
                    {"percentile", "nan", "propagate|omit"},
                    {"hampel", "k", "3|3|3|1|0.5|0|1e38|1e300"},
                    {"canny", "low", "-5|0|10|20.5|60|300"},
                    {"canny", "high", "0|30|100|100.5|400|1e30"},
                    {"despeckle", "min", "0|1|2|3|5|20|150"},
                    {"despeckle", "max", "150|4000"},
                    {"fill_holes", "max", "0|1|3|40|99999999999999999999"},
                    {"normalize", "low", "0|0|0|1|25|49.9"},
                    {"normalize", "high", "100|100|100|50|99.5"},
                    {"threshold", "level",
                     "otsu|otsu|otsu|li|triangle|yen|mean|p0|p50|p99.5|p100|0|1|99.5|-2|0.1|255|-1e20|1e40"},
                    {"local_threshold", "r", "127.5|2000"},
                    {"distance", "max", "1e30|1|2.5|40"},
                    {NULL, "spacing", "1|1|1|0.3|7"},
                    {NULL, "h", "0|0|0.5|1|2|30|1e9"},
                    {"lbp_circle", "points", "8|8|8|8|4|1|3|12|16|17|24|32"},
                    {"lbp_circle", "radius", "1|1|1|1|0.4|1.5|2|3|7.3"},
                    {"histogram", "cell", "1x1|3|16|16|7x1|100|100x1"},
                    {"histogram", "range", "0,256|0,255|10,20|-100.5,99|0,1|-1e308,1e308"},
                    {"histogram", "bins", "1|2|10|16|255|256|300"}};
    for (size_t i = 0; i < VP_COUNT(specials); i++) {
        if ((specials[i].step && strcmp(specials[i].step, step->info.name) != 0) ||
            strcmp(specials[i].name, name) != 0)
            continue;
        /* Without bins=, there could be too many. */
        const bool may_be_left_out =
            is_named(step, "histogram") ? strcmp(name, "bins") != 0 : !strcmp(name, "max");
        if (!may_be_left_out || random_below(state, 2))
            append_choice(text, &(vp_param){.info = {.name = name, .values = specials[i].values}},
                          random_below(state, count_values(specials[i].values)));
        return true;
    }
    return false;
}

static void append_kernel(vp_string *text, vp_window size, uint64_t *state) {
    static const char *const weights[] = {"0", "1", "-2", "3", "0.25", "-40000", "0.1", "-1e30"};
    int64_t kinds = 4 + random_below(state, 5);
    const int64_t area = size.width * size.height;
    for (int64_t i = 0; i < area * size.depth; i++)
        vp_append(text, "%s%s",
                  !i               ? " kernel="
                  : i % size.width ? ","
                  : i % area       ? "/"
                                   : "|",
                  weights[random_below(state, kinds)]);
}

void append_random_step(vp_string *text, const vp_step *step, int border, const char *window, bool is_signal,
                        const char *other, uint64_t *state) {
    static const char *const numbers[] = {"0", "7", "-3", "2.5", "100", "255", "1e6", "-0.0", "inf", "nan"};
    static const char *const finite[] = {"0.5", "-1", "257", "0.003921568627", "-128", "1e30"};
    static const char *const levels[] = {"otsu", "otsu", "otsu", "0",     "1",   "99.5",
                                         "-2",   "0.1",  "255",  "-1e20", "1e40"};
    static const char *const percents[] = {"0", "100", "50", "10", "25", "99.9", "33.3", "75", "90", "2"};
    static const int counts[] = {1, 2, 3, 1, 2, 3, 4, 5, 7, 16};
    char *end;
    vp_window size = {.width = strtol(window, &end, 10)};
    size.height = *end ? strtol(end + 1, &end, 10) : is_signal ? 1 : size.width;
    /* Only a volume is given a window with three sides. */
    const bool has_depth = *end;
    size.depth = has_depth ? strtol(end + 1, NULL, 10) : 1;
    bool is_odd = size.width % 2 && size.height % 2 && size.depth % 2,
         is_round = is_odd && (is_signal ||
                               (size.width == size.height && (size.depth == 1 || size.depth == size.width)));
    bool has_other = !is_named(step, "expr") || random_below(state, 2);
    bool window_suits = is_named(step, "gaussian") || is_named(step, "local_threshold")
                            ? is_odd
                            : !is_named(step, "bilateral") || is_round;
    const size_t start = text->length;
    vp_append(text, "%s%s", text->length ? " " : "", step->info.name);
    for (const vp_param *param = step->params; param->info.name; param++) {
        const char *name = param->info.name;
        bool left_out = random_below(state, 3) > 0;
        if (append_special(text, step, name, state) || (!strcmp(name, "shape") && !is_round) ||
            (!strcmp(name, "align") && (!is_signal || strstr(text->text + start, "=blank"))))
            continue;
        switch (param->kind) {
        case VP_PARAM_CHOICE:
            if (border >= 0 && !strcmp(name, "border"))
                append_choice(text, param, border);
            else if (strstr(param->info.values, "|z") && !has_depth)
                append_choice(text, param, random_below(state, count_values(param->info.values) - 1));
            else if (param->info.default_value || !left_out || is_named(step, "cast"))
                append_choice(text, param, random_below(state, count_values(param->info.values)));
            break;
        case VP_PARAM_COUNT: vp_append(text, " %s=%d", name, PICK(state, counts)); break;
        case VP_PARAM_NUMBER: vp_append(text, " %s=%s", name, PICK(state, numbers)); break;
        case VP_PARAM_FINITE:
            if (!left_out)
                vp_append(text, " %s=%s", name, PICK(state, finite));
            break;
        case VP_PARAM_PERCENT: vp_append(text, " %s=%s", name, PICK(state, percents)); break;
        case VP_PARAM_TEXT:
            if (!strcmp(name, "kernel")) {
                append_kernel(text, size, state);
                break;
            }
            vp_append(text, " 'code=");
            append_random_formula(text, &(formula_rules){(int)random_below(state, 3), false, false, left_out},
                                  2, state);
            if (has_depth)
                vp_append(text, " + a[1,0,%d] - %c[0,-1,-1]%s", (int)size.depth / 2, has_other ? 'b' : 'a',
                          left_out ? "" : " + z * depth");
            vp_append(text, " + a%s'", has_other ? " - b" : "");
            break;
        case VP_PARAM_WINDOW:
            if (window_suits && (size.depth == 1 || (step->spans_planes && !is_named(step, "histogram"))) &&
                (param->info.default_value || left_out))
                vp_append(text, " %s=%s", name, window);
            else if (is_named(step, "local_threshold"))
                vp_append(text, " size=3");
            break;
        case VP_PARAM_OWN: vp_append(text, " %s=%s", name, PICK(state, levels)); break;
        case VP_PARAM_OPERAND:
            if (has_other)
                vp_append(text, " %s=%s", name,
                          left_out || !strstr(param->info.values, "NUMBER") ? other : PICK(state, numbers));
            break;
        default: fail_msg("%s's %s= needs values in append_special", step->info.name, name);
        }
    }
    assert_false(text->failed);
}

const char *pipeline_for_kernels(size_t index) {
    /* clang-format off */
    static const char *const more[] = {
        "median size=3", "median size=6x1 nan=omit border=shrink", "median size=200x3", "median size=4x99",
        "median size=900x1", "median size=1x130", "median size=12", "median size=33", "roberts", "subtract other=input mode=abs",
        "wavelet_edges levels=4", "gaussian sigma=9",
        ("convolve kernel=1,2,3,4,5,6,7,8/8,7,6,5,4,3,2,1/1,0,0,0,0,0,0,1/0,1,0,0,0,0,1,0/"
         "0,0,1,0,0,1,0,0/0,0,0,1,1,0,0,0/1,1,1,1,1,1,1,1/9,0,0,0,0,0,0,0"),
        "box size=40", "erode size=40x200", "erode size=700x1", "cast type=f32 gaussian sigma=9", "cast type=i16 gaussian sigma=9", "cast type=f32 box size=40", "lbp_circle radius=19", "despeckle min=5",
        "sobel threshold level=9", "histogram bins=9", "erode size=31 shape=disk", "cast type=f64 erode size=31 shape=disk", "expr code=a[1,1]*x/3%a", "expr code=a[-30,30]//a",
        "median size=7 shape=disk", "median size=15 shape=disk", "median size=49 shape=disk", "median size=5x5x5 shape=disk", "median size=9x9x9 shape=disk",
        "median size=3x3x3", "median size=7x7x7", "median size=200x2x2", "dilate size=7x7x7 shape=disk", "sobel norm=z", "gaussian sigma=1x1x2",
        "cast type=f32 gaussian sigma=1 nan=keep", "cast type=f32 median nan=keep", "crop x=1:", "resize scale=0.7x1.3", "resize scale=0.09",
        "threshold level=yen", "cast type=u16 threshold", "cast type=f32 threshold", "threshold level=p30", "threshold level=200 separate measure other=input"};
    /* clang-format on */
    if (index < VP_COUNT(more))
        return more[index];
    const vastpix_step_info *step = vastpix_step(index - VP_COUNT(more));
    return step ? step->example : NULL;
}

int64_t depth_for_kernels(size_t index) {
    const char *text = pipeline_for_kernels(index), *side = strchr(text, 'x');
    const bool has_three_sides = side && side[1 + strspn(side + 1, "0123456789")] == 'x';
    return has_three_sides || strstr(text, "norm=z") ? 5 : 0;
}

vastpix_shape random_shape(vastpix_type type, bool is_signal, int most_channels, uint64_t *state) {
    static const int widths[] = {1,  2,   3,   7,   15,  16,  17,  33,  63,  64, 65,
                                 66, 127, 128, 129, 160, 191, 256, 257, 304, 523};
    static const int heights[] = {1, 2, 3, 5, 8, 13, 16, 17, 21, 26, 35};
    static const int lengths[] = {1, 2, 5, 31, 64, 67, 500, 1024, 1025, 2050, 4099, 9000};
    static const int channels[] = {1, 1, 1, 1, 1, 2, 3, 3, 4, 5};
    vastpix_shape shape = {.width = is_signal ? PICK(state, lengths) : PICK(state, widths),
                           .height = 1,
                           .channels = 1,
                           .type = type,
                           .is_signal = is_signal};
    shape.height = is_signal ? 1 : PICK(state, heights);
    shape.channels = (int32_t)vp_min(PICK(state, channels), most_channels);
    return shape;
}

layout random_layout(uint64_t *state) {
    static const layout in_place[] = {PACKED, PACKED, ALIGNED_ROWS, ODD_ROWS, FLIPPED};
    return random_below(state, 2) ? PICK(state, in_place) : (layout)random_below(state, LAYOUT_COUNT);
}

int rounds(int on_cpu, int on_gpu) {
    return backends->isa ? on_cpu : on_gpu;
}

void run_case(const vp_step *step, vastpix_shape shape, int border, const char *window, uint64_t *state) {
    vp_string text = {0};
    append_random_step(&text, step, border, window, shape.is_signal, "b", state);
    vastpix_array input = random_array(shape, state);
    if (random_below(state, 3) == 0)
        shape.type = (vastpix_type)random_below(state, VP_TYPE_COUNT);
    vastpix_array other = random_array(shape, state);
    job work = {.text = text.text, .input = &input, .other = &other, .input_layout = random_layout(state)};
    work.output_layout = random_below(state, 2) ? work.input_layout : random_layout(state);
    expect_oracle(&work);
    free(input.data);
    free(other.data);
    free(text.text);
}

int64_t draw_spiral(uint8_t *pixels, int64_t side, int64_t gap) {
    static const int steps[4][2] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
    int64_t x = 0, y = 0, length = 1;
    pixels[0] = 9;
    for (int64_t leg = 0, left; (left = side - 1 - gap * vp_max((leg - 1) / 2, 0)) > 0; leg++) {
        for (length += left; left > 0; left--) {
            x += steps[leg % 4][0];
            y += steps[leg % 4][1];
            pixels[y * side + x] = 9;
        }
    }
    return length;
}
