// Values from the database, kept exact.

const NUMERIC = ["integer", "float", "decimal"];

export const isNumeric = (column) => NUMERIC.includes(column.type);

/** As JSON.parse, but an integer that a double cannot hold becomes a BigInt. */
export function parseExactly(json) {
  return JSON.parse(json, (_, value, context) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
    if (!context) return `≈${value}`; // an old browser has rounded it already
    return /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
  });
}

export function asText(value) {
  if (value === null) return "NULL";
  if (typeof value !== "object") return String(value);
  return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? JSON.rawJSON(part) : part));
}

/** To be read: a float loses the noise past its 15th digit, as in 0.30000000000000004. */
export function asShown(value) {
  const noisy = typeof value === "number" && !Number.isInteger(value) && Math.abs(value) < 1e12;
  return asText(noisy ? Number(value.toPrecision(15)) : value);
}
