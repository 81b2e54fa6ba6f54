// Merges the partial results of a block's first `threads` threads, and leaves the whole in slot 0.
FUNCTION void merge_block(SHARED_POINTER partial* slots, partial own, int threads) {
    slots[THREAD] = own;
    BARRIER();
    for (int reach = threads / 2; reach > 0; reach /= 2) {
        if (THREAD < reach) slots[THREAD] = merge(slots[THREAD], slots[THREAD + reach]);
        BARRIER();
    }
}
