// Numbers as people read them.

const formats = new Map();

export function number(value, decimals = 0) {
  if (!Number.isFinite(value)) return "";
  if (!formats.has(decimals)) {
    const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
    formats.set(decimals, new Intl.NumberFormat("en", { ...digits, signDisplay: "negative" }));
  }
  return formats.get(decimals).format(value);
}

/** Three significant digits, or all of the whole part. */
export function figure(value) {
  const whole = value ? Math.floor(Math.log10(Math.abs(value))) : 2;
  return number(value, Math.min(Math.max(2 - whole, 0), 6));
}

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const unitName = (unit) => unit.replace("s2", "s²");

export const railName = (rail) => (rail === "unknown" ? "" : `${rail} rail`);

export const joined = (...parts) => parts.filter(Boolean).join(", ");

/** Where an event is: by its km post if the run was placed on a line, and in the run's metres. */
export const placeOf = (event) =>
  joined(event.address && `km ${event.address}`, `${number(event.position_m, 1)} m`);

const WRITES_COMMA = (1.5).toLocaleString(navigator.language).includes(",");

/**
 * The number that someone typed, with a decimal point or comma; null for an empty text.
 * Where a comma usually parts thousands, 1,149 could be either and is refused.
 */
export function parseNumber(typed) {
  let text = typed.replace(/[\s'’]/g, "").replace("−", "-");
  if (!text) return null;
  if (!WRITES_COMMA && /^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    const readings = [text.replace(",", ""), text.replace(",", ".")];
    throw new Error(`${text} can be read two ways; write ${readings.join(" or ")}.`);
  }
  if (/^[+-]?\d{1,3}(,\d{3})+\.\d*$/.test(text)) text = text.replaceAll(",", "");
  if (/^[+-]?\d{1,3}(\.\d{3})+,\d*$/.test(text)) text = text.replaceAll(".", "");
  text = text.replace(",", ".");
  if (!/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i.test(text))
    throw new Error(`${typed.trim()} is not a number; write it as 2.5 or 2,5.`);
  return Number(text);
}
