// How well names and descriptions match a few loose words.

const FILLER = new Set("a an and by for in of or per the to with".split(" "));

/** Without case, accents or a plural's ending: `OrderItems_2` as `order`, `item`, `2`. */
export function wordsOf(text) {
  const parted = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  const plain = parted.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  return (plain.match(/\p{L}+|\p{N}+/gu) ?? []).map(singular);
}

const singular = (word) =>
  word.replace(/(?<=..)ies$/, "y").replace(/(?<=ss|x|ch|sh)es$|(?<=.[^su])s$/, "");

export function soughtIn(text) {
  const all = wordsOf(text);
  const telling = all.filter((word) => !FILLER.has(word));
  return telling.length ? telling : all;
}

/** From 0 to 1, by the best of the words. */
export const match = (sought, words) => Math.max(0, ...words.map((word) => likeness(sought, word)));

function likeness(sought, word) {
  if (word === sought) return 1;
  if (word.startsWith(sought)) return 0.8;
  if (word.length > 2 && sought.startsWith(word)) return 0.6; // `cust` for customer
  if (word.includes(sought) && (sought.length > 2 || /\P{ASCII}/u.test(sought))) return 0.5;
  return sought.length > 4 && isOneSlipFrom(sought, word) ? 0.5 : 0;
}

/** A letter is missing, spare or wrong, or two have changed places. */
function isOneSlipFrom(one, other) {
  let at = 0;
  while (at < one.length && one[at] === other[at]) at++;
  const [a, b] = [one.slice(at), other.slice(at)];
  const swapped = a.slice(1, 2) + a.slice(0, 1) + a.slice(2);
  return [a.slice(1), swapped].includes(b) || [a, a.slice(1)].includes(b.slice(1));
}
