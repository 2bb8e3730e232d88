#include "kinds/lock/debts.h"

#include <criterion/criterion.h>

#define MS SB_MILLISECOND
/* Just before the stored time wraps around. */
#define START (((INT64_C(1) << 36) - 5000) * 1000)

Test(debts, are_the_waiting_since_the_last_release) {
    const uint32_t first = sb_debt_add_waiter(64, START);
    const uint32_t second = sb_debt_add_waiter(64, START + 2 * MS);
    cr_expect_eq(sb_debt_take(128, START + 9 * MS).time, 0);
    const sb_debt debt = sb_debt_take(64, START + 10 * MS);
    cr_expect(debt.time == 18 * MS && debt.waiters == 2);
    sb_debt_remove_waiter(first, START + 11 * MS, true);
    cr_expect_eq(sb_debt_take(64, START + 14 * MS).time, 3 * MS,
                 "waking up is not the next holder's doing");
    sb_debt_remove_waiter(second, START + 15 * MS, true);
    cr_expect(!sb_debts_may_have(64));
}

Test(debts, keep_the_wait_of_one_who_gave_up) {
    const uint32_t first = sb_debt_add_waiter(64, START);
    sb_debt_add_waiter(64, START);
    sb_debt_remove_waiter(first, START + 4 * MS, false);
    cr_expect_eq(sb_debt_take(64, START + 10 * MS).time, 14 * MS);
    cr_expect_leq(sb_debt_take(64, START + 9 * MS).time, 0, "a clock that was read earlier");
}

Test(debts, of_a_thousand_locks_stay_apart) {
    for (uintptr_t i = 1; i <= 1000; i++)
        cr_assert_neq(sb_debt_add_waiter(i * 40, START + (int64_t)i * MS), SB_NONE);
    for (uintptr_t i = 1; i <= 1000; i++)
        cr_assert_eq(sb_debt_take(i * 40, START + 2000 * MS).time, (2000 - (int64_t)i) * MS);
}
