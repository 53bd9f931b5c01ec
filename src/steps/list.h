/* The one header of src/steps that the other layers may include. */
#ifndef VP_STEP_LIST_H
#define VP_STEP_LIST_H

#include "op/step.h"

extern const vp_step_list vp_steps;

#endif
