// The JSON of report/payload.py, with its arrays and tables unpacked.

// A reviver would be called for every cell of every table, which is slow on a long line.
export const revived = (text) => unpacked(JSON.parse(text));

function unpacked(value) {
  if (value === null || typeof value !== "object") return value;
  if (typeof value.$floats === "string") return new Float32Array(decoded(value.$floats));
  if (typeof value.$shorts === "string") return unrounded(value);
  if (value.$table) return records(value.$table);
  for (const name of Object.keys(value)) value[name] = unpacked(value[name]);
  return value;
}

/** The lowest number of two bytes stands for NaN. */
function unrounded({ $shorts, decimals }) {
  const shorts = new Int16Array(decoded($shorts));
  return Float32Array.from(shorts, (short) => (short === -32768 ? NaN : short / 10 ** decimals));
}

function decoded(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
}

function records(columns) {
  const names = Object.keys(columns);
  const blank = Object.fromEntries(names.map((name) => [name, null]));
  return (columns[names[0]] ?? []).map((_, row) => {
    const record = { ...blank };
    for (const name of names) record[name] = unpacked(columns[name][row]);
    return record;
  });
}
