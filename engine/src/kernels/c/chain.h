// The kernels of a chain. A block takes whole tiles; a thread takes PACKS packs of each tile.
#define TILE ((u64)THREADS * PACKS * WIDTH)
typedef union { uint4 bits; elem at[WIDTH]; } pack;
typedef union { u64 words[2]; real as_real; elem as_elem; } literal;

#define VECTOR_PARAMETERS(v) , GLOBAL char* lowest##v, u64 offset##v, i64 stride##v
#define VECTOR_SETUP(v) \
    GLOBAL elem* first##v = (GLOBAL elem*)(lowest##v + offset##v); \
    if (stride##v < 0) first##v -= (i64)(n - 1) * stride##v; \
    is_packed = is_packed && stride##v == 1 && offset##v % 16 == 0;

// With a null pointer the two words are the value. Otherwise the first is its offset.
#define COEFFICIENT_PARAMETERS(c, type) , GLOBAL char* source##c, u64 low##c, u64 high##c
#define COEFFICIENT_SETUP(c, type) \
    literal given##c = {{low##c, high##c}}; \
    type k##c = given##c.as_##type; \
    if (source##c) k##c = *(GLOBAL type*)(source##c + low##c);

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

#if REDUCES
#define LAST_PARAMETERS , GLOBAL partial* partials, PLACE(result)

// Leaves the block's result in slot 0.
FUNCTION void merge_block(SHARED_POINTER partial* slots, partial own, int threads) {
    slots[THREAD] = own;
    BARRIER();
    for (int reach = threads / 2; reach > 0; reach /= 2) {
        if (THREAD < reach) slots[THREAD] = merge(slots[THREAD], slots[THREAD + reach]);
        BARRIER();
    }
}

KERNEL(MERGE_THREADS) merge_partials(u64 count LAST_PARAMETERS) {
    SHARED partial slots[MERGE_THREADS];
    partial sum = empty();
    #pragma unroll 4
    for (u64 i = THREAD; i < count; i += MERGE_THREADS) sum = merge(sum, partials[i]);
    merge_block(slots, sum, MERGE_THREADS);
    if (THREAD == 0) finish(slots[0], AT(char, result));
}
#else
#define LAST_PARAMETERS , u64 is_backwards
#endif

KERNEL(THREADS) run(u64 n EACH_VECTOR(VECTOR_PARAMETERS) EACH_COEFFICIENT(COEFFICIENT_PARAMETERS)
                    LAST_PARAMETERS) {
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
        for (u64 i = 0; THREAD == 0 && i < n; i++) { EACH_VECTOR(LOAD) STEPS EACH_WRITTEN(STORE) }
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
                    EACH_VECTOR(UNPACK) STEPS EACH_WRITTEN(REPACK)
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
                    if (i < n) { EACH_VECTOR(LOAD) STEPS EACH_WRITTEN(STORE) }
                }
            }
        }
    }

#if REDUCES
    merge_block(slots, sum, THREADS);
    if (THREAD == 0 && BLOCKS == 1) finish(slots[0], AT(char, result));
    if (THREAD == 0 && BLOCKS > 1) partials[BLOCK] = slots[0];
#endif
}
