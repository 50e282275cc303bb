/* The vector table, and all that happens before and after main(). */
#include "semihosting.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88u)
#define FPU_FULL_ACCESS (0xFu << 20)
#define FAULT_STATUS 99

extern uint32_t stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];

int main(void);
void on_reset(void);

void on_reset(void)
{
    CPACR |= FPU_FULL_ACCESS;
    __asm__ volatile("dsb\n\tisb" ::: "memory");

    const uint32_t *source = data_image;
    for (volatile uint32_t *word = data_start; word < data_end; word++) {
        *word = *source++;
    }
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) {
        *word = 0u;
    }
    semihosting_exit(main());
}

static void on_fault(void)
{
    semihosting_print("fault\n");
    semihosting_exit(FAULT_STATUS);
}

/* No other exception is enabled, so every fault escalates to the hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void);
    void (*non_maskable_interrupt)(void);
    void (*hard_fault)(void);
} vectors = { stack_top, on_reset, on_fault, on_fault };
