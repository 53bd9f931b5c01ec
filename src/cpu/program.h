/* Turns selection networks into programs for the CPU's interpreter. */
#ifndef VP_CPU_PROGRAM_H
#define VP_CPU_PROGRAM_H

#include "cpu/kernels.h"
#include "steps/network.h"

/* The most slots that a program for `spec` uses. Its tile has width 1. */
int64_t vp_program_slots(const vp_network_spec *spec);

/* Made on first use and kept for the life of the process. NULL if memory ran out. */
const vp_program *vp_find_program(const vp_network_spec *spec);

#endif
