// Multiplies a batch of column-major matrices, or one triangle, by beta. 0 replaces even NaN.
// `part` is 0 for all, 1 for the lower triangle and 2 for the upper. OpenCL only.
kernel void run(MEMORY_REF(c), u64 rows, u64 columns, u64 step, u64 batches, u64 batch_stride, u64 part,
                u64 is_hermitian, u64 beta_low, u64 beta_high) {
    union { u64 words[2]; elem value; } beta = {{beta_low, beta_high}};
    for (u64 i = get_global_id(0); i < rows * columns * batches; i += get_global_size(0)) {
        u64 row = i % rows, column = i / rows % columns;
        if ((part == 1 && row < column) || (part == 2 && row > column)) continue;
        GLOBAL elem* at = AT(elem, c) + i / rows / columns * batch_stride + column * step + row;
        elem old = is_hermitian && row == column ? make(real_part(*at), ZERO) : *at;
        *at = is_zero(beta.value) ? make(ZERO, ZERO) : times(beta.value, old);
    }
}
