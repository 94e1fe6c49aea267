/* Code, then constants, then data. There is no start-up code: the simulator loads the data. */
SECTIONS
{
    .text : { *(.text .text.*) *(.rodata .rodata.*) } > flash
    .data : { *(.data .data.* .got .got.*) } > ram
    .bss : { *(.bss .bss.* COMMON) } > ram
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame .note*) }
}
