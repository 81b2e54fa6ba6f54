/* Buffers: rectangles, fills, parts and maps, each beside the same done on the host. */

#include "check.h"

enum { BYTES = 6 << 20 };

typedef struct {
    size_t origin[3], row, slice;
} Rows;

static void copy_rows(unsigned char *to, Rows a, const unsigned char *from, Rows b, const size_t *size) {
    for (size_t z = 0; z < size[2]; z++) {
        for (size_t y = 0; y < size[1]; y++) {
            memcpy(to + a.origin[0] + (a.origin[1] + y) * a.row + (a.origin[2] + z) * a.slice,
                   from + b.origin[0] + (b.origin[1] + y) * b.row + (b.origin[2] + z) * b.slice, size[0]);
        }
    }
}

/* Writes, copies and reads one rectangle. */
static void rectangle(Rows a, Rows b, const size_t *size) {
    unsigned char *host = random_bytes(BYTES), *first = random_bytes(BYTES), *second = random_bytes(BYTES);
    cl_mem one = buffer_of(BYTES, first), two = buffer_of(BYTES, second);
    OK(clEnqueueWriteBufferRect(queue, one, CL_FALSE, a.origin, b.origin, size, a.row, a.slice, b.row, b.slice, host, NO_EVENTS));
    OK(clEnqueueCopyBufferRect(queue, one, two, a.origin, b.origin, size, a.row, a.slice, b.row, b.slice, NO_EVENTS));
    copy_rows(first, a, host, b, size);
    copy_rows(second, b, first, a, size);
    CHECK(holds(one, BYTES, first) && holds(two, BYTES, second));

    OK(clEnqueueReadBufferRect(queue, two, CL_TRUE, a.origin, b.origin, size, a.row, a.slice, b.row, b.slice, first, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, one, CL_TRUE, 0, BYTES, host, NO_EVENTS));
    copy_rows(host, b, second, a, size);
    CHECK(memcmp(host, first, BYTES) == 0);
    OK(clReleaseMemObject(one));
    OK(clReleaseMemObject(two));
    free(host), free(first), free(second);
}

static void rectangles(void) {
    rectangle((Rows){{1, 2, 3}, 10, 100}, (Rows){{2, 0, 1}, 7, 35}, SIZES(5, 4, 3));
    /* Several commands' worth: by slices, by rows, and with rows that are each too long for one. */
    rectangle((Rows){{3, 1, 0}, 1000, 300000}, (Rows){{0, 0, 0}, 900, 225000}, SIZES(900, 250, 12));
    rectangle((Rows){{0, 0, 0}, 2000, 2000000}, (Rows){{5, 1, 0}, 2100, 2310000}, SIZES(2000, 1000, 2));
    rectangle((Rows){{9, 0, 0}, 1500000, 4500000}, (Rows){{0, 0, 0}, 1400000, 4200000}, SIZES(1300000, 3, 1));

    /* Within one buffer, columns that interleave do not overlap. */
    cl_mem grid = buffer_of(8, "abcdefgh");
    OK(clEnqueueCopyBufferRect(queue, grid, grid, SIZES(0, 0, 0), SIZES(2, 0, 0), SIZES(2, 2, 1), 4, 0, 4, 0, NO_EVENTS));
    GIVES(CL_MEM_COPY_OVERLAP, clEnqueueCopyBufferRect(queue, grid, grid, SIZES(0, 0, 0), SIZES(1, 0, 0), SIZES(2, 2, 1), 4, 0, 4, 0, NO_EVENTS));
    GIVES(CL_INVALID_VALUE, clEnqueueCopyBufferRect(queue, grid, grid, SIZES(0, 1, 0), SIZES(2, 0, 0), SIZES(2, 2, 1), 4, 0, 4, 0, NO_EVENTS));
    CHECK(holds(grid, 8, "ababefef"));
}

static void fills(void) {
    enum { LENGTH = 128 * 333 };
    unsigned char *expected = random_bytes(LENGTH + 256), *pattern = random_bytes(128);
    cl_mem buffer = buffer_of(LENGTH + 256, expected);
    for (size_t bytes = 1; bytes <= 128; bytes *= 2) {
        OK(clEnqueueFillBuffer(queue, buffer, pattern, bytes, bytes, LENGTH, NO_EVENTS));
        for (size_t index = 0; index < LENGTH; index++) {
            expected[bytes + index] = pattern[index % bytes];
        }
        CHECK(holds(buffer, LENGTH + 256, expected));
    }
    GIVES(CL_INVALID_VALUE, clEnqueueFillBuffer(queue, buffer, pattern, 3, 0, 6, NO_EVENTS));
}

static void CL_CALLBACK note_end(cl_mem memory, void *ends) {
    __atomic_add_fetch((int *)ends, 1, __ATOMIC_SEQ_CST);
}

static void parts_and_maps(void) {
    static int host[2048], ends;
    cl_mem whole = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof host, host, &code));
    OK(clSetMemObjectDestructorCallback(whole, note_end, &ends));
    cl_buffer_region half = {4096, 4096}, askew = {4, 4};
    NOT_MADE(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &askew, &code));
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, &code));

    int *mapped = MADE(clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_WRITE, 4, 8, NO_EVENTS, &code));
    CHECK(mapped == host + 1025);
    mapped[1] = 41;
    OK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
    GIVES(CL_INVALID_VALUE, clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
    cl_kernel increment = kernel_of(INCREMENT);
    SET(increment, 0, part);
    run(queue, increment, 4);
    mapped = MADE(clEnqueueMapBuffer(queue, whole, CL_TRUE, CL_MAP_READ, 0, sizeof host, NO_EVENTS, &code));
    CHECK(mapped == host && memcmp(host + 1023, (int[]){0, 1, 1, 42, 1, 0}, 24) == 0);
    OK(clEnqueueUnmapMemObject(queue, whole, mapped, NO_EVENTS));
    OK(clFinish(queue));

    /* A part keeps its buffer. */
    OK(clReleaseMemObject(whole));
    CHECK(ends == 0 && holds(part, 12, (int[]){1, 1, 42}));
    OK(clReleaseMemObject(part));
    while (!__atomic_load_n(&ends, __ATOMIC_SEQ_CST)) {}
}

/* A write takes what the read before it has brought, though neither was waited for. */
static void through_the_host(size_t bytes) {
    unsigned char *content = random_bytes(bytes), *between = calloc(bytes, 1);
    cl_mem from = buffer_of(bytes, content), to = buffer_of(bytes, NULL);
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, bytes, between, NO_EVENTS));
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, bytes, between, NO_EVENTS));
    OK(clReleaseMemObject(from));
    CHECK(holds(to, bytes, content));
}

int main(void) {
    open_devices(1);
    rectangles();
    fills();
    parts_and_maps();
    through_the_host(100);
    through_the_host(BYTES);
}
