/* Which kinds of job a GPU has run, so that their kernels are likely to be compiled. That can be asked
 * without starting one. A wrong guess either way costs only time. */
#ifndef VP_CUDA_KNOWN_JOBS_H
#define VP_CUDA_KNOWN_JOBS_H

#include "op/graph.h"

/* True if the job is new to this process. With `lasts`, a mark in the kernel cache tells later processes. */
bool vp_note_job(const vp_graph *graph, bool lasts);

/* To this process, or from such a mark. */
bool vp_is_known_job(const vp_graph *graph);

#endif
