/* grpc.h: the framing and the statuses of gRPC and gRPC-Web. */
#pragma once

#include "base/text.h"

#define SB_GRPC_FRAME_HEADER 5
enum { SB_GRPC_COMPRESSED = 1, SB_GRPC_TRAILERS = 0x80 };

void sb_grpc_write_header(uint8_t out[SB_GRPC_FRAME_HEADER], uint8_t flags, size_t length);
/* Takes the first frame from `rest`. False if no whole one is there. */
bool sb_grpc_next_frame(sb_slice *rest, uint8_t *flags, sb_slice *frame);

/* The wait that a grpc-status-details-bin header asks for, up to `most_seconds`; or 0. */
int64_t sb_grpc_retry_delay(const char *details, int64_t most_seconds);
