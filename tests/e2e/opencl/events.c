/* User events, wait lists, callbacks, profiles and threads. */

#include <pthread.h>

#include "check.h"

static cl_program program;

static cl_kernel increment_of(cl_mem buffer) {
    cl_kernel increment = MADE(clCreateKernel(program, "k", &code));
    SET(increment, 0, buffer);
    return increment;
}

static void CL_CALLBACK note_status(cl_event event, cl_int status, void *noted) {
    __atomic_store_n((cl_int *)noted, status, __ATOMIC_SEQ_CST);
}

static cl_int once_noted(cl_int *noted) {
    while (__atomic_load_n(noted, __ATOMIC_SEQ_CST) == CL_QUEUED) {}
    return *noted;
}

/* The write takes the host's value when it runs, and the launch the argument when it was enqueued. */
static void a_user_event_holds_two_queues(void) {
    cl_command_queue other = MADE(clCreateCommandQueue(context, devices[0], 0, &code));
    cl_event gate = MADE(clCreateUserEvent(context, &code)), written, launched;
    cl_mem buffer = buffer_of(4, NULL), decoy = buffer_of(4, NULL);
    cl_kernel increment = increment_of(buffer);
    cl_int value = 0, noted = CL_QUEUED;
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &value, 1, &gate, &written));
    OK(clEnqueueTask(other, increment, 1, &written, &launched));
    SET(increment, 0, decoy);
    OK(clSetEventCallback(launched, CL_COMPLETE, note_status, &noted));
    OK(clFlush(queue));
    OK(clReleaseCommandQueue(other));
    CHECK(status_of(written) > CL_RUNNING && status_of(launched) > CL_RUNNING);

    value = 41;
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    GIVES(CL_INVALID_OPERATION, clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(once_noted(&noted) == CL_COMPLETE && holds(buffer, 4, (int[]){42}));
}

static void out_of_order(void) {
    cl_command_queue loose = MADE(clCreateCommandQueue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &code));
    cl_event gate = MADE(clCreateUserEvent(context, &code)), passing, barred;
    cl_mem buffer = buffer_of(4, (int[]){0});
    cl_kernel increment = increment_of(buffer);
    OK(clEnqueueTask(loose, increment, 1, &gate, NULL));
    OK(clEnqueueTask(loose, increment, 0, NULL, &passing));
    OK(clEnqueueBarrierWithWaitList(loose, NO_EVENTS));
    OK(clEnqueueTask(loose, increment, 0, NULL, &barred));
    OK(clWaitForEvents(1, &passing));
    CHECK(holds(buffer, 4, (int[]){1}) && status_of(barred) > CL_RUNNING);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    CHECK(holds(buffer, 4, (int[]){3}) && status_of(barred) == CL_COMPLETE);
}

static void profiles(void) {
    cl_command_queue timed = MADE(clCreateCommandQueue(context, devices[0], CL_QUEUE_PROFILING_ENABLE, &code));
    cl_mem buffer = buffer_of(4 << 20, NULL);
    cl_kernel increment = increment_of(buffer);
    cl_event events[3];
    cl_ulong last_end = 0;
    /* Launches without an event are not timed, and keep their order with those that are. */
    for (int index = 0; index < 4; index++) {
        cl_event *event = index % 2 ? &events[index / 2] : NULL;
        OK(clEnqueueNDRangeKernel(timed, increment, 1, NULL, SIZES(1 << 20), NULL, 0, NULL, event));
    }
    OK(clEnqueueTask(queue, increment, 1, &events[1], &events[2]));
    OK(clWaitForEvents(3, events));
    CHECK(holds(buffer, 8, (int[]){5, 4}));
    for (int index = 0; index < 2; index++) {
        cl_ulong times[4];
        for (int stage = 0; stage < 4; stage++) {
            OK(clGetEventProfilingInfo(events[index], CL_PROFILING_COMMAND_QUEUED + stage, 8, &times[stage], NULL));
        }
        CHECK(times[0] <= times[1] && times[1] <= times[2] && times[2] < times[3] && last_end <= times[2]);
        last_end = times[3];
    }
    GIVES(CL_PROFILING_INFO_NOT_AVAILABLE, clGetEventProfilingInfo(events[2], CL_PROFILING_COMMAND_END, 8, &last_end, NULL));
}

/* Each thread counts in a buffer of its own, by turns through the shared queue and its own. */
static void *count(void *unused) {
    cl_command_queue own = MADE(clCreateCommandQueue(context, devices[0], 0, &code));
    cl_mem buffer = buffer_of(4, (int[]){0});
    cl_kernel increment = increment_of(buffer);
    cl_event last, next;
    OK(clEnqueueMarkerWithWaitList(own, 0, NULL, &last));
    for (int step = 1; step <= 200; step++) {
        OK(clEnqueueTask(step % 3 ? queue : own, increment, 1, &last, &next));
        OK(clReleaseEvent(last));
        last = next;
        if (step % 20 == 0) {
            int found;
            OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &found, 1, &last, NULL));
            CHECK(found == step);
        }
    }
    return NULL;
}

static void threads(void) {
    pthread_t threads[4];
    for (int index = 0; index < 4; index++) {
        CHECK(pthread_create(&threads[index], NULL, count, NULL) == 0);
    }
    for (int index = 0; index < 4; index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
}

static void a_failed_event_cancels_what_waits_for_it(void) {
    cl_event gate = MADE(clCreateUserEvent(context, &code)), cancelled;
    cl_mem buffer = buffer_of(4, (int[]){7});
    cl_int noted = CL_QUEUED;
    OK(clEnqueueTask(queue, increment_of(buffer), 1, &gate, &cancelled));
    OK(clSetEventCallback(cancelled, CL_COMPLETE, note_status, &noted));
    OK(clSetUserEventStatus(gate, -1));
    GIVES(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &cancelled));
    CHECK(once_noted(&noted) < 0 && holds(buffer, 4, (int[]){7}));
}

int main(void) {
    open_devices(1);
    program = built(program_of(INCREMENT), "");
    a_user_event_holds_two_queues();
    out_of_order();
    profiles();
    threads();
    a_failed_event_cancels_what_waits_for_it();
}
