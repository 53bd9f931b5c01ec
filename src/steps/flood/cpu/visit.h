#ifndef VP_CPU_VISIT_H
#define VP_CPU_VISIT_H

#include "cpu/kernels/vector.h"
#include "steps/flood/field.h"

#ifndef VP_PORTABLE
extern const vp_visitor KERNEL(visitor);
#endif

#endif
