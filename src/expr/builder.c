#include "expr/builder.h"

#include "expr/ranges.h"

#include <string.h>

enum { FIRST_CAPACITY = 64 };

static int32_t *place_of(const vp_builder *builder, const vp_term *term) {
    uint64_t hash = (uint64_t)term->value.whole ^ (uint64_t)(term->operation * 8 + term->lane_type) << 40;
    for (int i = 0; i < 3; i++)
        hash = (hash ^ hash >> 29 ^ (uint32_t)term->operands[i]) * 0x9E3779B97F4A7C15U;
    for (hash >>= 32;; hash++) {
        int32_t *place = &builder->known[hash & (2 * (uint64_t)builder->capacity - 1)];
        /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal bits are what matters */
        if (!*place || !memcmp(&builder->terms[*place - 1], term, sizeof *term))
            return place;
    }
}

static bool grow(vp_builder *builder, int capacity) {
    vp_term *terms = vp_arena_alloc(builder->arena, capacity, sizeof *terms);
    int32_t *known = vp_arena_alloc(builder->arena, 2 * (size_t)capacity, sizeof *known);
    builder->failed |= !terms || !known;
    if (builder->failed)
        return false;
    for (int i = 0; i < builder->count; i++)
        terms[i] = builder->terms[i];
    builder->terms = terms;
    builder->known = known;
    builder->capacity = capacity;
    for (int i = 0; i < builder->count; i++)
        *place_of(builder, &terms[i]) = i + 1;
    return true;
}

bool vp_start_building(vp_builder *builder, const vp_formula_types *types, vp_arena *arena) {
    *builder = (vp_builder){.types = types, .arena = arena};
    return grow(builder, FIRST_CAPACITY);
}

static int add(vp_builder *builder, vp_term term) {
    if (builder->count == builder->capacity && !grow(builder, 2 * builder->capacity))
        return 0;
    int32_t *place = place_of(builder, &term);
    if (!*place) {
        builder->terms[builder->count] = term;
        *place = ++builder->count;
    }
    return *place - 1;
}

static int add_constant(vp_builder *builder, vastpix_type lane, vp_number value) {
    int64_t bound = vp_is_float(lane) ? 0 : value.whole;
    return add(builder, (vp_term){VP_DO_CONSTANT, lane, .value = value, .low = bound, .high = bound});
}

static vastpix_type real_lane(const vp_builder *builder) {
    return builder->types->input.type == VASTPIX_F32 ? VASTPIX_F32 : VASTPIX_F64;
}

static vastpix_type lane_for(int64_t low, int64_t high) {
    return low >= INT16_MIN && high <= INT16_MAX   ? VASTPIX_I16
           : low >= INT32_MIN && high <= INT32_MAX ? VASTPIX_I32
                                                   : VASTPIX_I64;
}

int vp_add_integer(vp_builder *builder, int64_t value) {
    return add_constant(builder, lane_for(value, value), (vp_number){value});
}

int vp_add_real(vp_builder *builder, double value) {
    return add_constant(builder, real_lane(builder),
                        (vp_number){.real = vp_quantize(real_lane(builder), value)});
}

/* Adds a term whose lane, range and operands are settled; or its value, if that is known. */
static int add_folded(vp_builder *builder, vp_term term) {
    vp_number values[3] = {{0}};
    for (int i = 0; i < vp_operand_count(term.operation); i++) {
        if (builder->terms[term.operands[i]].operation != VP_DO_CONSTANT)
            return add(builder, term);
        values[i] = builder->terms[term.operands[i]].value;
    }
    return add_constant(builder, term.lane_type,
                        vp_evaluate(&term, builder->terms[term.operands[0]].lane_type, values));
}

static int in_lane(vp_builder *builder, int index, vastpix_type lane) {
    const vp_term *from = &builder->terms[index];
    bool is_integer = !vp_is_float(lane);
    return from->lane_type == lane ? index
                                   : add_folded(builder, (vp_term){VP_DO_CONVERT,
                                                                   lane,
                                                                   {index},
                                                                   .low = is_integer * from->low,
                                                                   .high = is_integer * from->high});
}

/* One of a few bounds, so that arrays of similar sizes share a GPU kernel. */
static int64_t side_bound(int64_t side) {
    return side <= INT16_MAX    ? INT16_MAX
           : side <= 4 * VP_MIB ? 4 * VP_MIB
           : side <= INT32_MAX  ? INT32_MAX
                                : VP_MAX_SIDE;
}

int vp_add_position(vp_builder *builder, vp_operation operation) {
    const vastpix_shape *input = &builder->types->input;
    const int64_t most = side_bound(operation == VP_DO_X || operation == VP_DO_WIDTH    ? input->width
                                    : operation == VP_DO_Y || operation == VP_DO_HEIGHT ? input->height
                                                                                        : input->depth);
    return add(builder, (vp_term){operation, lane_for(0, most), .high = most});
}

/* Adds a term that can be any value of a type. */
static int add_any(vp_builder *builder, vp_term term, vastpix_type type) {
    term.lane_type = type;
    if (vp_is_float(type))
        return in_lane(builder, add(builder, term), real_lane(builder));
    term.low = type == VASTPIX_I64 ? INT64_MIN : (int64_t)vp_type_min(type);
    term.high = type == VASTPIX_I64 ? INT64_MAX : (int64_t)vp_type_max(type);
    term.lane_type = lane_for(term.low, term.high);
    return add(builder, term);
}

int vp_add_formula_sample(vp_builder *builder, vp_read read, int dx, int dy, int dz) {
    return add_any(builder,
                   (vp_term){read.array || read.channel ? VP_DO_B : VP_DO_A, .operands = {dx, dy, dz},
                             .value.read = read},
                   read.type);
}

int vp_add_number(vp_builder *builder, int number, vastpix_type type) {
    return add_any(builder, (vp_term){VP_DO_NUMBER, .operands = {number}}, type);
}

int vp_add_truth(vp_builder *builder, int term) {
    const vp_term *of = &builder->terms[term];
    return !vp_is_float(of->lane_type) && of->low >= 0 && of->high <= 1
               ? term
               : vp_add_operation(builder, VP_DO_UNEQUAL, term, vp_add_integer(builder, 0), 0);
}

/* The exponent, if the term is a constant power of two; else -1. */
static int exponent_of(const vp_term *term) {
    int64_t value = term->operation == VP_DO_CONSTANT ? term->value.whole : 0;
    return value > 0 && !(value & (value - 1)) ? __builtin_ctzll(value) : -1;
}

/* The lane that an operation on integers is done in. Sets the term's range. */
static vastpix_type integer_lane(const vp_builder *builder, vp_term *term) {
    const vp_term *terms = builder->terms;
    vp_find_bounds(term, &terms[term->operands[0]], &terms[term->operands[1]], &terms[term->operands[2]]);
    /* No processor divides 16-bit lanes. */
    bool divides = term->operation == VP_DO_FLOOR_DIVIDE || term->operation == VP_DO_MODULO;
    int64_t low = term->low, high = vp_max(term->high, divides ? INT32_MAX : 0);
    for (int i = 0; i < vp_operand_count(term->operation); i++) {
        low = vp_min(low, terms[term->operands[i]].low);
        high = vp_max(high, terms[term->operands[i]].high);
    }
    return lane_for(low, high);
}

int vp_add_operation(vp_builder *builder, vp_operation operation, int a, int b, int c) {
    const int count = vp_operand_count(operation), selects = operation == VP_DO_SELECT;
    vp_term term = {operation, .operands = {selects ? vp_add_truth(builder, a) : a, count > 1 ? b : 0,
                                            count > 2 ? c : 0}};
    bool is_real = operation == VP_DO_DIVIDE || operation == VP_DO_SQRT || vp_is_function(operation);
    for (int i = selects; i < count; i++)
        is_real |= vp_is_real_term(builder, term.operands[i]);
    int exponent = is_real || count != 2 ? -1 : exponent_of(&builder->terms[b]);
    if (is_real && operation == VP_DO_FLOOR_DIVIDE)
        return vp_add_operation(builder, VP_DO_FLOOR, vp_add_operation(builder, VP_DO_DIVIDE, a, b, 0), 0, 0);
    if (!is_real && (operation == VP_DO_FLOOR || operation == VP_DO_ROUND))
        return a;
    if (exponent >= 0 && operation == VP_DO_FLOOR_DIVIDE)
        return vp_add_operation(builder, VP_DO_SHIFT_RIGHT, a, vp_add_integer(builder, exponent), 0);
    if (exponent >= 0 && operation == VP_DO_MODULO)
        return vp_add_operation(builder, VP_DO_AND, a, vp_add_integer(builder, ((int64_t)1 << exponent) - 1),
                                0);

    const vastpix_type lane = is_real ? real_lane(builder) : integer_lane(builder, &term);
    const vastpix_type of_truth = !is_real ? lane : lane == VASTPIX_F32 ? VASTPIX_I32 : VASTPIX_I64;
    term.lane_type = vp_is_comparison(operation) ? of_truth : lane;
    term.high = vp_is_comparison(operation) ? 1 : term.high;
    for (int i = 0; i < count; i++)
        term.operands[i] = in_lane(builder, term.operands[i], selects && i == 0 ? of_truth : lane);
    return add_folded(builder, term);
}

/* Rounds or saturates only as storing would. */
static int ready_to_store(vp_builder *builder, int result, vastpix_type type) {
    if (vp_is_real_term(builder, result))
        return vp_type_size(type) >= 4 && type != VASTPIX_F32 ? in_lane(builder, result, VASTPIX_F64)
                                                              : result;
    if (vp_is_float(type))
        return in_lane(builder, result, type);
    if (builder->terms[result].lane_type == VASTPIX_I64) {
        result = vp_add_operation(builder, VP_DO_MAX, result, vp_add_integer(builder, INT32_MIN), 0);
        result = vp_add_operation(builder, VP_DO_MIN, result, vp_add_integer(builder, INT32_MAX), 0);
    }
    bool stays_narrow =
        builder->terms[result].lane_type == VASTPIX_I16 && (type == VASTPIX_U8 || type == VASTPIX_I16);
    return in_lane(builder, result, stays_narrow ? VASTPIX_I16 : VASTPIX_I32);
}

/* No term shares a slot with its operands, except as vp_is_distance says. `last_uses` has an entry for each
 * term, and `spare` room for as many. */
static void give_out_slots(vp_formula *formula, int32_t *last_uses, int32_t *spare) {
    for (int i = 0; i < formula->count; i++)
        for (int k = 0; k < vp_operand_count(formula->terms[i].operation); k++)
            last_uses[formula->terms[i].operands[k]] = i;
    for (int i = 0, spare_count = 0; i < formula->count; i++) {
        vp_term *term = &formula->terms[i];
        if (term->operation == VP_DO_ABS && term[-1].operation == VP_DO_SUBTRACT && last_uses[i - 1] == i) {
            term->slot = term[-1].slot;
            continue;
        }
        if (!vp_is_uniform(term))
            term->slot = spare_count ? spare[--spare_count] : formula->slot_count++;
        for (int k = 0; k < vp_operand_count(term->operation); k++) {
            int operand = term->operands[k];
            if (last_uses[operand] == i && !vp_is_uniform(&formula->terms[operand])) {
                spare[spare_count++] = formula->terms[operand].slot;
                last_uses[operand] = 0;
            }
        }
    }
    formula->varying_slot_count = formula->slot_count;
    for (vp_term *term = formula->terms; term < formula->terms + formula->count; term++)
        if (vp_is_uniform(term))
            term->slot = formula->slot_count++;
}

bool vp_finish_building(vp_builder *builder, int result, vp_formula *formula) {
    const vp_formula_types *types = builder->types;
    formula->output = vp_is_real_term(builder, result) ? types->real_output : types->whole_output;
    result = ready_to_store(builder, result, formula->output);
    if (builder->failed)
        return false;
    /* The hash table has done its work. It now marks the terms that are needed, and then holds their new
     * places. */
    vp_term *terms = formula->terms = builder->terms;
    int32_t *places = memset(builder->known, 0, builder->count * sizeof *places);
    places[result] = 1;
    for (int i = result; i >= 0; i--)
        for (int k = 0; places[i] && k < vp_operand_count(terms[i].operation); k++)
            places[terms[i].operands[k]] = 1;
    for (int i = 0; i <= result; i++) {
        if (!places[i])
            continue;
        vp_term *term = &terms[places[i] = formula->count++];
        *term = terms[i];
        for (int k = 0; k < vp_operand_count(term->operation); k++)
            term->operands[k] = places[term->operands[k]];
        formula->uses_position |= term->operation >= VP_DO_X && term->operation <= VP_DO_DEPTH;
        formula->uses_z |= term->operation == VP_DO_Z || term->operation == VP_DO_DEPTH;
    }
    give_out_slots(formula, places, places + builder->capacity);
    return true;
}

bool vp_formula_of_holes(const vp_formula *formula, const vp_formula_types *types, uint32_t masks,
                         vp_arena *arena, vp_formula *holes) {
    vp_formula_types of_masks = *types;
    of_masks.whole_output = VASTPIX_U8;
    vp_builder builder;
    if (!vp_start_building(&builder, &of_masks, arena))
        return false;
    int result = vp_add_integer(&builder, 0);
    for (const vp_term *term = formula->terms; term < formula->terms + formula->count; term++) {
        vp_read read = term->value.read;
        read.type = VASTPIX_U8;
        if ((term->operation == VP_DO_A || term->operation == VP_DO_B) && masks >> read.array & 1)
            result = vp_add_operation(&builder, VP_DO_OR, result,
                                      vp_add_formula_sample(&builder, read, term->operands[0],
                                                            term->operands[1], term->operands[2]),
                                      0);
    }
    *holes = (vp_formula){
        .window = formula->window, .halo_z = formula->halo_z, .names_channels = formula->names_channels};
    return vp_finish_building(&builder, result, holes);
}
