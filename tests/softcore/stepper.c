/* stepper FLASH INSTRUCTIONS KEY_BYTES SP FLAGS: prints simavr's state after each instruction.
 * Its streams are those of stepper.v.j2. FLAGS masks the flags that the processor has. */
#include <simavr/sim_avr.h>
#include <simavr/sim_core.h>
#include <stdio.h>
#include <stdlib.h>

enum { OFFER = 0x3e, KEY = 0x4a, DATA = 0x4b }; /* as data addresses */

int main(int argc, char **argv)
{
    int instructions = atoi(argv[2]), key_bytes = atoi(argv[3]);
    int sp = atoi(argv[4]), flags = atoi(argv[5]), taken = 0;
    avr_t *avr = avr_make_mcu_by_name("atmega644");
    avr_init(avr);
    if (!fread(avr->flash, 1, avr->flashend + 1, fopen(argv[1], "rb")))
        return 1;
    avr->data[R_SPL] = sp;
    avr->data[R_SPH] = sp >> 8;
    while (instructions--) {
        int pc = avr->pc, word = avr->flash[pc] | avr->flash[pc + 1] << 8;
        avr->data[OFFER] = taken < key_bytes;
        avr->data[KEY] = 37 * taken + 11;
        avr->data[DATA] = 91 * taken + 5;
        taken += (word & 0xfe0e) == 0xb40a; /* `in` from either */
        avr->run_cycle_count = 0;
        avr->pc = avr_run_one(avr);
        int status = 0;
        for (int bit = 0; bit < 8; bit++)
            status |= (avr->sreg[bit] = avr->sreg[bit] && flags >> bit & 1) << bit;
        printf("state %d %d %d", pc / 2, status, avr->data[R_SPL] | avr->data[R_SPH] << 8);
        for (int number = 0; number < 32; number++)
            printf(" %d", avr->data[number]);
        printf("\n");
    }
    return 0;
}
