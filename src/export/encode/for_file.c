#include "export/encode/for_file.h"

#include "export/encode/otlp.h"
#include "export/encode/pprof.h"

bool sb_encode_for_file(const sb_profile *profile, const sb_identity *identity, int64_t format,
                        sb_buffer *out) {
    if (format == SB_FORMAT_OTLP)
        return sb_otlp_encode(
            profile, (sb_otlp_style){&identity->resource, .gzip = true, .is_for_file = true}, out);
    return sb_pprof_encode(profile,
                           (sb_pprof_style){&identity->user, .process_id = identity->process_id,
                                            .host = sb_pairs_get(&identity->resource, "host.name")},
                           out);
}
