#include "steps/step.h"

#include "base/text.h"

#include <string.h>

#define STEP_ADDRESS(name) &vp_step_##name,
static const vp_step *const public_steps[] = {VP_PUBLIC_STEPS(STEP_ADDRESS)};

const vp_step *vp_public_step(size_t index) {
    return index < VP_COUNT(public_steps) ? public_steps[index] : NULL;
}

vastpix_status vp_find_step(const char *name, const vp_step **step, vastpix_error *error) {
    for (size_t i = 0; (*step = vp_public_step(i)); i++)
        if (!strcmp((*step)->info.name, name))
            return VASTPIX_OK;
    vp_speller speller = {.word = name};
    for (size_t i = 0; vp_public_step(i); i++)
        vp_speller_offer(&speller, vp_public_step(i)->info.name);
    return vp_usage(error, "there is no step '%.100s'; %s", name, vp_speller_hint(&speller));
}
