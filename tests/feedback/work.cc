// A small program with inlining, static functions, indirect calls, a jump table and a cold part. It
// needs no library, so that single-stepping it is quick.
static volatile unsigned sink;

template <unsigned N> static inline unsigned weigh(unsigned x) {
  if (x % N == 0) return sink = x * 3;
  return x + 1;
}

__attribute__((cold, noinline)) unsigned never(unsigned x) { return sink = x; }

__attribute__((noinline)) static unsigned hot_static(unsigned x) {
  for (unsigned i = 0; i < x % 4; i++)
    sink = weigh<5>(x + i);
  return sink = x == 9999 ? never(x) : 3 * x + sink;
}

__attribute__((noinline)) unsigned even(unsigned x) { return x / 2 + weigh<3>(weigh<7>(x)); }

static inline unsigned twice(unsigned x) { return even(x) + even(x + 1); }

__attribute__((noinline)) unsigned choose(unsigned x) {
  switch (x % 7) {
    case 0: sink = 11; break;
    case 1: sink = sink + x; break;
    case 2: sink = twice(x); break;
    case 3: sink = sink ^ 5; break;
    case 4: return hot_static(x + 1);
    case 5: sink = sink * x; break;
  }
  return x;
}

unsigned (*volatile table[])(unsigned) = {even, choose, hot_static};

extern "C" void _start() {
  for (unsigned i = 0; i < 600; i++)
    sink = table[i % 3](i);
  asm volatile("syscall" : : "a"(60), "D"(0));
}
