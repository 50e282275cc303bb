/* Arm's MPS2 board with the AN386 image: a Cortex-M4 that boots from address 0. */
MEMORY
{
    CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(on_reset)
stack_top = ORIGIN(RAM) + LENGTH(RAM);

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE
    .data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > CODE
    .bss : ALIGN(4) { bss_start = .; *(.bss* COMMON) . = ALIGN(4); bss_end = .; } > RAM
    data_image = LOADADDR(.data);
}
