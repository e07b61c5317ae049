// Samples itself as `perf record --call-graph dwarf` would, and asks libgcc for each true stack.
// That needs no perf, so it also runs under qemu. It prints a line per mapping and per sample:
//
//     map START SIZE OFFSET PATH
//     sample REGISTER,... STACK_IN_HEX PC,...
#define _GNU_SOURCE
#include <alloca.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLES = 300, DUMP_BYTES = 32768, DEPTH = 128, REGISTERS = 33, OWN_FRAMES = 2 };

static struct sample {
    uint64_t registers[REGISTERS];
    unsigned char stack[DUMP_BYTES];
    size_t size;
    void *trace[DEPTH];
    int depth;
} samples[SAMPLES];
static volatile int taken;
static volatile long sink;
extern char **environ;  // At the top of the stack.

#ifdef __x86_64__
// In the order of asm/perf_regs.h, with the flags twice more in place of cs and ss.
static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP,
                            REG_RSP, REG_RIP, REG_EFL, REG_EFL, REG_EFL, REG_R8,  REG_R9,
                            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
enum { USED_REGISTERS = 20, SP = 7 };
static void copy_registers(uint64_t *to, const mcontext_t *from) {
    for (int i = 0; i < USED_REGISTERS; i++) to[i] = from->gregs[order[i]];
}
static void handle(int number, void (*handler)(int)) { signal(number, handler); }
#else
enum { USED_REGISTERS = 33, SP = 31, SA_RESTORER_FLAG = 0x04000000 };
static void copy_registers(uint64_t *to, const mcontext_t *from) {
    memcpy(to, from->regs, USED_REGISTERS * 8);  // sp and pc follow regs.
}
// qemu 7 has no vDSO, so this stands in for the kernel's trampoline, which has no FDE either.
void __kernel_rt_sigreturn(void);
__asm__(".text; .globl __kernel_rt_sigreturn; nop; __kernel_rt_sigreturn: mov x8, #139; svc #0");
static void handle(int number, void (*handler)(int)) {
    uint64_t action[] = {(uint64_t)handler, SA_RESTORER_FLAG, (uint64_t)__kernel_rt_sigreturn, 0};
    syscall(SYS_rt_sigaction, number, action, NULL, 8);
}
#endif

static void take_sample(int number, siginfo_t *info, void *context) {
    if (taken == SAMPLES) return;
    struct sample *sample = &samples[taken];
    copy_registers(sample->registers, &((ucontext_t *)context)->uc_mcontext);
    sample->size = (uint64_t)environ - sample->registers[SP];
    if (sample->size > DUMP_BYTES) sample->size = DUMP_BYTES;
    memcpy(sample->stack, (void *)sample->registers[SP], sample->size);
    sample->depth = backtrace(sample->trace, DEPTH);
    taken++;
}

#define FUNCTION __attribute__((noipa)) static

FUNCTION int compare(const void *a, const void *b) { return strcmp(a, b); }

FUNCTION void sort(void) {
    char words[64][8];
    for (int i = 0; i < 64; i++) snprintf(words[i], 8, "%x", i * 7919 % 256);
    qsort(words, 64, 8, compare);
}

// Both over-aligned and of varying size, for which gcc gives the CFA as an expression on x86-64.
FUNCTION void realigned(int size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *varying = alloca(size);
    aligned[0] = varying[0] = 1;
    sort();
    sink += aligned[0] + varying[0];
}

FUNCTION long recurse(int depth) {
    sink += depth;
    return depth < 2 ? depth : recurse(depth - 1) ^ recurse(depth - 2);
}

FUNCTION void on_signal(int number) { sink += recurse(16); }

static int print_mappings(struct dl_phdr_info *file, size_t size, void *program) {
    for (const Elf64_Phdr *p = file->dlpi_phdr; p < file->dlpi_phdr + file->dlpi_phnum; p++)
        if (p->p_type == PT_LOAD && p->p_flags & PF_X)
            printf("map %lx %lx %lx %s\n", file->dlpi_addr + p->p_vaddr, p->p_memsz, p->p_offset,
                   *file->dlpi_name ? file->dlpi_name : (char *)program);
    return 0;
}

static void print_words(const uint64_t *words, int count) {
    for (int i = 0; i < count; i++) printf("%c%lx", i ? ',' : ' ', words[i]);
}

int main(int argc, char **argv) {
    backtrace(samples->trace, DEPTH);  // Loads libgcc, which a signal handler must not.
    handle(SIGUSR1, on_signal);
    sigaction(SIGALRM, &(struct sigaction){.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO}, 0);
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    for (int round = 0, armed_for = -1; taken < SAMPLES; round++) {
        // One shot at a time, so that a slow machine still gets on between samples.
        if (armed_for != taken) {
            armed_for = taken;
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
        }
        if (round % 2) realigned(round % 100 + 1);
        else raise(SIGUSR1);
    }
    dl_iterate_phdr(print_mappings, argv[0]);
    for (struct sample *sample = samples; sample < samples + SAMPLES; sample++) {
        printf("sample");
        print_words(sample->registers, USED_REGISTERS);
        putchar(' ');
        for (size_t i = 0; i < sample->size; i++) {
            putchar_unlocked("0123456789abcdef"[sample->stack[i] >> 4]);
            putchar_unlocked("0123456789abcdef"[sample->stack[i] & 15]);
        }
        print_words((uint64_t *)sample->trace + OWN_FRAMES, sample->depth - OWN_FRAMES);
        putchar('\n');
    }
}
