#include "symbol/places.h"

#include "code/jit/jit.h"
#include "code/module_file.h"
#include "object/tables.h"
#include "profile/copy.h"
#include "symbol/answer.h"

void sb_place_query(const sb_module *module, sb_frame frame, sb_query *out) {
    const uintptr_t address = sb_frame_address(frame);
    const uintptr_t start = sb_tables_function_start(&module->tables, address);
    out->address = address - module->image.bias;
    if (start) out->function_start = start - module->image.bias;
}

uint32_t sb_place_mapping(sb_profile *dictionary, const sb_module *module, uintptr_t address,
                          uint32_t file_hash) {
    const sb_image *image = &module->image;
    const sb_segment *segment = image->segments;
    while (address >= segment->end && segment + 1 < image->segments + image->segment_count)
        segment++;
    char build_id[2 * SB_BUILD_ID_MAX + 1];
    sb_hex_encode(image->build_id, image->build_id_size, build_id);
    sb_mapping mapping = {segment->start,
                          segment->end,
                          segment->file_offset,
                          image->bias,
                          .build_id_kind = sb_lookup_build_id_kind,
                          .file_hash = file_hash};
    mapping.path = sb_profile_add_string(dictionary, sb_slice_of(sb_module_path(module)));
    mapping.build_id = sb_profile_add_string(dictionary, sb_slice_of(build_id));
    return sb_profile_add_mapping(dictionary, &mapping);
}

uint32_t sb_place_without_module(sb_profile *dictionary, sb_frame frame) {
    static const char *const markers[] = {[SB_MARKER_TRUNCATED] = "[truncated]",
                                          [SB_MARKER_UNSAMPLED] = "[unsampled]",
                                          [SB_MARKER_OVERFLOW] = SB_OVERFLOW_FRAME,
                                          [SB_MARKER_PROFILER] = SB_PROFILER_FRAME,
                                          [SB_MARKER_OWN_CODE] = "[in stackbeat]",
                                          [SB_MARKER_GUESSED] = "[guessed]",
                                          [SB_MARKER_ALLOCATOR] = SB_ALLOCATOR_FRAME,
                                          [SB_MARKER_STACKS] = SB_STACKS_FRAME,
                                          [SB_MARKER_FILES] = SB_FILES_FRAME,
                                          [SB_MARKER_STATIC_DATA] = SB_STATIC_DATA_FRAME,
                                          [SB_MARKER_UNEXPLAINED] = SB_UNEXPLAINED_FRAME};
    if (sb_frame_tag(frame) == SB_MARKER_TAG)
        return sb_profile_add_marker(dictionary, markers[sb_frame_address(frame)]);
    sb_location location = {.line_count = 1};
    sb_jit_place place;
    if (sb_jit_describe(frame, &place)) {
        const uint32_t name = sb_profile_add_string(dictionary, sb_slice_of(place.name));
        const uint32_t file = sb_profile_add_string(dictionary, sb_slice_of(place.file));
        const sb_function plain = {name, name, file, 0};
        const bool is_mangled =
            place.name[0] == '_' && (place.name[1] == 'Z' || place.name[1] == 'R');
        location.lines[0] =
            is_mangled ? sb_answer_line(dictionary, (sb_source_frame){name, file, place.line, 0})
                       : (sb_line){sb_profile_add_function(dictionary, &plain), place.line};
    } else {
        const uint32_t name = sb_profile_add_string(dictionary, sb_slice_of("[unknown]"));
        location.address = sb_frame_tag(frame) == SB_JIT_TAG ? 0 : sb_frame_address(frame);
        location.lines[0].function =
            sb_profile_add_function(dictionary, &(sb_function){.name = name});
    }
    return sb_profile_add_location(dictionary, &location);
}
