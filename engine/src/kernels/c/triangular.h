// The kernels of the triangular routines, which kernels/triangular.rs explains. OpenCL only.
// They substitute and multiply as reference BLAS does: no block is inverted, and no element
// outside the triangle stands in as a zero.
#define VIEW(m) GLOBAL elem* m##_memory, i64 m##_offset, i64 m##_row_step, i64 m##_column_step
#define CELL(m, row, column) m##_memory[m##_offset + (row) * m##_row_step + (column) * m##_column_step]
#define L(row, column) conjugate_if(is_conjugated, CELL(l, row, column))
#define EACH(p) _Pragma("unroll") for (int p = 0; p < PATCH; p++)

FUNCTION elem conjugate_if(u64 condition, elem x) { if (condition) x = conjugate(x); return x; }
FUNCTION elem negated(elem x) { return make(-real_part(x), -imag_part(x)); }

kernel void run(VIEW(l), VIEW(b), VIEW(x), i64 rows, i64 columns, i64 first, i64 end,
                u64 is_conjugated, u64 is_unit) {
#if SUBSTITUTES
    for (i64 column = get_global_id(0); column < columns; column += get_global_size(0)) {
        elem solved[BLOCK_ROWS];
        for (i64 row = first; row < end; row++) {
            elem rest = CELL(b, row, column);
            for (i64 k = first; k < row; k++) rest = times_plus(negated(L(row, k)), solved[k - first], rest);
            if (!is_unit) rest = over(rest, L(row, row));
            solved[row - first] = rest;
            CELL(b, row, column) = rest;
        }
    }
#else
    // Each thread takes a square patch of B. Neighbouring threads take patches that are neighbours in memory.
    i64 top = COPIES || MULTIPLIES ? 0 : end;
    i64 down = (rows - top + PATCH - 1) / PATCH, across = (columns + PATCH - 1) / PATCH;
    bool is_column_major = abs(b_row_step) <= abs(b_column_step);
    for (i64 share = get_global_id(0); share < down * across; share += get_global_size(0)) {
        i64 row0 = top + PATCH * (is_column_major ? share % down : share / across);
        i64 column0 = PATCH * (is_column_major ? share / down : share % across);
#if COPIES
        CELL(x, row0, column0) = CELL(b, row0, column0);
#else
        // A patch that passes B's edge repeats the last row or column, and does not store those.
        i64 row[PATCH], column[PATCH];
        EACH(p) { row[p] = min(row0 + p, rows - 1); column[p] = min(column0 + p, columns - 1); }
        elem sum[PATCH][PATCH];
        EACH(p) EACH(q) {
            sum[p][q] = CELL(x, row[p], column[q]);
            if (MULTIPLIES && !is_unit) sum[p][q] = times(L(row[p], row[p]), sum[p][q]);
        }
        // All the patch's rows have these columns of L.
        i64 shared_end = min(end, row0);
        #pragma unroll 4
        for (i64 k = first; k < shared_end; k++) {
            elem left[PATCH], right[PATCH];
            EACH(p) { left[p] = L(row[p], k); right[p] = CELL(x, k, column[p]); }
            if (!MULTIPLIES) EACH(p) left[p] = negated(left[p]);
            EACH(p) EACH(q) sum[p][q] = times_plus(left[p], right[q], sum[p][q]);
        }
        // A product's patch lies on the diagonal, so its later rows have a few columns more.
        if (MULTIPLIES) EACH(p) for (i64 k = row0; k < row[p]; k++) {
            EACH(q) sum[p][q] = times_plus(L(row[p], k), CELL(x, k, column[q]), sum[p][q]);
        }
        EACH(p) EACH(q) {
            if (row0 + p < rows && column0 + q < columns) CELL(b, row[p], column[q]) = sum[p][q];
        }
#endif
    }
#endif
}
