#include "cli/ask/inquiry.h"

#include "cli/commands.h"
#include "cli/terminal.h"
#include "config/sources.h"
#include "serve/linux/pages.h"
#include "serve/linux/routes.h"

#include <inttypes.h>
#include <signal.h>

static bool take_value(sb_arguments *arguments, const sb_option *option, sb_config *to) {
    char flag[32];
    sb_format(flag, sizeof flag, "%.*s", (int)arguments->flag.length, arguments->flag.start);
    const char *value = sb_flag_value(arguments);
    return value && sb_apply_setting(option, flag, sb_value_clean(sb_slice_of(value)), SB_SECOND,
                                     "stopping", to);
}

bool sb_inquiry_take_duration(sb_inquiry *self, sb_arguments *arguments) {
    static const sb_option duration = {.type = SB_OPTION_DURATION,
                                       .offset = offsetof(sb_config, interval),
                                       .accepted = "a duration from 10ms to 1h, such as 10s",
                                       .smallest = 10 * SB_MILLISECOND,
                                       .largest = SB_LONGEST_WINDOW};
    return take_value(arguments, &duration, &self->settings);
}

static bool take_flag(sb_inquiry *self, sb_arguments *arguments, sb_flag_taker *take,
                      void *context) {
    static const sb_option rate = {.type = SB_OPTION_RATE,
                                   .offset = offsetof(sb_config, hz),
                                   .accepted = "a whole number from 1 to 1000",
                                   .smallest = 1,
                                   .largest = SB_HIGHEST_REQUESTED_HZ};
    if (sb_flag_is(arguments, 'd', "duration")) {
        self->looks_ahead = true;
        return sb_inquiry_take_duration(self, arguments);
    }
    if (sb_flag_is(arguments, 0, "hz")) return take_value(arguments, &rate, &self->settings);
    if (!sb_flag_is(arguments, 0, "profiles")) return take(context, arguments);
    const int64_t earlier = self->settings.profiles;
    const bool is_taken =
        take_value(arguments, sb_option_find(sb_slice_of("PROFILES")), &self->settings);
    self->settings.profiles |= earlier;
    return is_taken;
}

bool sb_inquiry_parse(sb_inquiry *self, char **words, const char *help, sb_flag_taker *take,
                      void *context, int *status) {
    *status = SB_EXIT_USAGE;
    for (sb_arguments arguments = {.rest = words}; arguments.rest[0];) {
        if (sb_arguments_next_flag(&arguments)) {
            if (sb_switch_is(&arguments, 'h', "help")) *status = SB_EXIT_OK;
            if (*status == SB_EXIT_OK) fputs(help, stdout);
            if (*status == SB_EXIT_OK || !take_flag(self, &arguments, take, context)) return false;
        } else if (arguments.rest[0] && self->operand) {
            sb_say("error: only one process can be asked at a time, and \"%s\" is a second",
                   arguments.rest[0]);
            return false;
        } else if (arguments.rest[0]) {
            self->operand = *arguments.rest++;
        }
    }
    if (!self->operand) {
        sb_say("error: no process was named; \"stackbeat status\" lists those that can be asked");
        return false;
    }
    if (self->looks_back && (self->looks_ahead || self->settings.hz)) {
        sb_say("error: --last is of the past, so neither --duration nor --hz can go with it");
        return false;
    }
    self->settings.profiles =
        self->settings.profiles ? sb_kinds_completed(self->settings.profiles) : SB_KIND_BIT(SB_CPU);
    *status = SB_EXIT_FAILED;
    return sb_service_find(self->operand, &self->service);
}

void sb_inquiry_free(sb_inquiry *self) {
    sb_service_free(&self->service);
    sb_config_free(&self->settings);
}

void sb_inquiry_ask(const sb_inquiry *self, sb_kind kind, sb_call *out) {
    char rate[32] = "";
    char path[160];
    const int64_t milliseconds = self->settings.interval / SB_MILLISECOND;
    if (self->settings.hz) sb_format(rate, sizeof rate, "&hz=%" PRId64, self->settings.hz);
    sb_format(path, sizeof path, SB_PPROF_PATH "%s?%s=%" PRId64 ".%03d&details=1&inuse=end%s",
              sb_kinds[kind].path, self->looks_back ? "last" : "seconds", milliseconds / 1000,
              (int)(milliseconds % 1000), rate);
    sb_call_begin(out, &self->service, path, self->looks_back ? 0 : self->settings.interval);
}

const char *sb_inquiry_read(const sb_inquiry *self, const sb_buffer *answer, sb_reading *reading,
                            sb_stacks *to) {
    reading->only_pid = self->service.only_pid;
    const char *problem = sb_read_profile(to, answer, reading);
    return problem || sb_stacks_keep_states(to, (const bool[]){true}) ? problem
                                                                      : "does not fit in memory";
}

static volatile sig_atomic_t interruptions;

static void count_interruption(int number) {
    interruptions += number != SIGWINCH;
}

void sb_catch_interruptions(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH};
    for (size_t i = 0; i < SB_COUNT_OF(numbers); i++) {
        struct sigaction before;
        sigaction(numbers[i], NULL, &before);
        if (numbers[i] != SIGHUP || before.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(numbers[i], &(struct sigaction){.sa_handler = count_interruption}, NULL);
    }
}

int sb_interruptions(void) {
    return interruptions;
}
