#include "cli/arguments.h"
#include "cli/ask/processes.h"
#include "cli/ask/service.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "serve/linux/listeners.h"
#include "serve/linux/pages.h"

#include <inttypes.h>
#include <string.h>

static const char help[] =
    "Usage: stackbeat status [TARGET]\n"
    "Shows how a running program is being profiled: the engine, the rate, the cost, the queue, "
    "the\n"
    "last error and the settings in force. With no TARGET, lists the processes that can be asked.\n"
    "\n" SB_SERVICE_HELP "\n"
    "Examples:\n"
    "  stackbeat status\n"
    "  stackbeat status 4321\n";

static void list_if_listening(void *count, int64_t id) {
    if (!sb_process_has_thread(id, SB_SERVER_THREAD)) return;
    char command[100];
    sb_process_line(id, "cmdline", command, sizeof command);
    if ((*(size_t *)count)++ == 0) printf("%8s  %s\n", "PID", "COMMAND");
    printf("%8" PRId64 "  ", id);
    sb_print_plain(stdout, command);
    putchar('\n');
}

static int list(void) {
    size_t count = 0;
    sb_processes_visit(list_if_listening, &count);
    if (count == 0)
        sb_say("no process is listening. Start one with STACKBEAT_LISTEN=local and "
               "LD_PRELOAD=libstackbeat.so.1");
    return SB_EXIT_OK;
}

static bool show(const sb_service *service) {
    sb_call call;
    sb_call_begin(&call, service, SB_STATUS_PATH, 0);
    while (call.is_open) sb_calls_wait(&call, 1, SB_NO_FILE, SB_NEVER);
    const bool is_shown = !call.problem[0] && sb_buffer_print(&call.body, "%s", "");
    if (!is_shown) sb_say("error: cannot ask %s: %s", service->name, call.problem);
    if (is_shown && service->only_pid)
        sb_say("%s is a child of %" PRId64 ", which answers for it", service->name,
               service->process_id);
    for (char *rest = (char *)call.body.data; is_shown && rest && *rest; putchar('\n'))
        sb_print_plain(stdout, strsep(&rest, "\n"));
    sb_call_free(&call);
    return is_shown;
}

int sb_command_status(char **arguments) {
    sb_arguments parser = {.rest = arguments};
    if (sb_arguments_next_flag(&parser)) {
        const bool wants_help = sb_switch_is(&parser, 'h', "help");
        if (wants_help)
            fputs(help, stdout);
        else
            sb_flag_refuse(&parser, NULL);
        return wants_help ? SB_EXIT_OK : SB_EXIT_USAGE;
    }
    if (!parser.rest[0]) return list();
    if (parser.rest[1]) {
        sb_say("error: status takes one process; see \"stackbeat status --help\"");
        return SB_EXIT_USAGE;
    }
    sb_service service;
    const bool is_shown = sb_service_find(parser.rest[0], &service) && show(&service);
    sb_service_free(&service);
    return is_shown ? SB_EXIT_OK : SB_EXIT_FAILED;
}
