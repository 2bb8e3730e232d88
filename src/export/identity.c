#include "export/identity.h"

#include "arch_registers.h"
#include "base/random.h"
#include "base/text.h"
#include "base/version.h"
#include "export/encode/label_names.h"
#include "os/process.h"

#include <inttypes.h>

/* Pyroscope refuses a longer one. */
#define LONGEST_VALUE 2048

static const char *clean_copy(sb_identity *identity, const char *text) {
    char clean[LONGEST_VALUE + 1];
    const size_t length = sb_utf8_clean(sb_slice_of(text), clean, sizeof clean);
    return sb_arena_text(&identity->memory, clean, length);
}

static void add(sb_identity *identity, sb_pairs *to, const char *key, const char *value) {
    sb_pairs_add(to, &identity->memory, clean_copy(identity, key), clean_copy(identity, value));
}

static void add_to_series(sb_identity *identity, const char *key, const char *value) {
    char name[SB_LABEL_NAME_SIZE];
    sb_label_name_clean(key, name);
    add(identity, &identity->series, name, value);
}

static void add_detected(sb_identity *identity, const char *key, const char *detected) {
    char name[SB_LABEL_NAME_SIZE];
    sb_label_name_clean(key, name);
    const char *chosen = sb_pairs_get(&identity->user, key);
    if (!chosen) chosen = sb_pairs_get(&identity->user, name);
    add(identity, &identity->resource, key, chosen ? chosen : detected);
    add_to_series(identity, key, chosen ? chosen : detected);
}

/* Two containers can have the same host name and pid, so each process also gets a random id. */
static void add_process(sb_identity *identity) {
    char text[256];
    uint8_t uuid[SB_UUID_SIZE];
    sb_random_uuid(uuid);
    sb_uuid_text(uuid, text);
    add_detected(identity, "service.instance.id", text);
    sb_host_name(text, sizeof text);
    add_detected(identity, "host.name", text);
    sb_format(text, sizeof text, "%" PRId64, sb_process_id());
    add_detected(identity, "process.pid", text);
    sb_container_id(text);
    add_detected(identity, "container.id", text);
}

void sb_identity_detect(sb_identity *identity, const sb_config *config) {
    *identity = (sb_identity){0};
    for (size_t i = 0; i < config->labels.count; i++)
        add(identity, &identity->user, config->labels.items[i].key, config->labels.items[i].value);
    if (!config->endpoint && config->format != SB_FORMAT_OTLP) return;

    const char *service = config->service[0] ? config->service : "unknown_service";
    add(identity, &identity->resource, "service.name", service);
    add_to_series(identity, "service.name", service);
    add_process(identity);
    for (size_t i = 0; i < identity->user.count; i++) {
        const sb_pair label = identity->user.items[i];
        add(identity, &identity->resource, label.key, label.value);
        add_to_series(identity, label.key, label.value);
    }
    const sb_pair described[] = {{"host.arch", SB_ARCH_NAME},
                                 {"os.type", sb_os_name()},
                                 {"process.executable.name", sb_program_name()},
                                 {"telemetry.sdk.name", "stackbeat"},
                                 {"telemetry.sdk.language", "cpp"}, /* the list has no C */
                                 {"telemetry.sdk.version", SB_VERSION}};
    for (size_t i = 0; i < SB_COUNT_OF(described); i++)
        add(identity, &identity->resource, described[i].key, described[i].value);
}

void sb_identity_free(sb_identity *identity) {
    sb_arena_free(&identity->memory);
    *identity = (sb_identity){0};
}
