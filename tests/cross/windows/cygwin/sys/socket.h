#pragma once

typedef int socklen_t;
struct sockaddr {
    char bytes[16];
};
