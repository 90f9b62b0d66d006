import { type Component, HStack, type ScrollView, type TuiAltScreen, VStack } from "@earendil-works/pi-tui";
import { component, dim } from "./lines.ts";

const LIST_COLUMNS = 28;
/** A narrower terminal shows the list of threads only while one is picked, and then in place of the scrollback. */
const BOTH_FROM_COLUMNS = 110;
const HEADER_FROM_ROWS = 16;

interface Parts {
  header: Component;
  list: ScrollView;
  scroll: ScrollView;
  /** Whatever takes the keys. */
  input: Component;
  footer: Component;
  isPicking(): boolean;
}

export function layOut(display: TuiAltScreen, { header, list, scroll, input, footer, isPicking }: Parts): void {
  const isWide = () => display.terminal.columns >= BOTH_FROM_COLUMNS;
  const rule = component(() => Array(display.terminal.rows).fill(dim(" │")));
  const middle = new HStack([
    { component: list, basis: LIST_COLUMNS, shrink: 0, visible: isWide },
    { component: rule, basis: 3, shrink: 0, visible: isWide },
    { component: list, basis: 0, grow: 1, visible: () => !isWide() && isPicking() },
    { component: scroll, basis: 0, grow: 1, visible: () => isWide() || !isPicking() },
  ]);
  display.setLayoutRoot(
    new VStack([
      { component: header, shrink: 0, visible: () => display.terminal.rows >= HEADER_FROM_ROWS },
      { component: middle, basis: 0, grow: 1, minSize: 1 },
      { component: input, shrink: 1, minSize: 1 },
      { component: footer, shrink: 0 },
    ]),
  );
}
