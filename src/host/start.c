#include "host/start.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/random.h"
#include "base/tasks.h"
#include "code/modules.h"
#include "engine/engine.h"
#include "host/hooks/hooks.h"
#include "host/programs.h"
#include "host/system.h"
#include "kinds/blindness.h"
#include "os/library.h"
#include "os/process.h"
#include "runtime/lifecycle.h"
#include "serve/server.h"

static bool ignores_load;

void sb_host_ignore_load(void) {
    ignores_load = true;
}

/* Threads may race here, since a lock would come before the loader's for one and after for another.
 */
static stackbeat_status prepare_process(const sb_start *how) {
    static atomic_bool is_watching;
    if (!is_watching && !sb_host_allocator_is_shareable()) {
        sb_log(SB_LOG_ERROR,
               "not profiling %s: it has its own malloc and no threads, so ours could corrupt its "
               "heap",
               sb_program_name());
        return STACKBEAT_ERR_UNSUPPORTED;
    }
    if (!how->is_explicit && sb_host_has_race_detector()) {
        sb_log(SB_LOG_ERROR,
               "not profiling %s: it has ThreadSanitizer, which cannot follow our threads",
               sb_program_name());
        return STACKBEAT_ERR_UNSUPPORTED;
    }
    bool is_ready = sb_modules_init();
    if (is_ready && !atomic_exchange(&is_watching, true)) {
        sb_library_pin_self();
        sb_random_seed();
        is_watching = is_ready = how->watch();
    }
    if (!is_ready) sb_log(SB_LOG_ERROR, "cannot start: out of memory");
    if (is_ready) sb_host_redirect_calls();
    return is_ready ? STACKBEAT_OK : STACKBEAT_ERR_RESOURCES;
}

static SB_THREAD_LOCAL size_t thread_local_size;

static void add_thread_locals(sb_module *module) {
    thread_local_size += module->image.thread_local_size;
}

static void fit_address_space(void) {
    if (!sb_address_space_is_scarce()) return;
    thread_local_size = 0;
    sb_modules_visit_permanent(add_thread_locals);
    sb_tasks_economise(thread_local_size);
}

static void check_hooks(const sb_config *config) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        const char *hook = config->profiles & SB_KIND_BIT(kind) ? sb_kinds[kind].hook : NULL;
        sb_blindness_note(kind, NULL, NULL);
        if (hook) sb_blindness_note(kind, hook, sb_hooks_problem(hook));
    }
    sb_hooks_prepare(config);
}

static const char *refusal(const sb_config *config, unsigned needs) {
    if ((needs & SB_NEEDS_HOOKS_TO_EXIST) && !sb_hooks_can_exist())
        return "it needs the hooks library, which exists only for Linux";
    return sb_engine_refusal(config, needs);
}

/* A call gets all that it asked for or nothing. The environment, which may be shared by machines of
 * several kinds, gets what there is. */
static stackbeat_status drop_refused_profiles(sb_config *config, bool is_explicit) {
    const int64_t wanted = config->profiles;
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++) {
        const char *reason =
            wanted & SB_KIND_BIT(kind) ? refusal(config, sb_kinds[kind].needs) : NULL;
        if (!reason) continue;
        config->profiles &= ~(int64_t)SB_KIND_BIT(kind);
        sb_log(SB_LOG_ERROR, "there is no %s profile on %s: %s", sb_kinds[kind].name, sb_os_name(),
               reason);
    }
    const bool is_enough = is_explicit ? config->profiles == wanted : config->profiles != 0;
    return is_enough ? STACKBEAT_OK : STACKBEAT_ERR_UNSUPPORTED;
}

static void watch_ways_out(const sb_config *config) {
    sb_host_watch_early_exit(config->endpoint != NULL);
    if (config->flush_on_signal && !sb_host_watch_fatal_signals())
        sb_log(SB_LOG_WARN, "STACKBEAT_FLUSH_ON_SIGNAL has no effect on %s", sb_os_name());
}

/* Nobody would export a journal. Without a past to keep, threads are sampled only for a request. */
static void export_nothing(sb_config *config) {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        if ((sb_kinds[kind].needs & SB_NEEDS_SAMPLING) && !sb_config_is_continuous(config))
            config->profiles &= ~(int64_t)SB_KIND_BIT(kind);
    if (config->journal)
        sb_log(SB_LOG_WARN,
               "STACKBEAT_JOURNAL has no effect without STACKBEAT_OUTPUT or STACKBEAT_ENDPOINT");
    config->journal = NULL;
}

static stackbeat_status prepare(void *context, sb_config *config) {
    const sb_start *how = context;
    stackbeat_status status = sb_config_load(config);
    if (status != STACKBEAT_OK) return status;
    config->profiles = sb_kinds_completed(config->profiles);
    if (config->listen && sb_server_absence()) {
        sb_log(SB_LOG_ERROR, "cannot listen (STACKBEAT_LISTEN): %s", sb_server_absence());
        config->listen = NULL;
    }
    /* Only a program that calls us can save its past by itself. */
    const bool may_save = how->is_explicit && sb_config_recent(config) > 0;
    if (!sb_config_exports(config) && !config->listen && !may_save) {
        sb_log(how->is_explicit ? SB_LOG_ERROR : SB_LOG_INFO,
               "not profiling: none of STACKBEAT_OUTPUT, STACKBEAT_ENDPOINT and STACKBEAT_LISTEN "
               "is usable");
        return STACKBEAT_ERR_INVALID;
    }
    status = drop_refused_profiles(config, how->is_explicit);
    if (status == STACKBEAT_OK) status = prepare_process(how);
    check_hooks(config);
    if (status != STACKBEAT_OK) return status;
    if (!sb_config_exports(config)) export_nothing(config);
    watch_ways_out(config);
    fit_address_space();
    return STACKBEAT_OK;
}

stackbeat_status sb_host_start(sb_start how) {
    if (!how.is_explicit &&
        (ignores_load || !sb_config_is_mentioned() || sb_library_is_shadowed() ||
         sb_lifecycle_state() == SB_STATE_RUNNING || !sb_program_is_wanted()))
        return STACKBEAT_OK;
    return sb_lifecycle_start(prepare, &how, how.may_wait);
}
