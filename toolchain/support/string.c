/* Compilers call these even for code that never names them. Code under test may bring its own. */
#include "string.h"

#define WEAK __attribute__((weak))

WEAK void *memcpy(void *to, const void *from, size_t length)
{
    char *next = to;
    for (const char *source = from; length; length--)
        *next++ = *source++;
    return to;
}

WEAK void *memmove(void *to, const void *from, size_t length)
{
    if (to < from)
        return memcpy(to, from, length);
    while (length--)
        ((char *)to)[length] = ((const char *)from)[length];
    return to;
}

WEAK void *memset(void *to, int byte, size_t length)
{
    for (char *next = to; length; length--)
        *next++ = (char)byte;
    return to;
}

WEAK int memcmp(const void *left, const void *right, size_t length)
{
    const unsigned char *a = left, *b = right;
    for (; length; length--, a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}
