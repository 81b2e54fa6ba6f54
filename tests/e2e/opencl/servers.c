/* What needs a server of a certain kind. The argument names the case. */

#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* Each device counts in its own half of one buffer, and then in all of it. */
static void two_devices(void) {
    static int expected[2048];
    cl_command_queue queues[] = {queue, MADE(clCreateCommandQueue(context, devices[1], 0, &code))};
    cl_mem whole = buffer_of(sizeof expected, expected);
    cl_kernel increment = kernel_of(INCREMENT);
    for (int device = 0; device < 2; device++) {
        cl_buffer_region region = {4096 * device, 4096};
        cl_mem half = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code));
        SET(increment, 0, half);
        run(queues[device], increment, 1024);
    }
    SET(increment, 0, whole);
    for (int turn = 0; turn < 2; turn++) {
        OK(clFinish(queues[0]));
        OK(clFinish(queues[1]));
        run(queues[turn], increment, 2048);
    }
    OK(clFinish(queues[1]));
    for (int index = 0; index < 2048; index++) {
        expected[index] = 3;
    }
    CHECK(holds(whole, sizeof expected, expected));

    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 1, 2};
    cl_mem image = MADE(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &description, "abcdefgh", &code));
    OK(clEnqueueCopyImageToBuffer(queues[1], image, whole, SIZES(0, 0, 0), SIZES(1, 2, 1), 0, NO_EVENTS));
    OK(clFinish(queues[1]));
    CHECK(holds(whole, 8, "abcdefgh"));
}

/* The tenant may have 1 GiB. */
static void quota(void) {
    NOT_MADE(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateBuffer(context, 0, (size_t)1100 << 20, NULL, &code));
    CHECK(holds(buffer_of(4, "fits"), 4, "fits"));
}

static void counts_to(int steps) {
    cl_kernel increment = kernel_of(INCREMENT);
    cl_mem buffer = buffer_of(4, (int[]){0});
    SET(increment, 0, buffer);
    for (int step = 1; step <= steps; step++) {
        run(queue, increment, 1);
        CHECK(step % 10 || holds(buffer, 4, &step));
    }
}

static void fault(void) {
    cl_kernel stray = kernel_of("kernel void k(global int *x, long far) { x[far] = 1; }");
    cl_mem buffer = buffer_of(4, NULL);
    cl_long far = 1L << 44;
    cl_event event;
    SET(stray, 0, buffer);
    SET(stray, 1, far);
    OK(clEnqueueTask(queue, stray, 0, NULL, &event));
    GIVES(CL_OUT_OF_RESOURCES, clFinish(queue));
    CHECK(status_of(event) == CL_OUT_OF_RESOURCES);
    open_devices(1);
    counts_to(10);
}

static void forked(void) {
    int status;
    if (fork() == 0) {
        NOT_MADE(CL_OUT_OF_RESOURCES, clCreateBuffer(context, 0, 4, NULL, &code));
        open_devices(1);
        counts_to(10);
        exit(0);
    }
    CHECK(wait(&status) > 0 && status == 0);
    counts_to(10);
}

int main(int count, char **arguments) {
    const char *name = arguments[1];
    open_devices(strcmp(name, "two-devices") == 0 ? 2 : 1);
    if (strcmp(name, "two-devices") == 0) {
        two_devices();
    } else if (strcmp(name, "quota") == 0) {
        quota();
    } else if (strcmp(name, "fault") == 0) {
        fault();
    } else if (strcmp(name, "fork") == 0) {
        forked();
    } else {
        counts_to(atoi(name));
    }
}
