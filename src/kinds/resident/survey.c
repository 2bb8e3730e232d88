#include "kinds/resident/survey.h"

#include "kinds/mmap/mappings.h"
#include "kinds/resident/glibc.h"
#include "os/residence.h"

#define LARGEST_GUARD SB_MIB
/* Above a thread's own variables lies only what the C library keeps of it. */
#define THREAD_RECORD (4 * SB_KIB)
/* The loader's few pages can lie between malloc's blocks. */
#define MOST_PAGES_SKIPPED 64

typedef struct survey {
    sb_tally *out;
    const sb_tally *mappers;
    const sb_ranges *mapped;
    sb_ranges images, threads; /* their owners are markers */
    int64_t parts[SB_MARKER_COUNT];
    sb_area previous;

    const sb_area *area;
    int64_t left; /* of its resident memory */
} survey;

static int64_t take(survey *self, uintptr_t start, uintptr_t end) {
    const sb_area *area = self->area;
    /* For a file, mincore tells what is cached, and not what we have touched. */
    const int64_t size = self->left == 0 || end == area->end ? self->left
                         : area->kind == SB_FILE_AREA
                             ? (int64_t)((double)area->resident * (double)(end - start) /
                                         (double)(area->end - area->start))
                             : sb_resident_between(start, end);
    const int64_t taken = SB_MIN(size, self->left);
    self->left -= taken;
    return taken;
}

static uintptr_t give(survey *self, sb_marker marker, uintptr_t start, uintptr_t end) {
    self->parts[marker] += take(self, start, end);
    return end;
}

static bool follows_guard(const survey *self, uintptr_t start) {
    const sb_area *before = &self->previous;
    return before->end == start && !before->is_accessible && before->kind == SB_ANONYMOUS_AREA &&
           before->end - before->start <= LARGEST_GUARD;
}

static uintptr_t end_of_stack(const survey *self, uintptr_t start, uintptr_t end) {
    const sb_range *thread = sb_ranges_from(&self->threads, start);
    return thread
               ? SB_MIN((uintptr_t)sb_align_up(thread->start + THREAD_RECORD, sb_page_size()), end)
               : end;
}

/* What the C library has mapped for itself, out of the hooks' sight. */
static void explain_anonymous(survey *self, uintptr_t start, uintptr_t end) {
    if (sb_is_glibc_arena(start))
        start = give(self, SB_MARKER_ALLOCATOR, start, SB_MIN(end, start + SB_GLIBC_ARENA_SIZE));
    if (start < end && follows_guard(self, start))
        start = give(self, SB_MARKER_STACKS, start, end_of_stack(self, start, end));
    for (size_t skipped = 0; start < end && self->left > 0;) {
        const size_t size = sb_glibc_block_size(start, end - start);
        const bool is_arena = size == 0 && sb_is_glibc_arena(start);
        if (size > 0 || is_arena)
            start = give(self, SB_MARKER_ALLOCATOR, start,
                         SB_MIN(end, start + (is_arena ? SB_GLIBC_ARENA_SIZE : size)));
        else
            start = give(self, SB_MARKER_UNEXPLAINED, start,
                         ++skipped < MOST_PAGES_SKIPPED ? start + sb_page_size() : end);
    }
}

static void explain_gap(survey *self, uintptr_t start, uintptr_t end) {
    static const sb_marker markers[] = {[SB_FILE_AREA] = SB_MARKER_FILES,
                                        [SB_BREAK_AREA] = SB_MARKER_ALLOCATOR,
                                        [SB_FIRST_STACK_AREA] = SB_MARKER_STACKS};
    if (self->area->kind == SB_ANONYMOUS_AREA)
        explain_anonymous(self, start, end);
    else
        give(self, markers[self->area->kind], start, end);
}

static void give_to_mapper(survey *self, uint32_t owner, uintptr_t start, uintptr_t end) {
    if (owner >= SB_OUR_MAPPING) {
        give(self, owner == SB_OUR_MAPPING ? SB_MARKER_PROFILER : SB_MARKER_UNEXPLAINED, start,
             end);
        return;
    }
    const int64_t size = take(self, start, end);
    if (size > 0)
        sb_tally_carry(self->out, self->mappers, *sb_tally_key_of(self->mappers, owner),
                       (sb_values){{size}});
}

/* Explains what begins here, and returns where that ends. */
static uintptr_t explain_from(survey *self, uintptr_t start) {
    const sb_range *image = sb_ranges_from(&self->images, start);
    const sb_range *mapped = sb_ranges_from(self->mapped, start);
    uintptr_t end = self->area->end;
    if (image && image->start <= start)
        return give(self, image->owner, start, SB_MIN(image->end, end));
    if (image) end = SB_MIN(end, image->start);
    const bool is_mapped = mapped && mapped->start <= start;
    if (mapped) end = SB_MIN(end, is_mapped ? mapped->end : mapped->start);
    if (is_mapped)
        give_to_mapper(self, mapped->owner, start, end);
    else
        explain_gap(self, start, end);
    return end;
}

static void explain_area(void *context, const sb_area *area) {
    survey *self = context;
    sb_mappings_forget(self->previous.end, area->start);
    self->area = area;
    self->left = area->resident;
    for (uintptr_t start = area->start; start < area->end && self->left > 0;)
        start = explain_from(self, start);
    self->previous = *area;
}

static void note_image(void *context, uintptr_t start, uintptr_t end, bool is_ours) {
    sb_ranges_set(&((survey *)context)->images,
                  (sb_range){start, end, is_ours ? SB_MARKER_PROFILER : SB_MARKER_STATIC_DATA});
}

bool sb_survey_memory(sb_tally *to) {
    survey self = {.out = to};
    self.mapped = sb_mappings_now(&self.mappers);
    sb_image_pages_visit(note_image, &self);
    for (const sb_thread *thread = sb_threads_first(); thread < sb_threads_end(); thread++) {
        const uintptr_t variables = thread->state == SB_THREAD_LIVE ? thread->context : 0;
        if (variables)
            sb_ranges_set(&self.threads, (sb_range){variables, variables + 1, SB_MARKER_STACKS});
    }
    const bool is_done = sb_areas_visit(explain_area, &self);
    for (size_t marker = 0; marker < SB_MARKER_COUNT; marker++)
        if (self.parts[marker] > 0)
            sb_tally_add(to, (sb_tally_key){0}, &(sb_frame){sb_frame_marker((sb_marker)marker)}, 1,
                         (sb_values){{self.parts[marker]}});
    sb_buffer_free(&self.images.items);
    sb_buffer_free(&self.threads.items);
    return is_done;
}
