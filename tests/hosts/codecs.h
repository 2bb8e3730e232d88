/* codecs.h: work for real libraries that spend their time in assembly without unwind tables. */
#pragma once

/* `scale` is 1 for an amount that can be run one instruction at a time. `begin` is called once the
 * library is ready. dav1d decodes the IVF file at `input`. */
void run_codec(const char *name, int scale, const char *input, void (*begin)(void));
