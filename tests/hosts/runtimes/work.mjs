// JavaScript that spends its time both in its own functions and in native code.
import { createHash } from "node:crypto";

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function hashing(bytes) {
  return createHash("sha512").update(bytes).digest().length;
}

function serve() {
  const bytes = new Uint8Array(1 << 20);
  for (let i = 0; i < 200; i++) {
    fibonacci(27);
    hashing(bytes);
  }
}

serve();
