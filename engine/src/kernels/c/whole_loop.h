// All iterations of a small graph, in one launch. CUDA only.
//
// A block has one tile of each vector, and a thread the same elements as in a routine's own kernel.
// So sums keep their order, and they are the only steps at which blocks wait for each other. Each
// block keeps a copy of the scalars, and does all their arithmetic itself.

// As `kernels/whole_loop.rs` lays it out.
typedef struct {
  // A literal has no `home`.
  struct { literal value; unsigned* home; unsigned words, is_written; } scalars[MOST_SCALARS];
  elem* vectors[MOST_VECTORS];
  // `written` has a bit for each of the two vectors.
  struct { unsigned char code, written, vectors[2], scalars[5], result, unused[6]; } steps[MOST_STEPS];
} program;

// Room for a partial result of any reduction.
typedef struct { u64 words[3]; } any_partial;

// Starts as zeros. A block may be one sum ahead of another, so sums take the two rows in turn.
typedef struct { u64 arrivals; any_partial partials[2][MOST_BLOCKS]; } meeting_place;

// Returns when every block has made as many calls. The launch is cooperative, so all are running.
FUNCTION void meet(meeting_place* place, u64 meetings) {
  if (THREAD == 0) {
    __threadfence();
    atomicAdd(&place->arrivals, 1);
    while (*(volatile u64*)&place->arrivals < meetings * BLOCKS) {}
    __threadfence();
  }
  BARRIER();
}

// Takes this block's partial result from thread 0, and gives thread b that of block b.
template <typename partial>
FUNCTION partial exchange(meeting_place* place, u64* meetings, partial own, partial none) {
  union { any_partial bits; partial value; } each = {};
  volatile any_partial* row = place->partials[++*meetings % 2];
  each.value = own;
  for (int w = 0; w < 3 && THREAD == 0; w++) row[BLOCK].words[w] = each.bits.words[w];
  meet(place, *meetings);
  if (THREAD >= BLOCKS) return none;
  for (int w = 0; w < 3; w++) each.bits.words[w] = row[THREAD].words[w];
  return each.value;
}

#define EACH_PACK _Pragma("unroll") for (int p = 0; p < PACKS; p++)
#define EACH_IN_PACK _Pragma("unroll") for (int w = 0; w < WIDTH; w++)
// How far a thread's pack p is from its first.
#define OFFSET (p * THREADS * WIDTH)

// `first` is the thread's first element, and `left` how many the vector has from there on.
FUNCTION void load(pack* packs, elem* first, int left, bool has_part_pack) {
  EACH_PACK packs[p].bits = OFFSET + WIDTH <= left ? *(uint4*)(first + OFFSET) : make_uint4(0, 0, 0, 0);
  if (has_part_pack) EACH_PACK EACH_IN_PACK if (OFFSET + w < left) packs[p].at[w] = first[OFFSET + w];
}

FUNCTION void store(pack* packs, elem* first, int left, bool has_part_pack) {
  EACH_PACK if (OFFSET + WIDTH <= left) *(uint4*)(first + OFFSET) = packs[p].bits;
  if (has_part_pack) EACH_PACK EACH_IN_PACK if (OFFSET + w < left) first[OFFSET + w] = packs[p].at[w];
}

// What `ROUTINE_CASES` is made of.
#define COEFFICIENT(c, type) type k##c = scalars[given.steps[s].scalars[c]].as_##type;
#define APPLY(statement) \
  EACH_PACK EACH_IN_PACK { \
    int i = start + OFFSET + w; \
    elem x0 = packs0[p].at[w], x1 = packs1[p].at[w]; \
    statement \
    packs0[p].at[w] = x0; \
    packs1[p].at[w] = x1; \
  }
// An empty partial result changes no other, so a small merge gives what `merge_partials` does.
#define REDUCE(statement) \
  partial* slots = (partial*)room; \
  partial sum = empty(); \
  APPLY(if (i < n) statement) \
  merge_block(slots, sum, THREADS); \
  if (BLOCKS > 1) { \
    partial other = exchange(place, &meetings, THREAD == 0 ? slots[0] : empty(), empty()); \
    merge_block(slots, merge(empty(), other), MOST_BLOCKS); \
  } \
  if (THREAD == 0) finish(slots[0], (char*)&scalars[given.steps[s].result]); \
  BARRIER();

#define VECTOR(v) given.vectors[given.steps[s].vectors[v]] + start, n - start, has_part_pack
#define SCALAR_WORD(w) ((unsigned*)&scalars[THREAD])[w]

// `watch` is a scalar's place, or MOST_SCALARS for none. The answer is as `repeat.h` leaves it.
KERNEL(THREADS) run(GUARD_PARAMETER u64 length, u64 count, const program given, u64 iterations,
                    u64 watch, u64 is_double, u64 is_tested, double low, double high,
                    meeting_place* place, u64* answer) {
  SHARED literal scalars[MOST_SCALARS];
  SHARED any_partial room[THREADS];
  int n = (int)length;
  int start = (int)(BLOCK * TILE) + THREAD * WIDTH;
  bool has_part_pack = n > start && (n - start) % (THREADS * WIDTH) < WIDTH && n % WIDTH != 0;
  if (THREAD < MOST_SCALARS) {
    scalars[THREAD] = given.scalars[THREAD].value;
    for (int w = 0; w < given.scalars[THREAD].words; w++) SCALAR_WORD(w) = given.scalars[THREAD].home[w];
  }
  BARRIER();
  // Block 0 must not store a scalar before the others have read it.
  u64 meetings = 1;
  meet(place, meetings);

  u64 done = 0;
  double value = 0;
  do {
#pragma unroll 1
    for (int s = 0; s < (int)count; s++) {
      int code = given.steps[s].code;
      if (code >= FIRST_CALCULATION) {
        BARRIER();
        if (THREAD == 0) {
          COEFFICIENT(0, elem)
          COEFFICIENT(1, elem)
          scalars[given.steps[s].result].as_elem = calculate(code - FIRST_CALCULATION, k0, k1);
        }
        BARRIER();
        continue;
      }
      pack packs0[PACKS], packs1[PACKS];
      load(packs0, VECTOR(0));
      load(packs1, VECTOR(1));
      switch (code) { ROUTINE_CASES }
      if (given.steps[s].written & 1) store(packs0, VECTOR(0));
      if (given.steps[s].written & 2) store(packs1, VECTOR(1));
    }
    if (watch < MOST_SCALARS) value = is_double ? *(double*)&scalars[watch] : *(float*)&scalars[watch];
  } while (++done < iterations && (!is_tested || (value > low && value < high)));

  if (BLOCK == 0 && THREAD < MOST_SCALARS && given.scalars[THREAD].is_written) {
    for (int w = 0; w < given.scalars[THREAD].words; w++) given.scalars[THREAD].home[w] = SCALAR_WORD(w);
  }
  if (BLOCK == 0 && THREAD == 0) {
    answer[0] = done;
    answer[1] = __double_as_longlong(value);
  }
}
