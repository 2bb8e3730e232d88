#include "export/identity.h"

#include "arch_registers.h"
#include "base/random.h"
#include "base/text.h"
#include "base/version.h"
#include "export/encode/label_names.h"
#include "os/process.h"

#include <inttypes.h>
#include <string.h>

/* Pyroscope refuses a longer one. */
#define LONGEST_VALUE 2048

static const char *clean_copy(sb_identity *identity, const char *text) {
    char clean[LONGEST_VALUE + 1];
    const size_t length = sb_utf8_clean(sb_slice_of(text), clean, sizeof clean);
    return sb_arena_text(&identity->memory, clean, length);
}

void sb_identity_add(sb_identity *identity, sb_pairs *to, const char *key, const char *value) {
    sb_pairs_add(to, &identity->memory, clean_copy(identity, key), clean_copy(identity, value));
}

/* Backends take names that differ only in punctuation for one, and refuse it twice. */
static const char *value_of_alike(const sb_pairs *pairs, const char *key) {
    char wanted[SB_LABEL_NAME_SIZE];
    char name[SB_LABEL_NAME_SIZE];
    sb_label_name_clean(key, wanted);
    for (size_t i = 0; i < pairs->count; i++) {
        sb_label_name_clean(pairs->items[i].key, name);
        if (strcmp(name, wanted) == 0) return pairs->items[i].value;
    }
    return NULL;
}

static void add_to_resource(sb_identity *identity, const char *key, const char *value) {
    if (!value_of_alike(&identity->resource, key))
        sb_identity_add(identity, &identity->resource, key, value);
}

static void add_everywhere(sb_identity *identity, const char *key, const char *value) {
    char name[SB_LABEL_NAME_SIZE];
    sb_label_name_clean(key, name);
    add_to_resource(identity, key, value);
    sb_identity_add(identity, &identity->series, name, value);
}

static const char *chosen_or(const sb_config *config, const char *key, const char *detected) {
    const char *chosen = value_of_alike(&config->labels, key);
    return chosen ? chosen : detected;
}

static void add_detected(sb_identity *identity, const sb_config *config, const char *key,
                         const char *detected) {
    add_everywhere(identity, key, chosen_or(config, key, detected));
}

bool sb_label_is_dropped(const sb_config *config, const char *key) {
    return !chosen_or(config, key, key)[0];
}

/* Two containers can have the same host name and pid, so each process also gets a random id. */
static void add_process(sb_identity *identity, const sb_config *config) {
    char text[256];
    uint8_t uuid[SB_UUID_SIZE];
    sb_random_uuid(uuid);
    sb_uuid_text(uuid, text);
    add_detected(identity, config, "service.instance.id", text);
    sb_host_name(text, sizeof text);
    add_detected(identity, config, "host.name", text);
    sb_format(text, sizeof text, "%" PRId64, sb_process_id());
    add_detected(identity, config, "process.pid", text);
    sb_container_id(text);
    add_detected(identity, config, "container.id", text);
}

void sb_identity_detect(sb_identity *identity, const sb_config *config) {
    *identity = (sb_identity){.process_id = sb_process_id()};
    identity->service = config->service;
    for (size_t i = 0; i < config->labels.count; i++)
        sb_identity_add(identity, &identity->user, config->labels.items[i].key,
                        config->labels.items[i].value);
    if (!config->endpoint && !config->journal && config->format != SB_FORMAT_OTLP) return;

    const char *service = config->service[0] ? config->service : "unknown_service";
    add_everywhere(identity, "service.name", service);
    add_process(identity, config);
    for (size_t i = 0; i < identity->user.count; i++)
        add_everywhere(identity, identity->user.items[i].key, identity->user.items[i].value);
    const sb_pair described[] = {{"host.arch", SB_ARCH_NAME},
                                 {"os.type", sb_os_name()},
                                 {"process.executable.name", sb_program_name()},
                                 {"telemetry.sdk.name", "stackbeat"},
                                 {"telemetry.sdk.language", "cpp"}, /* the list has no C */
                                 {"telemetry.sdk.version", SB_VERSION}};
    for (size_t i = 0; i < SB_COUNT_OF(described); i++)
        add_to_resource(identity, described[i].key,
                        chosen_or(config, described[i].key, described[i].value));
}

void sb_identity_free(sb_identity *identity) {
    sb_arena_free(&identity->memory);
    *identity = (sb_identity){0};
}
