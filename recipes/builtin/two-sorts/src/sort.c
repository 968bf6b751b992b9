/* Usage: sort qsort|radix COUNT. Shuffles the numbers below COUNT, sorts them, and checks the result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int compare(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* One stable pass for each byte. After the fourth, the result is back in numbers. */
static void radix(uint32_t *numbers, uint32_t *spare, size_t count)
{
    for (int shift = 0; shift < 32; shift += 8) {
        size_t next[257] = {0};
        for (size_t i = 0; i < count; i++)
            next[(numbers[i] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            spare[next[numbers[i] >> shift & 255]++] = numbers[i];
        uint32_t *sorted = spare;
        spare = numbers;
        numbers = sorted;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t count = strtoul(argv[2], NULL, 10);
    uint32_t *numbers = calloc(count, 2 * sizeof *numbers);
    if (!numbers)
        return 2;
    for (size_t i = 0; i < count; i++) {
        size_t other = rand() % (i + 1);
        numbers[i] = numbers[other];
        numbers[other] = i;
    }

    if (strcmp(argv[1], "radix") == 0)
        radix(numbers, numbers + count, count);
    else
        qsort(numbers, count, sizeof *numbers, compare);

    size_t right = 0;
    while (right < count && numbers[right] == right)
        right++;
    puts(right == count ? "in order" : "out of order");
    return 0;
}
