/* Every kind of image: its reads, writes, fills, copies and maps, and kernels that sample it. */

#include "check.h"

static const cl_image_format BYTES = {CL_RGBA, CL_UNSIGNED_INT8};
static const size_t CORNER[3] = {0, 0, 0};

static const char SOURCE[] =
    "#define LAST(name, type, at) kernel void name(read_only type i, global uint *to) { *to = read_imageui(i, at).y; }\n"
    "LAST(line, image1d_t, 6) LAST(buffer, image1d_buffer_t, 6) LAST(lines, image1d_array_t, (int2)(6, 4))\n"
    "LAST(plane, image2d_t, (int2)(6, 4)) LAST(planes, image2d_array_t, (int4)(6, 4, 3, 0))\n"
    "LAST(volume, image3d_t, (int4)(6, 4, 3, 0))\n"
    "kernel void sample(read_only image2d_t i, sampler_t s, float2 at, global float *to) { *to = read_imagef(i, s, at).x; }";
static cl_program program;

typedef struct {
    const char *name;
    cl_mem_object_type type;
    size_t size[3];
} Kind;

static const Kind KINDS[] = {
    {"line", CL_MEM_OBJECT_IMAGE1D, {7, 1, 1}},
    {"buffer", CL_MEM_OBJECT_IMAGE1D_BUFFER, {7, 1, 1}},
    {"lines", CL_MEM_OBJECT_IMAGE1D_ARRAY, {7, 5, 1}},
    {"plane", CL_MEM_OBJECT_IMAGE2D, {7, 5, 1}},
    {"planes", CL_MEM_OBJECT_IMAGE2D_ARRAY, {7, 5, 4}},
    {"volume", CL_MEM_OBJECT_IMAGE3D, {7, 5, 4}},
};
static const Kind *const KINDS_END = KINDS + sizeof KINDS / sizeof *KINDS;

static size_t bytes_of(const Kind *kind) {
    return 4 * kind->size[0] * kind->size[1] * kind->size[2];
}

static cl_image_desc described(const Kind *kind) {
    const size_t *size = kind->size;
    size_t layers = kind->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? size[1] : size[2];
    return (cl_image_desc){kind->type, size[0], size[1], size[2], layers};
}

static cl_mem image_of(cl_image_desc description, size_t bytes, void *content) {
    if (description.image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        description.buffer = buffer_of(bytes, content);
        content = NULL;
    }
    return MADE(clCreateImage(context, content ? CL_MEM_COPY_HOST_PTR : 0, &BYTES, &description, content, &code));
}

static int shows(cl_mem image, const size_t *size, const void *expected) {
    size_t bytes = 4 * size[0] * size[1] * size[2];
    void *found = malloc(bytes);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, CORNER, size, 0, 0, found, NO_EVENTS));
    return memcmp(found, expected, bytes) == 0;
}

static void one_kind(const Kind *kind) {
    const size_t *size = kind->size;
    size_t last[3] = {6, size[1] - 1, size[2] - 1}, bytes = bytes_of(kind);
    unsigned char *pixels = random_bytes(bytes);
    fprintf(stderr, "trying %s\n", kind->name);
    cl_mem first = image_of(described(kind), bytes, pixels), second = image_of(described(kind), bytes, NULL);
    cl_mem between = buffer_of(bytes, NULL);
    CHECK(shows(first, size, pixels));

    OK(clEnqueueFillImage(queue, first, (cl_uint[]){1, 2, 3, 4}, SIZES(1, 0, 0), SIZES(2, 1, 1), NO_EVENTS));
    memcpy(pixels + 4, "\1\2\3\4\1\2\3\4", 8);
    OK(clEnqueueCopyImageToBuffer(queue, first, between, CORNER, size, 0, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, between, second, 0, CORNER, size, NO_EVENTS));
    CHECK(holds(between, bytes, pixels) && shows(second, size, pixels));

    OK(clEnqueueWriteImage(queue, first, CL_FALSE, CORNER, SIZES(1, 1, 1), 0, 0, "wxyz", NO_EVENTS));
    OK(clEnqueueCopyImage(queue, first, second, CORNER, last, SIZES(1, 1, 1), NO_EVENTS));
    GIVES(CL_INVALID_VALUE, clEnqueueCopyImage(queue, first, second, CORNER, last, SIZES(2, 1, 1), NO_EVENTS));
    size_t row, slice;
    char *mapped = MADE(clEnqueueMapImage(queue, second, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, last, SIZES(1, 1, 1), &row, &slice, NO_EVENTS, &code));
    CHECK(memcmp(mapped, "wxyz", 4) == 0);
    mapped[1] = 99;
    OK(clEnqueueUnmapMemObject(queue, second, mapped, NO_EVENTS));

    cl_kernel kernel = MADE(clCreateKernel(program, kind->name, &code));
    SET(kernel, 0, second);
    SET(kernel, 1, between);
    run(queue, kernel, 1);
    CHECK(holds(between, 4, (cl_uint[]){99}));
}

static size_t offset_of(const Kind *kind, const size_t *origin, size_t row, size_t slice) {
    return 4 * (origin[0] + kind->size[0] * (origin[1] + row + kind->size[1] * (origin[2] + slice)));
}

/* Moves a block away from the corners: directly, by way of a buffer, and by way of the host. */
static void two_kinds(const Kind *from, const Kind *to) {
    size_t start[3], at[3], block[3];
    for (int axis = 0; axis < 3; axis++) {
        start[axis] = from->size[axis] > 1 ? 1 : 0;
        at[axis] = to->size[axis] > 1 ? 2 : 0;
        block[axis] = start[axis] && at[axis] ? 2 : 1;
    }
    unsigned char *pixels = random_bytes(bytes_of(from)), *expected = random_bytes(bytes_of(to)), on_host[32];
    cl_mem source = image_of(described(from), bytes_of(from), pixels), between = buffer_of(40, NULL), targets[3];
    for (int way = 0; way < 3; way++) {
        targets[way] = image_of(described(to), bytes_of(to), expected);
    }
    for (size_t slice = 0; slice < block[2]; slice++) {
        for (size_t row = 0; row < block[1]; row++) {
            memcpy(expected + offset_of(to, at, row, slice), pixels + offset_of(from, start, row, slice), 8);
        }
    }

    fprintf(stderr, "trying %s to %s\n", from->name, to->name);
    OK(clEnqueueCopyImage(queue, source, targets[0], start, at, block, NO_EVENTS));
    CHECK(shows(targets[0], to->size, expected));
    OK(clEnqueueCopyImageToBuffer(queue, source, between, start, block, 8, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, between, targets[1], 8, at, block, NO_EVENTS));
    CHECK(shows(targets[1], to->size, expected));
    OK(clEnqueueReadImage(queue, source, CL_TRUE, start, block, 0, 0, on_host, NO_EVENTS));
    OK(clEnqueueWriteImage(queue, targets[2], CL_TRUE, at, block, 0, 0, on_host, NO_EVENTS));
    CHECK(shows(targets[2], to->size, expected));
}

/* More than one command takes, from rows with gaps. */
static void large_volume(void) {
    size_t size[3] = {600, 500, 3}, row = 2500, slice = 2500 * 501;
    unsigned char *spread = random_bytes(3 * slice), *packed = malloc(3600000);
    for (size_t line = 0; line < 1500; line++) {
        memcpy(packed + 2400 * line, spread + line % 500 * row + line / 500 * slice, 2400);
    }
    cl_mem volume = image_of((cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 600, 500, 3}, 0, NULL);
    OK(clEnqueueWriteImage(queue, volume, CL_FALSE, CORNER, size, row, slice, spread, NO_EVENTS));
    CHECK(shows(volume, size, packed));
}

static void samplers(void) {
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 2, 1};
    cl_mem image = MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, (float[8]){[0] = 2, [4] = 6}, &code));
    cl_mem found = buffer_of(4, NULL);
    cl_kernel sample = MADE(clCreateKernel(program, "sample", &code));
    struct {
        cl_bool normalized;
        cl_addressing_mode addressing;
        cl_filter_mode filter;
        float x, expected;
    } cases[] = {
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, 1.0f, 4},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, 9.0f, 6},
        {CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, 9.0f, 0},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, 1.25f, 2},
    };
    for (int index = 0; index < 4; index++) {
        cl_sampler sampler = MADE(clCreateSampler(context, cases[index].normalized, cases[index].addressing, cases[index].filter, &code));
        cl_float2 at = {{cases[index].x, 0.5f}};
        SET(sample, 0, image);
        SET(sample, 1, sampler);
        SET(sample, 2, at);
        SET(sample, 3, found);
        run(queue, sample, 1);
        CHECK(holds(found, 4, &cases[index].expected));
    }
}

int main(void) {
    open_devices(1);
    program = built(program_of(SOURCE), "");
    for (const Kind *kind = KINDS; kind < KINDS_END; kind++) {
        one_kind(kind);
        for (const Kind *other = KINDS; other < KINDS_END; other++) {
            two_kinds(kind, other);
        }
    }
    large_volume();
    samplers();
}
