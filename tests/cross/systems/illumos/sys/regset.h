#pragma once

#undef REG_RBP
#undef REG_RIP
#undef REG_RSP
#define REG_RBP 10
#define REG_RIP 17
#define REG_RSP 20
