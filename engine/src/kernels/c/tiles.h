// What the kernels of one routine and of several share, so that their sums have one order.
// A block takes whole tiles; a thread takes PACKS packs of each tile.
#define TILE ((u64)THREADS * PACKS * WIDTH)
typedef union { uint4 bits; elem at[WIDTH]; } pack;

#if REDUCES
#define LAST_PARAMETERS , GLOBAL partial* partials, MEMORY_REF(result)

KERNEL(MERGE_THREADS) merge_partials(GUARD_PARAMETER u64 count LAST_PARAMETERS) {
    GUARD();
    SHARED partial slots[MERGE_THREADS];
    partial sum = empty();
    #pragma unroll 4
    for (u64 i = THREAD; i < count; i += MERGE_THREADS) sum = merge(sum, partials[i]);
    merge_block(slots, sum, MERGE_THREADS);
    if (THREAD == 0) finish(slots[0], AT(char, result));
}

#define CONCLUDE(slots) \
  merge_block(slots, sum, THREADS); \
  if (THREAD == 0 && BLOCKS == 1) finish(slots[0], AT(char, result)); \
  if (THREAD == 0 && BLOCKS > 1) partials[BLOCK] = slots[0];
#else
#define LAST_PARAMETERS , u64 is_backwards
#endif
