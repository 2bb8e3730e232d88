#pragma once

unsigned double_thr_self(void);
#define thr_self double_thr_self
