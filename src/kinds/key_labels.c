#include "kinds/key_labels.h"

#include "sample/labels.h"

uint32_t sb_key_labels(const sb_tally_key *key, sb_omissions omitted, sb_profile *out) {
    sb_label_text texts[SB_LABELS_PER_SET + 2];
    static const char *const states[] = {
        [SB_RUNNING] = "running", [SB_RUNNABLE] = "runnable", [SB_WAITING] = "waiting"};
    size_t count = 0;
    if (key->activity && !omitted.state)
        texts[count++] = (sb_label_text){sb_slice_of("state"), sb_slice_of(states[key->activity])};
    count += sb_labels_read(key->labels, texts + count);
    if (key->thread_name[0] && !omitted.thread_name)
        texts[count++] =
            (sb_label_text){sb_slice_of(SB_THREAD_NAME_LABEL), sb_slice_of(key->thread_name)};
    sb_label labels[SB_COUNT_OF(texts)];
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        /* The first of equal keys wins; cleaning can make different ones equal. */
        const bool names_thread = sb_slice_is(texts[i].key, "thread.name");
        const uint32_t name = sb_profile_add_string(
            out, names_thread ? sb_slice_of(SB_THREAD_NAME_LABEL) : texts[i].key);
        size_t earlier = 0;
        while (earlier < kept && labels[earlier].key != name) earlier++;
        if (earlier == kept)
            labels[kept++] = (sb_label){name, sb_profile_add_string(out, texts[i].value)};
    }
    return sb_profile_add_labels(out, labels, kept);
}
