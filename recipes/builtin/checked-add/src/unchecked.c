/* Adds one to a 32-bit unsigned number, and lets the sum wrap. */
#include <inttypes.h>
#include <stdio.h>

int main(void)
{
    uint32_t n;
    if (scanf("%" SCNu32, &n) != 1)
        return 2;
    printf("%" PRIu32 "\n", (uint32_t)(n + 1));
    return 0;
}
