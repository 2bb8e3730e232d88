#include "export/push/protocol.h"

#include "export/encode/otlp.h"
#include "export/push/envelopes.h"

/* Pyroscope takes 16,000 samples, and its rate limiter never passes more than 2 MiB at once. Any
 * OTLP server may have it behind. Parca takes 64 MiB, and shows one profile of a series at a time.
 */
#define PYROSCOPE_LIMITS .samples = 15000, .bytes = 3 * SB_MIB / 2
#define PARCA_LIMITS .samples = SIZE_MAX, .bytes = 56 * SB_MIB

static bool encode_otlp(const sb_part *part, const sb_pairs *labels, const sb_config *config,
                        sb_request *out) {
    out->is_gzipped = config->compression == SB_COMPRESSION_GZIP;
    return sb_otlp_encode(
        part->profile,
        (sb_otlp_style){labels, out->is_gzipped, .omitted_columns = part->omitted_columns},
        &out->body);
}

static bool encode_pyroscope(const sb_part *part, const sb_pairs *labels, const sb_config *config,
                             sb_request *out) {
    (void)config;
    return sb_pyroscope_encode(part->profile, labels, &out->body);
}

static bool encode_parca(const sb_part *part, const sb_pairs *labels, const sb_config *config,
                         sb_request *out) {
    (void)config;
    return sb_parca_encode(part->profile, labels, &out->body);
}

const sb_protocol *sb_protocol_of(const sb_config *config) {
    static const sb_protocol protocols[SB_PROTOCOL_COUNT] = {
        [SB_PROTOCOL_PYROSCOPE] = {.name = "pyroscope",
                                   .body_name = "pyroscope",
                                   .path = "/push.v1.PusherService/Push",
                                   .content_type = "application/proto",
                                   .header = "Connect-Protocol-Version: 1",
                                   .limits = {PYROSCOPE_LIMITS},
                                   .encode = encode_pyroscope,
                                   .judge = sb_judge_http},
        [SB_PROTOCOL_OTLP] = {.name = "otlp",
                              .body_name = "otlp",
                              .path = "/v1development/profiles",
                              .content_type = "application/x-protobuf",
                              .has_resource = true,
                              .limits = {PYROSCOPE_LIMITS, .is_by_column = true},
                              .encode = encode_otlp,
                              .judge = sb_judge_otlp},
        [SB_PROTOCOL_PARCA] = {.name = "parca",
                               .body_name = "parca",
                               .path = "/parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw",
                               .content_type = "application/grpc-web+proto",
                               .header = "X-Grpc-Web: 1",
                               .limits = {PARCA_LIMITS},
                               .encode = encode_parca,
                               .judge = sb_judge_grpc},
        [SB_PROTOCOL_OTLP_GRPC] =
            {.name = "otlp-grpc",
             .body_name = "otlp",
             .path = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export",
             .content_type = "application/grpc",
             .header = "te: trailers",
             .is_grpc = true,
             .has_resource = true,
             .limits = {PYROSCOPE_LIMITS, .is_by_column = true},
             .encode = encode_otlp,
             .judge = sb_judge_otlp_grpc},
    };
    return &protocols[config->protocol];
}

/* Parts keep the whole's time, so that backends add them up. Those after the first are series of
 * their own, or they could be taken for duplicates. */
bool sb_request_encode(const sb_part *part, const sb_identity *identity, const sb_config *config,
                       sb_request *out) {
    const sb_protocol *protocol = sb_protocol_of(config);
    const sb_pairs *process = protocol->has_resource ? &identity->resource : &identity->series;
    sb_arena memory = {0};
    sb_pairs labels = {0};
    if (part->number > 1)
        sb_pairs_add(&labels, &memory, "profile_part",
                     sb_arena_format(&memory, "%u", part->number));
    for (size_t i = 0; i < process->count; i++)
        sb_pairs_add(&labels, &memory, process->items[i].key, process->items[i].value);
    const bool is_encoded =
        !memory.failed && !part->profile->failed && protocol->encode(part, &labels, config, out);
    sb_arena_free(&memory);
    return is_encoded;
}
