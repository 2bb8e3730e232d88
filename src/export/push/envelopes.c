#include "export/push/envelopes.h"

#include "base/log.h"
#include "base/random.h"
#include "export/encode/label_names.h"
#include "export/encode/message.h"
#include "export/encode/pprof.h"
#include "export/push/grpc.h"
#include "profile/copy.h"
#include "push.pb-c.h"

#include <stdlib.h>
#include <string.h>

/* Pyroscope's default limit of 30, less those that it adds itself. */
#define PYROSCOPE_LABELS 28

static Sb__Push__Label **label_list(sb_arena *arena, const sb_pairs *pairs) {
    Sb__Push__Label **list = sb_message_list(arena, &sb__push__label__descriptor, pairs->count);
    for (size_t i = 0; list && i < pairs->count; i++) {
        list[i]->name = sb_unconst(pairs->items[i].key);
        list[i]->value = sb_unconst(pairs->items[i].value);
    }
    return list;
}

/* Samples' labels become series labels in the server, and count towards its limit. */
static size_t room_for_series_labels(const sb_profile *profile) {
    size_t most = 0;
    for (uint32_t id = 0; id < profile->label_sets.count; id++) {
        size_t count = 0;
        sb_profile_labels(profile, id, &count);
        most = SB_MAX(most, count);
    }
    return PYROSCOPE_LABELS - most;
}

bool sb_pyroscope_encode(const sb_profile *profile, const sb_pairs *labels, sb_buffer *out) {
    static bool warned;
    sb_arena arena = {0};
    sb_pairs all = {0};
    sb_pairs_add(&all, &arena, "__name__", sb_kinds[profile->kind].series_name);
    sb_pairs_add(&all, &arena, "__delta__", "false");
    const size_t room = room_for_series_labels(profile);
    for (size_t i = 0; i < labels->count; i++) {
        if (all.count < room) {
            sb_pairs_add(&all, &arena, labels->items[i].key, labels->items[i].value);
        } else if (!warned) {
            warned = true;
            sb_log(SB_LOG_WARN, "Pyroscope takes 30 labels in all, so %zu are left out, such as %s",
                   labels->count - i, labels->items[i].key);
        }
    }

    uint8_t uuid[SB_UUID_SIZE];
    char uuid_text[SB_UUID_TEXT_SIZE];
    sb_random_uuid(uuid);
    sb_uuid_text(uuid, uuid_text);
    sb_buffer pprof = {0};
    bool done = sb_pprof_encode(profile, (sb_pprof_style){.for_backend = true}, &pprof);

    /* One profile for each request: of a batch some may fail, and a retry would repeat the rest. */
    Sb__Push__PyroscopeProfile only_profile = SB__PUSH__PYROSCOPE_PROFILE__INIT;
    only_profile.pprof = (ProtobufCBinaryData){pprof.size, pprof.data};
    only_profile.uuid = uuid_text;
    Sb__Push__PyroscopeSeries series = SB__PUSH__PYROSCOPE_SERIES__INIT;
    series.n_labels = all.count;
    series.labels = label_list(&arena, &all);
    series.n_profiles = 1;
    series.profiles = (Sb__Push__PyroscopeProfile *[]){&only_profile};
    Sb__Push__PyroscopeRequest request = SB__PUSH__PYROSCOPE_REQUEST__INIT;
    request.n_series = 1;
    request.series = (Sb__Push__PyroscopeSeries *[]){&series};
    done = done && sb_message_pack(&arena, &request, out);
    sb_buffer_free(&pprof);
    sb_arena_free(&arena);
    return done;
}

static sb_pairs parca_labels(sb_arena *arena, const sb_profile *profile, uint32_t label_set,
                             const sb_pairs *process) {
    sb_pairs all = {0};
    sb_pairs_add(&all, arena, "__name__", sb_kinds[profile->kind].series_name);
    for (size_t i = 0; i < process->count; i++)
        sb_pairs_add(&all, arena, process->items[i].key, process->items[i].value);
    size_t count = 0;
    const sb_label *labels = sb_profile_labels(profile, label_set, &count);
    for (size_t i = 0; i < count; i++) {
        char name[SB_LABEL_NAME_SIZE];
        sb_label_name_clean(sb_profile_string(profile, labels[i].key), name);
        sb_pairs_add(&all, arena, sb_arena_text(arena, name, strlen(name)),
                     sb_profile_string(profile, labels[i].value));
    }
    return all;
}

static bool encode_label_set(const sb_profile *profile, uint32_t label_set, sb_pprof_style style,
                             sb_buffer *out) {
    sb_profile part;
    sb_copier copier = sb_copier_begin_part(&part, profile);
    for (uint32_t id = 0; id < profile->samples.count; id++) {
        const sb_sample *sample = sb_profile_sample(profile, id);
        if (sample->labels == label_set)
            sb_copy_sample(&copier, (sb_sample){.stack = sample->stack}, id);
    }
    sb_copier_end(&copier);
    const bool done =
        !part.failed && (part.samples.count == 0 || sb_pprof_encode(&part, style, out));
    sb_profile_free(&part);
    return done;
}

/* Requests that follow one another on the wire are one request with all their series. */
static bool append_parca_series(const sb_pairs *labels, const sb_buffer *pprof, sb_arena *arena,
                                sb_buffer *out) {
    Sb__Push__ParcaLabels label_set = SB__PUSH__PARCA_LABELS__INIT;
    label_set.n_labels = labels->count;
    label_set.labels = label_list(arena, labels);
    Sb__Push__ParcaProfile only_profile = SB__PUSH__PARCA_PROFILE__INIT;
    only_profile.pprof = (ProtobufCBinaryData){pprof->size, pprof->data};
    Sb__Push__ParcaSeries series = SB__PUSH__PARCA_SERIES__INIT;
    series.label_set = &label_set;
    series.n_profiles = 1;
    series.profiles = (Sb__Push__ParcaProfile *[]){&only_profile};
    Sb__Push__ParcaRequest request = SB__PUSH__PARCA_REQUEST__INIT;
    request.n_series = 1;
    request.series = (Sb__Push__ParcaSeries *[]){&series};
    return sb_message_pack(arena, &request, out);
}

/* Parca does not store samples' labels, so each label set becomes a series of its own. */
static bool append_label_sets(const sb_profile *profile, const sb_pairs *labels,
                              sb_pprof_style style, sb_buffer *out) {
    bool done = true;
    for (uint32_t label_set = 0; done && label_set < profile->label_sets.count; label_set++) {
        sb_arena arena = {0};
        sb_buffer pprof = {0};
        const sb_pairs all = parca_labels(&arena, profile, label_set, labels);
        done = encode_label_set(profile, label_set, style, &pprof) &&
               (pprof.size == 0 || append_parca_series(&all, &pprof, &arena, out));
        sb_buffer_free(&pprof);
        sb_arena_free(&arena);
    }
    return done;
}

bool sb_parca_encode(const sb_profile *profile, const sb_pairs *labels, sb_buffer *out) {
    /* Parca adds up whatever has a duration, so states go in a profile without one. */
    const unsigned states = sb_kinds[profile->kind].state_columns;
    const sb_pprof_style of_sums = {.for_backend = true, .omitted_columns = states};
    const sb_pprof_style of_states = {
        .for_backend = true, .omitted_columns = ~states, .is_instant = true};
    const size_t start = out->size;
    const bool done =
        sb_buffer_extend(out, SB_GRPC_FRAME_HEADER) &&
        (sb_kind_is_state(profile->kind) || append_label_sets(profile, labels, of_sums, out)) &&
        (!states || append_label_sets(profile, labels, of_states, out));
    if (done) sb_grpc_write_header(out->data + start, 0, out->size - start - SB_GRPC_FRAME_HEADER);
    return done;
}
