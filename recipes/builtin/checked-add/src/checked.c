/* Adds one to a 32-bit unsigned number, and refuses a sum that does not fit. */
#include <inttypes.h>
#include <stdio.h>

int main(void)
{
    uint32_t n;
    if (scanf("%" SCNu32, &n) != 1)
        return 2;
    if (n == UINT32_MAX)
        puts("refused");
    else
        printf("%" PRIu32 "\n", (uint32_t)(n + 1));
    return 0;
}
