/* For the builds that cannot ask a running program. */
#include "cli/commands.h"
#include "cli/terminal.h"

int sb_command_status(char **arguments) {
    (void)arguments;
    sb_say("error: this needs Linux, and a build with llhttp. \"go tool pprof\" can ask a program "
           "by its address, and \"stackbeat report\" reads what curl has fetched");
    return SB_EXIT_FAILED;
}

int sb_command_record(char **arguments) {
    return sb_command_status(arguments);
}

int sb_command_top(char **arguments) {
    return sb_command_status(arguments);
}
