/* The suspend-and-read engine's backend for macOS. A target's handle is one reference to a send
 * right for its thread, which keeps the port's name from being reused. */
#include "os/suspend.h"

#include "base/after_fork.h"
#include "os/darwin/registers.h"
#include "os/darwin/threads.h"
#include "os/memory.h"

#include <pthread/qos.h>
#include <string.h>

#define OPEN_SLOTS 4096

/* The kernel leaves a blocked thread in its wait, and parks it only on its way out. */
const sb_suspend_traits sb_suspend_traits_here = {.mechanism = "thread_suspend",
                                                  .list_period = 20 * SB_MILLISECOND};

typedef struct known_port {
    thread_t port;
    sb_thread_id id;
} known_port;

/* Of the thread being visited, until a target takes its reference over. */
static known_port listed;
/* Saves asking for the ids of open targets at every listing. A collision only costs that saving. */
static known_port open_ports[OPEN_SLOTS];

static known_port *slot_of(thread_t port) {
    return &open_ports[MACH_PORT_INDEX(port) % OPEN_SLOTS];
}

stackbeat_status sb_suspend_begin(int signal_number) {
    (void)signal_number;
    return STACKBEAT_OK;
}

/* A suspended thread waits for ours, which must not be the last to get a CPU back. */
void sb_suspend_attach(void) {
    pthread_set_qos_class_self_np(QOS_CLASS_USER_INTERACTIVE, 0);
}

void sb_suspend_end(void) {}

/* A child inherits no rights, and its own will get the same names. */
SB_AFTER_FORK {
    listed = (known_port){0};
    for (size_t i = 0; i < OPEN_SLOTS; i++)
        if (open_ports[i].port) open_ports[i] = (known_port){0};
}

/* 0 if the thread has ended. */
static sb_thread_id id_of(thread_t port) {
    if (slot_of(port)->port == port) return slot_of(port)->id;
    thread_identifier_info_data_t info;
    mach_msg_type_number_t count = THREAD_IDENTIFIER_INFO_COUNT;
    return thread_info(port, THREAD_IDENTIFIER_INFO, (thread_info_t)&info, &count) == KERN_SUCCESS
               ? (sb_thread_id)info.thread_id
               : 0;
}

bool sb_suspend_list(void (*visit)(sb_thread_id thread)) {
    thread_act_array_t ports = NULL;
    mach_msg_type_number_t count = 0;
    if (task_threads(mach_task_self(), &ports, &count) != KERN_SUCCESS) return false;
    const sb_thread_id self = sb_thread_self();
    for (size_t i = 0; i < count; i++) {
        if (!MACH_PORT_VALID(ports[i])) continue;
        listed = (known_port){ports[i], id_of(ports[i])};
        if (listed.id != 0 && listed.id != self) visit(listed.id);
        if (listed.port) mach_port_deallocate(mach_task_self(), listed.port);
        listed = (known_port){0};
    }
    vm_deallocate(mach_task_self(), (vm_address_t)ports, count * sizeof *ports);
    return true;
}

bool sb_target_open(sb_target *target) {
    if (listed.id != target->id) return false;
    target->handle = listed.port;
    *slot_of(listed.port) = listed;
    listed = (known_port){0};
    return true;
}

static thread_t port_of(const sb_target *target) {
    return (thread_t)target->handle;
}

void sb_target_close(sb_target *target) {
    const thread_t port = port_of(target);
    if (slot_of(port)->port == port) *slot_of(port) = (known_port){0};
    mach_port_deallocate(mach_task_self(), port);
    target->handle = MACH_PORT_NULL;
}

/* The kernel may not count a thread's present stint until it leaves its CPU, as each suspension
 * makes it do. Readings are whole microseconds; one more nanosecond says that a stint has begun. */
int64_t sb_target_cpu(const sb_target *target) {
    thread_basic_info_data_t info;
    if (!sb_mach_basic_info(port_of(target), &info)) return -1;
    return sb_mach_cpu(&info) + (info.run_state == TH_STATE_RUNNING);
}

sb_activity sb_target_activity(const sb_target *target) {
    thread_basic_info_data_t info;
    if (!sb_mach_basic_info(port_of(target), &info)) return SB_ACTIVITY_UNKNOWN;
    return info.run_state == TH_STATE_RUNNING ? SB_IS_RUNNABLE : SB_IS_WAITING;
}

void sb_target_name(const sb_target *target, char name[SB_THREAD_NAME_SIZE]) {
    thread_extended_info_data_t info;
    mach_msg_type_number_t count = THREAD_EXTENDED_INFO_COUNT;
    if (thread_info(port_of(target), THREAD_EXTENDED_INFO, (thread_info_t)&info, &count) !=
        KERN_SUCCESS)
        return;
    memcpy(name, info.pth_name, SB_THREAD_NAME_SIZE - 1);
    name[SB_THREAD_NAME_SIZE - 1] = '\0';
}

/* thread_suspend takes no deadline. It waits only until the thread is off its CPU, which an
 * interrupt sees to, and never for the thread to be scheduled or to finish a system call. */
bool sb_target_stop(sb_target *target, int64_t deadline) {
    (void)deadline;
    /* Not later, for it takes the lock of the thread list; a new thread may not be on that yet. */
    if (target->stack.high == 0)
        target->stack = sb_pthread_stack(pthread_from_mach_thread_np(port_of(target)));
    return thread_suspend(port_of(target)) == KERN_SUCCESS;
}

bool sb_target_read(sb_target *target, sb_snapshot *out) {
    return sb_mach_registers(port_of(target), &out->registers);
}

/* Never read directly: a thread that is inside the kernel runs on, and may be freeing its stack. */
size_t sb_target_copy_stack(sb_target *target, uintptr_t from, void *out, size_t capacity) {
    const sb_stack_bounds own = target->stack;
    if (from >= own.low && from < own.high) capacity = SB_MIN(capacity, own.high - from);
    return sb_memory_copy(out, from, capacity);
}

void sb_target_resume(sb_target *target) {
    thread_resume(port_of(target));
}
