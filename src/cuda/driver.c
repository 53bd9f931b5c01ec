#include "cuda/driver.h"

#include "base/library.h"
#include "base/system.h"

#include <dlfcn.h>
#include <pthread.h>

enum { OLDEST_DRIVER = 12000 };

vp_cu_driver vp_cu;

static struct {
    vastpix_error outcome;
    int version, gpu_count;
    bool forked;
} driver;

vastpix_status vp_cu_check(unsigned result, const char *function, vastpix_error *error) {
    if (!result)
        return VASTPIX_OK;
    if (result == VP_CU_ERROR_OUT_OF_MEMORY)
        return vp_fail(error, VASTPIX_ERROR_MEMORY,
                       "CUDA ran out of memory in %s; free some GPU memory, or use the device cpu", function);
    if (result >= VP_CU_ERROR_STREAM_CAPTURE_UNSUPPORTED && result <= VP_CU_ERROR_CAPTURED_EVENT)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "%s failed because a CUDA graph is being captured; run the job outside the capture",
                       function);
    const char *text = NULL;
    if (vp_cu.cuGetErrorString(result, &text) || !text)
        text = "unknown error";
    return vp_fail(
        error, VASTPIX_ERROR_DEVICE,
        "the GPU failed in %s: %s (CUDA error %u); check it with nvidia-smi, or use the device cpu", function,
        text, result);
}

static vastpix_status forked_error(vastpix_error *error) {
    return vp_fail(
        error, VASTPIX_ERROR_DEVICE,
        "CUDA cannot be used in a process forked from one that had started it; start child processes "
        "with spawn instead of fork, or use the device cpu");
}

static void note_fork(void) {
    driver.forked = true;
}

static vastpix_status load_symbols(vastpix_error *error) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return vp_fail(
            error, VASTPIX_ERROR_DEVICE,
            "no NVIDIA driver was found (libcuda.so.1); with an NVIDIA GPU, install its driver, version "
            "525 or later (Debian: apt install nvidia-driver; Ubuntu: ubuntu-drivers install; WSL2: the "
            "Windows driver; Docker: run with --gpus all); without one, use the device cpu or auto");
#define SYMBOL_ENTRY(function, symbol, parameters) {#symbol, &vp_cu.function},
    const vp_symbol symbols[] = {VP_CU_FUNCTIONS(SYMBOL_ENTRY)};
    const char *missing = vp_load_symbols(library, symbols, VP_COUNT(symbols));
    if (missing)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "the NVIDIA driver lacks %s; update it to version 525 or later", missing);
    return VASTPIX_OK;
}

static vastpix_status start(vastpix_error *error) {
    vp_fill_standard_descriptors();
    VP_TRY(load_symbols(error));
    VP_TRY(VP_CU(error, cuDriverGetVersion, &driver.version));
    if (driver.version < OLDEST_DRIVER)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "the NVIDIA driver supports only CUDA %d.%d; update it to version 525 or later",
                       driver.version / 1000, driver.version % 1000 / 10);
    unsigned result = vp_cu.cuInit(0);
    if (result == VP_CU_ERROR_NOT_INITIALIZED)
        return forked_error(error);
    if (result != VP_CU_ERROR_NO_DEVICE) {
        VP_TRY(vp_cu_check(result, "cuInit", error));
        VP_TRY(VP_CU(error, cuDeviceGetCount, &driver.gpu_count));
    }
    if (!driver.gpu_count)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "the NVIDIA driver sees no GPU; check nvidia-smi, and that CUDA_VISIBLE_DEVICES does "
                       "not hide it");
    pthread_atfork(NULL, NULL, note_fork);
    return VASTPIX_OK;
}

static void start_once(void) {
    start(&driver.outcome);
}

vastpix_status vp_start_driver(vastpix_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    if (driver.forked)
        return forked_error(error);
    if (driver.outcome.status)
        *error = driver.outcome;
    return driver.outcome.status;
}

int vp_driver_version(void) {
    return driver.version;
}

int vp_gpu_count(void) {
    return driver.gpu_count;
}
