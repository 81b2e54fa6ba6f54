typedef real partial;

FUNCTION partial empty() { return ZERO; }
FUNCTION void add(partial* sum, elem x) { *sum += size_of(x); }
FUNCTION partial merge(partial a, partial b) { return a + b; }
FUNCTION void finish(partial sum, GLOBAL char* result) { *(GLOBAL real*)result = sum; }
