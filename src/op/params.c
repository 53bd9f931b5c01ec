#include "op/params.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static vastpix_status parse_choice(const vp_param *param, const char *text, int *choice,
                                   vastpix_error *error) {
    char names[128], *rest = names;
    snprintf(names, sizeof names, "%s", param->info.values);
    vp_speller speller = {.word = text};
    for (int index = 0; rest; index++) {
        const char *name = strsep(&rest, "|");
        if (!strcmp(name, text)) {
            *choice = index;
            return VASTPIX_OK;
        }
        vp_speller_offer(&speller, name);
    }
    return vp_usage(error, "%s=%.100s is not valid; %s (%s=%s)", param->info.name, text,
                    vp_speller_hint(&speller), param->info.name, param->info.values);
}

/* Leading digits as a number, saturating; 0 if there are none. */
static int64_t parse_count(const char *text, char **end) {
    *end = (char *)text;
    return vp_is_digit(*text) ? strtoll(text, end, 10) : 0;
}

static bool parse_window(const char *text, vp_window *window) {
    char *end;
    *window = (vp_window){.width = parse_count(text, &end), .height = 0};
    if ((*end == 'x' || *end == 'X') && !(window->height = parse_count(end + 1, &end)))
        return false;
    window->depth = window->height > 0;
    if ((*end == 'x' || *end == 'X') && !(window->depth = parse_count(end + 1, &end)))
        return false;
    return window->width > 0 && !*end;
}

bool vp_take_number(const char **text, const char *separators, double *value) {
    char number[2 * VP_NUMBER_LENGTH];
    const char *start = *text + strspn(*text, " ");
    size_t length = strcspn(start, separators);
    *text = start + length;
    while (length && start[length - 1] == ' ')
        length--;
    if (length >= sizeof number)
        return false;
    memcpy(number, start, length);
    number[length] = '\0';
    return vp_parse_number(number, value) && isfinite(*value);
}

vastpix_status vp_refuse_param(const vp_param *param, const char *text, const char *wanted,
                               vastpix_error *error) {
    return vp_usage(error, "%s=%.100s is not valid; give %s", param->info.name, text, wanted);
}

void vp_count_sides(const char *text, vp_params *params) {
    int sides = 1;
    for (; *text; text++)
        sides += *text == 'x' || *text == 'X';
    params->sides = (int)vp_max(params->sides, sides);
}

bool vp_parse_by_axis(const char *text, double numbers[3], vp_params *params) {
    numbers[1] = numbers[2] = NAN;
    vp_count_sides(text, params);
    for (int axis = 0; axis < 3 && vp_take_number(&text, "xX", &numbers[axis]) && numbers[axis] >= 0; axis++)
        if (!*text++)
            return true;
    return false;
}

vastpix_status vp_parse_param(const vp_param *param, const char *text, vp_params *params,
                              vastpix_error *error) {
    void *field = vp_param_field(param, params);
    const char *wanted = NULL;
    switch (param->kind) {
    case VP_PARAM_CHOICE: return parse_choice(param, text, field, error);
    case VP_PARAM_COUNT: {
        char *end;
        int64_t count = parse_count(text, &end);
        if (*end || count < 1 || count > param->limit)
            return vp_usage(error, "%s=%.100s is not valid; give a whole number from 1 to the limit of %d",
                            param->info.name, text, param->limit);
        *(int *)field = (int)count;
        break;
    }
    case VP_PARAM_NUMBER: wanted = vp_parse_number(text, field) ? NULL : "a number such as 2 or -0.5"; break;
    case VP_PARAM_FINITE:
        wanted = vp_parse_number(text, field) && isfinite(*(double *)field) ? NULL : "a finite number";
        break;
    case VP_PARAM_PERCENT:
        wanted = vp_parse_number(text, field) && *(double *)field >= 0 && *(double *)field <= 100
                     ? NULL
                     : "a number from 0 to 100";
        break;
    case VP_PARAM_POSITIVE:
        wanted = vp_parse_number(text, field) && isfinite(*(double *)field) && *(double *)field > 0
                     ? NULL
                     : "a finite number above 0";
        break;
    case VP_PARAM_SAMPLES: {
        char *end;
        *(int64_t *)field = vp_min(parse_count(text, &end), VP_HUGE);
        wanted = *end ? "a whole number of samples" : NULL;
        break;
    }
    case VP_PARAM_WINDOW:
        vp_count_sides(text, params);
        wanted = parse_window(text, field) ? NULL : "N, WxH or WxHxD, whole numbers from 1";
        break;
    case VP_PARAM_OWN:
    case VP_PARAM_TEXT: return param->parse(param, text, params, error);
    case VP_PARAM_OPERAND:
    case VP_PARAM_EXTRA: break;
    }
    return wanted ? vp_refuse_param(param, text, wanted, error) : VASTPIX_OK;
}

void vp_default_params(const vp_param *list, vp_params *params) {
    *params = (vp_params){.type = VP_TYPE_UNSET, .nan = VP_NAN_UNSET};
    vastpix_error unused;
    for (const vp_param *param = list; param->info.name; param++)
        if (param->info.default_value)
            vp_parse_param(param, param->info.default_value, params, &unused);
}
