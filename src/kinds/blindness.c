#include "kinds/blindness.h"

#include "base/after_fork.h"
#include "base/log.h"

static struct blindness {
    _Atomic(const char *) what, remedy;
    atomic_bool is_told;
} of[SB_KIND_COUNT];

void sb_blindness_note(sb_kind kind, const char *what, const char *remedy) {
    if (!remedy) of[kind].is_told = false;
    if (remedy && (of[kind].remedy || of[kind].is_told)) return;
    of[kind].what = what;
    of[kind].remedy = remedy;
}

void sb_blindness_tell(const sb_tally *tally) {
    struct blindness *self = &of[tally->kind];
    const char *remedy = atomic_exchange(&self->remedy, NULL);
    if (!remedy || tally->has_reports) return;
    self->is_told = true;
    sb_log(SB_LOG_WARN, "the %s profile cannot see %s: %s", sb_kinds[tally->kind].name,
           (const char *)self->what, remedy);
}

/* The parent says it. */
SB_AFTER_FORK {
    for (sb_kind kind = 0; kind < SB_KIND_COUNT; kind++)
        of[kind] = (struct blindness){.is_told = true};
}
