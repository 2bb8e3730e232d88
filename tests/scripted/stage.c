#include "stage.h"

#include "../seeded.h"
#include "base/log.h"
#include "base/random.h"
#include "code/modules.h"
#include "os/process.h"
#include "otlp.pb-c.h"

#include <ftw.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static char home[] = P_tmpdir "/stackbeat-scripted-XXXXXX";
static sb_buffer log_text;
static uint64_t randomness;

void set_stage(void) {
    /* A user's own settings must not reach the tests. */
    static char *only_seed[2];
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "TEST_SEED=", strlen("TEST_SEED=")) == 0) only_seed[0] = *entry;
    environ = only_seed;
    cr_assert(mkdtemp(home) && chdir(home) == 0 && sb_modules_init());
    set("service", "shop");
    set("symbols", "none");
    set("protocol", "otlp");
    set("compression", "none");
    set("output_format", "otlp");
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void clear_stage(void) {
    nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

int64_t __wrap_sb_process_id(void) {
    return PID;
}

int64_t __wrap_sb_process_birth(void) {
    return FIRST_UNIX_TIME;
}

bool __wrap_sb_ancestor_has_thread(const char *name) {
    (void)name;
    return false;
}

/* Even under a sanitizer, since no child lives on. */
bool __wrap_sb_host_child_may_start_threads(void) {
    return true;
}

uint64_t __wrap_sb_process_entropy(void) {
    return randomness;
}

void use_randomness(void) {
    randomness = seed_random();
    sb_random_seed();
}

int64_t draw_below(int64_t limit) {
    return (int64_t)(next_random(&randomness) % (uint64_t)limit);
}

void set(const char *name, const char *value) {
    cr_assert_eq(stackbeat_configure(name, value), STACKBEAT_OK, "%s", stackbeat_last_error());
}

static sb_identity of_last_settings;

const sb_config *settings(void) {
    static sb_config loaded[16];
    static size_t count;
    cr_assert(count < SB_COUNT_OF(loaded) && sb_config_load(&loaded[count]) == STACKBEAT_OK);
    of_last_settings =
        (sb_identity){.process_id = sb_process_id(), .service = loaded[count].service};
    return &loaded[count++];
}

const sb_identity *identity(void) {
    return &of_last_settings;
}

const sb_profile *profile_of(sb_kind kind, int64_t value) {
    static sb_profile profile;
    sb_profile_free(&profile);
    sb_profile_init(&profile);
    profile.kind = kind;
    profile.start = FIRST_UNIX_TIME + elapsed();
    profile.duration = SB_SECOND;
    profile.period = 1;
    const uint32_t location = sb_profile_add_marker(&profile, "work");
    const sb_sample sample = {.stack = sb_profile_add_stack(&profile, &location, 1)};
    if (value) sb_profile_add_sample(&profile, sample, &(sb_values){{value, value, value, value}});
    return &profile;
}

summary summarise(const uint8_t *bytes, size_t size) {
    Sb__Otlp__Request *request = sb__otlp__request__unpack(NULL, size, bytes);
    if (!request) abort();
    summary found = {0};
    const Sb__Otlp__ScopeGroup *group = request->resource_groups[0]->scope_groups[0];
    if (group->n_profiles > 0) {
        const Sb__Otlp__Profile *last = group->profiles[group->n_profiles - 1];
        found.start = (int64_t)last->start_unix_ns - FIRST_UNIX_TIME;
        found.duration = (int64_t)last->duration_ns;
        for (size_t i = 0; i < last->n_samples; i++) found.total += last->samples[i]->values[0];
    }
    sb__otlp__request__free_unpacked(request, NULL);
    return found;
}

bool __wrap_sb_stderr_is_a_log(void) {
    return true;
}

void __wrap_sb_stderr_write(const char *text, size_t size) {
    sb_buffer_append(&log_text, text, size);
}

int64_t logged(const char *fragment) {
    sb_log_relay();
    int64_t count = 0;
    for (sb_slice rest = {(const char *)log_text.data, log_text.size}; rest.length > 0;) {
        const sb_slice line = sb_slice_split(&rest, '\n');
        count += memmem(line.start, line.length, fragment, strlen(fragment)) != NULL;
    }
    return count;
}

void expect_between(int64_t got, int64_t least, int64_t most, const char *what, int line) {
    if (got >= least && got <= most) return;
    sb_log_relay();
    cr_assert_fail("line %d: %s is %" PRId64 ", not from %" PRId64 " to %" PRId64 "\n%.*s", line,
                   what, got, least, most, (int)log_text.size,
                   log_text.size ? (const char *)log_text.data : "");
}

void expect_text(const char *got, const char *wanted, int line) {
    cr_assert(strcmp(got, wanted) == 0, "line %d: \"%s\", not \"%s\"", line, got, wanted);
}
