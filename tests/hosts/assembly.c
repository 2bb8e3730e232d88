/* Arguments: a library that codecs.h knows, a scale, and an input. */
#include "codecs.h"
#include "host.h"

static void nothing(void) {}

static void codec(void) {
    run_codec(arguments[0], (int)strtol(arguments[1], NULL, 10), arguments[2], nothing);
}

const scenario scenarios[] = {SCENARIO(codec), {NULL, NULL}};
