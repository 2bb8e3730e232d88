/**
 * Calls `work` only when its arguments are not those of one of the last `size` calls that differed.
 * @template {unknown[]} A
 * @template R
 * @param {(...parameters: A) => R} work
 * @param {number} size above 1 only for work that has no effects
 * @returns {(...parameters: A) => R}
 */
export function memo(work, size = 1) {
  /** @type {{parameters: A, result: R}[]} */
  let calls = [];
  return (...parameters) => {
    const call = calls.find((old) => old.parameters.every((one, index) => one === parameters[index])) ?? { parameters, result: work(...parameters) };
    calls = [call, ...calls.filter((other) => other !== call)].slice(0, size);
    return call.result;
  };
}
