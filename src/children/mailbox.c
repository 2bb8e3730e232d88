#include "children/mailbox.h"

#include "base/alloc.h"
#include "os/family.h"

#include <string.h>

#define CLOSED 0x80000000U

static atomic_bool for_life;

void sb_mailboxes_set_up(bool are_for_life) {
    for_life = are_for_life;
}

bool sb_mailboxes_are_for_life(void) {
    return for_life;
}

bool sb_mailboxes_are_scarce(void) {
    return sizeof(void *) < 8 || sb_address_space_is_scarce();
}

size_t sb_mailbox_size(void) {
    return sb_mailboxes_are_scarce() ? 128 * SB_KIB : for_life ? 4 * SB_MIB : SB_MIB;
}

SB_SIGNAL_SAFE static size_t capacity(void) {
    return sb_mailbox_size() - sizeof(sb_mailbox);
}

/* The other side may have written anything there. */
SB_SIGNAL_SAFE static size_t size_in(unsigned word) {
    return SB_MIN(word & ~CLOSED, capacity()) & ~(size_t)7;
}

void sb_mailbox_close(sb_mailbox *box) {
    atomic_fetch_or(&box->word, CLOSED);
}

void sb_mailbox_ring(sb_mailbox *box) {
    box->bell++;
    if (box->answered) sb_shared_word_wake(&box->bell);
}

bool sb_mailbox_is_closed(sb_mailbox *box) {
    return atomic_load(&box->word) & CLOSED;
}

sb_draft sb_draft_begin(sb_mailbox *box) {
    const unsigned word = atomic_load(&box->word);
    return (sb_draft){box, size_in(word), size_in(word), word & CLOSED};
}

void *sb_draft_extend(sb_draft *draft, size_t size) {
    size = sb_align_up(size, 8);
    if (size > capacity() - draft->end) draft->is_spoilt = true;
    if (draft->is_spoilt) return NULL;
    draft->end += size;
    return draft->box->bytes + draft->end - size;
}

bool sb_draft_post(const sb_draft *draft) {
    sb_mailbox *box = draft->box;
    unsigned seen = (unsigned)draft->start;
    if (draft->is_spoilt) return false;
    if (atomic_compare_exchange_strong(&box->word, &seen, (unsigned)draft->end)) return true;
    if (seen != 0) return false;
    /* The parent has emptied it meanwhile. */
    memmove(box->bytes, box->bytes + draft->start, draft->end - draft->start);
    return atomic_compare_exchange_strong(&box->word, &seen, (unsigned)(draft->end - draft->start));
}

bool sb_draft_withdraw(const sb_draft *draft) {
    unsigned seen = (unsigned)draft->end;
    return draft->start == 0 && atomic_compare_exchange_strong(&draft->box->word, &seen, CLOSED);
}

bool sb_mailbox_empty(sb_mailbox *box, sb_buffer *out) {
    unsigned seen = atomic_load(&box->word);
    out->size = 0;
    if (size_in(seen) == 0) return true;
    if (sb_buffer_append(out, box->bytes, size_in(seen)) &&
        atomic_compare_exchange_strong(&box->word, &seen, seen & CLOSED))
        return true;
    out->size = 0;
    return false;
}
