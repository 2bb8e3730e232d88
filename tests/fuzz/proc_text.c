#include "os/linux/proc_text.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const sb_slice text = {(const char *)data, size};
    char path[SB_PATH_MAX];
    char id[SB_CONTAINER_ID_SIZE];
    sb_parse_stat_state(text);
    sb_parse_stat_start(text);
    sb_parse_syscall(text, &(uintptr_t){0}, &(uintptr_t){0});
    sb_parse_schedstat_queue_time(text);
    sb_parse_status_seccomp(text);
    sb_parse_status_waits_blocking(text, 27);
    sb_parse_maps_path(text, 0x2000, path);
    sb_parse_status_user(text);
    sb_parse_cgroup_container(text, id);
    sb_parse_mountinfo_container(text, id);
    return 0;
}
