/* Headers, links, binaries and mistaken launches. It runs in a directory that no worker can read. */

#include <sys/stat.h>

#include "check.h"

static void save(const char *name, const char *text) {
    FILE *file = fopen(name, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int result_of(cl_program program) {
    cl_kernel kernel = MADE(clCreateKernel(program, "k", &code));
    cl_mem buffer = buffer_of(4, NULL);
    int found;
    SET(kernel, 0, buffer);
    run(queue, kernel, 1);
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &found, NO_EVENTS));
    OK(clReleaseKernel(kernel));
    return found;
}

static void headers(void) {
    CHECK(mkdir("my headers", 0700) == 0);
    save("my headers/outer.h", "\xef\xbb\xbf#pragma once\r\n#include \"../inner.h\" /* caf\xe9 */\r\n");
    save("inner.h", "#define VALUE 5\n");
    cl_program program = program_of("#include <outer.h>\n#include NAME(outer.h)\nkernel void k(global int *x) { *x = VALUE; }");
    const char *options = "-I \"my headers\" -D NAME(file)=#file";
    CHECK(result_of(built(program, options)) == 5);

    /* No cache hides a change, and messages name the header. */
    save("inner.h", "#define VALUE 6\n");
    CHECK(result_of(built(program, options)) == 6);
    save("inner.h", "\n\nnonsense here\n");
    GIVES(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, options, NULL, NULL));
    CHECK(strstr(log_of(program), "inner.h:3"));
    GIVES(CL_INVALID_BUILD_OPTIONS, clBuildProgram(program_of(INCREMENT), 0, NULL, "-no-such-option", NULL, NULL));
}

static cl_program reloaded(cl_program program) {
    size_t bytes;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof bytes, &bytes, NULL));
    unsigned char *binary = malloc(bytes);
    const unsigned char **list = (const unsigned char **)&binary;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    binary[bytes / 2] ^= 1;
    NOT_MADE(CL_INVALID_BINARY, clCreateProgramWithBinary(context, 1, devices, &bytes, list, NULL, &code));
    binary[bytes / 2] ^= 1;
    return MADE(clCreateProgramWithBinary(context, 1, devices, &bytes, list, NULL, &code));
}

static void links_and_binaries(void) {
    cl_program header = program_of("int twice(int);");
    cl_program caller = program_of("#include \"maths/twice.h\"\nkernel void k(global int *x) { *x = twice(N); }");
    /* More source than one command takes. */
    char *padded = memset(calloc(3 << 20, 1), ' ', (3 << 20) - 100);
    cl_program callee = program_of(strcat(padded, "int twice(int n) { return 2 * n; }"));
    OK(clCompileProgram(caller, 0, NULL, "-DN=21", 1, &header, (const char *[]){"maths/twice.h"}, NULL, NULL));
    OK(clCompileProgram(callee, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    cl_program library = MADE(clLinkProgram(context, 0, NULL, "-create-library", 1, &callee, NULL, NULL, &code));
    cl_program parts[] = {reloaded(caller), reloaded(library)};
    NOT_MADE(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(caller, "k", &code));
    cl_program whole = MADE(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &code));
    CHECK(result_of(whole) == 42);
    CHECK(result_of(built(reloaded(whole), NULL)) == 42);
}

static void mistakes_come_at_once(void) {
    cl_kernel kernel = kernel_of(
        "typedef struct { char a; int b; } Pair;\n"
        "kernel __attribute__((reqd_work_group_size(2, 1, 1)))\n"
        "void k(global int *x, Pair pair, float f, local int *scratch) {\n"
        "    if (get_global_id(0) == 0) { *x += pair.b; printf(\"printed %d\\n\", *x); }\n"
        "}");
    cl_mem buffer = buffer_of(4, (int[]){1}), freed = buffer_of(4, NULL);
    cl_int pair[2] = {0, 2};
    cl_float f = 0;
    SET(kernel, 0, buffer);
    SET(kernel, 1, pair);
    GIVES(CL_INVALID_KERNEL_ARGS, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(2), SIZES(2), NO_EVENTS));
    GIVES(CL_INVALID_ARG_SIZE, clSetKernelArg(kernel, 2, 8, pair));
    GIVES(CL_INVALID_ARG_VALUE, clSetKernelArg(kernel, 3, 8, pair));
    GIVES(CL_INVALID_ARG_INDEX, clSetKernelArg(kernel, 4, 8, pair));
    OK(clReleaseMemObject(freed));
    GIVES(CL_INVALID_MEM_OBJECT, clSetKernelArg(kernel, 0, sizeof freed, &freed));
    SET(kernel, 2, f);
    OK(clSetKernelArg(kernel, 3, 1 << 30, NULL));
    GIVES(CL_OUT_OF_RESOURCES, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(2), SIZES(2), NO_EVENTS));
    OK(clSetKernelArg(kernel, 3, 8, NULL));
    GIVES(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(4), SIZES(4), NO_EVENTS));
    GIVES(CL_INVALID_WORK_GROUP_SIZE, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(3), SIZES(2), NO_EVENTS));
    GIVES(CL_INVALID_WORK_DIMENSION, clEnqueueNDRangeKernel(queue, kernel, 4, NULL, SIZES(2), SIZES(2), NO_EVENTS));
    OK(clEnqueueNDRangeKernel(queue, MADE(clCloneKernel(kernel, &code)), 1, NULL, SIZES(2), SIZES(2), NO_EVENTS));
    CHECK(holds(buffer, 4, (int[]){3}));

    char name[16];
    OK(clGetKernelArgInfo(kernel, 3, CL_KERNEL_ARG_NAME, sizeof name, name, NULL));
    CHECK(strcmp(name, "scratch") == 0);
    NOT_MADE(CL_INVALID_OPERATION, clCreatePipe(context, 0, 4, 4, NULL, &code));
}

int main(void) {
    open_devices(1);
    headers();
    links_and_binaries();
    mistakes_come_at_once();
}
