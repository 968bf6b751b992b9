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

/* The suite's main prints a line on either side of a role. That leaves data on
 * the stack and makes stdout a byte stream, and what a sanitizer sees depends
 * on both. The arithmetic oracle wants the role's own lines only. */
static void announce(const char *line)
{
#ifdef CUSTODY_ARITHMETIC
    (void)line;
#else
    printf("%s\n", line);
#endif
}

/* The aligned variable aligns the frame. Otherwise the size of the environment
 * would decide which stale byte lies under a role's uninitialised one. */
__attribute__((no_sanitize_address)) int main(int argc, char **argv)
{
    void (*volatile role)(void) __attribute__((aligned(64))) = custody_role;

    if (argc < 2) {
#ifdef CUSTODY_ARITHMETIC
        printf("char: %s, %d bits; short: %d bytes; int: %d bytes\n",
               CHAR_MIN < 0 ? "signed" : "unsigned", CHAR_BIT, (int)sizeof(short), (int)sizeof(int));
#endif
        return 0;
    }
    if (!role)
        role = custody_roles[atoi(argv[1])];
    srand(1);
    announce("role begins");
    role();
    announce("role ends");
    return 0;
}
