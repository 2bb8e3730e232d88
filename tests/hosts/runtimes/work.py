"""Python that spends its time both in its own functions and in native code."""

import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def hashing(data: bytes) -> int:
    return zlib.adler32(data)


def serve() -> None:
    data = bytes(1 << 22)
    for _ in range(200):
        fibonacci(21)
        hashing(data)


serve()
