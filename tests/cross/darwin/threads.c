#include "threads.h"

#include <errno.h>
#include <pthread/qos.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_THREADS 64
/* Pairs of names fall into one slot of any table of up to 4096. */
#define PORT_OF(index) ((thread_t)(1 + (index) / 2 + (index) % 2 * 4096) << 8 | 3)

static mach_thread threads[MAX_THREADS];
static unsigned lists_out;
static size_t list_size;
static bool any_suspended;
static _Thread_local unsigned own_class;

bool mach_listing_fails;
unsigned mach_listings;

mach_thread *mach_spawn(mach_thread script) {
    mach_thread *at = threads;
    while (at->id != 0 && !(at->is_dead && at->rights == 0)) CHECK(++at < threads + MAX_THREADS);
    *at = script;
    return at;
}

unsigned mach_unreleased(void) {
    unsigned count = lists_out;
    for (size_t i = 0; i < MAX_THREADS; i++) count += threads[i].rights;
    return count;
}

void mach_fork(void) {
    memset(threads, 0, sizeof threads);
}

static mach_thread *held(thread_t port, moment now) {
    size_t index = 0;
    while (PORT_OF(index) != port) CHECK(++index < MAX_THREADS);
    mach_thread *thread = &threads[index];
    CHECK(thread->rights > 0 || thread->id == gettid()); /* libpthread holds one for its thread */
    if (now != NEVER && thread->dies == now) thread->is_dead = true;
    return thread;
}

kern_return_t task_threads(mach_port_t task, thread_act_array_t *out,
                           mach_msg_type_number_t *count) {
    CHECK(task == mach_task_self() && !any_suspended);
    mach_listings++;
    if (mach_listing_fails) return KERN_RESOURCE_SHORTAGE;
    thread_t *ports = calloc(MAX_THREADS + 2, sizeof *ports);
    CHECK(ports != NULL);
    /* What the kernel gives for threads that end while it makes the list. */
    ports[0] = MACH_PORT_NULL;
    ports[1] = MACH_PORT_DEAD;
    *count = 2;
    for (size_t i = 0; i < MAX_THREADS; i++) {
        if (threads[i].id == 0 || threads[i].is_dead) continue;
        threads[i].rights++;
        threads[i].cpu += threads[i].step;
        ports[(*count)++] = PORT_OF(i);
    }
    lists_out++;
    list_size = *count * sizeof *ports;
    *out = ports;
    return KERN_SUCCESS;
}

kern_return_t vm_deallocate(mach_port_t task, vm_address_t address, vm_size_t size) {
    CHECK(task == mach_task_self() && lists_out-- > 0 && size == list_size);
    free((void *)address);
    return KERN_SUCCESS;
}

kern_return_t mach_port_deallocate(mach_port_t task, mach_port_t port) {
    CHECK(task == mach_task_self());
    CHECK(!MACH_PORT_VALID(port) || held(port, NEVER)->rights-- > 0);
    return KERN_SUCCESS;
}

static time_value_t time_value(int64_t time) {
    return (time_value_t){(int)(time / SB_SECOND), (int)(time % SB_SECOND / 1000)};
}

kern_return_t thread_info(thread_t port, unsigned flavor, thread_info_t out,
                          mach_msg_type_number_t *count) {
    mach_thread *thread = held(port, flavor == THREAD_IDENTIFIER_INFO ? AT_ID : AT_CLOCK);
    if (thread->is_dead) return MACH_SEND_INVALID_DEST;
    if (flavor == THREAD_IDENTIFIER_INFO) {
        CHECK(*count == THREAD_IDENTIFIER_INFO_COUNT);
        thread->id_queries++;
        *(thread_identifier_info_data_t *)out =
            (thread_identifier_info_data_t){.thread_id = (uint64_t)thread->id};
    } else if (flavor == THREAD_BASIC_INFO) {
        CHECK(*count == THREAD_BASIC_INFO_COUNT);
        *(thread_basic_info_data_t *)out =
            (thread_basic_info_data_t){time_value(thread->cpu / 4 * 3), time_value(thread->cpu / 4),
                                       .run_state = thread->state};
    } else {
        CHECK(flavor == THREAD_EXTENDED_INFO && *count == THREAD_EXTENDED_INFO_COUNT);
        thread_extended_info_data_t *info = memset(out, 0, sizeof *info);
        if (thread->name) memcpy(info->pth_name, thread->name, strlen(thread->name));
    }
    return KERN_SUCCESS;
}

kern_return_t thread_suspend(thread_t port) {
    CHECK(own_class == QOS_CLASS_USER_INTERACTIVE);
    mach_thread *thread = held(port, AT_SUSPEND);
    CHECK(thread->id != gettid());
    thread->attempts++;
    if (thread->is_dead) return KERN_TERMINATED;
    if (thread->refuses_suspension) return KERN_FAILURE;
    driver_suspended();
    any_suspended = thread->is_suspended = true;
    thread->suspensions++;
    return KERN_SUCCESS;
}

kern_return_t thread_resume(thread_t port) {
    mach_thread *thread = held(port, AT_RESUME);
    CHECK(thread->is_suspended);
    driver_resumed();
    any_suspended = thread->is_suspended = false;
    thread->resumptions++;
    return thread->is_dead ? KERN_TERMINATED : KERN_SUCCESS;
}

kern_return_t thread_get_state(thread_t port, int flavor, thread_state_t out,
                               mach_msg_type_number_t *count) {
    const mach_thread *thread = held(port, AT_READ);
    const uintptr_t *real = driver_real_stack()->registers.value;
    CHECK(thread->is_suspended && flavor == x86_THREAD_STATE64);
    CHECK(*count == x86_THREAD_STATE64_COUNT);
    if (thread->is_dead) return KERN_TERMINATED;
    if (thread->refuses_reading) return KERN_ABORTED;
    *(x86_thread_state64_t *)out = (x86_thread_state64_t){.__rbx = real[3],
                                                          .__rbp = real[6],
                                                          .__rsp = real[7],
                                                          .__r12 = real[12],
                                                          .__r13 = real[13],
                                                          .__r14 = real[14],
                                                          .__r15 = real[15],
                                                          .__rip = real[16]};
    return KERN_SUCCESS;
}

int pthread_set_qos_class_self_np(unsigned qos, int relative_priority) {
    own_class = relative_priority == 0 ? qos : 0;
    return 0;
}

int pthread_threadid_np(void *thread, uint64_t *id) {
    CHECK(thread == NULL);
    *id = (uint64_t)gettid();
    return 0;
}

mach_port_t pthread_mach_thread_np(pthread_t thread) {
    size_t index = 0;
    CHECK(thread == pthread_self());
    while (threads[index].id != gettid()) CHECK(++index < MAX_THREADS);
    return PORT_OF(index);
}

/* The calls below take the lock of the thread list, unless they are about the caller. A scripted
 * thread's pthread_t is its port. */

pthread_t pthread_from_mach_thread_np(mach_port_t port) {
    CHECK(!any_suspended);
    return held(port, NEVER)->has_no_pthread ? 0 : port;
}

static sb_stack_bounds stack_of(pthread_t thread) {
    if (thread != pthread_self()) {
        CHECK(!any_suspended);
        const sb_stack_bounds errors = {ESRCH - 512 * SB_KIB, ESRCH};
        return held((thread_t)thread, NEVER)->is_dead ? errors : driver_real_stack()->bounds;
    }
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    CHECK(pthread_getattr_np(thread, &attributes) == 0);
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    return (sb_stack_bounds){(uintptr_t)low, (uintptr_t)low + size};
}

void *pthread_get_stackaddr_np(pthread_t thread) {
    return (void *)stack_of(thread).high;
}

size_t pthread_get_stacksize_np(pthread_t thread) {
    const sb_stack_bounds stack = stack_of(thread);
    return stack.high - stack.low;
}
