#include "steps/measure/measure.h"

#include "op/reference.h"
#include "op/task.h"
#include "steps/missing/missing.h"

#include <string.h>

static int64_t row_words(const vp_op *op) {
    return vp_first_channel_word(vp_measuring_of(op), vp_measuring_of(op)->channels);
}

static vastpix_status check_label(double sample, vastpix_error *error) {
    return sample >= 1 && sample <= 0x1p53 && sample == floor(sample)
               ? VASTPIX_OK
               : vp_usage(error,
                          "measure: the input holds %.17g, but labels are whole numbers from 1, and 0 is "
                          "none; put "
                          "label before it, and give intensities as other=",
                          sample);
}

static void merge_rows(const vp_op *op, uint64_t *to, const uint64_t *from) {
    const vp_measuring *of = vp_measuring_of(op);
    const vp_moment_layout layout = vp_lay_out_moments(of->real_bytes);
    vp_shape_sums more = {.size = *from};
    memcpy(more.bounds, from + 1, of->axes * sizeof *more.bounds);
    memcpy(more.pairs, from + vp_first_pair_word(of), of->has_outline * sizeof more.pairs);
    for (int axis = 0; axis < of->axes; axis++)
        more.sums[axis] = vp_sum_in(from, of, axis);
    for (int i = 0; i < 3 * of->has_outline; i++)
        more.products[i] = vp_sum_in(from, of, of->axes + i);
    vp_add_shape(to, of, &more);
    for (int channel = 0; channel < of->channels; channel++) {
        for (int i = 0, word = vp_first_channel_word(of, channel); i < layout.words; i++, word++) {
            if (i < layout.range_word)
                to[word] += from[word];
            else
                vp_raise(&to[word], from[word]);
        }
    }
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the numbers are written */
static void finish_row(const vp_op *op, int64_t item, int64_t key, uint64_t *row, uint8_t *numbers,
                       int64_t stride) {
    vp_finish_object(row, vp_measuring_of(op), item, key,
                     (vp_table_row){.numbers = numbers, .stride = stride});
}

static const vp_tallier tallier = {
    .row_words = row_words, .check_key = check_label, .merge = merge_rows, .finish = finish_row};

void vp_finish_objects(const vp_task *task) {
    const vp_tally *tally = task->tally;
    for (int64_t i = tally->first; i < tally->first + task->out->rect.height; i++)
        finish_row(task->op, tally->item, tally->keys ? tally->keys[i] : i + 1,
                   tally->rows + i * row_words(task->op),
                   task->out->data + (i - tally->first) * task->out->row_stride, task->out->pixel_stride);
}

static void measure_needs(const vp_op *op, int operand, bool anywhere, vp_box *box) {
    if (vp_measuring_of(op)->has_outline)
        vp_overlap_next(op, operand, anywhere, box);
}

vp_extent vp_measured_extent(const vp_op *op, const vp_box *tile) {
    return vp_measuring_of(op)->has_outline ? vp_overlapping_extent(op, tile) : tile->extent;
}

int64_t vp_list_bytes(const vp_op *op, const vp_extent *tile) {
    const vp_extent most = vp_measured_extent(op, &(vp_box){.extent = *tile});
    return vp_round_up(vp_mul(vp_pixel_count(&most), vp_type_size(op->input.type)), 8) +
           (int64_t)sizeof(int64_t);
}

/* 0 outside the tile and its overlap, and for NaN. */
static double label_at(const vp_task *task, const vp_view *labels, vp_point at, int dx, int dy) {
    at.x += dx;
    at.y += dy;
    const bool exists =
        at.x >= labels->rect.x && at.x < vp_right(labels->rect) && at.y < vp_bottom(labels->rect);
    return exists && !isnan(vp_get(task->in, at)) ? vp_get(task->in, at) : 0;
}

static void add_sample(const vp_task *task, const vp_view *labels, vp_point at) {
    const vp_measuring *of = vp_measuring_of(task->op);
    const double label = label_at(task, labels, at, 0, 0);
    const bool is_own = at.x < vp_right(task->out->rect);
    const vp_word position[] = {at.x, at.y, labels->z.start + at.plane};
    vp_shape_sums sums = {.size = is_own, .pairs[1] = label == label_at(task, labels, at, -1, 1)};
    for (int axis = 0; axis < VP_SPACE_AXES && is_own; axis++) {
        sums.bounds[axis][0] = ~position[axis];
        sums.bounds[axis][1] = sums.sums[axis].low = position[axis];
        sums.products[axis] = vp_long_times(position[axis == 2], position[axis > 0]);
    }
    sums.pairs[0] = (vp_word)is_own * ((label == label_at(task, labels, at, 1, 0)) +
                                       (label == label_at(task, labels, at, 0, 1)));
    sums.pairs[1] += is_own && label == label_at(task, labels, at, 1, 1);
    pthread_mutex_t *lock;
    vp_word *row = vp_row_of_label(task, (int64_t)label, &lock);
    pthread_mutex_lock(lock);
    vp_add_shape(row, of, &sums);
    for (int channel = 0; channel < of->channels && is_own; channel++)
        vp_add_to_moments(row + vp_first_channel_word(of, channel), vp_lay_out_moments(of->real_bytes),
                          vp_get(&task->in[1], vp_in_channel(at, channel)));
    pthread_mutex_unlock(lock);
}

static bool measure_reference(const vp_task *task) {
    if (task->tally->stage == VP_FINISH_ROWS) {
        vp_finish_objects(task);
        return true;
    }
    const vp_box tile = vp_tile_of(task);
    const vp_extent extent = vp_measured_extent(task->op, &tile);
    const vp_view labels = vp_subview(
        task->in, (vp_rect){tile.start[VP_X], tile.start[VP_Y], extent.length[VP_X], extent.length[VP_Y]});
    int64_t count = 0;
    VP_FOR_EACH_SAMPLE(at, &labels, 1) {
        const double label = label_at(task, &labels, at, 0, 0);
        if (label != 0 && task->tally->stage == VP_LIST_KEYS)
            vp_store(labels.type, task->scratch + sizeof count + count++ * vp_type_size(labels.type), label);
        else if (label != 0 && at.y < vp_box_end(&tile, VP_Y))
            add_sample(task, &labels, at);
    }
    memcpy(task->scratch, &count, sizeof count);
    return true;
}

static vastpix_status bind_measure(vp_op *op, vp_arena *arena, vastpix_error *error) {
    if (op->input.type == VASTPIX_U8)
        return vp_usage(error,
                        "the input is u8 or bool, as a mask is; put label before it, or if its values are "
                        "labels, cast type=i32");
    if (op->input.channels > 1)
        return vp_usage(error, "the labels have %d channels; choose one with pick", op->input.channels);
    if (op->other_is_number)
        return vp_usage(error, "other= is a number; give it the intensities, as in other=input");
    vp_measuring *measuring = vp_arena_alloc(arena, 1, sizeof *measuring);
    if (!measuring)
        return vp_no_memory(error);
    const vp_box whole = vp_whole_box(&op->input);
    const int64_t *lengths = whole.extent.length,
                  longest = vp_max(vp_max(lengths[VP_X], lengths[VP_Y]), lengths[VP_Z]);
    measuring->axes = vp_space_axes(&op->input);
    for (int axis = 0; axis < VP_SPACE_AXES; axis++)
        measuring->lengths[axis] = lengths[axis];
    VP_TRY(vp_choose_properties(op, measuring, arena, error));
    const int64_t samples = vp_mul(vp_mul(lengths[VP_X], lengths[VP_Y]), lengths[VP_Z]);
    measuring->sum_words =
        vp_mul(vp_mul(samples, longest), measuring->has_outline ? longest : 1) < VP_HUGE ? 1 : 2;
    vp_measure_of(op)->measuring = measuring;
    return VASTPIX_OK;
}

static const vp_step label_and_measure = {.info = {.name = "label_measure"},
                                          .gives = VP_ROWS,
                                          .spans_planes = true,
                                          .work = VP_SEAM,
                                          .needs = vp_overlap_next,
                                          .solver = &vp_numbering_forest,
                                          .tallier = &tallier,
                                          VP_KERNELS(measure)};

static vp_holed measure_holed(vp_graph *graph, const vp_holed_op *holed) {
    vp_op op = *holed->op;
    vp_measuring *measuring = vp_graph_alloc(graph, 1, sizeof *measuring);
    if (!measuring)
        return holed->in[0];
    *measuring = *vp_measuring_of(&op);
    vp_measure_of(&op)->measuring = measuring;
    int operands[2] = {vp_add_filled(graph, holed->in[0], 0)};
    if (measuring->channels) {
        operands[1] = vp_has_holes(&holed->in[1]) ? vp_add_nans(graph, holed->in[1]) : holed->in[1].samples;
        op.other_type = vp_shape_of(graph, operands[1])->type;
        measuring->real_bytes = vp_is_float(op.other_type) ? (int)vp_type_size(op.other_type) : 0;
    }
    const vp_operands all = {operands, 1 + (measuring->channels > 0)};
    const vp_value labels = graph->values[operands[0]];
    const int rows = vp_add_node(graph, &op, all);
    if (graph->status || !labels.op || labels.op->step != &vp_step_label)
        return vp_without_holes(rows);
    op.step = &label_and_measure;
    op.input = labels.op->input;
    vp_measure_of(&op)->regions = *vp_regions_of(labels.op);
    operands[0] = labels.operands.values[0];
    return vp_without_holes(vp_offer_shortcut(graph, rows, &op, all));
}

const vp_step vp_step_measure = {
    .info =
        {.name = "measure",
         .help =
             "A table with a row for each label: its size, place, shape and intensities. It must come last.",
         .example = "threshold label measure other=input"},
    .params =
        (const vp_param[]){
            {.info = VP_OPTIONAL("other", "NAME|FILE", NULL,
                                 "the intensities: an earlier name, such as input, or a further input"),
             .kind = VP_PARAM_OPERAND},
            {.info = VP_OPTIONAL(
                 "properties", "NAMES", NULL,
                 "the columns after label, such as size,x,y; by default all that the data allows"),
             .kind = VP_PARAM_TEXT,
             .offset = VP_OWN_OFFSET(vp_measure_params, properties),
             .parse = vp_parse_properties},
            VP_END_OF_PARAMS},
    .other_names =
        (const char *const[]){"regionprops", "regionprops_table", "regionprops3", "analyze_particles",
                              "find_objects", "connectedComponentsWithStats", "center_of_mass", NULL},
    .gives = VP_ROWS,
    .reads_any_channels = true,
    .finds_objects = true,
    .spans_planes = true,
    .bind = bind_measure,
    .lower = vp_lower_without_holes,
    .lower_holed = measure_holed,
    .work = VP_TALLY,
    .needs = measure_needs,
    .tallier = &tallier,
    .reference = measure_reference,
    VP_KERNELS(measure),
};
