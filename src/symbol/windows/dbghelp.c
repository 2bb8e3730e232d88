/* Reads PDBs through DbgHelp, on the exporter's thread.
 *
 * DbgHelp has one set of options for the whole process and may be used by one thread at a time, and
 * we cannot take whatever lock the host has for it. So the system's copy is used only while the
 * host has not loaded it, and is unloaded after each batch. A copy named PRIVATE_COPY beside our
 * module is a separate instance, and is always safe. */
#include "base/log.h"
#include "code/module_file.h"
#include "os/library.h"
#include "os/windows/win32.h"
#include "symbol/pe/pdb.h"
#include "symbol/pe/pe_symbols.h"

#include <dbghelp.h>
#include <string.h>

#define PRIVATE_COPY "stackbeat-dbghelp.dll"
#define LONGEST_NAME 2000
/* Any address will do, as the image is only read from its file. */
#define BASE UINT64_C(0x10000000)

#define NEEDED(X)                                                                                  \
    X(SymGetOptions)                                                                               \
    X(SymSetOptions)                                                                               \
    X(SymInitializeW)                                                                              \
    X(SymCleanup)                                                                                  \
    X(SymLoadModuleExW)                                                                            \
    X(SymGetModuleInfoW64)                                                                         \
    X(SymFromAddrW)                                                                                \
    X(SymGetLineFromAddrW64)

typedef struct dbghelp {
    HMODULE library;
    NEEDED(SB_LIBRARY_POINTER)
    /* These may be missing, here and in older headers. */
    DWORD(WINAPI *count_inlined)(HANDLE, DWORD64 address);
    BOOL(WINAPI *first_inlined)(HANDLE, DWORD64, DWORD, DWORD64, DWORD64, DWORD *context, DWORD *);
    BOOL(WINAPI *inlined_symbol)(HANDLE, DWORD64, ULONG context, DWORD64 *, SYMBOL_INFOW *);
    BOOL(WINAPI *inlined_line)
    (HANDLE, DWORD64, ULONG context, DWORD64, DWORD *, IMAGEHLP_LINEW64 *);
    sb_profile *dictionary;
} dbghelp;

typedef union symbol {
    SYMBOL_INFOW info;
    uint8_t with_name[sizeof(SYMBOL_INFOW) + LONGEST_NAME * sizeof(wchar_t)];
} symbol;

/* DbgHelp tells its users apart by this. Nothing that we call takes it for a process. */
static HANDLE session(void) {
    static int unique;
    return &unique;
}

static bool resolve(HMODULE library, const char *name, void *out) {
    FARPROC function = GetProcAddress(library, name);
    memcpy(out, &function, sizeof function);
    return function != NULL;
}

static const char *load(dbghelp *self) {
    self->library = sb_win32_load_beside_us(PRIVATE_COPY);
    if (!self->library && GetModuleHandleW(L"dbghelp.dll"))
        return "the program uses DbgHelp, which cannot be shared; put a copy of dbghelp.dll, "
               "named " PRIVATE_COPY ", beside stackbeat";
    if (!self->library)
        self->library = LoadLibraryExW(L"dbghelp.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (!self->library) return "dbghelp.dll cannot be loaded";
#define RESOLVE(function)                                                                          \
    if (!resolve(self->library, #function, &self->function)) return "dbghelp.dll is too old";
    NEEDED(RESOLVE)
    if (resolve(self->library, "SymQueryInlineTrace", &self->first_inlined) &&
        resolve(self->library, "SymFromInlineContextW", &self->inlined_symbol) &&
        resolve(self->library, "SymGetLineFromInlineContextW", &self->inlined_line))
        resolve(self->library, "SymAddrIncludeInlineTrace", &self->count_inlined);
    return NULL;
}

static SYMBOL_INFOW *blank(symbol *storage) {
    memset(storage, 0, sizeof *storage);
    storage->info.SizeOfStruct = sizeof storage->info;
    storage->info.MaxNameLen = LONGEST_NAME;
    return &storage->info;
}

static uint32_t add_name(const dbghelp *self, const SYMBOL_INFOW *found) {
    char name[3 * LONGEST_NAME + 1];
    sb_win32_narrow(found->Name, name, sizeof name);
    return sb_profile_add_string(self->dictionary, sb_slice_of(name));
}

static void add_frame(const dbghelp *self, uint32_t name, const IMAGEHLP_LINEW64 *line,
                      sb_query *query) {
    char path[SB_PATH_MAX] = "";
    if (line->FileName) sb_win32_narrow_path(line->FileName, path, sizeof path);
    query->frames[query->frame_count++] =
        (sb_source_frame){.name = name,
                          .file = sb_profile_add_string(self->dictionary, sb_slice_of(path)),
                          .line = line->LineNumber};
}

/* The contexts of inlined calls are numbered from the innermost outward. */
static void add_lines(const dbghelp *self, sb_query *query) {
    const DWORD64 address = BASE + query->address;
    IMAGEHLP_LINEW64 line = {.SizeOfStruct = sizeof line};
    DWORD distance = 0;
    if (!self->SymGetLineFromAddrW64(session(), address, &distance, &line)) return;
    add_frame(self, query->symbol, &line, query);

    DWORD first = 0;
    DWORD index = 0;
    DWORD count = self->count_inlined ? self->count_inlined(session(), address) : 0;
    if (count == 0 || !self->first_inlined(session(), address, 0, address, address, &first, &index))
        return;
    for (count = SB_MIN(count, SB_MAX_LINES - 1); count-- > 0;) {
        symbol found;
        DWORD64 within = 0;
        line = (IMAGEHLP_LINEW64){.SizeOfStruct = sizeof line};
        if (!self->inlined_symbol(session(), address, first + count, &within, blank(&found)))
            return;
        self->inlined_line(session(), address, first + count, 0, &distance, &line);
        add_frame(self, add_name(self, &found.info), &line, query);
    }
}

/* DbgHelp gives the nearest name, however far away, and only a function's size is more than a
 * guess. */
static void answer(const dbghelp *self, const sb_pe *pe, bool with_lines, sb_query *query) {
    enum { FUNCTION = 5 };
    symbol found;
    DWORD64 within = 0;
    if (!self->SymFromAddrW(session(), BASE + query->address, &within, blank(&found))) return;
    const uint64_t start = found.info.Address - BASE;
    if (!(found.info.Tag == FUNCTION && query->address - start < found.info.Size) &&
        !sb_pe_name_covers(pe, start, query))
        return;
    query->symbol = add_name(self, &found.info);
    if (with_lines) add_lines(self, query);
}

static bool open_pdb(const dbghelp *self, const sb_module *module, const sb_pe *pe) {
    wchar_t path[SB_PATH_MAX];
    IMAGEHLP_MODULEW64 loaded = {.SizeOfStruct = sizeof loaded};
    uint8_t id[SB_PDB_ID_SIZE];
    if (!sb_win32_wide_path(sb_module_path(module), path) ||
        !self->SymLoadModuleExW(session(), NULL, path, NULL, BASE, pe->image_size, NULL, 0) ||
        !self->SymGetModuleInfoW64(session(), BASE, &loaded))
        return false;
    sb_pdb_id(&loaded.PdbSig70, loaded.PdbAge, id);
    /* The age is left to DbgHelp: the one that it reports rises whenever a tool annotates a PDB. */
    return loaded.SymType == SymPdb && !loaded.PdbUnmatched &&
           memcmp(id, module->image.build_id, sizeof loaded.PdbSig70) == 0;
}

static bool read_pdb(const dbghelp *self, const sb_module *module, const sb_pe *pe,
                     const char *directory, bool with_lines, sb_batch *batch) {
    wchar_t search_path[SB_PATH_MAX];
    if (!sb_win32_wide_path(directory, search_path) ||
        !self->SymInitializeW(session(), search_path, FALSE))
        return false;
    const bool matches = open_pdb(self, module, pe);
    for (size_t i = 0; matches && i < batch->count; i++)
        answer(self, pe, with_lines, &batch->queries[i]);
    self->SymCleanup(session());
    if (!matches)
        sb_log(SB_LOG_INFO, "the PDB in %s is not that of %s", directory, sb_module_path(module));
    return matches;
}

bool sb_pdb_lookup(const sb_module *module, const sb_pe *pe, const char *directory, bool with_lines,
                   sb_batch *batch) {
    static bool reported;
    dbghelp self = {.dictionary = batch->dictionary};
    const char *problem = load(&self);
    bool is_done = true;
    if (problem) {
        sb_log(reported ? SB_LOG_DEBUG : SB_LOG_WARN, "PDBs are not read: %s", problem);
        reported = true;
    } else {
        const DWORD options = self.SymGetOptions();
        self.SymSetOptions(SYMOPT_EXACT_SYMBOLS | SYMOPT_IGNORE_CVREC | SYMOPT_IGNORE_NT_SYMPATH |
                           SYMOPT_FAIL_CRITICAL_ERRORS | SYMOPT_NO_PROMPTS | SYMOPT_UNDNAME |
                           (with_lines ? SYMOPT_LOAD_LINES : 0));
        is_done = read_pdb(&self, module, pe, directory, with_lines, batch);
        self.SymSetOptions(options);
    }
    if (self.library) FreeLibrary(self.library);
    return is_done;
}
