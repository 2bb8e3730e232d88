/* Prints each argument as a build without libiberty shows it on macOS. */
#include "symbol/demangle.h"

#include <stdio.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        char name[256];
        sb_demangle(argv[i], name, sizeof name);
        puts(name);
    }
    return 0;
}
