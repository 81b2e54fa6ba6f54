// The kernel of one routine.
#define LOAD(v) elem x##v = first##v[(i64)i * stride##v];
#define STORE(v) first##v[(i64)i * stride##v] = x##v;
#define DECLARE_PACKS(v) pack packs##v[PACKS];
#define PACK_AT(v) ((GLOBAL uint4*)(first##v + start + p * THREADS * WIDTH))
#define LOAD_PACK(v) packs##v[p].bits = REDUCES ? LOAD_ONCE(PACK_AT(v)) : *PACK_AT(v);
#define STORE_PACK(v) *PACK_AT(v) = packs##v[p].bits;
// A swap's store needs only the other vector's load, and is a tenth slower if it overtakes its
// own. Adding this zero, which the compiler cannot see through, makes it wait.
#define AWAIT_PACK(v) start += packs##v[p].bits.x & (n >> 63);
#define UNPACK(v) elem x##v = packs##v[p].at[w];
#define REPACK(v) packs##v[p].at[w] = x##v;
#define HAS_NO_STRIDE(v) || stride##v == 0

KERNEL(THREADS) run(GUARD_PARAMETER u64 n EACH_VECTOR(VECTOR_PARAMETERS) EACH_COEFFICIENT(COEFFICIENT_PARAMETERS)
                    LAST_PARAMETERS) {
    GUARD();
    bool is_packed = true;
    EACH_VECTOR(VECTOR_SETUP)
    EACH_COEFFICIENT(COEFFICIENT_SETUP)
#if REDUCES
    SHARED partial slots[THREADS];
    partial sum = empty();
    u64 block = BLOCK;
#else
    u64 block = is_backwards ? BLOCKS - 1 - BLOCK : BLOCK;
    if (false EACH_WRITTEN(HAS_NO_STRIDE)) {
        #pragma unroll 1
        for (u64 i = 0; THREAD == 0 && i < n; i++) { EACH_VECTOR(LOAD) STEP EACH_WRITTEN(STORE) }
        return;
    }
#endif

    #pragma unroll 1
    for (u64 tile = block * TILE; tile < n; tile += BLOCKS * TILE) {
        u64 start = tile + THREAD * WIDTH;
        if (is_packed && tile + TILE <= n) {
            EACH_VECTOR(DECLARE_PACKS)
            #pragma unroll
            for (int p = 0; p < PACKS; p++) { EACH_VECTOR(LOAD_PACK) }
            #pragma unroll
            for (int p = 0; p < PACKS; p++) {
                #pragma unroll
                for (int w = 0; w < WIDTH; w++) {
                    u64 i = start + p * THREADS * WIDTH + w;
                    EACH_VECTOR(UNPACK) STEP EACH_WRITTEN(REPACK)
                }
                if (SWAPS) { EACH_WRITTEN(AWAIT_PACK) }
                EACH_WRITTEN(STORE_PACK)
            }
        } else {
            #pragma unroll 1
            for (int p = 0; p < PACKS; p++) {
                #pragma unroll
                for (int w = 0; w < WIDTH; w++) {
                    u64 i = start + p * THREADS * WIDTH + w;
                    if (i < n) { EACH_VECTOR(LOAD) STEP EACH_WRITTEN(STORE) }
                }
            }
        }
    }

#if REDUCES
  CONCLUDE(slots)
#endif
}
