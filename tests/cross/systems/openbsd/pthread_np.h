#pragma once

#define pthread_set_name_np pthread_setname_np
