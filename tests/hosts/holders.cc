// Each kind of lock has a holder that keeps it for long, and waiters that say how long they waited.
#include "host.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <sched.h>
#include <semaphore.h>
#include <shared_mutex>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <threads.h>
#include <unistd.h>
#include <vector>

#ifdef WITH_ABSEIL
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#endif

namespace {

constexpr int rounds = 12;
constexpr int waiter_count = 3;

class c11_mutex {
    mtx_t inner{};

  public:
    int lock_by(const timespec &deadline) {
        return mtx_timedlock(&inner, &deadline);
    }
    c11_mutex() {
        CHECK(mtx_init(&inner, mtx_timed) == thrd_success);
    }
    void lock() {
        CHECK(mtx_lock(&inner) == thrd_success);
    }
    void unlock() {
        CHECK(mtx_unlock(&inner) == thrd_success);
    }
};

class semaphore {
    sem_t inner{};

  public:
    semaphore() {
        CHECK(sem_init(&inner, 0, 1) == 0);
    }
    void lock() {
        CHECK(sem_wait(&inner) == 0);
    }
    void unlock() {
        CHECK(sem_post(&inner) == 0);
    }
};

#ifdef WITH_ABSEIL
class abseil_mutex {
    absl::Mutex inner;

  public:
    void lock() {
        inner.Lock();
    }
    void unlock() {
        inner.Unlock();
    }
};
#endif

std::atomic<int> round_held, arrivals, departures;
std::atomic<int64_t> waited;

template <typename Lock> NOINLINE void holds_long(Lock &lock, int round) {
    lock.lock();
    round_held = round;
    while (arrivals < round * waiter_count) usleep(100);
    usleep(30000);
    lock.unlock();
    __asm__ volatile("");
}

template <typename Lock> NOINLINE void holds_briefly(Lock &lock) {
    const int64_t began = read_clock(CLOCK_MONOTONIC);
    arrivals++;
    lock.lock();
    waited += read_clock(CLOCK_MONOTONIC) - began;
    lock.unlock();
    departures++;
}

template <typename Lock> void contend() {
    Lock lock;
    std::vector<std::thread> waiters(waiter_count);
    std::atomic<int> warm{0};
    for (auto &waiter : waiters)
        waiter = std::thread([&] {
            lock.lock();
            lock.unlock();
            warm++;
            for (int round = 1; round <= rounds; round++) {
                while (round_held < round) usleep(100);
                holds_briefly(lock);
            }
        });
    while (warm < waiter_count) usleep(100);
    for (int round = 1; round <= rounds; round++) {
        holds_long(lock, round);
        while (departures < round * waiter_count) usleep(100);
    }
    for (auto &waiter : waiters) waiter.join();
    fact("waited", waited);
}

void idles() {
    std::mutex mutex;
    std::condition_variable news;
    sem_t work;
    sem_init(&work, 0, 0);
    int word = 0;
    std::vector<std::thread> workers;
    workers.emplace_back([&] {
        std::unique_lock<std::mutex> held(mutex);
        news.wait_for(held, std::chrono::milliseconds(100));
    });
    workers.emplace_back([&] { CHECK(sem_wait(&work) == 0 && sem_wait(&work) == 0); });
    workers.emplace_back([&] {
        const timespec brief = {0, 100 * MILLISECOND};
        CHECK(syscall(SYS_futex, &word, 0, 0, &brief) == -1 && errno == ETIMEDOUT);
    });
#ifdef WITH_ABSEIL
    workers.emplace_back([] {
        absl::Mutex own;
        absl::CondVar never;
        bool is_ready = false;
        const absl::MutexLock held(&own);
        never.WaitWithTimeout(&own, absl::Milliseconds(50));
        own.AwaitWithTimeout(absl::Condition(&is_ready), absl::Milliseconds(50));
        absl::Notification().WaitForNotificationWithTimeout(absl::Milliseconds(50));
    });
#endif
    for (int i = 0; i < 2; i++) {
        usleep(50000);
        sem_post(&work);
    }
    for (auto &worker : workers) worker.join();
}

void *waits_to_be_cancelled(void *lock) {
    static_cast<semaphore *>(lock)->unlock();
    round_held = 1;
    while (arrivals == 0) continue;
    static_cast<semaphore *>(lock)->lock();
    return nullptr;
}

void makes_other_calls() {
    errno = EDOM;
    CHECK(syscall(SYS_getpid) == getpid() && errno == EDOM);
    CHECK(syscall(SYS_close, -1) == -1 && errno == EBADF);
    const long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) syscall(SYS_exit_group, 0);
    reap(static_cast<pid_t>(child));
#ifdef __x86_64__
    // This one returns on a stack of its own, where a hook's frame would be missing.
    static uintptr_t stack[1024];
    stack[1001] = reinterpret_cast<uintptr_t>(+[] { syscall(SYS_exit_group, 0); });
    reap(static_cast<pid_t>(
        syscall(SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD, &stack[1001], 0, 0, 0)));
#endif
    CHECK(syscall(SYS_mmap, 0, 4096, 0, 0x22, -1, 1L) == -1 && errno == EINVAL);

    c11_mutex mutex;
    mutex.lock();
    std::thread([&] {
        const timespec past = {1, 0};
        CHECK(mutex.lock_by(past) == thrd_timedout);
    }).join();
    mutex.unlock();

    semaphore lock;
    lock.lock();
    pthread_t victim;
    CHECK(pthread_create(&victim, nullptr, waits_to_be_cancelled, &lock) == 0);
    while (round_held == 0) usleep(100);
    lock.lock();
    arrivals = 1;
    usleep(20000);
    CHECK(pthread_cancel(victim) == 0 && pthread_join(victim, nullptr) == 0);
    usleep(20000);
    lock.unlock();
}

} // namespace

const scenario scenarios[] = {{"mutex", contend<std::mutex>},
                              {"rwlock", contend<std::shared_mutex>},
                              {"mtx", contend<c11_mutex>},
                              {"semaphore", contend<semaphore>},
#ifdef WITH_ABSEIL
                              {"abseil", contend<abseil_mutex>},
#endif
                              SCENARIO(idles),
                              SCENARIO(makes_other_calls),
                              {nullptr, nullptr}};
