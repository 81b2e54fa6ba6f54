/* Times small OpenCL calls on the first GPU, or else the first device. opencl_driver.py runs it.
 * It prints its platform's number and its name, and then the microseconds of each sample. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ELEMENTS = 1024, SAMPLES = 15, ROUND_TRIPS = 200, LAUNCHES = 2000 };

static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem counters;
static int launched;

static void check(cl_int code, const char *what) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s failed with %d\n", what, code);
        exit(1);
    }
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

/* Launches, and then reads a counter to see that every launch has run. */
static void launch_and_read(int launches) {
    size_t work_items = ELEMENTS;
    int found;
    for (int index = 0; index < launches; index++) {
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &work_items, NULL, 0, NULL, NULL), "a launch");
    }
    launched += launches;
    check(clEnqueueReadBuffer(queue, counters, CL_TRUE, 0, sizeof found, &found, 0, NULL, NULL), "a read");
    check(found != launched, "the count of launches");
}

/* The first sample only warms up. */
static void measure(const char *name, int reads, int launches) {
    printf("%s", name);
    for (int sample = 0; sample <= SAMPLES; sample++) {
        double start = microseconds();
        for (int index = 0; index < reads; index++) {
            launch_and_read(launches);
        }
        if (sample > 0) {
            printf(" %.3f", (microseconds() - start) / (reads * launches));
        }
    }
    printf("\n");
}

static cl_device_id choose_device(void) {
    cl_platform_id platforms[16];
    cl_device_id device;
    cl_uint count;
    char name[256];
    check(clGetPlatformIDs(16, platforms, &count), "finding a platform");
    for (cl_uint attempt = 0; attempt < 2 * count; attempt++) {
        cl_device_type type = attempt < count ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_ALL;
        if (clGetDeviceIDs(platforms[attempt % count], type, 1, &device, NULL) == CL_SUCCESS) {
            check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "a query");
            printf("platform %u\ndevice %s\n", attempt % count, name);
            return device;
        }
    }
    check(CL_DEVICE_NOT_FOUND, "finding a device");
    return NULL;
}

int main(void) {
    static int zeros[ELEMENTS];
    const char *source = "kernel void count(global int *x) { x[get_global_id(0)] += 1; }";
    cl_device_id device = choose_device();
    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code, "making a context");
    queue = clCreateCommandQueue(context, device, 0, &code);
    check(code, "making a queue");
    counters = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, &code);
    check(code, "making a buffer");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "the build");
    kernel = clCreateKernel(program, "count", &code);
    check(clSetKernelArg(kernel, 0, sizeof counters, &counters), "setting an argument");
    measure("round-trip", ROUND_TRIPS, 1);
    measure("pipelined", 1, LAUNCHES);
}
