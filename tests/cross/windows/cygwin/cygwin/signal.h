#pragma once

typedef void (*_sig_func_ptr)(int);
typedef struct siginfo siginfo_t;
union sigval {
    void *sival_ptr;
};
