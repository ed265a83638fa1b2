// Reads a number as people type it: with a decimal comma or point, and in any of the common sets of digits.

const ZEROS = [0x0660, 0x06f0, 0x0966, 0x09e6, 0x0e50]; // Arabic, Persian, Devanagari, Bengali and Thai.
const GROUPED = /^[+-]?[1-9]\d{0,2}([.,'’٬ ])\d{3}(\1\d{3})*([.,]\d+)?$/;
const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/;

const language = document.documentElement.lang.split("-")[0];
const decimalMark = (1.5).toLocaleString(language).includes(",") ? "," : ".";

/**
 * Returns `{ value }` with the number as the server reads it, or `{ problem }`.
 * "1,500" is one and a half to some and a thousand times more to others. It is taken as a decimal only where the
 * page's language writes decimals that way. Otherwise its problem is "grouped".
 */
export function readNumber(typed) {
  const text = [...typed.normalize("NFKC").trim()].map(latinDigit).join("").replace("−", "-").replace("،", ",").replace("٫", decimalMark);
  const isPlain = PLAIN.test(text);
  if (GROUPED.test(text) && !(isPlain && text.includes(decimalMark))) return { problem: "grouped" };
  return isPlain ? { value: String(Number(text.replace(",", "."))) } : { problem: "unreadable" };
}

/** Returns a value as it would be typed, so that `readNumber` gives it back. */
export const writeNumber = (value) => value.replace(".", decimalMark);

function latinDigit(character) {
  const code = character.codePointAt(0);
  const zero = ZEROS.find((each) => code >= each && code < each + 10);
  return zero === undefined ? character : String(code - zero);
}
