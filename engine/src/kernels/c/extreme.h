// The first element with the largest key. A key of NaN means that none has been seen.
typedef struct { u64 index; real key; } partial;

FUNCTION partial empty() { partial best = {0, NOT_A_NUMBER}; return best; }

// A thread meets its elements in rising order, so a tie keeps the earlier.
FUNCTION void add(partial* best, real key, u64 index) {
    if (!(key <= best->key) && key == key) {
        best->key = key;
        best->index = index;
    }
}

FUNCTION partial merge(partial a, partial b) {
    if (b.key > a.key || (b.key == a.key && b.index < a.index) || a.key != a.key) return b;
    return a;
}

FUNCTION void finish(partial best, GLOBAL char* result) { *(GLOBAL u64*)result = best.index + 1; }
