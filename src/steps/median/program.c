#include "steps/median/program.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Enough exchanges to hide the time from a store to its load. More keep more slots alive. */
enum { EXCHANGE_DISTANCE = 12 };

typedef struct cached_program {
    vp_program program;
    vp_network_spec spec;
    struct cached_program *next;
} cached_program;

/* Only ever pushed to, so it needs no lock, and a fork cannot catch it half changed. */
static _Atomic(cached_program *) programs;

static int input_count(const vp_network_spec *spec) {
    return vp_row_inputs(spec) * (spec->window_height + spec->tile_height - 1);
}

int64_t vp_program_slots(const vp_network_spec *spec) {
    return 4 * (int64_t)input_count(spec) + 16;
}

/* A minimum and the maximum after it are one exchange. */
static bool is_paired(const vp_network *network, int first) {
    const vp_gate *gate = &network->gates[first];
    return gate->kind == VP_GATE_MIN && first + 1 < network->gate_count && gate[1].kind == VP_GATE_MAX &&
           gate[1].a == gate->a && gate[1].b == gate->b;
}

/* Results pass through memory, so an exchange that closely follows one of its operands would wait for it.
 * Each takes the first free turn that is far enough behind them. `turns` starts zeroed, with
 * EXCHANGE_DISTANCE entries for each gate, and ends with the exchanges' first gates in order. Returns their
 * number. */
static int schedule(const vp_network *network, int *turns, int *ready_at) {
    int first_free = 0, count = 0;
    for (int i = 0; i < network->gate_count; i++) {
        vp_gate gate = network->gates[i];
        if (gate.kind == VP_GATE_INPUT)
            continue;
        while (turns[first_free])
            first_free++;
        int turn = (int)vp_max(first_free, vp_max(ready_at[gate.a], ready_at[gate.b]));
        while (turns[turn])
            turn++;
        turns[turn] = i; /* never 0, which is an input */
        ready_at[i] = turn + EXCHANGE_DISTANCE;
        if (is_paired(network, i))
            ready_at[++i] = turn + EXCHANGE_DISTANCE;
    }
    for (int turn = 0; turn < EXCHANGE_DISTANCE * network->gate_count; turn++)
        if (turns[turn])
            turns[count++] = turns[turn];
    return count;
}

typedef struct {
    const vp_network *network;
    int *last_use, *slot_of, *free_slots;
    int free_count, slot_count;
} allocator;

static uint32_t offset_of(const allocator *slots, int gate) {
    return (uint32_t)slots->slot_of[gate] * VP_SLOT_BYTES;
}

static uint32_t take_slot(allocator *slots, int gate) {
    slots->slot_of[gate] = slots->free_count ? slots->free_slots[--slots->free_count] : slots->slot_count++;
    return offset_of(slots, gate);
}

static void release_if_dead(allocator *slots, int gate, int now) {
    if (slots->last_use[gate] <= now)
        slots->free_slots[slots->free_count++] = slots->slot_of[gate];
}

/* Every exchange writes both its minimum and its maximum, so that the interpreter never branches. An unwanted
 * one goes to the slot after the inputs. */
static void translate(const vp_network_spec *spec, const int *order, allocator *slots, vp_program *program) {
    const vp_gate *gates = slots->network->gates;
    const vp_network_output *outputs = slots->network->outputs;
    int count = program->exchange_count;
    for (int turn = 0; turn < count; turn++)
        slots->last_use[gates[order[turn]].a] = slots->last_use[gates[order[turn]].b] = turn;
    for (int i = 0; i < spec->tile_height; i++)
        slots->last_use[outputs[i].lower] = slots->last_use[outputs[i].upper] =
            slots->last_use[outputs[i].largest] = count;
    for (int i = 0; i < slots->network->gate_count; i++)
        if (gates[i].kind == VP_GATE_INPUT)
            slots->slot_of[i] = gates[i].b * vp_row_inputs(spec) + gates[i].a;
    uint32_t unwanted = (uint32_t)input_count(spec) * VP_SLOT_BYTES;
    slots->slot_count = input_count(spec) + 1;
    for (int turn = 0; turn < count; turn++) {
        int first = order[turn], last = first + is_paired(slots->network, first);
        vp_gate gate = gates[first];
        vp_exchange exchange = {
            .a = offset_of(slots, gate.a), .b = offset_of(slots, gate.b), .low = unwanted, .high = unwanted};
        release_if_dead(slots, gate.a, turn);
        release_if_dead(slots, gate.b, turn);
        if (gate.kind == VP_GATE_MIN)
            exchange.low = take_slot(slots, first);
        if (gates[last].kind == VP_GATE_MAX)
            exchange.high = take_slot(slots, last);
        program->exchanges[turn] = exchange;
    }
    for (int i = 0; i < spec->tile_height; i++)
        program->outputs[i] = (vp_program_output){.lower = offset_of(slots, outputs[i].lower),
                                                  .upper = offset_of(slots, outputs[i].upper),
                                                  .largest = offset_of(slots, outputs[i].largest)};
}

static cached_program *compile(const vp_network_spec *spec, const vp_network *network) {
    size_t gates = network->gate_count;
    int *numbers = calloc((4 + EXCHANGE_DISTANCE) * gates, sizeof *numbers);
    cached_program *entry = calloc(1, sizeof *entry + gates * sizeof(vp_exchange) +
                                          spec->tile_height * sizeof(vp_program_output));
    allocator slots = {.network = network,
                       .last_use = numbers,
                       .slot_of = numbers + gates,
                       .free_slots = numbers + 2 * gates};
    if (numbers && entry) {
        vp_exchange *exchanges = (vp_exchange *)(entry + 1);
        int *order = numbers + 4 * gates, count = schedule(network, order, numbers + 3 * gates);
        entry->spec = *spec;
        entry->program = (vp_program){.window_width = vp_row_inputs(spec),
                                      .window_height = spec->window_height,
                                      .tile = spec->tile_height,
                                      .rank = spec->rank,
                                      .averages = spec->both_middles,
                                      .exchange_count = count,
                                      .exchanges = exchanges,
                                      .outputs = (vp_program_output *)(exchanges + gates)};
        translate(spec, order, &slots, &entry->program);
    }
    bool usable = numbers && slots.slot_count <= vp_program_slots(spec);
    free(numbers);
    if (usable)
        return entry;
    free(entry);
    return NULL;
}

const vp_program *vp_find_program(const vp_network_spec *spec) {
    for (const cached_program *entry = programs; entry; entry = entry->next)
        if (vp_same_network(&entry->spec, spec))
            return &entry->program;
    vp_network network;
    cached_program *entry = vp_build_network(spec, &network) ? compile(spec, &network) : NULL;
    vp_free_network(&network);
    if (!entry)
        return NULL;
    entry->next = programs;
    while (!atomic_compare_exchange_weak(&programs, &entry->next, entry)) {
    }
    return &entry->program;
}
