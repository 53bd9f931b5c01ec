/* When steps are fused, and how their stages are laid out. */
#include "cuda/chain.h"
#include "cuda/windows.h"

#include "cuda/kernel.h"

#include <math.h>
#include <string.h>

/* What a chain may take of a thread's registers, of the compiler's time, and for its stages' generated text.
 */
enum { MAX_WORDS = 112, MAX_OPERATIONS = 4000, MAX_GENERATED_BYTES = 4096 };
/* On a Hopper GPU, moving a byte takes as long as this many instructions. */
static const double operations_per_byte = 4.5;

typedef struct {
    int count;
    const vp_op *ops[VP_MAX_CHAIN];
    vp_cell_kernel stages[VP_MAX_CHAIN], whole;
    int offsets_x[VP_MAX_CHAIN], offsets_y[VP_MAX_CHAIN]; /* of each stage's cell from the whole one */
    int with_other;                                       /* the stage that has a second array, or -1 */
} chain;

static bool has_halo(const vp_cell_kernel *kernel) {
    return kernel->left + kernel->right + kernel->up + kernel->down > 0;
}

static bool can_be_stage(const chain *c, int index) {
    const vp_op *op = c->ops[index];
    const vp_cell_kernel *stage = &c->stages[index];
    if (stage->planar || stage->stands_alone || !op->operand_count ||
        stage->launch.spec.generated.bytes > MAX_GENERATED_BYTES ||

        (op->has_other && c->with_other >= 0))
        return false;
    /* Within registers, a reflection finds its samples only in a halo that is as wide on both sides. */
    bool reflects = op->params.border == VP_REFLECT || op->params.border == VP_MIRROR;
    bool is_lopsided = stage->left != stage->right || stage->up != stage->down;
    return index == 0 || !(op->input.channels != op->output.channels || (reflects && is_lopsided) ||
                           (op->has_other && has_halo(stage)));
}

/* Describes the next stage; false if it cannot join. */
static bool add_stage(chain *c, const vp_task *task) {
    int index = c->count++;
    c->ops[index] = task->op;
    if (!vp_describe_cells(&c->stages[index], task) || !can_be_stage(c, index))
        return false;
    c->with_other = task->op->has_other ? index : c->with_other;
    return true;
}

static int64_t moved_bytes(const chain *c, int first, int last) {
    const vp_op *op = c->ops[first];
    return vp_pixel_bytes(&op->input) / op->output.channels + vp_type_size(c->ops[last]->output.type) +
           (c->with_other >= first && c->with_other <= last ? vp_type_size(c->ops[c->with_other]->other_type)
                                                            : 0);
}

/* The whole cell takes after the last stage that is not pointwise. Returns the samples that make whole words
 * of every type, or 0 if there is no such cell. */
static int choose_cell(chain *c) {
    const vp_cell_kernel *model = &c->stages[c->count - 1];
    int64_t outer =
        vp_max(vp_type_size(c->ops[0]->input.type), vp_type_size(c->ops[c->count - 1]->output.type));
    int64_t narrowest = vp_type_size(c->ops[0]->input.type), widest = 1;
    int stencils = 0;
    for (int i = 0; i < c->count; i++) {
        const vp_op *op = c->ops[i];
        int64_t size = vp_type_size(op->output.type),
                other = op->has_other ? vp_type_size(op->other_type) : size;
        narrowest = vp_min(narrowest, vp_min(size, other));
        widest = vp_max(widest, vp_max(size, other));
        if (!c->stages[i].step)
            continue;
        if (stencils++ && model->is_rigid)
            return 0;
        model = &c->stages[i];
    }
    int unit = (int)vp_ceil_div(4, narrowest);
    vp_cell_kernel *whole = &c->whole;
    vp_clear_cells(whole);
    whole->samples = model->samples;
    whole->rows = model->rows;
    whole->step = model->step;
    whole->fixed_grid = model->fixed_grid;
    for (int i = 0; i < c->count; i++)
        whole->needs_channels |= c->stages[i].needs_channels;
    if (!model->is_rigid)
        whole->samples = (int)vp_max(vp_min(16 / outer, 32 / widest), unit);
    if (model == &c->stages[0] && whole->samples <= model->samples)
        whole->max_registers = model->max_registers;
    vp_begin_launch(&whole->launch, "chain.cu", model->launch.threads);
    whole->launch.spec.program = model->launch.spec.program;
    return whole->samples % unit ? 0 : unit;
}

/* Each stage computes the whole cell and the halos of the stages after it. False if that is too much. */
static bool lay_out(chain *c) {
    int unit = choose_cell(c);
    vp_cell_kernel *whole = &c->whole;
    double outputs = whole->samples * whole->rows;
    for (int i = c->count - 1; unit && i >= 0; i--) {
        vp_cell_kernel *stage = &c->stages[i];
        const vp_op *op = c->ops[i];
        c->offsets_x[i] = (int)-vp_round_up((int64_t)whole->left * whole->step, unit);
        c->offsets_y[i] = -whole->up;
        stage->samples =
            whole->samples - c->offsets_x[i] + (int)vp_round_up((int64_t)whole->right * whole->step, unit);
        stage->rows = whole->up + whole->rows + whole->down;
        stage->step = whole->step;
        if (op->params.border == VP_BLANK) {
            whole->margin_x = (int)vp_max(whole->margin_x,
                                          op->halo_x + op->extra_blank_x + vp_max(whole->left, whole->right));
            whole->margin_y =
                (int)vp_max(whole->margin_y, op->halo_y + op->extra_blank_y + vp_max(whole->up, whole->down));
        }
        whole->left += stage->left;
        whole->right += stage->right;
        whole->up += stage->up;
        whole->down += stage->down;
        whole->operations += stage->operations * stage->samples * stage->rows / outputs;
        int64_t samples = whole->samples + (int64_t)(whole->left + whole->right) * whole->step;
        int64_t words = samples * (whole->up + whole->rows + whole->down) *
                        (vp_pixel_bytes(&op->input) / op->output.channels) / 4;
        /* The last stencil has these inputs anyway. */
        if (words > MAX_WORDS && (stage->rows > whole->rows || stage->samples > whole->samples))
            return false;
    }
    whole->shared_compute = whole->operations * outputs > MAX_OPERATIONS / 3.0;
    return unit && whole->operations * outputs <= MAX_OPERATIONS;
}

/* `tasks` gives the stages their vectors, or is NULL. Their arrays never shape a stage's cell. */
static bool make_chain(chain *c, const vp_op *const *ops, const vp_task *tasks, int count) {
    vp_view in[VP_MAX_OPERANDS];
    const vp_view none = {0};
    c->count = 0;
    c->with_other = -1;
    for (int i = 0; i < count; i++) {
        const vp_task task = {.op = ops[i], .in = in, .out = &none};
        for (int k = 0; k < vp_max(ops[i]->operand_count, 2); k++)
            in[k] = tasks && k > ops[i]->has_other ? tasks[i].in[k] : none;
        if (!add_stage(c, &task))
            return false;
    }
    return count >= 2 && lay_out(c);
}

/* In instructions for an output. Moving and computing overlap, but not wholly. bench/fusion.py shows how well
 * this chooses. */
static double time_for(double operations, int64_t bytes) {
    return hypot(operations, operations_per_byte * (double)bytes);
}

bool vp_gpu_fuses(const vp_op *const *ops, int count, vp_fusion policy) {
    chain c;
    if (!make_chain(&c, ops, NULL, count))
        return false;
    const vp_cell_kernel *last = &c.stages[count - 1];
    if (policy == VP_ALWAYS_FUSE || !has_halo(last))
        return true;
    /* A second halo widens the rim, which is what a frame waits for. */
    for (int i = 0; i < count - 1 && vp_is_frame_sized(ops[0]); i++)
        if (has_halo(&c.stages[i]))
            return false;
    double fused = time_for(c.whole.operations, moved_bytes(&c, 0, count - 1));
    double alone = time_for(last->operations, moved_bytes(&c, count - 1, count - 1));
    int64_t bytes_before = moved_bytes(&c, 0, count - 2);
    double before =
        count > 2 && make_chain(&c, ops, NULL, count - 1) ? c.whole.operations : c.stages[0].operations;
    return fused < time_for(before, bytes_before) + alone;
}

/* A stage's specialisation, without the padding that would spoil a comparison. Its generated data follows it.
 */
typedef struct {
    const char *file, *names[VP_MAX_DEFINES];
    void (*write)(const void *data, int64_t bytes, vp_string *text);
    int64_t define_count, generated_bytes;
    int values[VP_MAX_DEFINES];
} stage_record;

static void write_stages(const void *data, int64_t bytes, vp_string *text) {
    int count = 0;
    for (const char *at = data; at < (const char *)data + bytes; count++) {
        const stage_record *record = (const stage_record *)at;
        vp_kernel_spec spec = {
            .file = record->file,
            .define_count = (int)record->define_count,
            .generated = {.data = record + 1, .bytes = record->generated_bytes, .write = record->write}};
        memcpy(spec.names, record->names, sizeof spec.names);
        memcpy(spec.values, record->values, sizeof spec.values);
        vp_append(text, "namespace stage%d {\n", count);
        vp_write_specialisation(&spec, text);
        vp_append(text, "#include \"stage.cuh\"\n}\n");
        at += sizeof *record + record->generated_bytes;
    }
    for (int i = 0; i < count; i++)
        vp_append(text, "%sstage%d::Stage", i ? ", " : "#define ALL_STAGES ", i);
    vp_append(text, "\n");
}

/* Returns its bytes. */
static int64_t record_stage(chain *c, int index, char *to) {
    vp_kernel_spec *spec = &c->stages[index].launch.spec;
    vp_define_tiles(&c->stages[index], c->ops[index], spec);
    vp_define(spec, "OFFSET_X", c->offsets_x[index]);
    vp_define(spec, "OFFSET_Y", c->offsets_y[index]);
    stage_record *record = (stage_record *)to;
    *record = (stage_record){.file = spec->file,
                             .write = spec->generated.write,
                             .define_count = spec->define_count,
                             .generated_bytes = spec->generated.bytes};
    memcpy(record->names, spec->names, spec->define_count * sizeof *spec->names);
    memcpy(record->values, spec->values, spec->define_count * sizeof *spec->values);
    if (record->generated_bytes)
        memcpy(record + 1, spec->generated.data, record->generated_bytes);
    return (int64_t)sizeof *record + record->generated_bytes;
}

vastpix_status vp_launch_chain(const vp_launcher *launcher, const vp_task *tasks, int count,
                               vastpix_error *error) {
    chain c;
    const vp_op *ops[VP_MAX_CHAIN];
    for (int i = 0; i < count; i++)
        ops[i] = tasks[i].op;
    if (!make_chain(&c, ops, tasks, count))
        return vp_fail(
            error, VASTPIX_ERROR_DEVICE,
            "steps were fused that cannot be; set VASTPIX_FUSION=off, and please report this fault");

    /* To the skeleton, the chain is one step with the first one's border. Stages blank their own frames. */
    vp_op op = *tasks[0].op;
    vp_view in[2] = {tasks[0].in[0]};
    const vp_task task = {.op = &op, .in = in, .out = tasks[count - 1].out};
    op.output = tasks[count - 1].op->output;
    op.params.border = op.params.border == VP_BLANK ? VP_NEAREST : op.params.border;
    if (c.with_other >= 0) {
        op.has_other = true;
        op.other_type = tasks[c.with_other].op->other_type;
        in[1] = tasks[c.with_other].in[1];
    }
    _Alignas(8) char records[VP_MAX_CHAIN * (sizeof(stage_record) + MAX_GENERATED_BYTES)];
    const vp_kernel_args *stages[VP_MAX_CHAIN];
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) {
        bytes += record_stage(&c, i, records + bytes);
        vp_describe_borders(tasks[i].op, &c.stages[i].launch.args);
        stages[i] = &c.stages[i].launch.args;
    }
    vp_launch *launch = &c.whole.launch;
    vp_define(&launch->spec, "STAGES", count);
    launch->spec.generated = (vp_generated){.data = records, .bytes = bytes, .write = write_stages};
    launch->spec.is_chain = true;
    launch->stages = stages;
    launch->stage_count = count;
    return vp_launch_cells(launcher, &c.whole, &task, error);
}
