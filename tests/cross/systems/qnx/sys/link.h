#pragma once

#undef dl_phdr_info
#include "../../loader.h"
