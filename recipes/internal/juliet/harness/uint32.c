/* Prints what the oracle assumes of unsigned int. */
#include <limits.h>
#include <stdio.h>

int main(void)
{
    printf("unsigned int: %d bits, at most %u\n", (int)(sizeof(unsigned) * CHAR_BIT), UINT_MAX);
    return 0;
}
