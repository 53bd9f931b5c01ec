#include "op/step.h"

#include "base/text.h"

#include <string.h>

vastpix_status vp_find_step(const vp_step_list *list, const char *name, size_t *index, vastpix_error *error) {
    for (size_t i = 0; i < list->count; i++) {
        if (!strcmp(list->steps[i]->info.name, name)) {
            *index = i;
            return VASTPIX_OK;
        }
    }
    vp_speller speller = {.word = name};
    for (size_t i = 0; i < list->count; i++)
        vp_speller_offer(&speller, list->steps[i]->info.name);
    for (size_t i = 0; i < list->count; i++)
        for (const char *const *other = list->steps[i]->other_names; other && *other; other++)
            if (!strcmp(*other, name))
                speller.best = list->steps[i]->info.name;
    return vp_usage(error, "there is no step '%.100s'; %s", name, vp_speller_hint(&speller));
}
