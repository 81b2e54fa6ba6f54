// One pass of an array expression; array/pass.rs has the terms. The same text is the interpreter,
// which reads its program from the plan, and the kernel for one program, which has it as constants.

// The plan's words, as kernels/array/plan.rs writes them.
#define ROWS plan[0]
#define LENGTH plan[1]
#define CHUNK plan[2]
#define LANE_BITS ((int)plan[3])
#define STEP_BITS ((int)plan[4])
#if INTERPRETS
#define KEPT_RANK ((int)plan[5])
#define RANK ((int)plan[6])
#define PLACES ((int)plan[7])
#define SINKS ((int)plan[8])
#define INSTRUCTIONS ((int)plan[9])
#define CONSTANTS ((int)plan[10])
#define TYPES plan[11]
#define SINK(n) SINK_WORD(n, 0)
#define UNROLLED
#define UNLESS_PLAIN(known, place, planned) (planned)
#else
// Two bits for each place: its stride itself, or 2 for one that only the plan has.
#define UNLESS_PLAIN(known, place, planned) \
    ((known >> 2 * (place) & 3) < 2 ? (i64)(known >> 2 * (place) & 3) : (planned))
#define UNROLLED _Pragma("unroll")
#endif
#define EXTENT(axis) plan[HEADER_WORDS + (axis)]
#define PLACE_WORD(place, n) ((i64)plan[HEADER_WORDS + RANK + (place) * (2 + RANK) + (n)])
#define STEP(place) UNLESS_PLAIN(PLAIN_STEPS, place, PLACE_WORD(place, 1))
#define LAST_STRIDE(place) UNLESS_PLAIN(PLAIN_STRIDES, place, PLACE_WORD(place, 1 + RANK))
#define STRIDE(place, axis) ((axis) == RANK - 1 ? LAST_STRIDE(place) : PLACE_WORD(place, 2 + (axis)))
#define SINK_WORD(n, part) plan[HEADER_WORDS + RANK + PLACES * (2 + RANK) + 3 * (n) + (part)]
#define CONSTANT(n) SINK_WORD(SINKS, n)
#define TYPE(place) ((int)(TYPES >> 4 * (place) & 15))
#define BYTE(x, n) ((int)((x) >> 8 * (n) & 255))
#define EACH(name, count) UNROLLED for (int name = 0; name < (count); name++)
#define PLAN GLOBAL const u64* plan

typedef struct {
    word first, second;
} pair;

// What a thread keeps for its row.
typedef struct {
    GLOBAL char* memory[MOST_PLACES];
    i64 at[MOST_PLACES];
    pair total[MOST_SINKS];
    GLOBAL u64* faults;
} row_state;

typedef struct {
    i64 at[MOST_PLACES];
    word r[MOST_REGISTERS];
} element;

#define LOAD_AT(place, steps) \
    load(TYPE(place), row->memory[place], e->at[place] + (i64)(steps) * STEP(place))

FUNCTION void tell_fault(const row_state* row, int number, word index, word limit) {
    row->faults[FIRST_FAULT_WORD + 2 * number] = index;
    row->faults[FIRST_FAULT_WORD + 2 * number + 1] = limit + 1;
}

// Every instruction but Apply.
FUNCTION word execute(PLAN, const row_state* row, const element* e, int code, int class_, int detail,
                      word a, word b, word c) {
    switch (code) {
    case CODE_CONSTANT: return CONSTANT(detail);
    case CODE_POSITION: return (word)e->at[detail];
    case CODE_LOAD: return load(TYPE(detail), row->memory[detail], e->at[detail]);
    case CODE_LOAD_AT: return LOAD_AT(detail, a);
    case CODE_SELECT: return a ? b : c;
    case CODE_CONVERT: return convert(class_, detail, a);
    case CODE_BOUND:
        if (a < b) return a;
        tell_fault(row, detail, c, b);
        return 0;
    case CODE_SEARCH:
        while (a < b) {
            word middle = a + (b - a) / 2;
            if (basic(SORT_KEY, class_, LOAD_AT(detail, middle), 0) < c) a = middle + 1;
            else b = middle;
        }
        return a;
    }
    // The product of a sparse row. A bad column is kept for the end, so that loads can overlap.
    int columns = detail & 15, values = detail >> 4 & 15, dense = detail >> 8;
    word sum = 0, largest = 0;
    // Unrolling costs more in registers, and so in resident threads, than it gains.
    _Pragma("unroll 1") for (word entry = a; entry < b; entry++) {
        word column = LOAD_AT(columns, entry), value = LOAD_AT(values, entry);
        word factor = column < c ? LOAD_AT(dense, column) : 0;
        sum = basic(ADD, class_, sum, basic(MULTIPLY, class_, value, factor));
        largest = column > largest ? column : largest;
    }
    if (a < b && largest >= c) tell_fault(row, 3, largest, c);
    return sum;
}

// Takes the element at position `i` of the row's axes through the instructions.
FUNCTION void compute(PLAN, const row_state* row, element* e, u64 i) {
    EACH(place, PLACES) e->at[place] = row->at[place];
    UNROLLED for (int axis = RANK - 1; axis > KEPT_RANK; axis--) {
        u64 rest = i / EXTENT(axis);
        EACH(place, PLACES) e->at[place] += (i64)(i - rest * EXTENT(axis)) * STRIDE(place, axis);
        i = rest;
    }
    EACH(place, PLACES) e->at[place] += (i64)i * STRIDE(place, KEPT_RANK);
#if INTERPRETS
    for (int n = 0; n < INSTRUCTIONS; n++) {
        word step = CONSTANT(CONSTANTS + n);
        int code = BYTE(step, 0), class_ = BYTE(step, 1), detail = (int)(step >> 48);
        word a = e->r[BYTE(step, 3)], b = e->r[BYTE(step, 4)], c = e->r[BYTE(step, 5)];
        e->r[BYTE(step, 2)] = code == CODE_APPLY ? any_function(detail, class_, a, b)
                                                 : execute(plan, row, e, code, class_, detail, a, b, c);
    }
#else
    PROGRAM
#endif
}

// A sink's bytes: kind, reducer, class, two registers, two targets, and two seeds in halves.
FUNCTION pair combine(word sink, pair x, pair y) {
    int reducer = BYTE(sink, 1), class_ = BYTE(sink, 2);
    if (reducer == REDUCER_BEST)
        return y.first > x.first || (y.first == x.first && y.second < x.second) ? y : x;
    if (reducer != REDUCER_COMPLEX_PRODUCT) {
        x.first = basic(reducer, class_, x.first, y.first);
        return x;
    }
#define TIMES(p, q) basic(MULTIPLY, class_, x.p, y.q)
    pair product = {basic(SUBTRACT, class_, TIMES(first, first), TIMES(second, second)),
                    basic(ADD, class_, TIMES(first, second), TIMES(second, first))};
    return product;
}

FUNCTION void put(PLAN, const row_state* row, const i64* at, word sink, pair x, i64 further) {
    EACH(part, 2) {
        int place = BYTE(sink, 5 + part);
        if (place != NO_PLACE)
            store(BYTE(sink, 2), TYPE(place), row->memory[place], at[place] + further,
                  part ? x.second : x.first);
    }
}

FUNCTION void deliver(PLAN, row_state* row, const element* e) {
    EACH(n, SINKS) {
        word sink = SINK(n);
        int kind = BYTE(sink, 0);
        pair x = {e->r[BYTE(sink, 3)], e->r[BYTE(sink, 4)]};
        if (kind >= KIND_REDUCE) x = row->total[n] = combine(sink, row->total[n], x);
        if (kind != KIND_REDUCE) put(plan, row, e->at, sink, x, kind == KIND_STORE_AT ? (i64)x.second : 0);
    }
}

#ifdef __CUDACC_RTC__
typedef struct {
    u64 words[WORDS];
} plan_words;
// Without this, a plan that is indexed at run time is copied for each thread.
#if __CUDACC_VER_MAJOR__ >= 12 && __CUDA_ARCH__ >= 700
#define PLAN_PARAMETER const __grid_constant__ plan_words given
#else
#define PLAN_PARAMETER const plan_words given
#endif
#define PLAN_WORDS given.words
#else
#define PLAN_PARAMETER GLOBAL const u64* given
#define PLAN_WORDS given
#endif
#define MEMORY_PARAMETER(place) , GLOBAL char* memory##place
#define KEEP_MEMORY(place) row.memory[place] = memory##place;

KERNEL(THREADS) run(GUARD_PARAMETER PLAN_PARAMETER, GLOBAL u64* faults EACH_PLACE(MEMORY_PARAMETER)) {
    GUARD();
    SHARED pair totals[THREADS];
    PLAN = PLAN_WORDS;
    row_state row;
    row.faults = faults;
    EACH_PLACE(KEEP_MEMORY)

    int lanes = 1 << LANE_BITS, lane = THREAD >> STEP_BITS & (lanes - 1);
    u64 number = BLOCK * (THREADS >> LANE_BITS) +
                 (STEP_BITS ? THREAD & ((1 << STEP_BITS) - 1) : THREAD >> LANE_BITS);
    bool is_in_use = number < ROWS;
    if (!is_in_use) number = 0;
    EACH(place, PLACES) row.at[place] = PLACE_WORD(place, 0);
    UNROLLED for (int axis = KEPT_RANK - 1; axis > 0; axis--) {
        u64 rest = number / EXTENT(axis);
        EACH(place, PLACES) row.at[place] += (i64)(number - rest * EXTENT(axis)) * STRIDE(place, axis);
        number = rest;
    }
    // What is left of the number is the chunk's.
    EACH(place, PLACES) row.at[place] += (i64)number * STRIDE(place, 0);
    EACH(n, SINKS) {
        row.total[n].first = SINK_WORD(n, 1);
        row.total[n].second = SINK_WORD(n, 2);
        if (BYTE(SINK(n), 0) == KIND_SEEDED_SCAN && number > 0) {
            int first = BYTE(SINK(n), 7) & 15, second = BYTE(SINK(n), 7) >> 4;
            row.total[n].first = load(TYPE(first), row.memory[first], row.at[first]);
            row.total[n].second = load(TYPE(second), row.memory[second], row.at[second]);
        }
    }

    u64 i = number * CHUNK + lane, end = (number + 1) * CHUNK;
    end = !is_in_use ? 0 : end < LENGTH ? end : LENGTH;
#if AT_ONCE > 1
    // All loads come before any store, so that they are in flight together.
    for (; i + (AT_ONCE - 1) * lanes < end; i += AT_ONCE * lanes) {
        element several[AT_ONCE];
        EACH(n, AT_ONCE) compute(plan, &row, &several[n], i + n * lanes);
        EACH(n, AT_ONCE) deliver(plan, &row, &several[n]);
    }
    _Pragma("unroll 1")
#endif
    for (; i < end; i += lanes) {
        element one;
        compute(plan, &row, &one, i);
        deliver(plan, &row, &one);
    }

    EACH(n, SINKS) {
        bool reduces = BYTE(SINK(n), 0) == KIND_REDUCE;
        for (int width = reduces ? lanes >> 1 : 0; width > 0; width >>= 1) {
            totals[THREAD] = row.total[n];
            BARRIER();
            if (lane < width)
                row.total[n] = combine(SINK(n), row.total[n], totals[THREAD + (width << STEP_BITS)]);
            BARRIER();
        }
        if (reduces && is_in_use && lane == 0) put(plan, &row, row.at, SINK(n), row.total[n], 0);
    }
}
