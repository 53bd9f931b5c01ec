#include "op/step.h"

#include "base/text.h"

#include <string.h>

#define STEP_ADDRESS(name) &vp_step_##name,
static const vp_step *const public_steps[] = {VP_PUBLIC_STEPS(STEP_ADDRESS)};

const vp_step *vp_public_step(size_t index) {
    return index < VP_COUNT(public_steps) ? public_steps[index] : NULL;
}

/* What other libraries call our steps. */
static const char *const other_names[][2] = {
    {"blur", "gaussian"},    {"smooth", "gaussian"},    {"mean", "box"},       {"uniform", "box"},
    {"otsu", "threshold"},   {"binarize", "threshold"}, {"edges", "canny"},    {"difference", "subtract"},
    {"absdiff", "subtract"}, {"minimum", "erode"},      {"maximum", "dilate"}, {"denoise", "median"},
    {"grayscale", "gray"},   {"convert", "cast"},       {"rank", "percentile"}};

vastpix_status vp_find_step(const char *name, const vp_step **step, vastpix_error *error) {
    for (size_t i = 0; (*step = vp_public_step(i)); i++)
        if (!strcmp((*step)->info.name, name))
            return VASTPIX_OK;
    vp_speller speller = {.word = name};
    for (size_t i = 0; vp_public_step(i); i++)
        vp_speller_offer(&speller, vp_public_step(i)->info.name);
    for (size_t i = 0; i < VP_COUNT(other_names); i++)
        if (!strcmp(other_names[i][0], name))
            speller.best = other_names[i][1];
    return vp_usage(error, "there is no step '%.100s'; %s", name, vp_speller_hint(&speller));
}
