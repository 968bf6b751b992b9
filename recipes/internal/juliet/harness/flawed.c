/* One flaw of each common sort. A tool that reports none of them, and no case
 * either, is most likely being run or read in the wrong way. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* What is stored here cannot be optimised away. */
static volatile int result;

static void overflow_heap(void)
{
    volatile char *bytes = (char *)malloc(8);
    bytes[8] = 1;
    free((void *)bytes);
}

static void use_after_free(void)
{
    volatile char *bytes = (char *)malloc(8);
    free((void *)bytes);
    result = bytes[0];
}

static void free_twice(void)
{
    char *bytes = (char *)malloc(8);
    free(bytes);
    free(bytes);
}

static void leak(void)
{
    volatile char *bytes = (char *)malloc(8);
    bytes[0] = 1;
}

static void read_uninitialised(void)
{
    volatile int *number = (int *)malloc(sizeof(int));
    if (*number == 1)
        puts("one");
    free((void *)number);
}

static void overflow_integer(void)
{
    volatile int number = INT_MAX;
    result = number + 1;
}

static void follow_null(void)
{
    volatile int *nowhere = NULL;
    result = *nowhere;
}

void (*const custody_roles[])(void) = {
    overflow_heap, use_after_free, free_twice, leak, read_uninitialised, overflow_integer, follow_null,
};
