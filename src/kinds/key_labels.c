#include "kinds/key_labels.h"

#include "sample/labels.h"

#include <inttypes.h>

static size_t read_childs(const sb_child_context *child, sb_label_text out[SB_LABELS_PER_SET]) {
    size_t count = 0;
    for (sb_slice rest = {child->text, child->text_size};
         rest.length > 0 && count < SB_LABELS_PER_SET;) {
        out[count].key = sb_slice_split(&rest, '\0');
        out[count].value = sb_slice_split(&rest, '\0');
        if (out[count].key.length > 0 && out[count].value.length > 0) count++;
    }
    return count;
}

uint32_t sb_key_labels(const sb_tally *tally, const sb_tally_key *key, sb_omissions omitted,
                       sb_profile *out) {
    const sb_child_context *child = sb_tally_child(tally, key);
    char process_id[16];
    char thread_id[16];
    sb_label_text texts[SB_LABELS_PER_SET + 5];
    static const char *const states[] = {
        [SB_RUNNING] = "running", [SB_RUNNABLE] = "runnable", [SB_WAITING] = "waiting"};
    size_t count = 0;
    char age[16];
    if (key->activity >= SB_FIRST_AGE) {
        sb_format(age, sizeof age, "%us", 1U << (key->activity - SB_FIRST_AGE) >> 1);
        texts[count++] = (sb_label_text){sb_slice_of(SB_AGE_LABEL), sb_slice_of(age)};
    } else if (key->activity && !omitted.state)
        texts[count++] = (sb_label_text){sb_slice_of("state"), sb_slice_of(states[key->activity])};
    count += child ? read_childs(child, texts + count) : sb_labels_read(key->labels, texts + count);
    if (child && child->name[0] && !omitted.child_name)
        texts[count++] =
            (sb_label_text){sb_slice_of(SB_CHILD_NAME_LABEL), sb_slice_of(child->name)};
    if (child && child->process_id && !omitted.child_pid) {
        sb_format(process_id, sizeof process_id, "%" PRIu32, child->process_id);
        texts[count++] = (sb_label_text){sb_slice_of(SB_CHILD_PID_LABEL), sb_slice_of(process_id)};
    }
    if (key->thread_name[0] && !omitted.thread_name)
        texts[count++] =
            (sb_label_text){sb_slice_of(SB_THREAD_NAME_LABEL), sb_slice_of(key->thread_name)};
    if (key->thread && !omitted.thread_id) {
        sb_format(thread_id, sizeof thread_id, "%" PRIu32, key->thread);
        texts[count++] = (sb_label_text){sb_slice_of(SB_THREAD_ID_LABEL), sb_slice_of(thread_id)};
    }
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
