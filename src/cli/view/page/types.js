// What the sample types mean, and how they are grouped.
/** @import {About, LooksThrough} from "./profile.js" */

/**
 * @typedef {object} Side One profile's part in a type.
 * @property {number} id among the types that page.c wrote; -1 if that profile lacks the type
 * @property {number} total
 * @property {number} untimed
 * @property {number} grain what one sample stands for
 *
 * @typedef {object} Type
 * @property {string} key unique, for the address
 * @property {string} name
 * @property {string} unit
 * @property {string} group
 * @property {string} meaning
 * @property {string} advice for when it is empty
 * @property {LooksThrough} looksThrough
 * @property {Side} now
 * @property {Side} before
 */

/** In the order in which they are shown, and tried when the page opens. */
const GROUPS = [
  {
    group: "CPU",
    meanings: { cpu: "time on a CPU", samples: "samples" },
    advice: "The program used too little CPU time to be sampled. Run it for longer or under load, or raise STACKBEAT_HZ. If it mostly waits, --profiles wall shows where.",
  },
  {
    group: "Wall",
    meanings: { wall: "time, running or not", wall_samples: "samples" },
    advice: "The program ended before its threads were looked at. Run it for longer, or raise STACKBEAT_HZ.",
  },
  {
    group: "Heap",
    meanings: { inuse_space: "bytes in use", peak_space: "bytes at the peak", alloc_space: "bytes allocated", inuse_objects: "blocks in use", peak_objects: "blocks at the peak", alloc_objects: "blocks allocated" },
    advice: "No allocation was sampled, or all that were have been freed. A lower STACKBEAT_HEAP_RATE samples more. The heap is seen only with libstackbeat-hooks, and an allocator that is linked statically needs a link option.",
  },
  {
    group: "Leaks",
    meanings: { leaked_space: "bytes of stacks that keep growing", leaked_objects: "their blocks" },
    advice: "No stack's live memory kept growing. A slow leak needs a longer run, or a lower STACKBEAT_HEAP_RATE.",
  },
  {
    group: "Memory",
    meanings: { resident_space: "resident bytes", mapped_space: "bytes mapped", mapped_objects: "mappings" },
    advice: "No call of mmap was seen whose mapping is still there. That needs libstackbeat-hooks, and the C library's own calls are out of sight.",
  },
  {
    group: "Locks",
    meanings: { delay: "time waited", contentions: "waits", holder_delay: "waiting caused, by holder", holder_contentions: "releases that were waited for" },
    advice: "No thread was seen to wait for a lock. A lower STACKBEAT_LOCK_RATE samples shorter waits. For locks that are out of sight, such as Go's, use --profiles wall.",
  },
  {
    group: "Stalls",
    meanings: { stall: "time in stalls", stall_samples: "samples" },
    advice: "No turn of an event loop, and no span, lasted as long as STACKBEAT_STALL_THRESHOLD. Lower that to see shorter ones. Event loops are seen only with libstackbeat-hooks.",
  },
];
const KNOWN = GROUPS.flatMap(({ group, meanings, advice }) =>
  Object.entries(meanings).map(([name, meaning]) => ({ name, group, meaning, advice })),
);

/** @param {string} name */
function rankOf(name) {
  const rank = KNOWN.findIndex((known) => known.name === name);
  return rank < 0 ? KNOWN.length : rank;
}

/**
 * Pairs each type with its base.
 * @param {About} about
 * @param {{type: Int32Array, value: Float64Array, untimed: Float64Array}} samples
 * @returns {Type[]}
 */
export function listTypes(about, samples) {
  const sides = about.types.map(({ grain }, id) => ({ id, grain, total: 0, untimed: 0 }));
  samples.type.forEach((id, sample) => {
    sides[id].total += samples.value[sample];
    sides[id].untimed += samples.untimed[sample];
  });
  const absent = { id: -1, grain: 0, total: 0, untimed: 0 };
  /** @type {Type[]} */
  const types = [];
  const written = about.types.length > 0 ? about.types : [{ name: "samples", unit: "count", looksThrough: /** @type {const} */ ("never"), isBase: false }];
  written.forEach(({ name, unit, looksThrough, isBase }, id) => {
    let type = types.find((other) => other.name === name && other.unit === unit);
    if (!type) {
      const key = types.some((other) => other.name === name) ? `${name}/${unit}` : name;
      const known = KNOWN[rankOf(name)] ?? { group: name, meaning: unit, advice: "The files name this type, and hold no value of it." };
      type = { ...known, key, name, unit, looksThrough, now: absent, before: absent };
      types.push(type);
    }
    type[isBase ? "before" : "now"] = sides[id] ?? absent;
  });
  return types.sort((a, b) => rankOf(a.name) - rankOf(b.name));
}

/** @param {Type} type */
export const hasSamples = (type) => type.now.total + type.before.total > 0;

/** @param {Type} type */
export const hasTimes = (type) => type.now.untimed < type.now.total;

/** The first that has something to show, or else the first. @param {Type[]} types */
export const bestOf = (types) => types.find(hasSamples) ?? types[0];
