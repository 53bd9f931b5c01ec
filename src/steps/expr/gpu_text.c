#include "steps/expr/gpu_text.h"

#include <inttypes.h>

#define OPERATION_NAME(name, operands) #name,
static const char *const operation_names[] = {VP_OPERATIONS(OPERATION_NAME)};

/* A GPU's registers have 32 bits, so there are no narrower lanes. */
static const char *lane_type(vastpix_type lane) {
    return vp_type_name(lane == VASTPIX_I16 ? VASTPIX_I32 : lane);
}

static const char *value_type(const vp_term *term) {
    return !vp_is_float(term->lane_type) && term->low >= INT32_MIN && term->high <= INT32_MAX
               ? "i32"
               : lane_type(term->lane_type);
}

static void write_value(const vp_term *terms, const vp_term *term, bool reads_many, vp_string *text) {
    const int32_t *operands = term->operands;
    const char *name = operation_names[term->operation];
    int count = vp_operand_count(term->operation);
    if (term->operation == VP_DO_CONSTANT) {
        vp_append(text, "%s((i64)0x%" PRIX64 "ULL)",
                  vp_is_float(term->lane_type) ? "__longlong_as_double" : "", (uint64_t)term->value.whole);
    } else if (reads_many && (term->operation == VP_DO_A || term->operation == VP_DO_B)) {
        vp_append(text, "at.template read<%s>(%d, %d, %d, %d, %d)", vp_type_name(term->value.read.type),
                  term->value.read.array, term->value.read.channel, operands[0], operands[1], operands[2]);
    } else if (!count) {
        vp_append(text, "source<Do::%s, %s>(at, %d, %d, %d)", name, value_type(term), operands[0],
                  operands[1], operands[2]);
    } else if (term->operation == VP_DO_CONVERT) {
        vp_append(text, "converted<%s>(t%d)", value_type(term), operands[0]);
    } else if (term->operation == VP_DO_SELECT) {
        vp_append(text, "(t%d ? t%d : t%d)", operands[0], operands[1], operands[2]);
    } else {
        vp_append(text, "operate<Do::%s, %s>(t%d, t%d)", name, lane_type(terms[operands[0]].lane_type),
                  operands[0], operands[count - 1]);
    }
}

static void write_terms(const void *data, int64_t bytes, bool reads_many, vp_string *text) {
    const vp_term *terms = data;
    int count = (int)(bytes / (int64_t)sizeof *terms);
    for (int i = 0; i < count; i++) {
        vp_append(text, " \\\nconst auto t%d = (%s)", i, value_type(&terms[i]));
        write_value(terms, &terms[i], reads_many, text);
        vp_append(text, ";");
    }
    vp_append(text, " return stored<Out>(t%d);", count - 1);
}

static void write_of_two(const void *data, int64_t bytes, vp_string *text) {
    write_terms(data, bytes, false, text);
}

static void write_of_many(const void *data, int64_t bytes, vp_string *text) {
    write_terms(data, bytes, true, text);
}

static bool works_on_pairs(const vp_op *op, const vp_term *term) {
    const vp_term *terms = vp_formula_of(op)->terms;
    if (term->lane_type != VASTPIX_I16)
        return false;
    if (!vp_operand_count(term->operation))
        return term->operation == VP_DO_CONSTANT ||
               (term->operation <= VP_DO_B && term->low == 0 && term->high == UINT8_MAX);
    const vp_term *a = &terms[term->operands[0]], *b = &terms[term->operands[1]];
    switch (term->operation) {
    case VP_DO_MULTIPLY: return a->operation == VP_DO_CONSTANT || b->operation == VP_DO_CONSTANT;
    case VP_DO_SHIFT_LEFT:
    case VP_DO_SHIFT_RIGHT: return b->operation == VP_DO_CONSTANT && b->low >= 0 && b->low < 16;
    default:
        return !vp_is_comparison(term->operation) || vp_max(a->high - b->low, b->high - a->low) <= INT16_MAX;
    }
}

bool vp_formula_fits_pairs(const vp_op *op) {
    for (int i = 0; i < vp_formula_of(op)->count; i++)
        if (!works_on_pairs(op, &vp_formula_of(op)->terms[i]))
            return false;
    return op->input.type == VASTPIX_U8 && (op->output.type == VASTPIX_U8 || op->output.type == VASTPIX_I16);
}

static void write_pair(const vp_term *terms, const vp_term *term, vp_string *text) {
    const int32_t *operands = term->operands;
    int count = vp_operand_count(term->operation);
    if (term->operation == VP_DO_CONSTANT) {
        vp_append(text, "(u32)%d * BOTH", (int)term->low);
    } else if (term->operation == VP_DO_NUMBER) {
        vp_append(text, "(u32)args.own.i32[%d] * BOTH", 2 * (1 + operands[0]));
    } else if (!count) {
        vp_append(text, "two_bytes(%c, row + %d, x + %d * STEP)", term->operation == VP_DO_A ? 'a' : 'b',
                  operands[1], operands[0]);
    } else {
        bool is_signed = false,
             swaps = term->operation == VP_DO_MULTIPLY && terms[operands[0]].operation == VP_DO_CONSTANT;
        for (int k = 0; k < count; k++)
            is_signed |= terms[operands[k]].low < 0;
        vp_append(text, "on_pairs_%s(%s", operation_names[term->operation], is_signed ? "LIFT" : "0");
        for (int k = 0; k < count; k++)
            vp_append(text, ", t%d", operands[k ^ swaps]);
        vp_append(text, ")");
    }
}

static void write_pairs(const void *data, int64_t bytes, vp_string *text) {
    const vp_term *terms = data;
    int last = (int)(bytes / (int64_t)sizeof *terms) - 1;
    for (int i = 0; i <= last; i++) {
        vp_append(text, " \\\nconst u32 t%d = ", i);
        write_pair(terms, &terms[i], text);
        vp_append(text, ";");
    }
    vp_append(text, " return stored_pair(t%d, %d, %d);", last, (int)terms[last].low, (int)terms[last].high);
}

vp_generated vp_formula_text(const vp_op *op, bool in_pairs) {
    const vp_formula *formula = vp_formula_of(op);
    return (vp_generated){.data = formula->terms,
                          .bytes = formula->count * (int64_t)sizeof(vp_term),
                          .write = in_pairs            ? write_pairs
                                   : vp_reads_many(op) ? write_of_many
                                                       : write_of_two};
}

int64_t vp_formula_operations(const vp_formula *formula) {
    int64_t total = 2;
    for (const vp_term *term = formula->terms; term < formula->terms + formula->count; term++) {
        vp_operation operation = term->operation;
        bool is_long = operation == VP_DO_SQRT || operation == VP_DO_DIVIDE ||
                       operation == VP_DO_FLOOR_DIVIDE || operation == VP_DO_MODULO;
        bool is_free =
            vp_operand_count(operation) == 0 || (operation == VP_DO_CONVERT && !vp_is_float(term->lane_type));
        total += operation == VP_DO_B || operation == VP_DO_A ? 1
                 : is_free                                    ? 0
                 : vp_is_function(operation)                  ? 150
                 : is_long                                    ? 12
                 : vp_type_size(term->lane_type) == 8         ? 2
                                                              : 1;
    }
    return total;
}
