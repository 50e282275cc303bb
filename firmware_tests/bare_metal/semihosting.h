/* Requests to the debugger or emulator, by Arm's semihosting convention. */
#ifndef SEMIHOSTING_H
#define SEMIHOSTING_H

#include <stdint.h>

static inline void semihosting_call(uint32_t operation, const void *argument)
{
    register uint32_t r0 __asm__("r0") = operation;
    register const void *r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

static inline void semihosting_print(const char *text)
{
    const uint32_t write_string = 0x04u;
    semihosting_call(write_string, text);
}

static inline void semihosting_exit(int status)
{
    const uint32_t exit_extended = 0x20u;
    const uint32_t application_exit = 0x20026u;
    const uint32_t reason[] = { application_exit, (uint32_t)status };
    semihosting_call(exit_extended, reason);
}

#endif
