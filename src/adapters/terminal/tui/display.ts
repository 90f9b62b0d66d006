import { Console } from "node:console";
import { ProcessTerminal, setCapabilityOverrides, TuiAltScreen } from "@earendil-works/pi-tui";
import { tail } from "../../../base/text.ts";
import { harmless, outliveTerminal, withStyle } from "../text.ts";

const MOST_HELD = 20_000;

/** Keeps back what Node or a library prints, such as a warning. The function that it returns prints that. */
function holdOutput(): () => void {
  const { stderr } = process;
  const [write, shown] = [stderr.write, console];
  let held = "";
  globalThis.console = new Console(stderr);
  if (stderr.isTTY) {
    stderr.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      held = tail(held + Buffer.from(chunk).toString(), MOST_HELD);
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }
  return () => {
    globalThis.console = shown;
    stderr.write = write;
    if (held) stderr.write(harmless(held));
  };
}

export function createDisplay(): TuiAltScreen {
  // A link must show where it leads.
  setCapabilityOverrides({ hyperlinks: false, images: null });
  return new TuiAltScreen(new ProcessTerminal(), true, undefined, {
    wheelScrollLines: 3,
    scrollToEndIndicator: () => withStyle(" ↓ More below · PgDn ", "inverse"),
  });
}

/** Takes the terminal over, until the function that it returns is called or the process ends. */
export function takeTerminal(display: TuiAltScreen): () => void {
  outliveTerminal();
  const printHeld = holdOutput();
  const restore = () => {
    process.off("exit", restore);
    display.stop({ preserveScreen: true });
    printHeld();
  };
  // Node prints an uncaught error after this, and so on the ordinary screen.
  process.on("exit", restore);
  display.start();
  return restore;
}
