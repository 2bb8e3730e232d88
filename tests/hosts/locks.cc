// Contended locks with known delays, and locks whose exact behaviour must be kept.
#include "host.h"

#include <atomic>
#include <cerrno>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <unistd.h>

// Each round, the holder takes the lock and keeps it for a while after the waiter is on its way.
template <typename Lock>
static void contend(const std::string &name, int rounds, int hold_microseconds,
                    void (*wait)(Lock &)) {
    const int64_t hold = hold_microseconds * INT64_C(1000);
    Lock lock;
    std::atomic<int> step{0};
    const auto await = [&step](int wanted) {
        while (step != wanted) std::this_thread::yield();
    };
    std::thread holder([&] {
        for (int round = 0; round < rounds; round++) {
            await(3 * round);
            lock.lock();
            step++;
            await(3 * round + 2);
            usleep(hold_microseconds);
            lock.unlock();
        }
    });
    int64_t delay = 0;
    int64_t on_cpu = 0;
    int sure = 0; // A waiter that is late finds the lock free.
    for (int round = 0; round < rounds; round++) {
        await(3 * round + 1);
        const int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
        step++;
        const int64_t start = read_clock(CLOCK_MONOTONIC);
        wait(lock);
        const int64_t waited = read_clock(CLOCK_MONOTONIC) - start;
        on_cpu += read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        delay += waited;
        sure += waited >= hold;
        step++;
    }
    holder.join();
    fact(name.c_str(), delay);
    fact((name + "_cpu").c_str(), on_cpu);
    fact((name + "_hold").c_str(), hold);
    fact((name + "_sure").c_str(), sure);
    fact((name + "_rounds").c_str(), rounds);
}

static NOINLINE void long_waits(std::mutex &lock) {
    const std::lock_guard<std::mutex> guard(lock);
}

static NOINLINE void short_waits(std::mutex &lock) {
    const std::unique_lock<std::mutex> guard(lock);
}

static NOINLINE void reader_waits(std::shared_mutex &lock) {
    const std::shared_lock<std::shared_mutex> guard(lock);
}

static NOINLINE void writer_waits(std::shared_mutex &lock) {
    const std::lock_guard<std::shared_mutex> guard(lock);
}

static NOINLINE void timed_waits(std::timed_mutex &lock) {
    CHECK(lock.try_lock_for(std::chrono::minutes(1)));
    lock.unlock();
}

static NOINLINE void never_waits() {
    static std::mutex lock;
    for (int i = 0; i < 1000000; i++) const std::lock_guard<std::mutex> guard(lock);
}

static void contended() {
    contend("long_waits", 20, 20000, long_waits);
    contend("short_waits", 2000, 150, short_waits);
    contend("reader_waits", 50, 5000, reader_waits);
    contend("writer_waits", 50, 5000, writer_waits);
    contend("timed_waits", 50, 5000, timed_waits);
    never_waits();
}

static void initialise(pthread_mutex_t *mutex, int type, int robustness) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

static void special_kinds() {
    const timespec past = {1, 0};
    const timespec malformed = {1, -1};
    pthread_mutex_t mutex;
    initialise(&mutex, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    CHECK(pthread_mutex_clocklock(&mutex, CLOCK_PROCESS_CPUTIME_ID, &past) == EINVAL);
    CHECK(pthread_mutex_timedlock(&mutex, &past) == 0 && pthread_mutex_lock(&mutex) == EDEADLK);
    std::thread([&] {
        errno = EILSEQ;
        CHECK(pthread_mutex_timedlock(&mutex, &past) == ETIMEDOUT && errno == EILSEQ);
        CHECK(pthread_mutex_timedlock(&mutex, &malformed) == EINVAL);
    }).join();
    CHECK(pthread_mutex_unlock(&mutex) == 0);

    initialise(&mutex, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    for (int i = 0; i < 2; i++) CHECK(pthread_mutex_lock(&mutex) == 0);
    for (const int expected : {0, 0, EPERM}) CHECK(pthread_mutex_unlock(&mutex) == expected);

    initialise(&mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    std::thread([&] { CHECK(pthread_mutex_lock(&mutex) == 0); }).join();
    CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_unlock(&mutex) == 0);
    for (int i = 0; i < 2; i++) CHECK(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);

    pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
    CHECK(pthread_rwlock_timedrdlock(&shared, &malformed) == EINVAL);
    const timespec *volatile forever = nullptr;
    CHECK(pthread_rwlock_timedwrlock(&shared, forever) == 0 &&
          pthread_rwlock_rdlock(&shared) == EDEADLK);
}

const scenario scenarios[] = {SCENARIO(contended), SCENARIO(special_kinds), {nullptr, nullptr}};
