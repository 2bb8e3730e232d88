/* Does a fixed amount of work in eight functions. The third does as many percent more as its
 * argument says. */
#include <stdint.h>
#include <stdlib.h>

#define ROUNDS 1000

#define WORKER(name, salt)                                                                         \
    static __attribute__((noinline)) uint64_t name(uint64_t state, long steps) {                   \
        while (steps-- > 0) state = (state ^ state >> 29) * 6364136223846793005U + (salt);         \
        return state;                                                                              \
    }

WORKER(accept_request, 1)
WORKER(decode, 3)
WORKER(parse, 5)
WORKER(look_up, 7)
WORKER(sort, 9)
WORKER(render, 11)
WORKER(compress, 13)
WORKER(respond, 15)

int main(int count, char **arguments) {
    const long extra = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    uint64_t state = (uint64_t)count;
    for (int round = 0; round < ROUNDS; round++) {
        /* Rounds of one length could fall in step with the sampling. */
        const long unit = 50 + (round * 7919) % 300;
        state = decode(accept_request(state, 500 * unit), 1000 * unit);
        state = look_up(parse(state, 30 * (100 + extra) * unit), 2000 * unit);
        state = render(sort(state, 1500 * unit), 1000 * unit);
        state = respond(compress(state, 700 * unit), 300 * unit);
    }
    return state == 0;
}
