// Three stages of arithmetic. The argument multiplies the work of checksum, the smallest.
#include <stdlib.h>

static volatile unsigned long state = 1;

#define STAGE(name, factor)                                   \
  __attribute__((noinline)) void name(long steps) {           \
    for (long i = 0; i < steps; i++) state = state * factor + 1; \
  }

STAGE(parse, 3)
STAGE(transform, 5)
STAGE(checksum, 7)

int main(int argc, char **argv) {
  for (int round = 0; round < 20; round++) {
    parse(2000000);
    transform(3000000);
    checksum(1000000 * atol(argv[1]));
  }
}
