// libnvrtc of version MAJOR.MINOR. Whatever the source, its output has one empty kernel named
// `stub`, and says what it was compiled for and by what.
#include "settings.h"

enum { INVALID_OPTION = 5, TEXT_BYTES = 128 };

#if MAJOR >= 13
static const int KNOWN[] = {75, 80, 90, 100, 120};
#else
static const int KNOWN[] = {50, 60, 70, 75, 80, 90};
#endif
enum { KNOWN_COUNT = sizeof KNOWN / sizeof *KNOWN };

typedef struct {
  char log[TEXT_BYTES], cubin[TEXT_BYTES], ptx[TEXT_BYTES];
} Program;

const char* nvrtcGetErrorString() { return "NVRTC_ERROR unknown"; }

int nvrtcVersion(int* major, int* minor) {
  *major = MAJOR;
  *minor = MINOR;
  return 0;
}

int nvrtcGetNumSupportedArchs(int* count) {
  *count = KNOWN_COUNT;
  return 0;
}

int nvrtcGetSupportedArchs(int* capabilities) {
  memcpy(capabilities, KNOWN, sizeof KNOWN);
  return 0;
}

int nvrtcCreateProgram(Program** program) {
  MAY_FAIL;
  *program = calloc(1, sizeof **program);
  return 0;
}

int nvrtcDestroyProgram(Program** program) {
  free(*program);
  return 0;
}

int nvrtcCompileProgram(Program* program, int option_count, const char** options) {
  MAY_FAIL;
  int real = 0, virtual = 0, version = MAJOR * 1000 + MINOR * 10;
  for (int index = 0; index < option_count; index++) {
    sscanf(options[index], "--gpu-architecture=sm_%d", &real);
    sscanf(options[index], "--gpu-architecture=compute_%d", &virtual);
  }
  for (int index = 0; index < KNOWN_COUNT; index++) {
    if (KNOWN[index] != (real ? real : virtual)) continue;
    const char* kernel = ".visible .entry stub()\n{\n  ret;\n}\n";
    snprintf(program->ptx, TEXT_BYTES, "// ptx %d %d\n%s", KNOWN[index], version, kernel);
    if (real) snprintf(program->cubin, TEXT_BYTES, "cubin %d %d", real, version);
    return 0;
  }
  strcpy(program->log, "no such architecture");
  return INVALID_OPTION;
}

#define OUTPUT(name, field) \
  int nvrtcGet##name##Size(Program* program, size_t* bytes) { \
    *bytes = *program->field ? strlen(program->field) + 1 : 0; \
    return 0; \
  } \
  int nvrtcGet##name(Program* program, char* text) { \
    strcpy(text, program->field); \
    return 0; \
  }

OUTPUT(ProgramLog, log)
OUTPUT(CUBIN, cubin)
OUTPUT(PTX, ptx)
