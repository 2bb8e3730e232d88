#include "cli/commands.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "stackbeat.h"

#include <string.h>

static const char help[] =
    "Usage: stackbeat COMMAND [OPTION]...\n"
    "Profiles native programs, with no root, no agent and no change to them.\n"
    "\n"
    "  run      Runs a program and profiles it\n"
    "  report   Turns saved profiles into a flame graph, a top table or folded text\n"
    "  record   Profiles a running program for a while\n"
    "  top      Shows a running program's hottest functions, live\n"
    "  status   Shows how a running program is being profiled, or lists those that can be asked\n"
    "  check    Shows the settings in force and tries the backend\n"
    "\n"
    "Examples:\n"
    "  stackbeat run -o flame.html -- ./server --port 8080\n"
    "  stackbeat run --endpoint http://localhost:4040 -- ./server\n"
    "  stackbeat report -o flame.html profiles/\n"
    "  stackbeat record 4321 --duration 10s --profiles wall -o slow.html\n"
    "  stackbeat check --endpoint http://localhost:4040\n"
    "\n"
    "\"stackbeat COMMAND --help\" lists the options, and \"stackbeat --version\" gives the "
    "version.\n";

static int dispatch(const char *name, char **arguments) {
    if (strcmp(name, "run") == 0) return sb_command_run(arguments);
    if (strcmp(name, "report") == 0) return sb_command_report(arguments);
    if (strcmp(name, "record") == 0) return sb_command_record(arguments);
    if (strcmp(name, "top") == 0) return sb_command_top(arguments);
    if (strcmp(name, "status") == 0) return sb_command_status(arguments);
    if (strcmp(name, "check") == 0) return sb_command_check(arguments);
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        fputs(help, stdout);
    } else if (strcmp(name, "--version") == 0) {
        printf("stackbeat %s\n", stackbeat_version());
    } else {
        sb_say("error: \"%s\" is not a command: expected run, report, record, top, status or check",
               name);
        return SB_EXIT_USAGE;
    }
    return SB_EXIT_OK;
}

int main(int count, char **arguments) {
    sb_command_prepare();
    if (count >= 2) return dispatch(arguments[1], arguments + 2);
    fputs(help, stderr);
    return SB_EXIT_USAGE;
}
