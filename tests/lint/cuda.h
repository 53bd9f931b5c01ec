/* Lets clang-tidy parse the GPU kernels as plain C++: CUDA's built-ins, and a value for each host #define. */
#pragma once

#include "../stand_in/builtins.h"

constexpr int THREADS = 128, A_TYPE = 0, B_TYPE = 0, OUT_TYPE = 0, A_SPAN = 1, CELL_SAMPLES = 16,
              CELL_ROWS = 4;
constexpr int STEP = 1, LEFT = 1, RIGHT = 1, UP = 1, DOWN = 1, NORM = 0, LEVELS = 2, MODE = 0;
constexpr int TILE_WIDTH = 128, TILE_HEIGHT = 16, ITEMS = 3, BANDS = 4, BAND_ROWS = 2, ROW_WORDS = 1,
              RUNS = 3;
#ifndef DECLARES_PACK
constexpr int PACK = 1;
#endif
#ifndef ROUND
constexpr int ROUND = 0;
#endif
constexpr int PART_BYTES = 1, PARTS = 2, COPIES = 32, INTERLEAVED = 3, SHARED_COUNTS = 12288, PART = 0;
constexpr bool HAS_B = true, PLANAR = false, LOADS_ALIGNED = false, STORES_ALIGNED = false,
               SHARED_COMPUTE = false;
constexpr bool NEEDS_WHOLE_CELL = false, SCALED = true, DISTANCE = true, INVERT = false, OR_EQUAL = false;
constexpr bool AVERAGES = true, PAIRS = false, HAS_CORE = true, ONLY_NAN = false, HAS_ANCHORS = true;
constexpr bool VECTORS = true;
constexpr int SHAPE = 0, SUM_TYPE = 4, FINISH = 4, SHIFT = 0, OUTPUTS = 4, TEAM = 32, METHOD = 1, POINTS = 8,
              OUTER = 1, MIDDLE = 2, USED_LOW = 511, USED_HIGH = 0, OFFSET_X = 0, OFFSET_Y = 0;
constexpr bool GREATEST = true, WEIGHTED = true, STACKED = true, HYSTERESIS = true, IS_COLUMN = false,
               PAIRED_SUMS = true, SKIPS_ZEROS = false, WHOLE_NUMBERS = false;
constexpr int STRIP = 64, PLACES = 4, SLICES = 2, SAMPLE_DIGITS = 3, TAP_DIGITS = 3, STAGED_TERMS = 4094,
              SHARED_ROWS = 64, PITCH_BYTES = 128, SHARED_BYTES = 64 << 10;
constexpr bool HORIZONTAL = true, BLANKS = true;
constexpr int ZEROS = 0, ROW_THREADS = 32, HALVES = 2, TURNS = 4, CELL_PLANES = 2, FRONT = 1, BACK = 1,
              MOST_ROWS = 128;
constexpr int WINDOW_WIDTH = 9, WINDOW_HEIGHT = 9, WINDOW_DEPTH = 9, THREAD_SAMPLES = 8, HELD_BITS = 8;
constexpr bool VOLUME = true, NEAR = true;
constexpr int FACTOR_X = 2, FACTOR_Y = 2, FACTOR_Z = 0, AXIS = 2, COLUMN_TAPS = 2, ROW_TAPS = 4;
constexpr bool SKIPS_NAN = true, LOOKS_ABOVE = false, OWN_MARKER = true, SKIPS = true, HOLES = true,
               SPREADS = false;
constexpr int EXTREME_END = 1, CHOOSES_BY = 0, LABEL_TYPE = 3, RULE = 0, AXES = 2;
constexpr bool CORNERS = true, NUMBERS = true, SHAPES = true, OUTLINES = true, INTENSITIES = true,
               SHORT_SQUARES = true, PLAIN = true, IS_FIRST = false, IS_SAUVOLA = true;
#define WATCHES 1
#define SLOTS 32
#define GENERATED __builtin_trap();
