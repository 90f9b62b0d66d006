/**
 * When the element that has the keyboard is removed, as Stop is when its run ends, a browser throws the keyboard back
 * to the top of the page. This hands it to the nearest message or pane around that element instead.
 */
export function keepFocus(): void {
  let focused: Element | undefined;
  let around: HTMLElement[] = [];
  document.addEventListener("focusin", (event) => {
    focused = event.target instanceof Element ? event.target : undefined;
    around = event.composedPath().filter((node) => node instanceof HTMLElement);
  });
  // A removal can fire this too, just before the element goes.
  document.addEventListener("focusout", ({ target }) =>
    queueMicrotask(() => {
      if (focused === target && focused.isConnected) focused = undefined;
    }),
  );
  new MutationObserver(() => {
    if (!focused || focused.isConnected) return;
    focused = undefined;
    if (document.activeElement !== document.body) return;
    around.find((element) => element.isConnected && element.hasAttribute("tabindex"))?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
