#include "export/push/protocol.h"

#include "export/encode/otlp.h"
#include "export/push/envelopes.h"

static bool encode_otlp(const sb_profile *profile, const sb_identity *identity,
                        const sb_config *config, sb_request *out) {
    out->is_gzipped = config->compression == SB_COMPRESSION_GZIP;
    return sb_otlp_encode(profile, &identity->resource, out->is_gzipped, &out->body);
}

static bool encode_pyroscope(const sb_profile *profile, const sb_identity *identity,
                             const sb_config *config, sb_request *out) {
    (void)config;
    return sb_pyroscope_encode(profile, &identity->series, &out->body);
}

static bool encode_parca(const sb_profile *profile, const sb_identity *identity,
                         const sb_config *config, sb_request *out) {
    (void)config;
    return sb_parca_encode(profile, &identity->series, &out->body);
}

const sb_protocol *sb_protocol_of(const sb_config *config) {
    static const sb_protocol protocols[] = {
        [SB_PROTOCOL_PYROSCOPE] = {"pyroscope", "/push.v1.PusherService/Push", "application/proto",
                                   "Connect-Protocol-Version: 1", encode_pyroscope,
                                   sb_judge_pyroscope},
        [SB_PROTOCOL_OTLP] = {"otlp", "/v1development/profiles", "application/x-protobuf", NULL,
                              encode_otlp, sb_judge_otlp},
        [SB_PROTOCOL_PARCA] = {"parca", "/parca.profilestore.v1alpha1.ProfileStoreService/WriteRaw",
                               "application/grpc-web+proto", "X-Grpc-Web: 1", encode_parca,
                               sb_judge_parca},
    };
    return &protocols[config->protocol];
}
