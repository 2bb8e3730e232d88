/* On Windows the command only reports. Its manifest makes arguments and paths UTF-8. */
#include "cli/commands.h"
#include "cli/system.h"
#include "cli/terminal.h"
#include "os/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>

#ifdef __MINGW32__
int _dowildcard = -1; /* the shell leaves *.pb.gz to us */
#endif

static UINT earlier_code_page;

static void restore_console(void) {
    fflush(stdout);
    SetConsoleOutputCP(earlier_code_page);
}

void sb_command_prepare(void) {
    _setmode(_fileno(stdin), _O_BINARY);
    earlier_code_page = GetConsoleOutputCP();
    if (earlier_code_page && SetConsoleOutputCP(CP_UTF8)) atexit(restore_console);
}

bool sb_input_has_data(void) {
    const DWORD type = GetFileType(GetStdHandle(STD_INPUT_HANDLE));
    return (type == FILE_TYPE_DISK || type == FILE_TYPE_PIPE) && ungetc(getc(stdin), stdin) != EOF;
}

bool sb_stderr_is_terminal(void) {
    return _isatty(_fileno(stderr));
}

static int refuse(const char *name) {
    sb_say(
        "error: there is no \"stackbeat %s\" on Windows; link stackbeat.dll, set STACKBEAT_OUTPUT, "
        "and give the file to \"stackbeat report\"",
        name);
    return SB_EXIT_FAILED;
}

int sb_command_run(char **arguments) {
    (void)arguments;
    return refuse("run");
}

int sb_command_check(char **arguments) {
    (void)arguments;
    return refuse("check");
}
