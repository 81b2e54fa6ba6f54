// libcudnn's backend API. A heuristic proposes 20 engines, and engine N has the note N. A plan
// cannot be made for engine 0. Any other sets tensor 1 to its engine times tensor 2, a scalar.
#include "settings.h"

enum { ENGINES = 20, BAD_PARAM = 2000, NOT_SUPPORTED = 3000, PLAN = 5 };
enum { RESULTS = 202, ENGINE = 300, CONFIGURATION = 401, IDS = 1000, POINTERS = 1001, NOTES = 1303 };

typedef struct {
  int type, engine;
  long ids[2];
  float* pointers[2];
} Descriptor;

int cudnnGetProperty(int property, int* value) {
  *value = property == 0 ? 9 : 2;
  return 0;
}

int cudnnCreate(void** handle) {
  *handle = malloc(1);
  return 0;
}

DOES_NOTHING(cudnnDestroy)
DOES_NOTHING(cudnnSetStream)

void cudnnGetLastErrorString(char* message, size_t room) { snprintf(message, room, "not engine 0"); }

int cudnnBackendCreateDescriptor(int type, Descriptor** descriptor) {
  *descriptor = calloc(1, sizeof **descriptor);
  (*descriptor)->type = type;
  return 0;
}

int cudnnBackendDestroyDescriptor(Descriptor* descriptor) {
  free(descriptor);
  return 0;
}

int cudnnBackendSetAttribute(Descriptor* descriptor, int name, int type, long count, void* elements) {
  if (name == CONFIGURATION) descriptor->engine = (*(Descriptor**)elements)->engine;
  if (name == IDS) memcpy(descriptor->ids, elements, sizeof descriptor->ids);
  if (name == POINTERS) memcpy(descriptor->pointers, elements, sizeof descriptor->pointers);
  return 0;
}

int cudnnBackendFinalize(Descriptor* descriptor) {
  return descriptor->type == PLAN && descriptor->engine == 0 ? NOT_SUPPORTED : 0;
}

int cudnnBackendGetAttribute(Descriptor* descriptor, int name, int type, long room, long* count, void* elements) {
  Descriptor** descriptors = elements;
  *count = name == RESULTS ? ENGINES : 1;
  for (long index = 0; index < room && index < *count; index++) {
    if (name == RESULTS) descriptors[index]->engine = index;
    if (name == ENGINE) descriptors[index]->engine = descriptor->engine;
    if (name == NOTES) *(int*)elements = descriptor->engine;
  }
  return name == RESULTS || name == ENGINE || name == NOTES ? 0 : BAD_PARAM;
}

int cudnnBackendExecute(void* handle, Descriptor* plan, Descriptor* pack) {
  int first = pack->ids[0] == 1 ? 0 : 1;
  *pack->pointers[first] = plan->engine * *pack->pointers[1 - first];
  return 0;
}
