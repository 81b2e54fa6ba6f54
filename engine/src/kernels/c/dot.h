typedef elem partial;

FUNCTION partial empty() { return make(ZERO, ZERO); }
FUNCTION void add(partial* sum, elem x, elem y) { *sum = times_plus(x, y, *sum); }
FUNCTION partial merge(partial a, partial b) {
    return make(real_part(a) + real_part(b), imag_part(a) + imag_part(b));
}
FUNCTION void finish(partial sum, GLOBAL char* result) { *(GLOBAL elem*)result = sum; }
