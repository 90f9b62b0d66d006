import { expect, it } from "vitest";
import { Phrases } from "../../src/erasure/phrases.ts";

function phrasesOf(text: string) {
  const phrases = new Phrases();
  phrases.add({ text, name: "dee", at: 100 });
  return phrases;
}

it.each([
  ["I am off to see my aunt", "She said: “i am OFF, to see” and left", "She said: “[erased]” and left"],
  ["write to d.e@example.com", "mail -s hi d.e@example.com", "mail -s hi [erased]"],
  ["a quokka", "cat quokka-notes.md", "cat [erased]"],
  ["yes", "ben: yes\ndee: yes", "ben: yes\n[erased]"],
  ["明天我要去医院", "她说我要去医院了", "她说[erased]了"],
  ["it was erased", "[erased] and erased", "[erased] and [erased]"],
])("takes %s out of a copy, once", (said, copy, left) => {
  const { removeFrom } = phrasesOf(said);
  expect(removeFrom(copy)).toBe(left);
  expect(removeFrom(left)).toBe(left);
});

it("leaves what was there before the person wrote it, and what others have typed", () => {
  const phrases = phrasesOf("restart checkout-api quokka");
  phrases.disown("checkout-api is down", 50);
  phrases.disown("a quokka", 150);
  phrases.disown("Restart it");
  expect(phrases.removeFrom("restart the checkout-api for the quokka")).toBe(
    "restart the checkout-api for the [erased]",
  );
});

it("takes no plain word for a quotation", () => {
  const phrases = phrasesOf("please restart walrus-77");
  expect([phrases.areQuotedIn("a restart"), phrases.areQuotedIn("see Walrus-77.")]).toEqual([false, true]);
});
