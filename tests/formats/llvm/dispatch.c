/* Nine of ten indirect calls go to one function. */
#include <stdlib.h>

int common(int x) { return x + 1; }

/* Over ten statements, so that the front end's hash is a digest, which differs by version. */
int rare(int x) {
  if (x < 3 || x > 90000) return 0;
  if (x % 7 == 0 && x % 11 != 0) return 1;
  for (int i = 0; i < x % 5; i++)
    if (i == 3) return 2;
  return x >= 50 ? x : -x;
}

int (*volatile handlers[2])(int) = {common, rare};

int main(int argc, char **argv) {
  int turns = argc > 1 ? atoi(argv[1]) : 0;
  unsigned sum = 0;
  for (int i = 0; i < turns; i++) sum += handlers[i % 10 == 0](i);
  return sum == 1;
}
