/* Sort the samples that all windows of a tile share, drop the ranks that can no longer be a median, halve
 * the tile, merge in what each half now shares, and recurse (hierarchical tiling, after Sugy, 2025). Equal
 * gates are made once, so neighbouring tiles share their sorted pieces. */
#include "steps/median/network.h"

#include "base/arena.h"
#include "base/view.h"

#include <stdlib.h>

enum { MAX_GATES = 1 << 16, TABLE_SIZE = 2 * MAX_GATES };

typedef struct {
    const vp_network_spec *spec;
    vp_network *network;
    int *table; /* open addressing: gate number + 1, or 0 */
    int window_samples;
    bool failed;
    vp_arena lists;
} builder;

/* Gates in rising order of value. */
typedef struct {
    int *gates;
    int count;
} list;

static int gate(builder *build, vp_gate_kind kind, int a, int b) {
    vp_network *network = build->network;
    if (kind != VP_GATE_INPUT && a > b)
        return gate(build, kind, b, a);
    uint32_t slot = ((uint32_t)a * 0x9E3779B1U + (uint32_t)b * 0x85EBCA6BU + kind * 0xC2B2AE35U) >> 15;
    for (; build->table[slot]; slot = (slot + 1) % TABLE_SIZE) {
        const vp_gate *known = &network->gates[build->table[slot] - 1];
        if (known->kind == kind && known->a == a && known->b == b)
            return build->table[slot] - 1;
    }
    if (network->gate_count == MAX_GATES) {
        build->failed = true;
        return 0;
    }
    network->gates[network->gate_count] = (vp_gate){.kind = kind, .a = a, .b = b};
    build->table[slot] = ++network->gate_count;
    return network->gate_count - 1;
}

static list new_list(builder *build, int count) {
    int *gates = vp_arena_alloc(&build->lists, count, sizeof *gates);
    build->failed |= !gates;
    return (list){gates, gates ? count : 0};
}

static list every_other(builder *build, list from, int first) {
    list picked = new_list(build, (from.count + 1 - first) / 2);
    for (int i = 0; i < picked.count; i++)
        picked.gates[i] = from.gates[first + 2 * i];
    return picked;
}

/* Batcher's odd-even merge, for any two lengths. */
static list merge(builder *build, list a, list b) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    list evens = a, odds = b;
    int first = 0;
    if (a.count + b.count > 2) {
        evens = merge(build, every_other(build, a, 0), every_other(build, b, 0));
        odds = merge(build, every_other(build, a, 1), every_other(build, b, 1));
        first = 1;
    }
    list merged = new_list(build, a.count + b.count);
    if (build->failed || !merged.gates || !evens.gates || !odds.gates)
        return (list){0};
    int *out = merged.gates, even = first, odd = 0;
    if (first)
        *out++ = evens.gates[0];
    for (; even < evens.count && odd < odds.count; even++, odd++) {
        *out++ = gate(build, VP_GATE_MIN, evens.gates[even], odds.gates[odd]);
        *out++ = gate(build, VP_GATE_MAX, evens.gates[even], odds.gates[odd]);
    }
    if (even < evens.count || odd < odds.count)
        *out = even < evens.count ? evens.gates[even] : odds.gates[odd];
    return merged;
}

/* Splits at a power of two from the middle, so that merges are balanced and pieces recur. */
static int64_t first_part(int64_t length) {
    int64_t part = 1;
    while (3 * part < length)
        part *= 2;
    return part;
}

static void halve(vp_rect whole, bool across, int64_t part, vp_rect halves[2]) {
    halves[0] = halves[1] = whole;
    if (across) {
        halves[0].width = part;
        halves[1].x += part;
        halves[1].width -= part;
    } else {
        halves[0].height = part;
        halves[1].y += part;
        halves[1].height -= part;
    }
}

static list sorted_inputs(builder *build, int x, int y, int count) {
    if (count > 1) {
        const list first = sorted_inputs(build, x, y, count / 2);
        return merge(build, first, sorted_inputs(build, x + count / 2, y, count - count / 2));
    }
    list one = new_list(build, 1);
    if (one.count)
        one.gates[0] = gate(build, VP_GATE_INPUT, x, y);
    return one;
}

/* Cuts the short side first, down to single lines: those are what neighbouring tiles have in common. */
static list sorted(builder *build, vp_rect samples) {
    const int depth = vp_network_depth(build->spec);
    if (vp_is_empty(samples))
        return (list){0};
    if (samples.width * samples.height == 1)
        return sorted_inputs(build, (int)samples.x * depth, (int)samples.y, depth);
    bool across = samples.height == 1 || (samples.width > 1 && samples.width <= samples.height);
    vp_rect halves[2];
    halve(samples, across, first_part(across ? samples.width : samples.height), halves);
    list first = sorted(build, halves[0]);
    return merge(build, first, sorted(build, halves[1]));
}

/* What a tile's windows have in common. */
typedef struct {
    vp_rect tile;
    list candidates;
    int seen, dropped_below;
    int largest; /* -1 without samples */
} core;

static void take_in(builder *build, list added, core *shared) {
    if (build->failed || !added.count)
        return;
    shared->candidates = merge(build, shared->candidates, added);
    shared->seen += added.count;
    const int top = added.gates[added.count - 1];
    shared->largest = shared->largest < 0 ? top : gate(build, VP_GATE_MAX, shared->largest, top);
}

static vp_rect common_samples(const vp_network_spec *spec, vp_rect tile) {
    return vp_is_empty(tile) ? tile
                             : (vp_rect){vp_right(tile) - 1, vp_bottom(tile) - 1,
                                         vp_max(spec->window_width - tile.width + 1, 0),
                                         vp_max(spec->window_height - tile.height + 1, 0)};
}

/* Whether all round windows of the tile hold an input. Those at its corners decide. */
static bool is_common(const vp_network_spec *spec, vp_rect tile, int x, int y) {
    const int side = spec->window_height, radius = side / 2;
    for (int corner = 0; corner < 4; corner++) {
        const int64_t place = x - (tile.x + corner % 2 * (tile.width - 1)) * vp_network_depth(spec),
                      dy = y - (tile.y + corner / 2 * (tile.height - 1)) - radius, dx = place % side - radius,
                      dz = vp_row_inputs(spec) > side ? place / side - radius : 0;
        if (place < 0 || place >= vp_row_inputs(spec) ||
            dx * dx + dy * dy + dz * dz > (int64_t)radius * radius)
            return false;
    }
    return !vp_is_empty(tile);
}

static list sorted_gates(builder *build, list gates) {
    if (gates.count < 2)
        return gates;
    const int half = gates.count / 2;
    const list first = sorted_gates(build, (list){gates.gates, half});
    return merge(build, first, sorted_gates(build, (list){gates.gates + half, gates.count - half}));
}

/* What the tile's round windows share beyond those of the larger tile. */
static list round_inputs(builder *build, vp_rect tile, vp_rect larger) {
    const vp_network_spec *spec = build->spec;
    const int row = vp_row_inputs(spec), first = (int)tile.x * vp_network_depth(spec);
    list found = new_list(build, row * spec->window_height);
    const int most = found.count;
    found.count = 0;
    for (int i = 0; i < most; i++) {
        const int x = first + i % row, y = (int)tile.y + i / row;
        if (is_common(spec, tile, x, y) && !is_common(spec, larger, x, y))
            found.gates[found.count++] = gate(build, VP_GATE_INPUT, x, y);
    }
    return found;
}

static void solve(builder *build, vp_rect tile, core shared) {
    const vp_network_spec *spec = build->spec;
    vp_rect parts[4];
    if (spec->is_round)
        take_in(build, sorted_gates(build, round_inputs(build, tile, shared.tile)), &shared);
    for (int i = 0, count = spec->is_round ? 0
                                           : vp_frame(common_samples(spec, tile),
                                                      common_samples(spec, shared.tile), parts);
         i < count; i++)
        take_in(build, sorted(build, parts[i]), &shared);
    if (build->failed)
        return;
    shared.tile = tile;

    /* A candidate's final rank is its rank now, plus at most the number of samples still unseen. */
    const int unseen = build->window_samples - shared.seen, upper = spec->rank - shared.dropped_below;
    int drop = (int)vp_max(upper - spec->both_middles - unseen, 0);
    if (shared.candidates.count)
        shared.candidates =
            (list){shared.candidates.gates + drop, (int)vp_min(shared.candidates.count, upper + 1) - drop};
    shared.dropped_below += drop;

    if (tile.width * tile.height > 1) {
        /* Halve the axis along which the tile loses the larger part of a window. */
        bool across = (tile.width - 1) * spec->window_height >= (tile.height - 1) * spec->window_width;
        vp_rect halves[2];
        halve(tile, across, (across ? tile.width : tile.height) / 2, halves);
        solve(build, halves[0], shared);
        solve(build, halves[1], shared);
    } else if (shared.candidates.count) {
        int middle = shared.candidates.gates[spec->both_middles];
        build->network->outputs[tile.y * spec->tile_width + tile.x] =
            (vp_network_output){.lower = shared.candidates.gates[0],
                                .upper = middle,
                                .largest = spec->with_largest ? shared.largest : middle};
    }
}

/* `renamed` is zeroed scratch with an entry for each gate. */
static void remove_dead_gates(vp_network *network, int output_count, int *renamed) {
    vp_network_output *outputs = network->outputs;
    for (int i = 0; i < output_count; i++)
        renamed[outputs[i].lower] = renamed[outputs[i].upper] = renamed[outputs[i].largest] = 1;
    for (int i = network->gate_count - 1; i >= 0; i--)
        if (renamed[i] && network->gates[i].kind != VP_GATE_INPUT)
            renamed[network->gates[i].a] = renamed[network->gates[i].b] = 1;
    int kept = 0;
    for (int i = 0; i < network->gate_count; i++) {
        if (!renamed[i])
            continue;
        vp_gate live = network->gates[i];
        if (live.kind != VP_GATE_INPUT)
            live = (vp_gate){.kind = live.kind, .a = renamed[live.a], .b = renamed[live.b]};
        network->gates[kept] = live;
        renamed[i] = kept++;
    }
    network->gate_count = kept;
    for (int i = 0; i < output_count; i++)
        outputs[i] = (vp_network_output){.lower = renamed[outputs[i].lower],
                                         .upper = renamed[outputs[i].upper],
                                         .largest = renamed[outputs[i].largest]};
}

bool vp_build_network(const vp_network_spec *spec, vp_network *network) {
    int output_count = spec->tile_width * spec->tile_height;
    *network = (vp_network){.gates = calloc(MAX_GATES, sizeof(vp_gate)),
                            .gate_count = 0,
                            .outputs = calloc(output_count, sizeof(vp_network_output))};
    builder build = {.spec = spec, .network = network, .table = calloc(TABLE_SIZE, sizeof(int))};
    vp_arena_init(&build.lists);
    build.failed = !network->gates || !network->outputs || !build.table;
    for (int i = 0; i < vp_row_inputs(spec) * spec->window_height; i++)
        build.window_samples +=
            !spec->is_round ||
            is_common(spec, (vp_rect){0, 0, 1, 1}, i % vp_row_inputs(spec), i / vp_row_inputs(spec));
    if (!build.failed)
        solve(&build, (vp_rect){0, 0, spec->tile_width, spec->tile_height}, (core){.largest = -1});
    list renamed = new_list(&build, network->gate_count);
    if (!build.failed)
        remove_dead_gates(network, output_count, renamed.gates);
    free(build.table);
    vp_arena_clear(&build.lists);
    return !build.failed;
}

void vp_free_network(vp_network *network) {
    free(network->gates);
    free(network->outputs);
}

bool vp_write_network(const vp_network_spec *spec, vp_string *text) {
    vp_network network;
    bool built = vp_build_network(spec, &network);
    for (int i = 0; built && i < network.gate_count; i++) {
        vp_gate gate = network.gates[i];
        if (gate.kind == VP_GATE_INPUT)
            vp_append(text, "Lane g%d = INPUT(%d, %d);\n", i, gate.a, gate.b);
        else
            vp_append(text, "Lane g%d = %s(g%d, g%d);\n", i, gate.kind == VP_GATE_MIN ? "lower" : "higher",
                      gate.a, gate.b);
    }
    for (int i = 0; built && i < spec->tile_width * spec->tile_height; i++) {
        vp_network_output output = network.outputs[i];
        vp_append(text, "OUTPUT(%d, %d, g%d, g%d, g%d);\n", i % spec->tile_width, i / spec->tile_width,
                  output.lower, output.upper, output.largest);
    }
    vp_free_network(&network);
    return built && !text->failed;
}
