#include "symbol/demangle.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

/* f<p<int, int>, p<that, that>, ...>, each twice as long as the one before. */
Test(demangle, a_name_that_doubles_ends_when_there_is_no_more_room) {
    char symbol[1024] = "_Z1fI1pIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 16, "S0_IS%c_S%c_E", *digit, *digit);
    snprintf(symbol + strlen(symbol), 16, "Evv");
    char name[48];
    sb_demangle(symbol, name, sizeof name);
    cr_expect_str_eq(name, "f<p<int, int>, p<p<int, int>, p<int, int> >, p<");
}
