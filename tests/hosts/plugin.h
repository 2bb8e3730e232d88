/* plugin.h: loads one of the builds of plugin.c, spends CPU time under it, and unloads it. */
#pragma once

#include "host.h"

#include <dlfcn.h>

typedef int64_t (*plugin_entry_point)(int64_t (*spinner)(int64_t), int64_t duration);

static inline int64_t visit_plugin(const char *path, int64_t duration) {
    void *plugin = dlopen(path, RTLD_NOW);
    CHECK(plugin != NULL);
    const int64_t used = (*(plugin_entry_point *)dlsym(plugin, "plugin_entry"))(spin, duration);
    CHECK(dlclose(plugin) == 0);
    return used;
}
