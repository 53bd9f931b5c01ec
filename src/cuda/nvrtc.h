/* Finding NVRTC, NVIDIA's compiler, and loading it at run time. */
#ifndef VP_CUDA_NVRTC_H
#define VP_CUDA_NVRTC_H

#include "base/error.h"

typedef struct _nvrtcProgram *nvrtc_program; /* NOLINT: NVRTC's own name */

#define VP_NVRTC_FUNCTIONS(X) \
    X(nvrtcVersion, (int *, int *)) \
    X(nvrtcGetNumSupportedArchs, (int *)) \
    X(nvrtcGetSupportedArchs, (int *)) \
    X(nvrtcCreateProgram, \
      (nvrtc_program *, const char *, const char *, int, const char *const *, const char *const *)) \
    X(nvrtcDestroyProgram, (nvrtc_program *)) \
    X(nvrtcCompileProgram, (nvrtc_program, int, const char *const *)) \
    X(nvrtcGetProgramLogSize, (nvrtc_program, size_t *)) \
    X(nvrtcGetProgramLog, (nvrtc_program, char *)) \
    X(nvrtcGetCUBINSize, (nvrtc_program, size_t *)) \
    X(nvrtcGetCUBIN, (nvrtc_program, char *)) \
    X(nvrtcGetPTXSize, (nvrtc_program, size_t *)) \
    X(nvrtcGetPTX, (nvrtc_program, char *))

#define VP_NVRTC_MEMBER(function, parameters) unsigned(*function) parameters; /* NOLINT: a declarator */
typedef struct {
    VP_NVRTC_FUNCTIONS(VP_NVRTC_MEMBER)
    int major, minor;
    int architecture; /* the GPU's, or the newest known one before it */
    bool makes_ptx;
    _Atomic(bool) is_whole; /* its built-ins were found beside it, or it has compiled without */
} vp_compiler;

/* Finds an NVRTC that suits a GPU of this `architecture` (90 for 9.0) and a driver of this version. It stays
 * loaded. The error says what is missing and how to get it. */
vastpix_status vp_open_compiler(int architecture, int driver_version, vp_compiler **compiler,
                                vastpix_error *error);

/* 100 * major + minor */
int vp_compiler_version(const vp_compiler *compiler);

#endif
