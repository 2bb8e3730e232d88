/* stage.h: what every scripted test has: settings, a log, a process id, and checks that print what
 * they got. Each test is a process of its own, and begins in an empty directory. */
#pragma once

#include "clock.h"
#include "config/config.h"
#include "export/identity.h"
#include "profile/profile.h"

#include <criterion/criterion.h>

#define PID 77

void set_stage(void);
void clear_stage(void);
#define SUITE(name) TestSuite(name, .init = set_stage, .fini = clear_stage)

/* As stackbeat_configure. */
void set(const char *name, const char *value);
/* What has been set so far. Earlier results stay valid. */
const sb_config *settings(void);
const sb_identity *identity(void);

/* For a property test. Also seeds the product's own random numbers. */
void use_randomness(void);
int64_t draw_below(int64_t limit);

/* One sample of this value, over the second that begins now. Valid until the next call. */
const sb_profile *profile_of(sb_kind kind, int64_t value);

/* What an OTLP request or file holds. The total is of its last column. */
typedef struct summary {
    int64_t start; /* since the test began */
    int64_t duration, total;
} summary;
summary summarise(const uint8_t *bytes, size_t size);

/* How many lines of the log have this text. */
int64_t logged(const char *fragment);
#define COUNTER(name) ((int64_t)stackbeat_counter(STACKBEAT_##name))

void expect_between(int64_t got, int64_t least, int64_t most, const char *what, int line);
void expect_text(const char *got, const char *wanted, int line);
#define EXPECT(condition) expect_between(!!(condition), 1, 1, #condition, __LINE__)
#define EXPECT_EQ(got, wanted) expect_between((int64_t)(got), (wanted), (wanted), #got, __LINE__)
#define EXPECT_BETWEEN(got, least, most) expect_between((got), (least), (most), #got, __LINE__)
#define EXPECT_TEXT(got, wanted) expect_text((got), (wanted), __LINE__)
