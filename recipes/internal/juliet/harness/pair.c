/* Calls one function of an unchanged case. The file is included rather than
 * linked, because goodB2G is static. The build defines SUBJECT and ROLE. */
#include SUBJECT

int main(void)
{
    ROLE();
    return 0;
}
