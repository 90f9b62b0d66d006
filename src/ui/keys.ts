/** A touch keyboard has no Shift+Enter, and covers half the page as soon as a field has focus. */
export const isTouch = (): boolean => matchMedia("(pointer: coarse)").matches;

/** Enter also ends a word in an input method, where Safari tells so only by the key code. */
export const sendsOnEnter = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229 && !isTouch();
