/* Preloaded, this makes a program and its children see a CPU with AVX2 and nothing newer.
 *
 * ONNX Runtime has no switch for that. Linux can make the instruction CPUID raise SIGSEGV in one process,
 * and the handler then answers in its place, without AVX-512, AMX, VNNI and bfloat16.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(unsigned short *)registers[REG_RIP] != 0xa20f) abort(); /* not CPUID, so a true crash */
    unsigned leaf = registers[REG_RAX], part = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) b &= ~0xdc230000, c &= ~0x5f42, d &= ~0x03c0010c;
    if (leaf == 7 && part == 1) a = b = c = d = 0;
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

/* Libraries install crash handlers of their own, which would displace ours. */
int sigaction(int number, const struct sigaction *action, struct sigaction *before) {
    typeof(sigaction) *real = dlsym(RTLD_NEXT, "sigaction");
    return real(number, number == SIGSEGV && action && action->sa_sigaction != answer ? NULL : action, before);
}

sighandler_t signal(int number, sighandler_t handler) {
    typeof(signal) *real = dlsym(RTLD_NEXT, "signal");
    return number == SIGSEGV ? SIG_DFL : real(number, handler);
}

__attribute__((constructor)) static void start(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (allow_cpuid(0)) {
        perror("this machine cannot hide instructions from a program");
        exit(1);
    }
}
