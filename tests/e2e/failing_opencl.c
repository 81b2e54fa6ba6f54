// Stands in for the OpenCL loader, and links to the real one. Files in the working directory say
// what fails:
//
//   broken        every function below, as on a card that has been lost
//   FUNCTION      that function, with the code that the file holds
//   unavailable   nothing, but the device says that it is not available
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

// Any argument: integers and pointers are passed alike.
typedef void* w;
enum { OUT_OF_RESOURCES = -5, DEVICE_AVAILABLE = 0x1027 };

static int failure(const char* function) {
  if (access("broken", F_OK) == 0) return OUT_OF_RESOURCES;
  int code = 0;
  FILE* file = fopen(function, "r");
  if (file) {
    if (fscanf(file, "%d", &code) != 1) code = 0;
    fclose(file);
  }
  return code;
}

static void* real(const char* function) {
  return dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), function);
}

// A function that returns its code.
#define COMMAND(name, parameters, arguments) \
  int name parameters { \
    int code = failure(#name); \
    return code ? code : ((int (*) parameters) real(#name)) arguments; \
  }

// A function that returns an object, and whose last parameter is `status`.
#define CREATE(name, parameters, arguments) \
  w name parameters { \
    int code = failure(#name); \
    if (!code) return ((w (*) parameters) real(#name)) arguments; \
    if (status) *status = code; \
    return NULL; \
  }

#define ENQUEUE(name) \
  COMMAND(name, (w a, w b, w c, w d, w e, w f, w g, w h, w i), (a, b, c, d, e, f, g, h, i))

ENQUEUE(clEnqueueWriteBuffer)
ENQUEUE(clEnqueueFillBuffer)
ENQUEUE(clEnqueueNDRangeKernel)
COMMAND(clBuildProgram, (w a, w b, w c, w d, w e, w f), (a, b, c, d, e, f))
CREATE(clCreateContext, (w a, w b, w c, w d, w e, int* status), (a, b, c, d, e, status))
CREATE(clCreateCommandQueue, (w a, w b, w c, int* status), (a, b, c, status))
CREATE(clCreateBuffer, (w a, w b, w c, w d, int* status), (a, b, c, d, status))
CREATE(clCreateKernel, (w a, w b, int* status), (a, b, status))

int clGetDeviceInfo(w device, unsigned query, w size, unsigned* value, w size_returned) {
  int (*ask)(w, unsigned, w, unsigned*, w) = real("clGetDeviceInfo");
  int code = ask(device, query, size, value, size_returned);
  if (query == DEVICE_AVAILABLE && value && access("unavailable", F_OK) == 0) *value = 0;
  return code;
}
