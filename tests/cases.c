#include "cases.h"

#include <stdlib.h>
#include <string.h>

static int count_values(const char *values) {
    int count = 1;
    for (; (values = strchr(values, '|')); values++)
        count++;
    return count;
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

void append_random_step(vp_string *text, const vp_step *step, int border, const char *window,
                        const char *other, uint64_t *state) {
    static const char *const numbers[] = {"0", "7", "-3", "2.5", "100", "255", "1e6", "-0.0", "inf", "nan"};
    static const char *const finite[] = {"0.5", "-1", "257", "0.003921568627", "-128", "1e30"};
    static const char *const levels[] = {"otsu", "otsu", "otsu", "0",     "1",   "99.5",
                                         "-2",   "0.1",  "255",  "-1e20", "1e40"};
    static const char *const percents[] = {"0", "100", "50", "10", "25", "99.9", "33.3", "75", "90", "2"};
    static const int counts[] = {1, 2, 3, 1, 2, 3, 4, 5, 7, 16};
    vp_append(text, "%s%s", text->length ? " " : "", step->info.name);
    for (const vp_param *param = step->params; param->info.name; param++) {
        const char *name = param->info.name;
        bool left_out = random_below(state, 3) > 0;
        switch (param->kind) {
        case VP_PARAM_CHOICE:
            if (border >= 0 && !strcmp(name, "border"))
                append_choice(text, param, border);
            else if (param->info.default_value || !left_out || step->id == VP_STEP_cast)
                append_choice(text, param, random_below(state, count_values(param->info.values)));
            break;
        case VP_PARAM_COUNT: vp_append(text, " %s=%d", name, PICK(state, counts)); break;
        case VP_PARAM_NUMBER: vp_append(text, " %s=%s", name, PICK(state, numbers)); break;
        case VP_PARAM_FINITE:
            if (!left_out)
                vp_append(text, " %s=%s", name, PICK(state, finite));
            break;
        case VP_PARAM_PERCENT: vp_append(text, " %s=%s", name, PICK(state, percents)); break;
        case VP_PARAM_WINDOW: vp_append(text, " %s=%s", name, window); break;
        case VP_PARAM_LEVEL: vp_append(text, " %s=%s", name, PICK(state, levels)); break;
        case VP_PARAM_OPERAND:
            vp_append(text, " %s=%s", name, left_out ? other : PICK(state, numbers));
            break;
        }
    }
    assert_false(text->failed);
}

vastpix_shape random_shape(vastpix_type type, bool is_signal, int most_channels, uint64_t *state) {
    static const int widths[] = {1,  2,   3,   7,   15,  16,  17,  33,  63,  64, 65,
                                 66, 127, 128, 129, 160, 191, 256, 257, 304, 523};
    static const int heights[] = {1, 2, 3, 5, 8, 13, 16, 17, 21, 26, 35};
    static const int lengths[] = {1, 2, 5, 31, 64, 67, 500, 1024, 1025, 2050, 4099, 9000};
    static const int channels[] = {1, 1, 1, 1, 1, 2, 3, 3, 4, 5};
    vastpix_shape shape = {is_signal ? PICK(state, lengths) : PICK(state, widths), 1, 1, type, is_signal};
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
    append_random_step(&text, step, border, window, "b", state);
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
