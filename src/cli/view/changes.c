#include "cli/view/changes.h"

#include "cli/terminal.h"

#include <math.h>
#include <stdlib.h>

/* How often two runs of one program may have any row that passes for a true change. */
#define FALSE_ALARMS 0.02

typedef struct side {
    sb_table table;
    double factor; /* from values to the measure */
    double grain;
} side;

static bool gather(const sb_stacks *stacks, sb_measure measure, const sb_origin *origin,
                   side *self) {
    if (!sb_table_gather(&self->table, stacks)) return false;
    const double divisor = measure == SB_SHARES  ? (double)self->table.whole.gross
                           : measure == SB_RATES ? (double)sb_origin_length(origin) / SB_SECOND
                                                 : 1;
    self->factor = divisor > 0 ? 1 / divisor : 0;
    self->grain = sb_stacks_grain_of(stacks, self->table.type);
    return true;
}

/* A count of samples varies by its square root. */
static double variance_of(const side *self, int64_t value) {
    return fabs((double)value) * self->grain * self->factor * self->factor;
}

typedef struct judge {
    side before, now;
    double threshold; /* of a change's square, in variances */
} judge;

static sb_change compare(const judge *self, const char *name, int64_t before, int64_t now) {
    sb_change change = {name, (double)before * self->before.factor, (double)now * self->now.factor,
                        false};
    const double difference = change.now - change.before;
    change.may_be_noise =
        difference * difference <=
        self->threshold * (variance_of(&self->before, before) + variance_of(&self->now, now));
    return change;
}

static int64_t figure_of(const side *self, size_t row) {
    return self->table.sorts_by_total ? self->table.rows[row].total : self->table.rows[row].self;
}

static int by_change(const void *left, const void *right) {
    const sb_change *a = left;
    const sb_change *b = right;
    const double first = fabs(a->now - a->before);
    const double second = fabs(b->now - b->before);
    if (first > second || first < second) return first > second ? -1 : 1;
    return (a->now < b->now) - (a->now > b->now);
}

static bool list_rows(judge *self, sb_changes *out) {
    const size_t names = self->now.table.count;
    size_t count = 0;
    for (size_t i = 0; i < names; i++)
        count += figure_of(&self->before, i) || figure_of(&self->now, i);
    out->rows = calloc(count + 1, sizeof *out->rows);
    if (!out->rows) return sb_say_out_of_memory();
    /* A normal deviate is beyond z less often than exp(-z * z / 2), and each row is one more
     * chance. */
    self->threshold = 2 * log((double)(count + 1) / FALSE_ALARMS);
    for (size_t i = 0; i < names; i++)
        if (figure_of(&self->before, i) || figure_of(&self->now, i))
            out->rows[out->count++] =
                compare(self, self->now.table.rows[i].name, figure_of(&self->before, i),
                        figure_of(&self->now, i));
    qsort(out->rows, out->count, sizeof *out->rows, by_change);
    out->whole =
        compare(self, "the whole", self->before.table.whole.net, self->now.table.whole.net);
    out->has_looked_through =
        self->before.table.has_looked_through || self->now.table.has_looked_through;
    return true;
}

bool sb_changes_find(const sb_stacks *stacks, sb_table table, sb_measure measure, sb_changes *out) {
    *out = (sb_changes){0};
    judge self = {.before.table = table, .now.table = table};
    self.before.table.type = sb_stacks_base_of(stacks, table.type);
    const bool is_done = gather(stacks, measure, &stacks->base, &self.before) &&
                         gather(stacks, measure, &stacks->origin, &self.now) &&
                         list_rows(&self, out);
    free(self.before.table.rows);
    free(self.now.table.rows);
    return is_done;
}

double sb_change_share(const sb_changes *changes, const sb_change *change) {
    const double difference = change->now - change->before;
    const double whole = fabs(changes->whole.before);
    return whole > 0 ? difference / whole : difference > 0 ? (double)INFINITY : 0;
}
