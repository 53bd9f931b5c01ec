/* The CPU backend. */
#ifndef VP_CPU_H
#define VP_CPU_H

#include "base/arena.h"
#include "plan/backend.h"

extern const vp_backend_model vp_cpu_model;

/* The instruction sets that run on this processor, best first, ending with "scalar"; NULL after the last. */
const char *vp_cpu_isa(size_t index);

/* `isa` is one of those, or NULL for the best. The backend lives in `arena`. */
vastpix_status vp_open_cpu(const char *isa, vp_arena *arena, vp_backend **backend, vastpix_error *error);

#endif
