#include "cuda/compiler.h"

#include "cuda/cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Everything that decides a binary. */
typedef struct {
    vp_string main, program, stages;
    char architecture[48];
    const char *options[5];
    const char *names[VP_MAX_KERNEL_FILES + 2], *texts[VP_MAX_KERNEL_FILES + 2];
    int file_count;
} recipe;

void vp_write_specialisation(const vp_kernel_spec *spec, vp_string *text) {
    for (int i = 0; i < spec->define_count; i++)
        vp_append(text, "#undef %s\n#define %s %d\n", spec->names[i], spec->names[i], spec->values[i]);
    if (spec->generated.bytes && !spec->is_chain) {
        vp_append(text, "#undef GENERATED\n#define GENERATED");
        spec->generated.write(spec->generated.data, spec->generated.bytes, text);
        vp_append(text, "\n");
    }
    vp_append(text, "#include \"%s\"\n", spec->file);
}

static bool write_recipe(const vp_compiler *compiler, const vp_kernel_spec *spec, recipe *r) {
    vp_append(&r->main, "/* NVRTC %d.%d */\n", compiler->major, compiler->minor);
    vp_write_specialisation(spec, &r->main);
    if (spec->is_chain)
        spec->generated.write(spec->generated.data, spec->generated.bytes, &r->stages);
    if (r->main.failed || r->stages.failed ||
        (spec->program.write && !spec->program.write(spec->program.numbers, &r->program)))
        return false;
    for (; vp_kernel_files[r->file_count].name; r->file_count++) {
        r->names[r->file_count] = vp_kernel_files[r->file_count].name;
        r->texts[r->file_count] = vp_kernel_files[r->file_count].text;
    }
    r->names[r->file_count] = "program.inc";
    r->texts[r->file_count++] = r->program.text ? r->program.text : "";
    r->names[r->file_count] = "stages.inc";
    r->texts[r->file_count++] = r->stages.text ? r->stages.text : "";
    snprintf(r->architecture, sizeof r->architecture, "--gpu-architecture=%s_%d",
             compiler->makes_ptx ? "compute" : "sm", compiler->architecture);
    /* Fused multiply-adds and flushed denormals would give other bits than the CPU. */
    const char *const options[] = {r->architecture, "--std=c++17", "--fmad=false", "--ftz=false",
                                   "--prec-div=true"};
    _Static_assert(sizeof options == sizeof r->options, "the recipe holds every option");
    memcpy(r->options, options, sizeof options);
    return true;
}

static vp_digest digest_recipe(const recipe *r) {
    vp_digest digest = {.halves = {0}};
    vp_digest_text(&digest, r->main.text);
    for (size_t i = 0; i < VP_COUNT(r->options); i++)
        vp_digest_text(&digest, r->options[i]);
    for (int i = 0; i < r->file_count; i++)
        vp_digest_text(&digest, r->texts[i]);
    return digest;
}

static vastpix_status compile_failed(const vp_compiler *compiler, nvrtc_program program, const char *file,
                                     unsigned result, vastpix_error *error) {
    size_t bytes = 0;
    char *log = program && !compiler->nvrtcGetProgramLogSize(program, &bytes) ? calloc(bytes + 1, 1) : NULL;
    if (log)
        compiler->nvrtcGetProgramLog(program, log);
    vp_set_error(error, VASTPIX_ERROR_DEVICE,
                 "NVRTC %d.%d could not compile %s (error %u); reinstall it, or use the device cpu. It said:",
                 compiler->major, compiler->minor, file, result);
    for (char *rest = log; rest && *rest;)
        vp_add_error_line(error, strsep(&rest, "\n"));
    free(log);
    return VASTPIX_ERROR_DEVICE;
}

static vastpix_status run_nvrtc(const vp_compiler *compiler, const recipe *r, const char *file,
                                vp_binary *binary, vastpix_error *error) {
    nvrtc_program program = NULL;
    unsigned result =
        compiler->nvrtcCreateProgram(&program, r->main.text, "main.cu", r->file_count, r->texts, r->names);
    /* NVRTC would otherwise raise the stack limit of the whole process. That is no part of the recipe. */
    const char *options[1 + VP_COUNT(r->options)] = {"--modify-stack-limit=false"};
    memcpy(options + 1, r->options, sizeof r->options);
    if (!result)
        result = compiler->nvrtcCompileProgram(program, VP_COUNT(options), options);
    if (!result)
        result = (compiler->makes_ptx ? compiler->nvrtcGetPTXSize
                                      : compiler->nvrtcGetCUBINSize)(program, &binary->bytes);
    if (!result && (binary->code = malloc(binary->bytes)))
        result =
            (compiler->makes_ptx ? compiler->nvrtcGetPTX : compiler->nvrtcGetCUBIN)(program, binary->code);
    vastpix_status status = result         ? compile_failed(compiler, program, file, result, error)
                            : binary->code ? VASTPIX_OK
                                           : vp_no_memory(error);
    if (program)
        compiler->nvrtcDestroyProgram(&program);
    return status;
}

static vastpix_status compile(const vp_compiler *compiler, const vp_kernel_spec *spec, bool uses_cache,
                              vp_binary *binary, vastpix_error *error) {
    recipe r = {0};
    *binary = (vp_binary){0};
    vastpix_status status = write_recipe(compiler, spec, &r) ? VASTPIX_OK : vp_no_memory(error);
    if (!status && !uses_cache) {
        status = run_nvrtc(compiler, &r, spec->file, binary, error);
    } else if (!status) {
        vp_digest key = digest_recipe(&r);
        if (!vp_cache_load(&key, binary) && !(status = run_nvrtc(compiler, &r, spec->file, binary, error)))
            vp_cache_save(&key, binary);
    }
    free(r.main.text);
    free(r.program.text);
    free(r.stages.text);
    return status;
}

vastpix_status vp_compile(const vp_compiler *compiler, const vp_kernel_spec *spec, vp_binary *binary,
                          vastpix_error *error) {
    return compile(compiler, spec, true, binary, error);
}

vastpix_status vp_check_compiler(vp_compiler *compiler, vastpix_error *error) {
    if (compiler->is_whole)
        return VASTPIX_OK;
    vp_kernel_spec spec = {.file = "copy.cu"};
    vp_define(&spec, "THREADS", 32);
    vp_define(&spec, "PARTS", 1);
    vp_define(&spec, "PART_BYTES", 1);
    vp_define(&spec, "ZEROS", false);
    vp_binary binary;
    vastpix_status status = compile(compiler, &spec, false, &binary, error);
    free(binary.code);
    compiler->is_whole = !status;
    return status;
}
