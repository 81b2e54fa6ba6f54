// The kernel of several routines. Its steps are data, so no chain needs a compile of its own.
// A thread keeps one pack of each vector in shared memory, which unlike registers can be indexed.
typedef struct {
  // A value or, where `sources` is not 0, its offset in that source.
  literal coefficients[MOST_COEFFICIENTS];
  unsigned char sources[MOST_COEFFICIENTS];
  struct { unsigned char routine, x0, x1, coefficient; } steps[MOST_STEPS];
} recipe;

#define SOURCE_PARAMETER(s) , GLOBAL char* source##s
#define SOURCE_IF(s) given.sources[c] == s + 1 ? source##s :
#define COEFFICIENT(k, type) \
  type k = given.coefficients[c].as_##type; \
  if (given.sources[c]) \
    k = *(GLOBAL type*)((EACH_SOURCE(SOURCE_IF) source0) + given.coefficients[c].words[0]); \
  c++;

#define HELD(v) room.held[v][THREAD]
#define IS(mask, v) (mask >> v & 1)
#define PACK_AT(v) ((GLOBAL uint4*)(first##v + start))
#define LOAD_PACK(v) uint4 bits##v; if (IS(loaded, v)) bits##v = *PACK_AT(v);
#define HOLD_PACK(v) if (IS(loaded, v)) HELD(v).bits = bits##v;
#define STORE_PACK(v) if (IS(stored, v)) *PACK_AT(v) = HELD(v).bits;
#define LOAD(v) if (IS(loaded, v)) HELD(v).at[w] = first##v[(i64)(start + w) * stride##v];
#define STORE(v) if (IS(stored, v)) first##v[(i64)(start + w) * stride##v] = HELD(v).at[w];

#define FETCH(s) \
  pack packs0, packs1; \
  packs0.bits = HELD(given.steps[s].x0).bits; \
  packs1.bits = HELD(given.steps[s].x1).bits;
#define APPLY(statement) \
  _Pragma("unroll") for (int w = 0; w < WIDTH; w++) { \
    elem x0 = packs0.at[w], x1 = packs1.at[w]; \
    statement \
    packs0.at[w] = x0; \
    packs1.at[w] = x1; \
  }
#define KEEP(v) HELD(given.steps[s].x##v).bits = packs##v.bits;

// `loaded` and `stored` have a bit for each vector. A reduction comes after the `count` steps.
KERNEL(THREADS) run(GUARD_PARAMETER u64 n EACH_VECTOR(VECTOR_PARAMETERS) EACH_SOURCE(SOURCE_PARAMETER),
                    u64 loaded, u64 stored, u64 count, const recipe given LAST_PARAMETERS) {
  GUARD();
  bool is_packed = true;
  EACH_VECTOR(VECTOR_SETUP)
#if REDUCES
  SHARED union { pack held[MOST_VECTORS][THREADS]; partial slots[THREADS]; } room;
  partial sum = empty();
  u64 block = BLOCK;
#else
  SHARED struct { pack held[MOST_VECTORS][THREADS]; } room;
  u64 block = is_backwards ? BLOCKS - 1 - BLOCK : BLOCK;
#endif

#pragma unroll 1
  for (u64 tile = block * TILE; tile < n; tile += BLOCKS * TILE) {
#pragma unroll 1
    for (u64 start = tile + THREAD * WIDTH; start < tile + TILE && start < n; start += THREADS * WIDTH) {
      bool is_whole = is_packed && start + WIDTH <= n;
      if (is_whole) {
        EACH_VECTOR(LOAD_PACK)
        EACH_VECTOR(HOLD_PACK)
      } else {
#pragma unroll 1
        for (int w = 0; w < WIDTH && start + w < n; w++) { EACH_VECTOR(LOAD) }
      }
#pragma unroll 1
      for (int s = 0; s < (int)count; s++) {
        int c = given.steps[s].coefficient;
        FETCH(s)
        switch (given.steps[s].routine) { CASES }
      }
      if (is_whole) {
        EACH_VECTOR(STORE_PACK)
      } else {
#pragma unroll 1
        for (int w = 0; w < WIDTH && start + w < n; w++) { EACH_VECTOR(STORE) }
      }
#if REDUCES
      FETCH(count)
      APPLY(u64 i = start + w; if (i < n) STEP)
#endif
    }
  }

#if REDUCES
  BARRIER();
  CONCLUDE(room.slots)
#endif
}
