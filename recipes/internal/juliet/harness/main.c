/* Calls one role of one unchanged case. Separate and tuned builds share this
 * main, so a role starts on the same stack in both.
 *
 * With no argument it calls nothing, which shows that the tool can run a
 * harmless program. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* A separate build has the linker define the first; a dispatcher brings the second. */
extern void custody_role(void) __attribute__((weak));
extern void (*const custody_roles[])(void) __attribute__((weak));

#ifdef CUSTODY_FORCE_BRANCH
/* The suite's own, which flips a coin, is compiled under another name. */
int globalReturnsTrueOrFalse(void)
{
    return 1;
}
#endif

int main(int argc, char **argv)
{
    void (*role)(void) = custody_role;

    if (argc < 2) {
#ifdef CUSTODY_SHOW_ABI
        printf("char: %s, %d bits; short: %d bytes; int: %d bytes\n",
               CHAR_MIN < 0 ? "signed" : "unsigned", CHAR_BIT, (int)sizeof(short), (int)sizeof(int));
#endif
        return 0;
    }
    if (!role)
        role = custody_roles[atoi(argv[1])];
    role();
    return 0;
}
