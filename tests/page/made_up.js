// Writes made-up profiles in pprof, with lines, modules and stackbeat's times.
import { writeFileSync } from "node:fs";

export const SECOND = 1e9;
const BEGAN = BigInt(Date.UTC(2024, 4, 1, 12)) * 1_000_000n;

function varint(number) {
  const bytes = [];
  if (typeof number === "bigint") for (; number >= 2n ** 49n; number >>= 7n) bytes.push(Number(number & 127n) | 128);
  let rest = Number(number);
  for (; rest > 127; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  return [...bytes, rest];
}
const integer = (field, value) => [...varint(8 * field), ...varint(value)];
const message = (field, ...parts) => {
  const bytes = [].concat(...parts);
  return [...varint(8 * field + 2), ...varint(bytes.length), ...bytes];
};
const zigzag = (number) => varint(number < 0 ? -2 * number - 1 : 2 * number);

/** Numbers keys from `first`, and calls `onNew` for each that is new. */
function numbering(first, onNew) {
  const ids = new Map();
  return (key, item = key) => {
    if (!ids.has(key)) onNew(ids.set(key, first + ids.size).get(key), item);
    return ids.get(key);
  };
}

/**
 * A sample is {stack, value, labels, at}. A stack is root first, as "a;b" or as an array of names and of
 * {name, file, line}. `value` goes to every type, unless it is an array. `at` is [from, length] in seconds.
 */
export function writeProfile(path, { types = ["cpu"], samples, seconds = 10, period = 1e7, comments = [] }) {
  const parts = [];
  const add = (bytes) => parts.push(Buffer.from(bytes));
  const text = numbering(0, (_, string) => add(message(6, [...Buffer.from(string)])));
  text("");
  const location = numbering(1, (id, { name, file = "", line = 0 }) => {
    add(message(5, integer(1, id), integer(2, text(name)), integer(4, text(file))));
    add(message(4, integer(1, id), integer(2, 1), message(4, integer(1, id), integer(2, line))));
  });
  const unitOf = (type) => (type.endsWith("space") ? "bytes" : type.endsWith("objects") ? "count" : "nanoseconds");
  const quantity = (field, type) => add(message(field, integer(1, text(type)), integer(2, text(unitOf(type)))));
  for (const type of types) quantity(1, type);
  quantity(11, types[0]);
  add(message(3, integer(1, 1), integer(5, text("/bin/shop"))));
  add([...integer(9, BEGAN), ...integer(10, seconds * SECOND), ...integer(12, period)]);
  for (const comment of ["stackbeat host till-7", ...comments]) add(integer(13, text(comment)));
  for (const { stack, value, labels = {}, at } of samples) {
    const frames = typeof stack === "string" ? stack.split(";") : stack;
    const ids = frames.map((frame) => (frame.name ? location(JSON.stringify(frame), frame) : location(frame, { name: frame })));
    const values = types.map((_, index) => value[index] ?? value);
    const pairs = Object.entries(labels).map(([key, one]) => message(3, integer(1, text(key)), integer(2, text(one))));
    const times = at ? message(1000, ...[...at.map((time) => Math.round(time * SECOND)), ...values].map(zigzag)) : [];
    add(message(2, message(1, ...ids.reverse().map(varint)), message(2, ...values.map(varint)), ...pairs, times));
  }
  writeFileSync(path, Buffer.concat(parts));
  return path;
}
