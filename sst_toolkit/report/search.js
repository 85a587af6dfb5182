// Finding tokenised text by what people type. The review screen follows the same rule.
const NOT_IN_WORDS = /[^\p{L}\p{N}]+/gu;

export function searchForms(text) {
  const lower = text.toLowerCase();
  return { lower, words: lower.replace(NOT_IN_WORDS, " ") };
}

/**
 * Each typed word must lie within a word of the text, or be several of them run together, as can't is ca n't.
 * Punctuation counts only where nothing else was typed.
 */
export function matcher(typed) {
  const query = typed.toLowerCase();
  const words = query.split(/\s+/).map((term) => term.replace(NOT_IN_WORDS, "")).filter(Boolean);
  if (!words.length) return ({ lower }) => lower.includes(query);
  const patterns = words.map((word) => new RegExp(`${word}|(?:^| )${[...word].join(" ?")}(?: |$)`));
  return (forms) => patterns.every((pattern) => pattern.test(forms.words));
}
