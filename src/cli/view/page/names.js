// Shortens long names so that their end, which is the method, stays.

/** A name this short is left as it is in a list. */
const SHORT = 48;
const OPERATOR = /^operator\s*(\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)/;

/** Reduces template arguments and parameters to an ellipsis. @param {string} name */
export function compact(name) {
  let out = "";
  let depth = 0;
  for (let at = 0; at < name.length; at++) {
    const letter = name[at];
    const token = (letter === "o" && OPERATOR.exec(name.slice(at, at + 16))?.[0]) || (name.startsWith("->", at) && "->");
    if (token) {
      if (depth === 0) out += token;
      at += token.length - 1;
    } else if (depth > 0) {
      depth += Number(letter === "<" || letter === "(") - Number(letter === ">" || letter === ")");
      if (depth === 0) out += `…${letter}`;
    } else {
      out += letter;
      // Brackets that follow no word say whose code it is: <T as Trait>::f, (*T).f, (anonymous namespace).
      if ((letter === "<" || letter === "(") && /([\w<>)\]=]|< )$/.test(name.slice(Math.max(0, at - 2), at)) && name[at + 1] !== ")") depth = 1;
    }
  }
  return depth === 0 ? out : name;
}

/** @param {string} name @returns {[scope: string, method: string]} */
function split(name) {
  const at = name.lastIndexOf("::");
  return at < 0 ? ["", name] : [name.slice(0, at + 2), name.slice(at + 2)];
}

/** For a list, where the scope gives way first. @param {string} name */
export function scopeAndMethod(name) {
  const short = compact(name);
  const [scope, method] = split(short);
  if (name.length <= SHORT && !scope) return ["", name];
  if (name.length <= SHORT && name.endsWith(method)) return split(name);
  return scope || method.length <= SHORT ? [scope, method] : [method.slice(0, -SHORT / 2), method.slice(-SHORT / 2)];
}

/** The longest of `cut(1)` to `cut(most)` that fits, or "". @param {number} most @param {(length: number) => string} cut @param {(text: string) => boolean} fits */
function longest(most, cut, fits) {
  let [low, high] = [0, most];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (fits(cut(middle))) low = middle;
    else high = middle - 1;
  }
  return low > 1 ? cut(low) : "";
}

/** @param {string} name @param {(text: string) => boolean} fits */
export function shorten(name, fits) {
  if (fits(name)) return name;
  const short = compact(name);
  if (fits(short)) return short;
  const [scope, method] = split(short);
  if (scope && fits(`…::${method}`)) return longest(short.length, (length) => `…${short.slice(-length)}`, fits);
  const bare = method.replace(/(?<!operator)\(…?\).*$|<…>/g, "") || method;
  if (fits(bare)) return bare;
  /** @param {number} length */
  const cut = (length) => {
    const tail = length < 10 ? 0 : length >> 1;
    return `${bare.slice(0, length - tail)}…${bare.slice(bare.length - tail)}`;
  };
  return longest(bare.length - 1, cut, fits);
}
