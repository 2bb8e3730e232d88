/* Whatever goes into a tally comes out of the encoders, however it is merged, folded or split. */
#include "../seeded.h"
#include "export/encode/otlp.h"
#include "export/encode/pprof.h"
#include "export/push/protocol.h"
#include "otlp.pb-c.h"
#include "pprof.pb-c.h"
#include "profile/copy.h"
#include "runtime/resolve.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <zlib.h>

#define PERIOD INT64_C(10101010)

static int64_t fill(sb_tally *tally, uint64_t *random, size_t count, size_t deepest) {
    int64_t total = 0;
    tally->period = PERIOD;
    for (size_t i = 0; i < count; i++) {
        sb_frame frames[200];
        const size_t depth = 1 + random_below(random, deepest);
        for (size_t j = 0; j < depth; j++) frames[j] = (uintptr_t)qsort + random_below(random, 300);
        stackbeat_label_set("key", (const char *[]){"", "a", "\xFF"}[random_below(random, 3)]);
        sb_tally_key key = {.labels = stackbeat_labels_current()};
        key.thread_name[0] = (char)random_below(random, 256);
        key.span.span_id[0] = (uint8_t)random_below(random, 3);
        const int64_t value = 1 + random_below(random, 3 * PERIOD);
        total +=
            sb_tally_add(tally, key, frames, depth, (sb_values){{value}}) == SB_NONE ? 0 : value;
    }
    return total;
}

static void resolve(sb_tally *tally, sb_profile *out) {
    sb_symbolizer symbolizer;
    cr_assert(sb_modules_init());
    sb_symbolizer_init(&symbolizer, SB_SYMBOLS_NAMES, 0, "");
    sb_resolve_tally(tally, &symbolizer, (sb_omissions){0}, out);
    sb_symbolizer_free(&symbolizer);
    sb_tally_free(tally);
}

static sb_part_limits limits_of(int64_t protocol) {
    return sb_protocol_of(&(sb_config){.protocol = protocol})->limits;
}

static void add_decoded_pprof(void *total, const sb_part *part) {
    const sb_profile *profile = part->profile;
    static uint8_t plain[2 * SB_MIB];
    sb_buffer bytes = {0};
    cr_assert(sb_pprof_encode(profile, (sb_pprof_style){.for_backend = true}, &bytes));
    z_stream stream = {.next_in = bytes.data,
                       .avail_in = (uInt)bytes.size,
                       .next_out = plain,
                       .avail_out = sizeof plain};
    inflateInit2(&stream, 31);
    cr_assert_eq(inflate(&stream, Z_FINISH), Z_STREAM_END, "a part is over 2 MiB");
    Sb__Pprof__Profile *decoded = sb__pprof__profile__unpack(NULL, stream.total_out, plain);
    inflateEnd(&stream);
    int64_t count = 0;
    int64_t time = 0;
    for (size_t i = 0; i < decoded->n_samples; i++) {
        count += decoded->samples[i]->values[0];
        time += decoded->samples[i]->values[1];
    }
    *(int64_t *)total += time;
    cr_expect(decoded->n_samples <= 16000 && llabs(count * PERIOD - time) <= PERIOD);
    sb__pprof__profile__free_unpacked(decoded, NULL);
    sb_buffer_free(&bytes);
}

static int64_t decoded_otlp_total(const sb_profile *profile) {
    sb_buffer bytes = {0};
    cr_assert(sb_otlp_encode(profile, (sb_otlp_style){.resource = &(sb_pairs){0}}, &bytes));
    Sb__Otlp__Request *request = sb__otlp__request__unpack(NULL, bytes.size, bytes.data);
    const Sb__Otlp__Profile *decoded = request->resource_groups[0]->scope_groups[0]->profiles[0];
    int64_t total = 0;
    for (size_t i = 0; i < decoded->n_samples; i++)
        total += decoded->samples[i]->values[0] * decoded->period;
    sb__otlp__request__free_unpacked(request, NULL);
    sb_buffer_free(&bytes);
    return total;
}

Test(conservation, through_merging_splitting_and_both_encoders) {
    uint64_t random = seed_random();
    for (unsigned round = 0; round < 20; round++) {
        int64_t expected = 0;
        sb_profile whole;
        sb_profile_init(&whole);
        for (int interval = 0; interval < 3; interval++) {
            sb_tally tally = {0};
            sb_profile profile;
            expected += fill(&tally, &random, random_below(&random, 5000), 1 + round * 3);
            resolve(&tally, &profile);
            sb_profile_accumulate(&whole, &profile, round % 2 ? 100 * SB_KIB : SIZE_MAX);
            sb_profile_free(&profile);
        }
        int64_t decoded = 0;
        sb_profile_split(&whole, limits_of(SB_PROTOCOL_PYROSCOPE), add_decoded_pprof, &decoded);
        cr_expect_eq(decoded, expected, "round %u", round);
        cr_expect(llabs(decoded_otlp_total(&whole) - expected) <= PERIOD, "round %u", round);
        cr_expect(round % 2 == 0 || sb_profile_memory(&whole) < 200 * SB_KIB);
        sb_profile_free(&whole);
    }
}

Test(conservation, when_the_tally_overflows) {
    uint64_t random = seed_random();
    sb_tally tally = {0};
    const int64_t expected = fill(&tally, &random, 40000, 200);
    cr_expect(tally.overflowed && sb_intern_memory(&tally.stacks) < SB_TALLY_LIMIT);
    sb_profile profile;
    resolve(&tally, &profile);
    int64_t decoded = 0;
    sb_profile_split(&profile, limits_of(SB_PROTOCOL_PYROSCOPE), add_decoded_pprof, &decoded);
    cr_expect_eq(decoded, expected);
    sb_profile_free(&profile);
}
