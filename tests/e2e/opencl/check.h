/* What the test programs share. They use nothing but OpenCL, and run on the first platform. */

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            exit(1); \
        } \
    } while (0)

#define GIVES(expected, call) \
    do { \
        cl_int given_code = (call); \
        if (given_code != (expected)) { \
            fprintf(stderr, "%s:%d: %d, not %s: %s\n", __FILE__, __LINE__, given_code, #expected, #call); \
            exit(1); \
        } \
    } while (0)

#define OK(call) GIVES(CL_SUCCESS, call)
/* For a call whose last argument is `&code`. */
#define MADE(call) ({ __auto_type made = (call); OK(code); made; })
#define NOT_MADE(expected, call) GIVES(expected, ((call) == NULL ? code : CL_SUCCESS))
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

static _Thread_local cl_int code;
static cl_device_id devices[2];
static cl_context context;
static cl_command_queue queue;

/* A context of the first `count` devices, and a queue on the first. */
static void open_devices(cl_uint count) {
    cl_platform_id platform;
    cl_uint available;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices, &available));
    CHECK(available >= count);
    context = MADE(clCreateContext(NULL, count, devices, NULL, NULL, &code));
    queue = MADE(clCreateCommandQueue(context, devices[0], 0, &code));
}

static cl_program program_of(const char *source) {
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &code));
}

static const char *log_of(cl_program program) {
    static char text[1 << 16];
    OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL));
    return text;
}

static cl_program built(cl_program program, const char *options) {
    cl_int outcome = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    fputs(outcome ? log_of(program) : "", stderr);
    OK(outcome);
    return program;
}

static cl_kernel kernel_of(const char *source) {
    return MADE(clCreateKernel(built(program_of(source), "-cl-kernel-arg-info"), "k", &code));
}

static cl_mem buffer_of(size_t bytes, const void *content) {
    return MADE(clCreateBuffer(context, content ? CL_MEM_COPY_HOST_PTR : 0, bytes, (void *)content, &code));
}

static void run(cl_command_queue on, cl_kernel kernel, size_t work_items) {
    OK(clEnqueueNDRangeKernel(on, kernel, 1, NULL, &work_items, NULL, NO_EVENTS));
}

static int holds(cl_mem buffer, size_t bytes, const void *expected) {
    void *found = malloc(bytes);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, found, NO_EVENTS));
    int is_equal = memcmp(found, expected, bytes) == 0;
    free(found);
    return is_equal;
}

static cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static unsigned char *random_bytes(size_t count) {
    static unsigned state = 1;
    unsigned char *bytes = malloc(count);
    for (size_t index = 0; index < count; index++) {
        state = state * 1664525 + 1013904223;
        bytes[index] = state >> 24;
    }
    return bytes;
}

static const char INCREMENT[] = "kernel void k(global int *x) { x[get_global_id(0)] += 1; }";
