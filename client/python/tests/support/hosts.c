/* A getaddrinfo that asks the tests for a name's addresses, while they offer to answer. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <stddef.h>

/* Writes one of a name's addresses as text, or returns 0 if there are no more. */
int (*address_of)(const char *name, int index, char *text);

int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found) {
    __typeof__(getaddrinfo) *usual = dlsym(RTLD_NEXT, "getaddrinfo");
    if (!address_of) return usual(name, service, hints, found);

    char text[64];
    struct addrinfo **end = found;
    *end = NULL;
    for (int index = 0; address_of(name, index, text); index++) {
        int error = usual(text, service, hints, end);
        if (error) return error;
        while (*end) end = &(*end)->ai_next;
    }
    return *found ? 0 : EAI_NONAME;
}
