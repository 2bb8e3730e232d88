// Everything that deadlocks profilers, at once: the loader, exceptions, the allocator, locks, forks
// and thread churn. Arguments: seconds, and the two plugins. Prints its resident memory every
// second.
#include "plugin.h"

#include <atomic>
#include <execinfo.h>
#include <fstream>
#include <link.h>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

static NOINLINE void load_libraries(unsigned round) {
    visit_plugin(arguments[1 + round % 2], MILLISECOND / 20);
}

static NOINLINE void throw_exceptions(unsigned round) {
    try {
        throw std::runtime_error(std::to_string(round));
    } catch (const std::runtime_error &error) {
        CHECK(std::to_string(round) == error.what());
    }
}

static NOINLINE void walk_loader(unsigned round) {
    void *frames[16];
    CHECK(backtrace(frames, 16) > 0);
    dl_iterate_phdr(
        [](dl_phdr_info *, size_t, void *length) {
            return std::string(*static_cast<unsigned *>(length) % 1000, 'x').find('y') == 0 ? 1 : 0;
        },
        &round);
}

static NOINLINE void allocate(unsigned round) {
    std::vector<std::string> blocks;
    for (size_t size = round % 64 + 1; size < 300000; size *= 3) blocks.emplace_back(size, 'x');
    CHECK(blocks.back().back() == 'x');
}

static NOINLINE void fork_children(unsigned round) {
    char program[] = "/bin/true";
    char *const command[] = {program, nullptr};
    const pid_t child = fork();
    if (child == 0 && round % 16 == 0) spin(40 * MILLISECOND);
    if (child == 0 && round % 2 == 1) execve(program, command, command + 1);
    if (child == 0) _exit(0);
    reap(child);
    sleep_undisturbed(10);
}

static NOINLINE void churn_threads(unsigned round) {
    std::thread([round] { spin(round % 8 * MILLISECOND / 8); }).join();
}

static NOINLINE void share_a_lock(unsigned round) {
    static std::mutex lock;
    const std::lock_guard<std::mutex> guard(lock);
    sleep_undisturbed(static_cast<int>(round % 3));
}

static long resident_kib() {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static void everything() {
    std::atomic<bool> done{false};
    std::vector<std::thread> threads;
    for (auto *activity : {load_libraries, load_libraries, throw_exceptions, walk_loader, allocate,
                           fork_children, churn_threads, share_a_lock, share_a_lock}) {
        threads.emplace_back([&done, activity] {
            for (unsigned round = 0; !done; round++) activity(round);
        });
    }
    for (long second = strtol(arguments[0], nullptr, 10); second > 0; second--) {
        sleep_undisturbed(1000);
        dprintf(STDOUT_FILENO, "resident %ld\n", resident_kib());
    }
    done = true;
    for (auto &thread : threads) thread.join();
}

const scenario scenarios[] = {SCENARIO(everything), {nullptr, nullptr}};
