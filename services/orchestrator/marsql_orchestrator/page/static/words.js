// Small pieces of English.

export const count = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

export const shorten = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

/** Candidates are A, B, C and so on, as trajectories already have the numbers. */
export const letter = (place) =>
  (place < 26 ? "" : letter(Math.floor(place / 26) - 1)) + String.fromCharCode(65 + (place % 26));

export function when(timestamp) {
  const date = new Date(timestamp);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "short" } : { dateStyle: "medium" });
}

export const signature = ({ key, user, at }) =>
  `${user ? `${user} (key ${key})` : `key ${key}`}, ${when(at)}`;
